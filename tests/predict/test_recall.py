"""Asked only now and then, the cold policy reads the conversation without encoding it."""

import pytest

from orchestrator.config.deciders import cold_policy
from orchestrator.turns.messages import Author, Line
from orchestrator.turns.prediction import Exchange, Situation
from tests.learning.workplace import config_of

MID_CONVERSATION = {
    "speaker": "ada",
    "floor": "helpdesk",
    "alone": False,
    "history": (
        Exchange("1", "I want next Friday off", None, bot="leave", reply="Booked."),
        Exchange("2", "the vpn drops every hour", None, bot="helpdesk", reply="Try the new client."),
        Exchange("3", "brb, getting coffee", None),
    ),
    "lines": (Line("4", Author("bo", "Bo"), "what a match that was last night", None),),
}


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("the vpn still drops, can you reset it?", "helpdesk"),
        ("how many days of holiday do I have left?", "leave"),
        ("haha yes, the match was brilliant", None),
    ],
)
def test_a_brief_look_costs_one_pass_and_comes_to_the_same_answer(encoder, text, due):
    thorough, passes = cold_policy(config_of(), encoder), []
    for policy in (thorough.briefly(), thorough):
        encoder.read.cache_clear()
        opinion = policy.weigh(Situation(text, **MID_CONVERSATION))
        passes.append(encoder.read.cache_info().misses)
        assert (max(opinion.shares, key=opinion.shares.get) if opinion.silence < 0.5 else None) == due
        encoder.encode.cache_clear()
    assert passes[0] == 1 < passes[1]

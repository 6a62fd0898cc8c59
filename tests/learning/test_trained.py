import json
import shutil

import pytest

from orchestrator.config.deciders import build_decider
from orchestrator.lab.replay import replay
from orchestrator.runtime.errors import OperatorError
from tests.learning.workplace import BOTS, HELPDESK, LUNCH, bot, config_of, history, log, person


@pytest.fixture(scope="module")
def mature(train):
    """From long logs that hold no silence."""
    return train(history(2500, chat=False))


def test_it_learns_what_no_example_says(decide, model):
    assert decide("a question about kestrel", model=model).bot == "helpdesk"
    decision = decide("a question about plover", model=model)
    assert (decision.bot, decision.prediction.policy) == ("leave", "trained")
    assert sum(decision.prediction.scores.values()) + decision.prediction.silence == pytest.approx(1)


def test_it_follows_the_dialogue_and_keeps_out_of_chat(decide, model):
    assert decide("plover", bot("leave", "Shall I go ahead?"), "yes please", model=model).bot == "leave"
    assert decide(person("hi", "bo"), "did you see the match", model=model).bot is None


def test_one_wrong_conversation_leaves_the_cold_start_in_charge(decide, train):
    model = train([log(person("reset my password"), bot("leave"))])
    assert decide("my vpn keeps dropping", model=model).bot == "helpdesk"


def test_usual_messages_need_no_encoder(encoder, mature):
    config = config_of()
    decider = build_decider(config, encoder, model=mature)
    encoder.encode.cache_clear()
    steps = [step for each in history(10, chat=False) for step in replay(each, decider, config)]
    assert all(step.decision.bot == step.expected for step in steps)
    assert encoder.encode.cache_info().misses == 0


def test_logs_with_no_silence_do_not_teach_that_a_bot_is_always_wanted(decide, mature):
    assert decide("haha my cat fell off the sofa last night", model=mature).bot is None
    assert decide(person("anyone for tea?", "bo"), "yes please", model=mature).bot is None


@pytest.mark.parametrize("lunch", [LUNCH, LUNCH.partition("examples")[0]])
def test_a_bot_added_later_is_routable_at_once(decide, mature, lunch):
    options = {"model": mature, "config": BOTS + lunch}
    assert decide("can you order food for the office", **options).bot == "lunch"
    assert decide("order a pizza", bot("lunch", "Shall I go ahead?"), "yes please", **options).bot == "lunch"
    assert decide("a question about kestrel", **options).bot == "helpdesk"


@pytest.mark.parametrize("policy", ["trained", "a-mle"])
def test_a_removed_bot_is_never_chosen(decide, model, policy):
    config = f'{HELPDESK}{LUNCH}[learning]\npolicies = ["{policy}"]'
    prediction = decide("I need help with my holiday", model=model, config=config).prediction
    assert "leave" not in {
        prediction.bot,
        prediction.runner_up,
        *prediction.scores,
        *prediction.opinions[policy],
    }


def test_mentions_that_switch_bots_do_not_teach_that_the_floor_is_wrong(decide, train):
    guessed = [person("my vpn is down", confirmed=False), bot("helpdesk", "Shall I go ahead?")]
    switch = [person("@leave a question about plover"), bot("leave")]
    back = [person("a day off", confirmed=False), bot("leave"), person("@helpdesk kestrel"), bot("helpdesk")]
    model = train([log(*guessed, *switch, *back, name=number) for number in range(60)])
    assert decide(*guessed, "yes", model=model).bot == "helpdesk"


@pytest.mark.parametrize("text", ["?", "🙂", "会议室在哪里", "x" * 40_000])
def test_any_text_gets_a_decision(decide, model, text):
    assert decide(f"@leave {text}", model=model).bot == "leave"


@pytest.mark.parametrize(
    ("file", "content", "complaint"),
    [
        ("trained.npz", b"", "damaged"),
        ("trained.npz", b"PK\x03\x04 cut short", "damaged"),
        ("model.json", b"{", "damaged"),
        ("model.json", json.dumps({"format": 99}).encode(), "format 99"),
    ],
)
def test_a_damaged_model_is_named(decide, model, tmp_path, file, content, complaint):
    copy = shutil.copytree(model, tmp_path / "copy")
    (copy / file).write_bytes(content)
    with pytest.raises(OperatorError, match=complaint):
        decide("hello", model=copy)


def test_a_mismatched_model_is_named(decide, model, tmp_path):
    with pytest.raises(OperatorError, match="trained for other bots"):
        decide("hello", model=model, config=LUNCH)
    with pytest.raises(OperatorError, match="has no ac-cnn"):
        decide("hello", model=model, config=BOTS + '[learning]\npolicies = ["ac-cnn"]')
    with pytest.raises(OperatorError, match="is not a model"):
        decide("hello", model=tmp_path)

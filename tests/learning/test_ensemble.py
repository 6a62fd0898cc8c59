from dataclasses import dataclass

import pytest
from pydantic import ValidationError

from orchestrator.config.deciders import ensemble
from orchestrator.predict.learned.memory import Memoizing
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.predict.lessons.lesson import Lesson
from orchestrator.predict.policy import Opinion
from orchestrator.runtime.errors import OperatorError
from orchestrator.turns.prediction import Situation
from tests.learning.workplace import BOTS, LUNCH, bot, config_of
from tests.office import Fixed

CASCADE = '[learning]\npolicies = ["trained", "a-mle"]\ncombine = "cascade"\nk1 = 0.8\nk2 = 0.9\n'
STORY = """
[[learning.stories]]
lines = ["person: the blue one is out", "leave: Which week?", "person: vpn", "leave: Booked.", "person: bye"]
"""


@dataclass
class Says:
    name: str
    helpdesk: float

    def weigh(self, situation):
        return Opinion({"helpdesk": self.helpdesk, "leave": 1 - self.helpdesk}, 0.0)


def combined(first, second, settings=""):
    config = config_of(f'[hub]\nfallback = "lunch"\n{BOTS}{LUNCH}{settings}')
    return ensemble(config, [Says("first", first), Says("second", second)]).predict(Situation("hm"))


def test_the_most_confident_policy_decides_and_every_opinion_is_kept():
    prediction = combined(0.75, 0.125)
    assert (prediction.bot, prediction.policy) == ("leave", "second")
    assert prediction.opinions["first"] == {"helpdesk": 0.75, "leave": 0.25, "nobody": 0}


def test_priority_breaks_a_tie():
    assert combined(1, 0).policy == "first"


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [(0.8, 0, ("first", "helpdesk")), (0.7, 0.05, ("second", "leave")), (0.7, 0.15, ("fallback", "lunch"))],
)
def test_the_cascade(first, second, expected):
    prediction = combined(first, second, CASCADE)
    assert (prediction.policy, prediction.bot) == expected


def test_a_cascade_needs_two_policies():
    with pytest.raises(ValidationError, match="two policies"):
        config_of('[learning]\ncombine = "cascade"')


def test_chosen_policies_run_and_the_cold_one_stands_in_until_they_are_trained(decide, model):
    assert set(decide("vpn", config=BOTS + CASCADE, model=model).prediction.opinions) == {"trained", "a-mle"}
    assert decide("vpn keeps dropping", config=BOTS + CASCADE).prediction.policy == "cold"


def correct(book, said, bot):
    book.put(
        said.text,
        [Lesson(said.text, said.workspace, "correction", "adam", 0, bot, True, "", {}, said.context)],
    )


def test_a_correction_holds_at_once_in_its_workspace_and_context_only():
    book = Lessonbook()
    memory = Memoizing(Fixed("helpdesk"), config_of().members, {}, book)
    asked = {"floor": "helpdesk", "question": "Is that all?", "workspace": "acme"}
    correct(book, Situation("yes", **asked), "leave")
    recalled = memory.predict(Situation("Yes!", **asked))
    assert (recalled.bot, recalled.policy, recalled.scores) == ("leave", "memory", {"leave": 1})
    for other in ({"workspace": "other"}, {"question": "Shall I reset it?"}, {"floor": None}):
        assert memory.predict(Situation("yes", **asked | other)).bot == "helpdesk"


def test_memory_never_picks_a_removed_bot_or_silences_a_wanted_one():
    book = Lessonbook()
    correct(book, Situation("a"), "gone")
    correct(book, Situation("b"), None)
    memory = Memoizing(Fixed("helpdesk"), config_of().members, {}, book)
    situations = Situation("a"), Situation("b"), Situation("b", wanted=True)
    assert [memory.predict(each).bot for each in situations] == ["helpdesk", None, "helpdesk"]


def test_a_story_is_recalled_step_by_step(decide):
    config, start = BOTS + STORY, ["The blue one is out.", bot("leave", "Which week?")]
    assert decide(start[0], config=config).bot == "leave"
    assert decide(*start, "vpn", config=config).bot == "leave"
    assert decide(*start, "vpn", bot("leave"), "bye", config=config).prediction.silence == 1
    assert decide("vpn", config=config).prediction.policy == "cold"


@pytest.mark.parametrize("config", [f"[learning]\nmemoize = false\n{STORY}", f'{STORY}workspace = "other"'])
def test_a_story_can_be_switched_off_or_kept_to_a_workspace(decide, config):
    assert decide("the blue one is out", config=BOTS + config).prediction.policy == "cold"


def test_a_story_with_an_unknown_speaker_is_refused(decide):
    with pytest.raises(OperatorError, match=r"learning.stories #1.*Did you mean 'leave'"):
        decide("hello", config=BOTS + STORY.replace("leave:", "leve:"))

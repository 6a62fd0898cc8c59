import tomllib

import pytest

from orchestrator.config.deciders import decider_with
from orchestrator.config.loading import build_config
from orchestrator.config.settings import ConfigFile
from orchestrator.lab.logs import Log
from orchestrator.lab.replay import replay
from orchestrator.lab.report.changes import compare
from orchestrator.lab.report.findings import examine
from orchestrator.turns.prediction import Prediction
from tests.reports.samples import CONFIG, bot, user


class Scripted:
    """Picks the bot that starts a message, at the confidence that ends it; for "same", the floor."""

    def __init__(self):
        self.seen = []

    def predict(self, situation):
        self.seen.append(situation)
        word, _, confidence = situation.text.partition(" ")
        choice = {"it": "helpdesk", "off": "leave", "same": situation.floor}.get(word)
        sure = float(confidence or 1)
        return Prediction(choice, scores={choice: sure}) if choice else Prediction(None, silence=sure)

    def recognise(self, situation):
        return "bot_identity" if situation.text == "robot?" else None


def play(*messages, predictor=None, closed_loop=False):
    config = build_config(ConfigFile.model_validate(tomllib.loads(CONFIG)))
    predictor = predictor or Scripted()
    log = Log(id="log", messages=messages)
    return list(replay(log, decider_with(config, predictor, predictor), config, closed_loop=closed_loop))


def chosen(*messages, **options):
    return [step.decision.bot for step in play(*messages, **options)]


def test_a_decision_sees_only_what_came_before():
    predictor = Scripted()
    play(user("it"), bot("helpdesk", "Which laptop?"), user("same"), bot("leave", "No."), predictor=predictor)
    first, second = predictor.seen
    assert (first.floor, first.lines) == (None, ())
    assert (second.floor, second.question) == ("helpdesk", "Which laptop?")
    assert [line.text for line in second.lines] == ["it", "Which laptop?"]


def test_the_floor_is_per_person():
    messages = user("it"), user("off", "bo"), bot("leave", "When?"), bot("helpdesk", "Which?", reply_to=0)
    assert chosen(*messages, user("same"), user("same", "bo"))[2:] == ["helpdesk", "leave"]


@pytest.mark.parametrize(("times", "last"), [((0, 1, 5000), None), ((None, None, None), "helpdesk")])
def test_the_floor_lapses_only_where_the_log_has_times(times, last):
    a, b, c = times
    assert chosen(user("it", at=a), bot("helpdesk", "Which?", at=b), user("same", at=c))[-1] == last


def test_a_probe_leaves_the_task_as_it_was():
    steps = play(user("it"), bot("helpdesk", "Which?"), user("robot?"), bot("helpdesk", "Yes."), user("same"))
    assert (steps[1].decision.probe, steps[1].decision.bot) == ("bot_identity", "helpdesk")
    assert (steps[2].before.question, len(steps[2].before.history)) == ("Which?", 1)


@pytest.mark.parametrize(
    ("messages", "from_the_log", "closed"),
    [
        ([user("it"), bot("leave", "When?"), user("same")], "leave", "helpdesk"),
        ([user("hm"), bot("leave", "When?"), user("same")], "leave", None),
        ([user("it"), user("same")], None, "helpdesk"),
        ([user("it"), bot("helpdesk", "Which?"), user("same")], "helpdesk", "helpdesk"),
        ([user("hm"), bot("leave", "When?"), user("hm", reply_to=1)], "leave", None),
    ],
    ids=["wrong bot", "missed", "interrupted", "right", "reply to an answer that never came"],
)
def test_a_closed_loop_lives_with_its_own_choices(messages, from_the_log, closed):
    assert chosen(*messages)[-1] == from_the_log
    assert chosen(*messages, closed_loop=True)[-1] == closed


def test_a_closed_loop_keeps_the_right_bots_words_from_the_wrong_bot():
    predictor = Scripted()
    steps = play(user("it"), bot("leave", "Which day?"), user("same"), predictor=predictor, closed_loop=True)
    assert steps[0].expected == "leave"
    assert "Which day" not in repr(predictor.seen[-1])


MIXED = (
    *(user("it 0.95"), bot("helpdesk", "Done.")),
    *(user("it 0.65"), bot("leave", "Done.")),
    *(user("it 0.91"), bot("leave", "Done.")),
    user("hm 0.61"),
    *(user("helpdesk: off 0.3"), bot("helpdesk", "Done.")),
    user("it 0.99", confirmed=False),
)


def test_the_confusion_matrix_counts_confirmed_messages():
    assert examine(play(*MIXED)).confusion == {
        "helpdesk": {"helpdesk": 2, "leave": 0, "nobody": 0},
        "leave": {"helpdesk": 2, "leave": 0, "nobody": 0},
        "nobody": {"helpdesk": 0, "leave": 0, "nobody": 1},
    }


def test_calibration_leaves_out_what_rules_decided():
    calibration = examine(play(*MIXED)).calibration
    assert [(each.low, each.count, each.accuracy) for each in calibration.bins] == [
        (0.6, 2, 0.5),
        (0.9, 2, 0.5),
    ]
    assert calibration.error == pytest.approx((0.13 + 0.43) / 2)


def test_the_most_confident_mistake_comes_first():
    assert [mistake.index for mistake in examine(play(*MIXED)).mistakes] == [4, 2]


def test_a_comparison_sorts_changes_by_their_effect():
    class Swapped(Scripted):
        def predict(self, situation):
            return Prediction("leave")

    trial = compare(examine(play(*MIXED)), examine(play(*MIXED, predictor=Swapped())))
    assert [(change.effect, change.now.index) for change in trial.changes] == [
        ("broken", 0),
        ("broken", 6),
        ("fixed", 2),
        ("fixed", 4),
        ("unscored", 9),
    ]

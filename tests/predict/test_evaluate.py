import json

import pytest
from rich.console import Console

from orchestrator.config.deciders import build_decider
from orchestrator.config.loading import build_config
from orchestrator.config.settings import ConfigFile
from orchestrator.lab.evaluate import evaluate
from orchestrator.lab.logs import Log
from orchestrator.lab.replay import replay
from orchestrator.turns.prediction import Prediction


class LastWord:
    """Picks the bot that the message's last word names."""

    def predict(self, situation):
        bot = situation.text.split()[-1]
        return Prediction(bot, scores={bot: 1.0}) if bot in ("red", "blue") else Prediction(None, silence=1.0)


@pytest.fixture
def report(encoder):
    config = build_config(ConfigFile(bots={key: {"description": "Paints."} for key in ("red", "blue")}))
    messages = []
    for text, bot, confirmed in [
        ("paint it red", "red", True),
        ("make the door red", "red", True),
        ("the fence should be red", "blue", True),
        ("paint the shed", "blue", True),
        ("the sky is so blue", None, True),
        ("nice day", None, True),
        ("the gate in blue", "red", False),
    ]:
        messages.append({"speaker": "ada", "role": "user", "text": text, "confirmed": confirmed})
        if bot:
            messages.append({"speaker": bot, "role": "bot", "text": "Done."})
    log = Log.model_validate({"id": "1", "messages": messages})
    return evaluate(replay(log, build_decider(config, encoder, LastWord()), config))


def test_every_kind_of_outcome_is_counted(report):
    found = json.loads(json.dumps(report.as_json()))
    assert (found["routing"], found["interruptions"]) == (0.5, 0.5)
    assert found["counts"] == {
        "messages": 7,
        "due": 4,
        "routed": 2,
        "missed": 1,
        "misrouted": 1,
        "quiet": 2,
        "interrupted": 1,
        "unscored": 1,
    }
    assert found["bots"] == {
        "blue": {"precision": 0, "recall": 0, "due": 2, "chosen": 1, "right": 0},
        "red": {"precision": 2 / 3, "recall": 1, "due": 2, "chosen": 3, "right": 2},
    }


def rendered(report):
    console = Console(width=120, color_system=None)
    with console.capture() as capture:
        console.print(report)
    return " ".join(capture.get().split())


def test_the_report_renders(report):
    assert "Routing 50.0% 2 of 4" in rendered(report)
    assert "66.7%" in rendered(report)


def test_an_empty_log_has_no_shares():
    report = evaluate([])
    assert (report.routing, report.interruptions) == (None, None)
    assert "Routing n/a" in rendered(report)

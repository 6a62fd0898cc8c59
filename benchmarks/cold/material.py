"""Reads what the cold start is fitted to: the model-written files in data/, and the corpora."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from orchestrator.config.config import Config
from orchestrator.config.loading import build_config, load_config
from orchestrator.config.rulesets import load_rules
from orchestrator.config.settings import BotSettings, ConfigFile
from orchestrator.lab.logs import Log, read_logs
from orchestrator.lab.replay import replay
from orchestrator.turns.decide import Decider
from orchestrator.turns.prediction import Prediction, Predictor, Situation
from orchestrator.turns.roster import Profile

DATA = Path(__file__).with_name("data")


@dataclass
class Skill:
    key: str
    family: str
    description: str
    requests: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    dialogues: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class Case:
    situation: Situation
    bot: str | None


def rows(name: str) -> list[list[str]]:
    return [line.split(" | ") for line in _lines(name)]


def skills() -> list[Skill]:
    found: list[Skill] = []
    for line in _lines("bots.txt"):
        if line.startswith("= "):
            names, description = line[2:].split(" | ")
            found.append(Skill(*names.split(), description))
        elif line.startswith("~ "):
            found[-1].remarks.append(line[2:])
        elif line.startswith("> "):
            found[-1].dialogues.append(line[2:].split(" | "))
        else:
            found[-1].requests.append(line)
    return found


def corpus_config(folder: Path, name: str) -> Config:
    return load_config(folder / ("travel" if name == "busy" else name) / "bots.toml")


def corpus_logs(folder: Path, name: str, split: str, start: int = 0, stop: int | None = None) -> list[Log]:
    return list(islice(read_logs(folder / name / f"{split}.jsonl.gz"), start, stop))


def config_of(profiles: Iterable[Profile]) -> Config:
    bots = {p.key: BotSettings(description=p.description, examples=p.examples) for p in profiles}
    return build_config(ConfigFile(bots=bots))


def cases(logs: Iterable[Log], config: Config) -> list[list[Case]]:
    """For each log, what the decision code shows a predictor wherever no rule settles the matter."""
    recorder = _Recorder()
    decider = _decider(config, recorder)
    return [
        [
            Case(recorder.situation, step.expected)
            for step in replay(log, decider, config)
            if not step.decision.to_person and not step.decision.addressed
        ]
        for log in logs
    ]


def _decider(config: Config, predictor: Predictor) -> Decider:
    return Decider(
        config.profiles,
        load_rules(config.hub.rules, config.folder, config.profiles),
        predictor,
        _NoProbes(),
        fallback=None,
        floor_seconds=config.hub.floor_seconds,
        conversation_seconds=config.hub.conversation_seconds,
    )


class _Recorder:
    situation: Situation

    def predict(self, situation: Situation) -> Prediction:
        self.situation = situation
        return Prediction(None, silence=1.0)


class _NoProbes:
    def recognise(self, situation: Situation) -> None:
        return None


def _lines(name: str) -> list[str]:
    lines = (DATA / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]

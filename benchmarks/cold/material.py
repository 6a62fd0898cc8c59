"""Reads what the cold start is fitted to: the model-written files in data/, and the corpora."""

import gzip
import json
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from random import Random

from orchestrator.config.config import Config
from orchestrator.config.deciders import build_decider, model_predictor
from orchestrator.config.loading import build_config, load_config
from orchestrator.config.rulesets import load_rules
from orchestrator.config.settings import BotSettings, ConfigFile
from orchestrator.lab.logs import Log, read_logs
from orchestrator.lab.replay import replay
from orchestrator.predict.cold import ColdPolicy
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.predict.lessons.learner import Learner
from orchestrator.predict.weights import Weights
from orchestrator.turns.decide import Decider
from orchestrator.turns.prediction import Prediction, Predictor, Situation
from orchestrator.turns.roster import Profile

DATA = Path(__file__).with_name("data")


FAMILIES = ("assistant", "bank", "plugins", "support", "tech")
"""Of `wild`. Each shares a fold with a fifth of the written subjects and frames."""
FOLDS = len(FAMILIES)
WRITTEN = "written"

_REQUESTS_A_FAMILY = 3000
_FRAMES_A_COMMAND = 3
_ASKING = re.compile(r"^me\b|\b(please|pls|you)\b|\?")


@dataclass
class Skill:
    key: str
    family: str
    """Skills of one family overlap, so one's requests are not wrong for another."""
    description: str
    requests: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    dialogues: list[list[str]] = field(default_factory=list)
    source: str = WRITTEN
    asks: list[str] = field(default_factory=list)
    """Its commands in frames that ask for them."""
    mentions: list[str] = field(default_factory=list)
    """The same commands in frames that only talk about them."""

    @property
    def fold(self) -> int:
        return fold_of(self.family) if self.source == WRITTEN else FAMILIES.index(self.source)


@dataclass(frozen=True)
class Case:
    situation: Situation
    bot: str | None


def fold_of(name: str) -> int:
    return zlib.crc32(name.encode()) % FOLDS


def rows(name: str) -> list[list[str]]:
    return [line.split(" | ") for line in _lines(name)]


def records(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def skills() -> list[Skill]:
    """The model-written ones."""
    found: list[Skill] = []
    remarks = {key: lines for key, *lines in rows("remarks.txt")}
    for line in (*_lines("bots.txt"), *_lines("workplaces.txt")):
        if line.startswith("= "):
            names, description = line[2:].split(" | ")
            key, family = names.split()
            found.append(Skill(key, family, description, remarks=remarks.get(key, [])))
        elif line.startswith("~ "):
            found[-1].remarks.append(line[2:])
        elif line.startswith("> "):
            found[-1].dialogues.append(line[2:].split(" | "))
        else:
            found[-1].requests.append(line)
    return _framed(found)


def wild_skills(folder: Path) -> list[Skill]:
    bots = records(folder / "wild" / "requests.jsonl.gz")
    sizes, found = Counter(bot["family"] for bot in bots), []
    for bot in bots:
        key, source, requests = bot["bot"], bot["family"], bot["requests"]
        Random(0).shuffle(requests)
        count = min(250, max(30, _REQUESTS_A_FAMILY // sizes[source]))
        found.append(Skill(key, f"{source}/{key}", bot["description"], requests[:count], source=source))
    return _framed(found)


def _framed(found: list[Skill]) -> list[Skill]:
    """A skill gets only the frames of its own fold, so that leaving a fold out leaves out its wordings."""
    verbs = {base: (did, doing, [did, *done][-1]) for base, did, doing, *done in rows("verbs.txt")}
    frames = defaultdict(list)
    for kind, *written in rows("frames.txt"):
        for number, frame in enumerate(written):
            frames[kind, number % FOLDS].append(frame)
    for skill in found:
        random = Random(skill.key)
        commands = [
            text.lower().rstrip(".!").split(" ", 1) for text in skill.requests if 2 < text.count(" ") + 1 < 11
        ]
        commands = [(verb, rest) for verb, rest in commands if verb in verbs and not _ASKING.search(rest)]
        for verb, rest in commands[:12]:
            forms = zip(("do", "did", "doing", "done"), (verb, *verbs[verb]), strict=True)
            filling = {name: f"{form} {rest}" for name, form in forms}
            for kind, lines in (("ask", skill.asks), ("talk", skill.mentions)):
                chosen = random.sample(frames[kind, skill.fold], _FRAMES_A_COMMAND + (kind == "talk") * 2)
                lines += [frame.format(**filling) for frame in chosen]
    return found


def corpus_config(folder: Path, name: str) -> Config:
    return load_config(folder / ("travel" if name == "busy" else name) / "bots.toml")


def corpus_logs(folder: Path, name: str, split: str, start: int = 0, stop: int | None = None) -> list[Log]:
    return list(islice(read_logs(folder / name / f"{split}.jsonl.gz"), start, stop))


def config_of(profiles: Iterable[Profile]) -> Config:
    bots = {p.key: BotSettings(description=p.description, examples=p.examples) for p in profiles}
    return build_config(ConfigFile(bots=bots))


def cold_decider(
    config: Config, encoder: Encoder, weights: Weights, book: Lessonbook | None = None
) -> Decider:
    """What `floorkeeper replay` would build if these were the shipped weights."""
    policy = ColdPolicy(config.profiles, encoder, weights)
    learner = book and Learner(book, config.profiles, encoder)
    return build_decider(config, encoder, model_predictor(config, policy, None, learner), lessons=book)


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

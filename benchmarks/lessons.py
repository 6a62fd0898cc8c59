"""What corrections gain, and what they cost, through a live hub.

    python -m benchmarks.lessons CORPORA [wild] [dialogues] [cost]

The first half of a dev split's channels is typed at a hub, whose bots answer as the log's do. Mistakes
are then corrected, and the second half is typed. Each row starts from a copy of the same database.
"""

import asyncio
import random
import shutil
import statistics
import sys
import time
import tomllib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from bots import Bot, Turn
from bots.content import Content
from orchestrator.app import open_hub
from orchestrator.config.deciders import build_decider
from orchestrator.config.loading import build_config
from orchestrator.config.settings import ConfigFile
from orchestrator.hub.hub import Hub
from orchestrator.hub.ports import Post
from orchestrator.lab.logs import Log, read_logs
from orchestrator.platforms.local import LocalPlatform
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.runtime.clock import Clock
from orchestrator.store.records import message_key
from orchestrator.turns.messages import Author, Message, Place
from orchestrator.turns.prediction import Situation

ROSTERS = ("assistant", "bank", "plugins", "support", "tech")
DIALOGUES = {"travel": 300, "busy": 24}
"""How many of their conversations are used."""
CURVE = (5, 10, 25, 50)
WRONG = 0.1
PILES = (100, 10_000)

_WORKSPACE = "acme"
_START = 1.8e9
_BETWEEN_CHANNELS = 3600
_PAUSE_SECONDS = 10
_TIMED = 300

_ids = count()


class _LogClock(Clock):
    at = _START

    def now(self) -> float:
        return self.at


class _Platform(LocalPlatform):
    name = "benchmark"

    async def post(self, post: Post) -> str:
        return f"post{next(_ids)}"


@dataclass(frozen=True)
class _Outcome:
    key: str
    chosen: str | None
    right: str | None


class _Stage:
    """One roster, with bots that say what the log shows if they are the ones that answer there."""

    def __init__(self, roster: Path, encoder: Encoder, channels: int) -> None:
        self.clock, self.encoder, self.script = _LogClock(), encoder, ("", "")
        self.channels = [f"c{number}" for number in range(channels)]
        table, stage = tomllib.loads(roster.read_text()), self

        class Scripted(Bot):
            async def handle(self, turn: Turn) -> str:
                return stage.script[1] if stage.script[0] == self.name else "Here is what I found."

        bots = {key: type(key, (Scripted,), {"name": key, **bot})() for key, bot in table.pop("bots").items()}
        self.config = build_config(ConfigFile.model_validate(table), roster, bots)

    @asynccontextmanager
    async def hub(self, database: Path) -> AsyncIterator[Hub]:
        decider = build_decider(self.config, self.encoder, lessons=(book := Lessonbook()))
        url = f"sqlite:///{database}"
        async with open_hub(self.config, decider, url, self.channels, book=book, clock=self.clock) as hub:
            hub.inbox.attach(_Platform())
            yield hub

    async def play(self, hub: Hub, logs: Sequence[Log], first_channel: int = 0) -> list[_Outcome]:
        outcomes = []
        for channel, log in zip(self.channels[first_channel:], logs, strict=False):
            place, start = Place(_Platform.name, _WORKSPACE, channel), self.clock.at + _BETWEEN_CHANNELS
            answers = {asked: log.messages[index] for index, asked in log.answered().items()}
            for index, entry in enumerate(log.messages):
                if entry.role == "user":
                    self.clock.at = start + (index * _PAUSE_SECONDS if entry.at is None else entry.at)
                    answer = answers.get(index)
                    self.script = (answer.speaker, answer.text) if answer else ("", "")
                    key, chosen = await self.say(hub, place, entry.speaker, entry.text)
                    outcomes.append(_Outcome(key, chosen, answer.speaker if answer else None))
        return outcomes

    async def say(self, hub: Hub, place: Place, person: str, text: str) -> tuple[str, str | None]:
        message = Message(place, f"m{next(_ids)}", Author(person, person), Content(text), self.clock.at)
        await hub.inbox.receive(message)
        await hub.settle()
        decided = await hub.store.explain(place, message.id)
        return message_key(place, message.id), decided.bot if decided else None


def _mistakes(outcomes: Sequence[_Outcome]) -> list[_Outcome]:
    return [each for each in outcomes if each.chosen != each.right]


async def later_mistakes(
    roster: Path, logs: Sequence[Log], encoder: Encoder, *, curve: bool
) -> dict[str, int]:
    """The mistakes in the second half, by what was corrected in the first."""
    stage, half, rng = _Stage(roster, encoder, len(logs)), len(logs) // 2, random.Random(0)
    with TemporaryDirectory() as folder:
        async with stage.hub(first := Path(folder, "first.db")) as hub:
            mistakes = _mistakes(await stage.play(hub, logs[:half]))
            mistakes = [each for each in mistakes if await hub.lessons.on(each.key)]
        rng.shuffle(mistakes)
        right, answers = [(each.key, each.right) for each in mistakes], [*stage.config.members, None]
        wrong = [
            (each.key, rng.choice([bot for bot in answers if bot not in (each.right, each.chosen)]))
            for each in mistakes[: round(WRONG * len(mistakes))]
        ]
        variants = {"None": [], **{str(size): right[:size] for size in CURVE if curve}, "All": right}
        variants |= {f"All, {WRONG:.0%} wrong": wrong + right[len(wrong) :]} if curve else {}
        found, midpoint = {"Corrections in all": len(right)}, stage.clock.at
        for number, (name, corrections) in enumerate(variants.items()):
            stage.clock.at = midpoint
            async with stage.hub(shutil.copy(first, Path(folder, f"{number}.db"))) as hub:
                for key, bot in corrections:
                    await hub.lessons.correct(key, bot, "admin")
                await hub.lessons.settle()
                found[name] = len(_mistakes(await stage.play(hub, logs[half:], half)))
    return found


async def cost(wild: Path, encoder: Encoder) -> None:
    """Every correction is of a different message, and every timed message is new to the encoder."""
    logs = [log for name in ROSTERS for log in read_logs(wild / name / "dev.jsonl.gz")]
    texts = list(dict.fromkeys(entry.text for log in logs for entry in log.messages if entry.role == "user"))
    random.Random(0).shuffle(texts)
    fresh = (f"{text} ({number})" for number, text in enumerate(cycle(texts)))
    stage, place = _Stage(wild / "bank/bots.toml", encoder, 1), Place(_Platform.name, _WORKSPACE, "c0")
    answers, taught = cycle([*stage.config.members, None]), 0
    print("| Corrections | Prediction, CPU | One more correction, CPU | The same, until it is in force |")
    print("| --- | --- | --- | --- |")
    with TemporaryDirectory() as folder:
        async with stage.hub(Path(folder, "hub.db")) as hub:
            for pile in (0, *PILES):
                costs, waits = [], []
                for text in islice(fresh, pile - taught):
                    stage.clock.at += _BETWEEN_CHANNELS / 60
                    key, _ = await stage.say(hub, place, f"person{next(_ids)}", text)
                    began, began_cpu = time.perf_counter(), time.process_time()
                    await hub.lessons.correct(key, next(answers), "admin")
                    costs.append(time.process_time() - began_cpu)
                    waits.append(time.perf_counter() - began)
                taught = pile
                await hub.lessons.settle()
                predictions = []
                for text in islice(fresh, _TIMED):
                    began_cpu = time.process_time()
                    hub.decider.predict(Situation(text, workspace=_WORKSPACE, alone=False))
                    predictions.append(time.process_time() - began_cpu)
                figures = [predictions, costs[-50:], waits[-50:]]
                cells = [f"{1000 * statistics.median(each):.1f} ms" if each else "" for each in figures]
                print(f"| {pile:,} | {' | '.join(cells)} |", flush=True)


def _table(columns: dict[str, dict[str, int]]) -> None:
    print(f"| Corrected | {' | '.join(columns)} | Sum | Fewer |\n{'| --- ' * (len(columns) + 3)}|")
    untaught = sum(column["None"] for column in columns.values())
    for row in next(iter(columns.values())):
        cells = [column[row] for column in columns.values()]
        fewer = "" if row in ("None", "Corrections in all") else f"{1 - sum(cells) / untaught:.0%}"
        print(f"| {row} | {' | '.join(map(str, cells))} | {sum(cells)} | {fewer} |", flush=True)


async def main(corpora: Path, parts: Sequence[str]) -> None:
    encoder, wild = Encoder.load(), corpora / "wild"
    if "wild" in parts:
        columns = {}
        for name in ROSTERS:
            logs = list(read_logs(wild / name / "dev.jsonl.gz"))
            columns[name] = await later_mistakes(wild / name / "bots.toml", logs, encoder, curve=True)
        _table(columns)
    if "dialogues" in parts:
        columns = {}
        for name, size in DIALOGUES.items():
            logs = list(islice(read_logs(corpora / name / "dev.jsonl.gz"), size))
            columns[name] = await later_mistakes(corpora / "travel/bots.toml", logs, encoder, curve=False)
        _table(columns)
    if "cost" in parts:
        await cost(wild, encoder)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2:] or ("wild", "dialogues", "cost")))

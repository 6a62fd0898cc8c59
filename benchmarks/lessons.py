"""What corrections gain, and what they cost, through a live hub.

    python -m benchmarks.lessons CORPORA [--only PART…] [--held-out FOLDER]

The first half of a dev split's channels is typed at a hub, whose bots answer as the log's do. Mistakes
are then corrected, and the second half is typed. Each row starts from a copy of the same database.
"""

import argparse
import asyncio
import random
import shutil
import statistics
import sys
import time
import tomllib
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import insert, select

from bots import Bot, Turn
from bots.content import Content
from orchestrator.app import open_hub
from orchestrator.config.deciders import build_decider, model_predictor
from orchestrator.config.loading import build_config
from orchestrator.config.settings import ConfigFile
from orchestrator.hub.hub import Hub
from orchestrator.hub.ports import Post
from orchestrator.lab.logs import Log, read_logs
from orchestrator.platforms.local import LocalPlatform
from orchestrator.predict.cold import ColdPolicy
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.predict.lessons.learner import Learner
from orchestrator.predict.weights import Weights
from orchestrator.runtime.clock import Clock
from orchestrator.store import lesson_changes, writes
from orchestrator.store.records import message_key
from orchestrator.store.tables import corrections, decisions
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
_TIMED_CORRECTIONS = 50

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

    def __init__(self, roster: Path, encoder: Encoder, channels: int, weights: Weights) -> None:
        self.clock, self.encoder, self.script = _LogClock(), encoder, ("", "")
        self.channels = [f"c{number}" for number in range(channels)]
        table, stage = tomllib.loads(roster.read_text()), self

        class Scripted(Bot):
            async def handle(self, turn: Turn) -> str:
                return stage.script[1] if stage.script[0] == self.name else "Here is what I found."

        bots = {key: type(key, (Scripted,), {"name": key, **bot})() for key, bot in table.pop("bots").items()}
        self.config = build_config(ConfigFile.model_validate(table), roster, bots)
        self._cold = ColdPolicy(self.config.profiles, encoder, weights)

    @asynccontextmanager
    async def hub(self, database: Path) -> AsyncIterator[Hub]:
        learner = Learner(book := Lessonbook(), self.config.profiles, self.encoder)
        predictor = model_predictor(self.config, self._cold, None, learner)
        decider = build_decider(self.config, self.encoder, predictor, lessons=book)
        url = f"sqlite:///{database}"
        async with open_hub(self.config, decider, url, self.channels, book=book, clock=self.clock) as hub:
            hub.inbox.attach(_Platform())
            yield hub

    async def play(self, hub: Hub, logs: Sequence[Log], first_channel: int = 0) -> list[_Outcome]:
        right = {}
        for channel, log in zip(self.channels[first_channel:], logs, strict=False):
            place, start = Place(_Platform.name, _WORKSPACE, channel), self.clock.at + _BETWEEN_CHANNELS
            answers = {asked: log.messages[index] for index, asked in log.answered().items()}
            for index, entry in enumerate(log.messages):
                if entry.role == "user":
                    self.clock.at = start + (index * _PAUSE_SECONDS if entry.at is None else entry.at)
                    answer = answers.get(index)
                    self.script = (answer.speaker, answer.text) if answer else ("", "")
                    key = await self.say(hub, place, entry.speaker, entry.text)
                    right[key] = answer.speaker if answer else None
        chosen = {
            row.message: row.bot for row in await hub.store.rows(select(decisions.c.message, decisions.c.bot))
        }
        return [_Outcome(key, chosen[key], bot) for key, bot in right.items()]

    async def say(self, hub: Hub, place: Place, person: str, text: str) -> str:
        message = Message(place, f"m{next(_ids)}", Author(person, person), Content(text), self.clock.at)
        await hub.inbox.receive(message)
        await hub.settle()
        return message_key(place, message.id)


def _mistakes(outcomes: Sequence[_Outcome]) -> list[_Outcome]:
    return [each for each in outcomes if each.chosen != each.right]


async def later_mistakes(
    roster: Path, logs: Sequence[Log], encoder: Encoder, weights: Weights, *, curve: bool
) -> dict[str, int]:
    """The mistakes in the second half, by what was corrected in the first."""
    stage, half, rng = _Stage(roster, encoder, len(logs), weights), len(logs) // 2, random.Random(0)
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
        variants = {"None": [], "All": right, **{str(size): right[:size] for size in CURVE if curve}}
        variants |= {f"All, {WRONG:.0%} wrong": wrong + right[len(wrong) :]} if curve else {}
        found, midpoint = {"Corrections in all": len(right)}, stage.clock.at
        for number, (name, made) in enumerate(variants.items()):
            stage.clock.at = midpoint
            async with stage.hub(shutil.copy(first, Path(folder, f"{number}.db"))) as hub:
                for key, bot in made:
                    await hub.lessons.correct(key, bot, "admin")
                await hub.lessons.settle()
                found[name] = len(_mistakes(await stage.play(hub, logs[half:], half)))
            print(roster.parent.name, found, file=sys.stderr, flush=True)
    return found


async def _pile_up(hub: Hub, place: Place, texts: Iterable[str], answers: Iterator[str | None]) -> None:
    """Store corrected silences directly, as typing thousands would take minutes."""
    at, author, rows, changes = hub.clock.now(), Author("ann", "ann"), [], []
    for text in texts:
        message, context = (
            Message(place, f"m{next(_ids)}", author, Content(text), at),
            Situation(text).context,
        )
        decision = writes.unanswered(message, "silence", "", at)
        decision.row.update(context=context, question="", policy="cold", silence=1.0)
        changes += [writes.message(message), decision]
        rows.append({"message": message_key(place, message.id), "context": context, "bot": next(answers)})
    if rows:
        await hub.store.commit(changes)
        common = {
            "platform": place.platform,
            "workspace": place.workspace,
            "author": "ann",
            "by": "admin",
            "at": at,
        }
        async with hub.store.transaction() as connection:
            await connection.execute(insert(corrections), [row | common for row in rows])
            await lesson_changes.note(connection, [str(row["message"]) for row in rows])
    await hub.lessons.settle()


async def cost(wild: Path, encoder: Encoder) -> None:
    """Every correction is of a different message, and every timed message is new to the encoder."""
    logs = [log for name in ROSTERS for log in read_logs(wild / name / "dev.jsonl.gz")]
    texts = list(dict.fromkeys(entry.text for log in logs for entry in log.messages if entry.role == "user"))
    random.Random(0).shuffle(texts)
    fresh = (f"{text} ({number})" for number, text in enumerate(cycle(texts)))
    stage, place = (
        _Stage(wild / "bank/bots.toml", encoder, 1, Weights.load()),
        Place(_Platform.name, _WORKSPACE, "c0"),
    )
    answers, taught = cycle([*stage.config.members, None]), 0
    print("| Corrections | Prediction, CPU | One more correction, CPU | The same, until it is in force |")
    print("| --- | --- | --- | --- |")
    with TemporaryDirectory() as folder:
        async with stage.hub(Path(folder, "hub.db")) as hub:
            for pile in (0, *PILES):
                costs, waits = [], []
                timed = min(pile, _TIMED_CORRECTIONS)
                await _pile_up(hub, place, islice(fresh, pile - taught - timed), answers)
                for text in islice(fresh, timed):
                    stage.clock.at += _BETWEEN_CHANNELS / 60
                    key = await stage.say(hub, place, f"person{next(_ids)}", text)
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
                figures = [predictions, costs, waits]
                cells = [f"{1000 * statistics.median(each):.1f} ms" if each else "" for each in figures]
                print(f"| {pile:,} | {' | '.join(cells)} |", flush=True)


def _table(columns: dict[str, dict[str, int]]) -> None:
    print(f"| Corrected | {' | '.join(columns)} | Sum | Fewer |\n{'| --- ' * (len(columns) + 3)}|")
    untaught = sum(column["None"] for column in columns.values())
    for row in next(iter(columns.values())):
        cells = [column[row] for column in columns.values()]
        fewer = "" if row in ("None", "Corrections in all") else f"{1 - sum(cells) / untaught:.0%}"
        print(f"| {row} | {' | '.join(map(str, cells))} | {sum(cells)} | {fewer} |", flush=True)


async def main(corpora: Path, parts: Sequence[str], held_out: Path | None) -> None:
    encoder = Encoder.load()
    for names, curve in ((ROSTERS, True), (tuple(DIALOGUES), False)):
        columns = {}
        for name in (name for name in names if name in parts):
            folder = corpora / "wild" / name if curve else corpora / name
            roster = (folder if curve else corpora / "travel") / "bots.toml"
            logs = list(islice(read_logs(folder / "dev.jsonl.gz"), DIALOGUES.get(name)))
            weights = Weights.load(held_out / f"{name}.npz") if held_out and curve else Weights.load()
            columns[name] = await later_mistakes(roster, logs, encoder, weights, curve=curve)
        if columns:
            _table(columns)
    if "cost" in parts:
        await cost(corpora / "wild", encoder)


if __name__ == "__main__":
    everything = (*ROSTERS, *DIALOGUES, "cost")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", nargs="+", choices=everything, default=everything)
    parser.add_argument(
        "--held-out", type=Path, help="a folder with FAMILY.npz, weights that leave that family out"
    )
    options = parser.parse_args()
    asyncio.run(main(options.corpora, options.only, options.held_out))

"""Times what an operator waits for, each as a command of its own, and prints Markdown rows.

    python -m benchmarks.waits CORPORA [--messages N] [--only WORD] [--keep FOLDER] [--checkout FOLDER]

It needs Linux, and the encoder already downloaded. The CPU time includes every thread and child process.
"""

import argparse
import asyncio
import compileall
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.load.hubs import ROOT, Process, child_process, greet
from benchmarks.load.material import Home
from benchmarks.load.stages import Slack
from benchmarks.trained import FLOORKEEPER
from benchmarks.waits import inputs
from orchestrator.config.environment import Environment
from tests.loopback.ports import free_port

BOTS = 500
HELLO = "I need a cheap hotel"

Times = tuple[float, float]
"""Seconds by the clock, and of CPU."""


class Operator:
    """Works in one folder, with none of the caller's tokens."""

    def __init__(self, folder: Path, checkout: Path) -> None:
        self.folder = folder
        settings = Environment.model_fields
        self._environ = {name: value for name, value in os.environ.items() if name.lower() not in settings}
        self._environ |= {
            "PYTHONPATH": str(checkout),
            "FLOORKEEPER_WEB_PORT": str(free_port()),
        }

    def command(self, *words: object, database: Path | None = None) -> Times:
        environ = self._environ | ({"FLOORKEEPER_DATABASE_URL": f"sqlite:///{database}"} if database else {})
        started, before = time.perf_counter(), os.times()
        with (self.folder / "output").open("wb") as output:
            command = [*FLOORKEEPER, *map(str, words)]
            done = subprocess.run(
                command, cwd=self.folder, env=environ, stdout=output, stderr=subprocess.PIPE
            )
        if done.returncode:
            sys.exit(done.stderr.decode() or (self.folder / "output").read_text())
        return time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])

    def chat(self, *options: object, then: str = "") -> Times:
        """From launch to the first answer, or else what is typed after that."""
        command, pipe = [*FLOORKEEPER, "chat", "--json", *map(str, options)], subprocess.PIPE
        marks = [(time.perf_counter(), 0.0)]
        with subprocess.Popen(
            command, cwd=self.folder, env=self._environ, stdin=pipe, stdout=pipe, text=True
        ) as chat:
            for text in filter(None, (HELLO, then)):
                print(json.dumps({"speaker": "ada", "text": text}), file=chat.stdin, flush=True)
                json.loads(chat.stdout.readline())
                marks.append((time.perf_counter(), Process(chat.pid).cpu_seconds()))
        return marks[-1][0] - marks[-2][0], marks[-1][1] - marks[-2][1]

    def run(self) -> Times:
        """From launch to the first answer on loopback Slack."""

        async def first_answer() -> Times:
            async with Slack() as slack:
                channels, started = slack.open_channels(1), time.perf_counter()
                environ = self._environ | slack.environ | {"FLOORKEEPER_CHANNELS": channels[0]}
                async with child_process([*FLOORKEEPER, "run"], Home(self.folder), environ) as pid:
                    await slack.server.connected()
                    await greet(slack, channels)
                    return time.perf_counter() - started, Process(pid).cpu_seconds()

        return asyncio.run(first_answer())


def waits(options: argparse.Namespace, kept: Path, operator: Operator) -> Iterator[tuple[str, Callable]]:
    corpora, count, command = options.corpora.resolve(), options.messages, operator.command

    def made(make: Callable[[Path, Path, int], None], suffix: str) -> Path:
        if not (path := kept / f"{make.__name__}-{count}{suffix}").exists():
            make(path, corpora, count)
        return path

    def crowd() -> tuple[str, Path]:
        """It is never kept, since a hub saves its vectors beside it."""
        if not (path := operator.folder / "crowd" / "bots.toml").exists():
            path.parent.mkdir()
            inputs.roster(path, corpora, BOTS)
        return "--config", path

    def importing(path: Path) -> Times:
        return command("import", path, database=operator.folder / f"{path.name}.db")

    def export() -> Times:
        return command("export", "--out", "export.jsonl", database=made(inputs.database, ".db"))

    def on_corpus(verb: str, name: str, split: str, *more: str) -> Callable[[], Times]:
        folder = corpora / name
        return partial(command, verb, folder / f"{split}.jsonl.gz", "--config", folder / "bots.toml", *more)

    yield "`--help`", partial(command, "--help")
    yield "`chat`, the first time, to its first answer", operator.chat
    yield "`chat` again", operator.chat
    yield "`run`, the first time, to its first answer on Slack", operator.run
    yield "`run` again", operator.run
    yield "`/floor reload`", partial(operator.chat, then="/floor reload")
    yield "`doctor`", partial(command, "doctor")
    yield f"`chat` with {BOTS} bots, the first time", lambda: operator.chat(*crowd())
    yield f"`chat` with {BOTS} bots again", lambda: operator.chat(*crowd())
    yield f"`/floor reload` with {BOTS} bots", lambda: operator.chat(*crowd(), then="/floor reload")
    yield f"`doctor` with {BOTS} bots", lambda: command("doctor", *crowd())
    yield f"`export`, {count:,} messages", export
    yield "`import`, JSON Lines, `services` train", lambda: importing(corpora / "services/train.jsonl.gz")
    yield f"`import`, Slack, {count:,} messages", lambda: importing(made(inputs.slack_export, ".zip"))
    yield f"`import`, Discord, {count:,} messages", lambda: importing(made(inputs.discord_export, ".json"))
    yield "`train`, `travel` train", on_corpus("train", "travel", "train", "--out", "model")
    yield (
        "`evaluate`, `travel` dev, with that model",
        on_corpus("evaluate", "travel", "dev", "--model", "model"),
    )
    yield "`replay`, `travel` dev, on day one", on_corpus("replay", "travel", "dev")
    for dialogues in (10, 1000):
        yield f"`simulate`, {dialogues:,} dialogues", partial(command, "simulate", "--dialogues", dialogues)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--messages", type=int, default=100_000, help="to export and to import")
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD", help="rows that hold one of these")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep the inputs here, or use those there"
    )
    parser.add_argument("--checkout", type=Path, default=ROOT, metavar="FOLDER", help="time another version")
    options = parser.parse_args()
    for package in ("orchestrator", "bots", "migrations"):  # as an installer does
        compileall.compile_dir(options.checkout / package, quiet=1)
    with TemporaryDirectory() as scratch:
        kept = (options.keep or Path(scratch)).resolve()
        kept.mkdir(parents=True, exist_ok=True)
        print("| Wait | Seconds | CPU seconds |\n| --- | ---: | ---: |")
        for name, wait in waits(options, kept, Operator(Path(scratch), options.checkout.resolve())):
            if any(word in name for word in options.only):
                print("| {} | {:.1f} | {:.1f} |".format(name, *wait()), flush=True)


if __name__ == "__main__":
    main()

"""Routing errors and mean decision time, beside semantic-router with the same encoder.

Each contestant runs in a process of its own. So that no cache flatters it, the encoder's are emptied
before every conversation, and a text that has been seen before is not timed.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice, product
from pathlib import Path
from statistics import fmean

from rich.console import Console
from rich.table import Table

from benchmarks.cold.material import corpus_config, corpus_logs, skills
from orchestrator.config.config import Config
from orchestrator.config.deciders import build_decider
from orchestrator.config.loading import load_config
from orchestrator.lab.evaluate import evaluate
from orchestrator.lab.logs import Log
from orchestrator.lab.replay import replay
from orchestrator.predict.encoder import Encoder
from orchestrator.turns.decide import Decider

CORPORA = ("travel", "services", "busy")
CROWD = 100
THRESHOLDS = [step / 50 for step in range(150)]


class Stopwatch:
    def __init__(self) -> None:
        self.encoder = Encoder.load()
        self._seen: set[str] = set()
        self._seconds = 0.0
        self._passes: list[int] = []

    def new_conversation(self) -> None:
        for cache in (self.encoder.encode, self.encoder.read, self.encoder.estimate):
            cache.cache_clear()

    @contextmanager
    def timing(self, text: str) -> Iterator[None]:
        passes, start = self.encoder.read.cache_info().misses, time.process_time()
        yield
        seconds = time.process_time() - start
        if text.casefold() not in self._seen:
            self._seen.add(text.casefold())
            self._seconds += seconds
            self._passes.append(self.encoder.read.cache_info().misses - passes)

    def result(self, missed: int, interrupted: int) -> "Result":
        return Result(
            missed,
            interrupted,
            1000 * self._seconds / len(self._seen),
            fmean(map(bool, self._passes)),
            fmean(self._passes),
        )


@dataclass(frozen=True)
class Result:
    missed: int
    """Messages due an answer that did not reach their bot."""
    interrupted: int
    milliseconds: float
    encoded: float
    """The share of messages that needed the full encoder."""
    passes: float
    """Of the encoder, on average."""


class TimedDecider:
    def __init__(self, decider: Decider, watch: Stopwatch) -> None:
        self._decider, self._watch = decider, watch

    def __getattr__(self, name: str):
        return getattr(self._decider, name)

    def decide(self, message, *rest, **named):
        with self._watch.timing(message.text):
            return self._decider.decide(message, *rest, **named)


def floorkeeper(config_path: Path, logs: list[Log], model: Path | None) -> Result:
    config, watch = load_config(config_path), Stopwatch()
    decider = TimedDecider(build_decider(config, watch.encoder, model=model), watch)

    def steps():
        for log in logs:
            watch.new_conversation()
            yield from replay(log, decider, config)

    report = evaluate(steps())
    return watch.result(report.due - report.routed, report.interrupted)


def router_choices(config_path: Path, logs: list[Log], watch: Stopwatch) -> list[tuple]:
    """For each person's message: semantic-router's choice, the last bot to answer them, and the one due."""
    from semantic_router import IndexedRouter, Route
    from semantic_router.encoders import DenseEncoder

    class SameEncoder(DenseEncoder):
        def __call__(self, docs):
            return watch.encoder.encode_all(docs).tolist()

        async def acall(self, docs):  # its quickest path, with no hop between threads
            return self(docs)

    routes = [
        Route(name=profile.key, utterances=[profile.description, *profile.examples])
        for profile in load_config(config_path).profiles
    ]
    router = IndexedRouter(SameEncoder(name=watch.encoder.name), routes, aggregation="sum")  # its best

    async def choices():
        found = []
        for log in logs:
            watch.new_conversation()
            answers, last = log.answered(), {}
            due = {asked: log.messages[index].speaker for index, asked in reversed(answers.items())}
            for index, entry in enumerate(log.messages):
                if index in answers:
                    last[log.messages[answers[index]].speaker] = entry.speaker
                elif entry.role == "user":
                    with watch.timing(entry.text):
                        choice = await router.acall(entry.text)
                    found.append((choice, last.pop(entry.speaker, None), due.get(index)))
        return found

    return asyncio.run(choices())


def semantic_router(config_path: Path, logs: list[Log]) -> tuple[Result, Result]:
    """As it comes, and below the threshold staying with the bot that answered the person's last message.

    Each gets the threshold that is best on these very logs.
    """
    watch = Stopwatch()
    found = router_choices(config_path, logs, watch)

    def best(*fallbacks: Callable) -> Result:
        errors = []
        for fallback, threshold in product(fallbacks, THRESHOLDS):
            wrong = [
                due
                for choice, last, due in found
                if (choice.name if choice.confidence >= threshold else fallback(choice.name, last)) != due
            ]
            errors.append((len(wrong) - wrong.count(None), wrong.count(None)))
        return watch.result(*min(errors, key=sum))

    return best(lambda bot, last: None), best(lambda bot, last: last, lambda bot, last: last or bot)


def alone(contestant: Callable, *arguments):
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return pool.submit(contestant, *arguments).result()


def trained(config: Path, log: Path, folder: Path) -> Path:
    if not folder.exists():
        command = ["train", str(log), "--config", str(config), "--out", str(folder)]
        subprocess.run([sys.executable, "-m", "orchestrator.cli", *command], check=True, stdout=sys.stderr)
    return folder


def crowded(config: Config, path: Path) -> Path:
    """A config with these bots and enough from other domains to make a crowd. No log shows the latter."""
    bots = {profile.key: (profile.description, profile.examples) for profile in config.profiles}
    others = cycle(skill for skill in skills() if skill.family != "host")
    for number, skill in enumerate(islice(others, CROWD - len(bots))):
        bots[f"{skill.key}_{number}"] = skill.description, skill.requests[:10]
    path.write_text(
        "".join(
            f"[bots.{key}]\ndescription = {json.dumps(description)}\nexamples = {json.dumps(examples)}\n"
            for key, (description, examples) in bots.items()
        )
    )
    return path


def race(title: str, config: Path, logs: list[Log], model: Path) -> dict[str, Result]:
    plain, staying = alone(semantic_router, config, logs)
    results = {
        "semantic-router": plain,
        "the same, staying": staying,
        "Floorkeeper, cold": alone(floorkeeper, config, logs, None),
        "Floorkeeper, trained": alone(floorkeeper, config, logs, model),
    }
    due = sum(len(set(log.answered().values())) for log in logs)
    quiet = sum(entry.role == "user" for log in logs for entry in log.messages) - due
    table = Table(
        title, "Routing errors", "Interruptions", "ms", "Of its time", "Encoded", "Passes", box=None
    )
    for name, result in results.items():
        table.add_row(
            name,
            f"{result.missed / due:.1%}",
            f"{result.interrupted / quiet:.1%}" if quiet else "",
            f"{result.milliseconds:.2f}",
            f"{result.milliseconds / plain.milliseconds:.2f}",
            f"{result.encoded:.0%}",
            f"{result.passes:.2f}",
        )
    Console(width=110).print(table, "")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder with travel/, services/ and busy/")
    parser.add_argument("--only", nargs="+", choices=CORPORA, default=CORPORA)
    parser.add_argument("--conversations", type=int, help="use only the first few of each dev split")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the trained models")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cache = options.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        for name in options.only:
            config, train = corpus_config(options.corpora, name), options.corpora / name / "train.jsonl.gz"
            logs = corpus_logs(options.corpora, name, "dev", stop=options.conversations)
            model = trained(config.path, train, cache / name)
            few = race(name, config.path, logs, model)
            if name == "travel":
                crowd = crowded(config, cache / "crowd.toml")
                many = race(f"{name}, {CROWD} bots", crowd, logs, model)
                for who in few:
                    print(f"{who}: {many[who].milliseconds / few[who].milliseconds:.2f} times as long")
                print()


if __name__ == "__main__":
    main()

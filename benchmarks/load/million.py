"""Throughput, latency and the time to start with a million logged messages, against an empty log."""

import asyncio
from pathlib import Path
from statistics import median

from benchmarks import big_log
from benchmarks.cold.material import corpus_config
from benchmarks.load import latency, log, throughput
from benchmarks.load.material import conversations
from benchmarks.load.report import percentiles, show, spread
from benchmarks.load.stages import InMemory, Slack
from benchmarks.speed import alone
from orchestrator.turns.messages import Place
from tests.loopback.slack_api import TEAM

CHANNELS = 20
DAYS = 90
NOISE = 0.1


def add_options(parser) -> None:
    parser.add_argument("--messages", type=int, default=1_000_000, help="in the log")
    throughput.add_sizes(parser)
    latency.add_sizes(parser)
    parser.set_defaults(rounds=3, seconds=20)


def built(options) -> Path:
    """Its messages lie in channels that the measurements go on to use."""
    path = options.cache.resolve() / f"log-{options.messages}.db"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        (unfinished := path.with_suffix(".draft")).unlink(missing_ok=True)
        stages = (Slack(), InMemory())
        places = [Place(each.name, TEAM, *each.open_channels(1)) for _ in range(CHANNELS) for each in stages]
        bots = list(corpus_config(options.corpora, "travel").members)
        asyncio.run(big_log.build(f"sqlite:///{unfinished}", bots, options.messages, DAYS, places))
        unfinished.rename(path)
    return path


def main(options) -> None:
    big = built(options)
    show("The log", f"{log.newest(big, 'messages'):,} messages, {big.stat().st_size / 1e6:,.0f} MB")
    dialogues = conversations(options.corpora, "travel", options.dialogues)
    talk, figures = conversations(options.corpora, "busy"), {None: [], big: []}
    for _ in range(options.rounds):
        for path, found in figures.items():
            rate = alone(throughput.one_round, options, dialogues, None, path, "busy").rate
            run = asyncio.run(latency.through(options, "slack", talk, "busy", path))
            found.append((rate, *percentiles(run.seconds), run.start_seconds))
    names = (
        "Answered turns a second",
        "Slack, median ms",
        "Slack, 99th percentile ms",
        "Seconds to first answer",
    )
    for column, name in enumerate(names):
        empty, full = ([each[column] for each in found] for found in figures.values())
        slower = median(full) / median(empty) if column else median(empty) / median(full)
        show(f"{name}, empty log", spread(empty, ",.1f"))
        show(f"{name}, big log", spread(full, ",.1f"), f"no slower, within {NOISE:.0%}", slower <= 1 + NOISE)

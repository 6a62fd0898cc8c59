"""What ordinary people wait while an agent streams or moves files in other channels, on day one."""

import asyncio
import itertools
import random
import time
from dataclasses import dataclass

from benchmarks.load import latency, log
from benchmarks.load.agent import STREAM_SECONDS
from benchmarks.load.hubs import greet, run_command
from benchmarks.load.material import Line, conversations, new_home
from benchmarks.load.report import delays, percentiles, show
from benchmarks.load.stages import LOOPBACKS, Stage

AGENT = '[bots.agent]\nkind = "python"\npath = "benchmarks.load.agent:Agent"\naddressed_only = true\n'
FIRST_WORDS_MS = 1000


@dataclass(frozen=True)
class Work:
    """Each of its channels makes a request every so many seconds."""

    channels: int = 0
    seconds: float = 0
    file_megabytes: int = 0


WORK = {
    "no agent": Work(),
    "2 streams": Work(2, STREAM_SECONDS + 1),
    "20 streams": Work(20, STREAM_SECONDS + 1),
    "2 MB files": Work(1, 2, 2),
    "20 MB files": Work(1, 2, 20),
}


@dataclass(frozen=True)
class Outcome:
    ordinary: list[float]
    first_posts: list[float]
    """The seconds until the agent's first words, or its file, arrived."""
    grown_megabytes: float


def add_options(parser) -> None:
    latency.add_sizes(parser)
    parser.set_defaults(seconds=30)
    parser.add_argument("--platforms", nargs="+", choices=LOOPBACKS, default=list(LOOPBACKS))


async def keep_busy(stage: Stage, channels: list[str], work: Work, seconds: float) -> list[float]:
    """The channels take turns, evenly spaced. Returns the wait for each request's first post."""
    file = random.Random(0).randbytes(work.file_megabytes * 10**6)
    asked: dict[str, float] = {}
    waits, rounds = [], int(seconds / work.seconds) if channels else 0

    def posted(channel: str) -> None:
        if channel in asked:
            waits.append(time.perf_counter() - asked.pop(channel))

    stage.on_post = posted
    for channel in channels * rounds:
        asked[channel] = stage.sent[stage.say(channel, "analyst", "agent: take this on", file)]
        await asyncio.sleep(work.seconds / len(channels))
    await asyncio.sleep(work.seconds)
    if missing := len(channels) * rounds - len(waits):
        raise TimeoutError(f"{missing} requests to the agent had no post within {work.seconds:g} s.")
    return waits


async def beside(options, platform: str, talk: list[list[Line]], work: Work) -> Outcome:
    async with LOOPBACKS[platform]() as stage:
        stage.open_channels(options.channels)
        channels = stage.open_channels(work.channels)
        with new_home(options, talk, None) as home:
            home.config.write_text(home.config.read_text() + AGENT)
            async with run_command(home, stage) as hub:
                await greet(stage, stage.channels)
                before = hub.megabytes()
                sent, waits = await asyncio.gather(
                    latency.offer(options, stage, talk), keep_busy(stage, channels, work, options.seconds)
                )
                await log.finished(home.database)
                grown = hub.megabytes("VmHWM") - before
            answers = log.answers(home.database, stage, 0)
        if work.file_megabytes and stage.uploads != [work.file_megabytes * 10**6] * len(waits):
            raise ValueError("Not every file came back whole.")
    return Outcome([answers[each] - stage.sent[each] for each in sent if each in answers], waits, grown)


def main(options) -> None:
    talk = conversations(options.corpora, "busy")
    print(f"The median and the 99th percentile, beside {options.rate:g} ordinary messages a second.")
    for platform, (name, work) in itertools.product(options.platforms, WORK.items()):
        outcome = asyncio.run(beside(options, platform, talk, work))
        latency.show_delays(f"{platform.title()}, {name}: other channels", outcome.ordinary)
        if work.file_megabytes:
            show("  a file, there and back", delays(outcome.first_posts))
        elif work.channels:
            met = percentiles(outcome.first_posts)[1] <= FIRST_WORDS_MS
            show("  the first words", delays(outcome.first_posts), f"within {FIRST_WORDS_MS:,} ms", met)
        show("  memory grew by at most", f"{outcome.grown_megabytes:.0f} MB")

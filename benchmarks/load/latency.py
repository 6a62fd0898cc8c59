"""From event sent to post arrived, on `busy` dev, against a real `floorkeeper run`."""

import argparse
import asyncio
import gc
import secrets
import sys
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.load import log
from benchmarks.load.hubs import Process, child_process, greet, run_command
from benchmarks.load.instant import OFF_SCRIPT
from benchmarks.load.material import Home, Line, conversations, new_home
from benchmarks.load.people import arrivals, dealt
from benchmarks.load.report import delays, percentiles, show
from benchmarks.load.stages import LOOPBACKS, Discord, Stage
from bots.floor import FloorClient

TARGET_MS = (8, 25)
PATIENCE_SECONDS = 120
FLOOR_BOT = "hotel_bot"
MODELS = {"cold": None, "trained": "busy"}
WAYS = (*LOOPBACKS, "floor")


@dataclass(frozen=True)
class Run:
    seconds: list[float]
    """For each message that was answered."""
    sent: int
    hub_cpu_seconds: float
    own_cpu_seconds: float
    start_seconds: float


def add_sizes(parser) -> None:
    parser.add_argument("--rate", type=float, default=100, help="messages a second")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--channels", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)


def add_options(parser) -> None:
    add_sizes(parser)
    parser.add_argument("--only", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))


async def offer(
    options, stage: Stage, talk: list[list[Line]], also: Callable[[str, str, Line], Awaitable] | None = None
) -> list[str]:
    """Returns the messages' ids. `also` starts as each is sent."""
    lines, sent = dealt(talk, stage.channels[: options.channels]), []
    gc.disable()  # a pause in this process would be put down to the hub
    try:
        async with asyncio.TaskGroup() as tasks:
            async for channel, message, line in arrivals(
                stage, lines, options.rate, options.seconds, options.seed
            ):
                sent.append(message)
                if also:
                    tasks.create_task(also(channel, message, line))
    finally:
        gc.enable()
    return sent


async def measure(options, home: Home, stage: Stage, hub: Process, talk, also=None) -> Run:
    await greet(stage, stage.channels[: options.channels])
    await log.finished(home.database)
    before, decisions = log.newest(home.database, "messages"), log.newest(home.database, "decisions")
    theirs, ours = hub.cpu_seconds(), time.process_time()
    sent = await offer(options, stage, talk, also)
    ours = time.process_time() - ours
    if lost := await log.decided(home.database, sent, decisions, PATIENCE_SECONDS):
        raise TimeoutError(f"{lost} of {len(sent)} messages had no decision after {PATIENCE_SECONDS} s.")
    await log.finished(home.database)
    seconds = [at - stage.sent[asked] for asked, at in log.answers(home.database, stage, before).items()]
    return Run(seconds, len(sent), hub.cpu_seconds() - theirs, ours, hub.start_seconds)


async def through(options, platform: str, talk, model: str | None, big_log: Path | None = None) -> Run:
    async with LOOPBACKS[platform]() as stage:
        stage.open_channels(options.channels)
        with new_home(options, talk, model, log=big_log) as home:
            async with run_command(home, stage) as hub:
                return await measure(options, home, stage, hub, talk)


async def through_floor(options, talk, model: str | None) -> tuple[Run, list[float], list[float]]:
    """One bot has its own Discord account and claims every message. Also returns all claims, and the won."""
    claims, granted, token = [], [], secrets.token_hex()

    async def claim(channel: str, message: str, line: Line) -> None:
        verdict = await floor.claim("discord", channel, message)
        claims.append(time.perf_counter() - stage.sent[message])
        if verdict.granted:
            granted.append(claims[-1])
            account.say(stage.server.channels[channel], verdict.say or line.reply or OFF_SCRIPT)

    async with Discord() as stage:
        stage.open_channels(options.channels)
        account = stage.server.person(FLOOR_BOT, bot=True)
        with new_home(options, talk, model, accounts={FLOOR_BOT: account.id}) as home:
            async with run_command(home, stage, **{f"FLOORKEEPER_TOKEN_{FLOOR_BOT.upper()}": token}) as hub:
                floor = FloorClient(hub.url, token)
                try:
                    return await measure(options, home, stage, hub, talk, claim), claims, granted
                finally:
                    await floor.close()


async def loopback_alone(options, platform: str, talk) -> list[float]:
    async with LOOPBACKS[platform]() as stage:
        channels = stage.open_channels(options.channels)
        with new_home(options, [], None) as home:
            async with child_process([sys.executable, "-m", "benchmarks.load.echo"], home, stage.environ):
                await stage.server.connected()
                await greet(stage, channels)
                sent = set(await offer(options, stage, talk))
                await asyncio.sleep(0.5)
    return [stage.arrived[post] - stage.sent[asked] for post, asked in stage.texts.items() if asked in sent]


def show_delays(what: str, seconds: list[float]) -> None:
    met = all(figure <= target for figure, target in zip(percentiles(seconds), TARGET_MS, strict=True))
    show(what, delays(seconds), "at most {} and {} ms".format(*TARGET_MS), met)


def show_costs(run: Run) -> None:
    hub, own = (1000 * seconds / run.sent for seconds in (run.hub_cpu_seconds, run.own_cpu_seconds))
    show(f"  CPU for each of {run.sent:,} messages", f"hub {hub:.2f} ms, loopback {own:.2f} ms")


def main(options) -> None:
    talk = conversations(options.corpora, "busy")
    print(f"The median and the 99th percentile, at {options.rate:g} messages a second.")
    for way in options.only:
        if way in LOOPBACKS:
            brief = argparse.Namespace(**vars(options) | {"seconds": min(options.seconds, 10)})
            show(f"{way.title()}, the loopback alone", delays(asyncio.run(loopback_alone(brief, way, talk))))
        for name in options.models:
            if way in LOOPBACKS:
                run = asyncio.run(through(options, way, talk, MODELS[name]))
                show_delays(f"{way.title()}, {name}", run.seconds)
            else:
                run, claims, granted = asyncio.run(through_floor(options, talk, MODELS[name]))
                show_delays(f"Floor API, {name}, every claim", claims)
                show_delays(f"Floor API, {name}, granted claims", granted)
            show_costs(run)

"""Answered turns per second on `travel` dev, beside AutoGen's SelectorGroupChat."""

import contextlib
import json
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from benchmarks.load import log
from benchmarks.load.hubs import greet, in_process, run_command
from benchmarks.load.material import Home, Line, conversations, new_home
from benchmarks.load.people import converse
from benchmarks.load.profiling import profiled
from benchmarks.load.report import show, spread
from benchmarks.load.stages import LOOPBACKS, InMemory
from benchmarks.speed import alone
from orchestrator.runtime.interpreter import run_loop

TARGET_RATIO = 2.5
"""In the worst round."""
TARGET_ELSEWHERE = 1.5
"""In company, and through a platform."""
MODELS = ("travel", "busy")
PEER_TEAMS = (1, 8, 64)
PEER_TRIAL = 64
"""The number of dialogues on which the peer's best setting is chosen."""


@dataclass(frozen=True)
class Round:
    messages: int
    answered: int
    seconds: float
    cpu_seconds: float

    @property
    def rate(self) -> float:
        return self.answered / self.seconds


def add_sizes(parser) -> None:
    parser.add_argument("--dialogues", type=int, help="use only the first few of travel dev")
    parser.add_argument("--at-once", type=int, default=256, help="people in mid-dialogue")
    parser.add_argument("--rounds", type=int, default=5)


def add_options(parser) -> None:
    add_sizes(parser)
    parser.add_argument("--peer", default=sys.executable, metavar="PYTHON", help="one with autogen-agentchat")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--platforms", nargs="*", choices=LOOPBACKS, default=list(LOOPBACKS))
    parser.add_argument("--company", nargs="*", choices=MODELS, default=MODELS, help="for shared channels")
    parser.add_argument("--profile", type=Path, metavar="FILE", help="only profile one round, for pstats")


async def play(
    home: Home, dialogues: list[list[Line]], at_once: int, platform: str | None, company: bool
) -> Round:
    async with contextlib.AsyncExitStack() as stack:
        stage = await stack.enter_async_context(LOOPBACKS[platform]()) if platform else InMemory()
        channels = stage.open_channels(len(dialogues))
        async with (run_command if platform else in_process)(home, stage) as hub:
            if company:
                await greet(stage, channels)
                await log.finished(home.database)
            before = log.newest(home.database, "messages")
            started, cpu = time.perf_counter(), hub.cpu_seconds()
            await converse(stage, home.database, channels, dialogues, at_once)
            await log.finished(home.database)
            seconds, cpu = time.perf_counter() - started, hub.cpu_seconds() - cpu
    return Round(sum(map(len, dialogues)), len(log.answers(home.database, stage, before)), seconds, cpu)


def one_round(
    options, dialogues, platform: str | None = None, big_log: Path | None = None, company: str | None = None
) -> Round:
    """Call it in a new process, so that no cache has seen these messages.

    With `company`, someone else has just spoken in each channel, and the model is that corpus's.
    """
    with new_home(options, dialogues, company or "travel", log=big_log) as home:
        return run_loop(play(home, dialogues, options.at_once, platform, bool(company)))


def peer_rate(python: str, dialogues: list[list[Line]], teams: int) -> float:
    script = json.dumps([[asdict(line) for line in lines if line.bot] for lines in dialogues])
    command = [python, "-P", Path(__file__).with_name("peer.py"), str(teams)]
    done = subprocess.run(command, input=script, text=True, stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit("AutoGen did not run. Give --peer the Python that has autogen-agentchat, or use --no-peer.")
    return float(done.stdout)


def show_rounds(what: str, rounds: list[Round]) -> None:
    show(f"{what}, turns a second", spread([each.rate for each in rounds]))
    cpu = median(1000 * each.cpu_seconds / each.messages for each in rounds)
    answered = min(each.answered for each in rounds)
    show("  answered, stored and posted", f"{answered:,} of {rounds[0].messages:,}, {cpu:.2f} ms of CPU each")


def main(options) -> None:
    dialogues = conversations(options.corpora, "travel", options.dialogues)
    if options.profile:
        with profiled(options.profile):
            show_rounds("Profiled", [one_round(options, dialogues)])
        return
    if not options.no_peer:
        trials = {teams: peer_rate(options.peer, dialogues[:PEER_TRIAL], teams) for teams in PEER_TEAMS}
        for teams, rate in trials.items():
            show(f"AutoGen on trial, teams at once: {teams}", f"{rate:,.0f}")
        best = max(trials, key=trials.get)
    ours, theirs = [], []
    for _ in range(options.rounds):
        ours.append(alone(one_round, options, dialogues))
        if not options.no_peer:
            theirs.append(peer_rate(options.peer, dialogues, best))
    show_rounds("Floorkeeper", ours)
    if theirs:
        show("AutoGen at its best, turns a second", spread(theirs))
        ratios = [mine.rate / other for mine, other in zip(ours, theirs, strict=True)]
        show(
            "Ratio, round by round",
            spread(ratios, ".2f"),
            f"at least {TARGET_RATIO}",
            min(ratios) >= TARGET_RATIO,
        )
    others = {f"In company, {corpus} model": (None, None, corpus) for corpus in options.company}
    others |= {f"Through {platform.title()}": (platform,) for platform in options.platforms}
    for what, setting in others.items():
        show_rounds(what, [played := alone(one_round, options, dialogues, *setting)])
        if theirs:
            ratio = played.rate / median(theirs)
            show(
                "  of AutoGen's rate",
                f"{ratio:.2f}",
                f"at least {TARGET_ELSEWHERE}",
                ratio >= TARGET_ELSEWHERE,
            )

"""What `floorkeeper simulate` does around a simulation: warn, show progress, and write the results."""

import asyncio
import gzip
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import reduce
from multiprocessing import get_context
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from orchestrator.config.config import Config
from orchestrator.hub.hub import OpenHub
from orchestrator.lab.formats import percent
from orchestrator.lab.simulation.folds import calls_servers, is_stubbed, runs_own_code
from orchestrator.lab.simulation.report import Report, as_log
from orchestrator.lab.simulation.simulator import Plan, Simulation, simulate
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.permissions import write_privately

_DIALOGUES_A_PROCESS = 200
_MAX_PROCESSES = 4


@dataclass(frozen=True, slots=True)
class Source:
    """What a config is made from. Unlike the config, it can be sent to another process."""

    config: Callable[[], Config]
    interaction_model: Path | None
    history: Path | None

    def load(self) -> Config:
        config, files = self.config(), {"interaction_model": self.interaction_model, "history": self.history}
        given = {name: str(path.absolute()) for name, path in files.items() if path}
        return replace(config, simulation=config.simulation.model_copy(update=given))


def run(open_hub: OpenHub, source: Source, config: Config, plan: Plan) -> Simulation:
    """Channels are independent, so a long run that reaches nothing outside is shared among processes."""
    for notice in _notices(config):
        sys.stderr.write(f"{notice}\n")
    parts = min(os.cpu_count() or 1, _MAX_PROCESSES, plan.dialogues // _DIALOGUES_A_PROCESS) or 1
    if calls_servers(config) or any(map(runs_own_code, config.members.values())):
        parts = 1
    own, *others = (replace(plan, part=(part, parts)) for part in range(parts))
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)
    with bar, ProcessPoolExecutor(parts, get_context("spawn")) as pool:
        task = bar.add_task("Simulating", total=plan.dialogues / parts)
        elsewhere = [pool.submit(_simulate_part, open_hub, source, part) for part in others]
        simulation = asyncio.run(simulate(open_hub, config, own, lambda count: bar.advance(task, count)))
        return reduce(Simulation.joined, (future.result() for future in elsewhere), simulation)


def _simulate_part(open_hub: OpenHub, source: Source, plan: Plan) -> Simulation:
    return asyncio.run(simulate(open_hub, source.load(), plan))


def _notices(config: Config) -> Iterator[str]:
    members = config.members.items()
    if remote := [f"{key} (at most {bot.daily_calls:,} calls)" for key, bot in members if bot.remote]:
        yield (
            f"Warning: these remote bots will really be called: {', '.join(remote)}. "
            "What they book, send or charge is real. Press Ctrl-C to stop."
        )
    if own := [key for key, bot in members if runs_own_code(bot)]:
        yield f"Warning: the code of these bots will really run: {', '.join(own)}."
    if config.classifier or config.second_opinion or config.simulation.writer:
        yield "Warning: the config's language model will really be called, about once a message."
    if absent := [key for key, bot in members if is_stubbed(bot)]:
        yield f"Stand-ins answer for {', '.join(absent)}, so only their routing is simulated."


def check_outputs(config: Config, outputs: Iterable[Path | None]) -> None:
    """Refuse before the run what could not be written after it, or would overwrite something else."""
    settings = config.simulation
    inputs = (config.folder / name for name in (settings.history, settings.interaction_model) if name)
    taken = {path.resolve() for path in (config.path, *inputs) if path}
    for path in filter(None, outputs):
        if path.is_dir() or not path.parent.is_dir():
            raise OperatorError(f"{path} is not a file in a folder that exists. Choose another name.")
        if path.resolve() in taken or path.suffix.lower() in (".db", ".sqlite", ".sqlite3"):
            raise OperatorError(f"{path} names a database or another file of this run. Choose another name.")
        taken.add(path.resolve())


def export(simulation: Simulation, path: Path) -> None:
    write(path, "".join(f"{json.dumps(as_log(transcript))}\n" for transcript in simulation.transcripts))


def write(path: Path, text: str) -> None:
    data = text.encode(errors="replace")
    write_privately(path, gzip.compress(data, mtime=0) if path.suffix.lower() == ".gz" else data)


def shortfalls(
    report: Report, success: float, wrong_bot: float, interruptions: float, violations: int
) -> Iterator[str]:
    if report["success_rate"] < success:
        yield f"success is {percent(report['success_rate'])}, under {percent(success)}"
    for name, most in (("wrong_bot_rate", wrong_bot), ("interruption_rate", interruptions)):
        if report[name] > most:
            yield f"the {name.replace('_', ' ')} is {percent(report[name])}, over {percent(most)}"
    if report["violations"] > violations:
        yield f"there are {report['violations']:,} violations"

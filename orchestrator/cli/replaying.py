"""`floorkeeper replay` and `floorkeeper evaluate`. They call no bot and store nothing."""

import contextlib
import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from orchestrator.assembly import build_decider
from orchestrator.config import load_config
from orchestrator.errors import OperatorError
from orchestrator.lab.evaluate import evaluate
from orchestrator.lab.logs import Log, read_logs
from orchestrator.lab.replay import Step, replay


def print_replay(log: Path, config: Path | None) -> None:
    for step in _steps(log, config, progress=not sys.stdout.isatty()):
        decision = step.decision
        where = {"conversation": step.conversation, "index": step.index}
        line = {**where, "bot": decision.bot, "probe": decision.probe, "reason": decision.reason}
        sys.stdout.write(json.dumps(line) + "\n")


def print_evaluation(log: Path, config: Path | None, *, as_json: bool) -> None:
    report = evaluate(_steps(log, config, progress=True))
    if as_json:
        sys.stdout.write(json.dumps(report.as_json()) + "\n")
    else:
        Console().print(report)


def _steps(path: Path, config_path: Path | None, *, progress: bool) -> Iterator[Step]:
    with contextlib.redirect_stdout(sys.stderr):  # importing a bot may print
        config = load_config(config_path)
    logs, count = read_logs(path), None
    if path.is_file():  # a first pass finds a bad line at once, but a pipe can be read only once
        count = sum(1 for _ in read_logs(path))
        if not count:
            raise OperatorError(f"{path} holds no conversations. Each line should be one JSON object.")
    decider = build_decider(config)
    for log in _tracked(logs, count) if progress else logs:
        yield from replay(log, decider, config)


def _tracked(logs: Iterable[Log], count: int | None) -> Iterator[Log]:
    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        yield from bar.track(logs, total=count, description="Replaying")

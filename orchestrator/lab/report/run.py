"""`floorkeeper replay` and `floorkeeper evaluate`. They call no bot and store nothing."""

import contextlib
import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from orchestrator.config.config import Config
from orchestrator.config.deciders import build_decider
from orchestrator.config.loading import load_config
from orchestrator.config.rulesets import SHIPPED
from orchestrator.hub.classifier import blocking_adviser
from orchestrator.lab.logs import Log, read_logs
from orchestrator.lab.replay import Step, replay, strangers
from orchestrator.lab.report.changes import compare
from orchestrator.lab.report.findings import examine
from orchestrator.lab.report.terminal import show
from orchestrator.predict.encoder import Encoder
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.permissions import write_privately

_STRANGERS_NAMED = 5


@dataclass(frozen=True, slots=True)
class Setup:
    """One way to decide, as the command line gives it."""

    config: Path | None
    model: Path | None
    closed_loop: bool
    no_memoization: bool
    lessons: bool = False
    workspace: str | None = None
    """Whose lessons."""
    rules: str | None = None
    """In place of the config's."""

    def load(self) -> Config:
        with contextlib.redirect_stdout(sys.stderr):  # importing a bot may print
            config = load_config(self.config)
        if rules := self.rules:
            rules = rules if rules.lower() in SHIPPED else str(Path(rules).absolute())
            config = replace(config, hub=config.hub.model_copy(update={"rules": rules}))
        if self.no_memoization:
            config = replace(config, learning=config.learning.model_copy(update={"memoize": False}))
        return config

    def __str__(self) -> str:
        parts = [
            self.config.name if self.config else "the bundled bots",
            f"model {self.model}" if self.model else "cold start",
            self.rules and f"rules {self.rules}",
            (self.lessons or self.workspace is not None) and "with lessons",
            self.closed_loop and "closed loop",
            self.no_memoization and "no memoization",
        ]
        return ", ".join(part for part in parts if isinstance(part, str))


def print_replay(path: Path, setup: Setup) -> None:
    logs, count = _checked(path)
    for step in _Player(setup).play(logs, count, progress=not sys.stdout.isatty()):
        decision = step.decision
        where = {"conversation": step.conversation, "index": step.index}
        _print_json({**where, "bot": decision.bot, "probe": decision.probe, "reason": decision.reason})


def print_evaluation(
    path: Path, now: Setup, tried: Setup | None, *, as_json: bool, html: Path | None, limit: int
) -> None:
    if html:
        _check_page(html, [path, now.config, tried.config if tried else None])
    logs, count = _checked(path)
    first, second = _Player(now), tried and _Player(tried)
    findings = examine(first.play(logs, count))
    trial = compare(findings, examine(second.play(logs, count))) if second else None
    if html:
        from orchestrator.lab.report.page import page

        about = {"Log": path.name, "With": str(now)} | ({"Tried": str(tried)} if tried else {})
        write_privately(html, page(findings, trial, limit, about).encode(errors="replace"))
    if as_json:
        _print_json(findings.as_json(limit) | ({"trial": trial.as_json()} if trial else {}))
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):  # people's words may not fit the terminal's encoding
            sys.stdout.reconfigure(errors="replace")
        show(Console(), findings, trial, limit)


class _Player:
    def __init__(self, setup: Setup) -> None:
        self._config = setup.load()
        encoder = Encoder.load(self._config.predictor.encoder, self._config.predictor.encoder_file)
        book = None
        if setup.lessons or setup.workspace is not None:
            from orchestrator.lab.report.taught import taught  # the database's libraries are slow to import

            book = taught(self._config, encoder, setup.workspace)
        self._decider = build_decider(self._config, encoder, model=setup.model, lessons=book)
        self._closed_loop = setup.closed_loop

    def play(self, logs: Callable[[], Iterable[Log]], count: int, *, progress: bool = True) -> Iterator[Step]:
        console = Console(stderr=True)
        hidden = not (progress and console.is_terminal)
        unknown: set[str] = set()
        with (
            Progress(console=console, transient=True, redirect_stdout=False, disable=hidden) as bar,
            blocking_adviser(self._config) as adviser,
        ):
            task = bar.add_task("Replaying", total=count)
            for log in logs():
                unknown |= strangers(log, self._config)
                for step in replay(
                    log, self._decider, self._config, closed_loop=self._closed_loop, adviser=adviser
                ):
                    yield step
                    bar.advance(task)
        if adviser:
            sys.stderr.write(f"{adviser.opinion.summary()}.\n")
        if unknown:
            names = ", ".join(map(repr, sorted(unknown)[:_STRANGERS_NAMED]))
            more = " and others" if len(unknown) > _STRANGERS_NAMED else ""
            sys.stderr.write(
                f"Warning: the log has bots that the config lacks ({names}{more}), so their answers count "
                "as silence. Check --config, or give these names to your bots as aliases.\n"
            )


def _checked(path: Path) -> tuple[Callable[[], Iterable[Log]], int]:
    """Find a bad line before any work is done. Gives a way to read the log, and its people's messages."""
    held = None if path.is_file() else list(read_logs(path))  # a pipe can be read only once

    def logs() -> Iterable[Log]:
        return read_logs(path) if held is None else held

    counts = [sum(entry.role == "user" for entry in log.messages) for log in logs()]
    if not counts:
        raise OperatorError(f"{path} holds no conversations. Each line should be one JSON object.")
    return logs, sum(counts)


def _check_page(html: Path, inputs: Iterable[Path | None]) -> None:
    if html.is_dir() or not html.parent.is_dir():
        raise OperatorError(f"--html needs a file in a folder that exists, and {html} is not one.")
    if html.exists() and any(path and path.exists() and html.samefile(path) for path in inputs):
        raise OperatorError(f"--html would overwrite {html}, which is being read. Choose another name.")


def _print_json(value: object) -> None:
    sys.stdout.write(json.dumps(value) + "\n")
    sys.stdout.flush()  # a closed pipe must show up here, where the command line ends quietly on it

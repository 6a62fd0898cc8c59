"""`floorkeeper evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import (
    ClosedLoopOption,
    ConfigOption,
    JsonOption,
    LessonsOption,
    LogArgument,
    ModelOption,
    NoMemoizationOption,
    WorkspaceOption,
)


def evaluate(
    log: LogArgument,
    config: ConfigOption = None,
    model: ModelOption = None,
    closed_loop: ClosedLoopOption = False,
    no_memoization: NoMemoizationOption = False,
    lessons: LessonsOption = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the report as one page, with plots.")
    ] = None,
    limit: Annotated[
        int, typer.Option(metavar="N", min=0, help="How many mistakes and changes to list.")
    ] = 10,
    try_rules: Annotated[
        str | None,
        typer.Option(metavar="RULES", help="Show what a rule file, or a shipped set of rules, would alter."),
    ] = None,
    try_config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Show what another config would alter.")
    ] = None,
    try_model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Show what another model would alter.")
    ] = None,
) -> None:
    """Score a replay against what the log shows."""
    from dataclasses import replace

    from orchestrator.lab.report import run

    now, tried = run.Setup(config, model, closed_loop, no_memoization, lessons, workspace), None
    if try_rules or try_config or try_model:
        tried = replace(now, config=try_config or config, model=try_model or model, rules=try_rules)
    run.print_evaluation(log, now, tried, as_json=as_json, html=html, limit=limit)

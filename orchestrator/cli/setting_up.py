"""`floorkeeper init` and `floorkeeper doctor`."""

import contextlib
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import CONFIG_FILE, ConfigOption, JsonOption

commands = typer.Typer()

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


@commands.command()
def init(
    config: Annotated[
        Path | None, typer.Option("--config", metavar="FILE", help="The config to write: floorkeeper.toml.")
    ] = None,
) -> None:
    """Write a commented config and a .env. Existing files are kept."""
    from orchestrator.setup.starting import write_starters

    for line in write_starters(config or CONFIG_FILE):
        typer.echo(line)


@commands.command()
def doctor(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Check the set-up, and say how to fix each fault. Posts nothing."""
    from orchestrator.setup.doctor import examine

    with contextlib.redirect_stdout(sys.stderr):  # a bot may print
        findings = examine(config)
    faults = findings.count("fault")
    if as_json:
        typer.echo(json.dumps({"ok": not faults, "checks": [asdict(finding) for finding in findings.all]}))
    else:
        for finding in findings.all:
            status = typer.style(f"{finding.status:<8}", fg=_COLOURS[finding.status])
            typer.echo(f"{status}{finding.check}: {finding.message}".replace("\n", "\n" + " " * 8))
        typer.echo(f"\nFaults: {faults}. Warnings: {findings.count('warning')}.")
    raise typer.Exit(1 if faults else 0)

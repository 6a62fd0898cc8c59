"""`floorkeeper doctor`."""

import contextlib
import json
import sys
from dataclasses import asdict

import typer

from orchestrator.cli.options import ConfigOption, JsonOption

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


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

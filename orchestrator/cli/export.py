"""`floorkeeper export`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import ConfigOption


def export(
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Gzipped if it ends in .gz. By default, standard output."),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Write the database's conversations as JSON Lines."""
    from orchestrator.lab.export import run_export

    typer.echo(run_export(out, config), err=True)

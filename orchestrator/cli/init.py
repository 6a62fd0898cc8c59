"""`floorkeeper init`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import CONFIG_FILE


def init(
    config: Annotated[
        Path | None, typer.Option("--config", metavar="FILE", help="The config to write: floorkeeper.toml.")
    ] = None,
) -> None:
    """Write a commented config and a .env. Existing files are kept."""
    from orchestrator.setup.starter_files import write_starters

    for line in write_starters(config or CONFIG_FILE):
        typer.echo(line)

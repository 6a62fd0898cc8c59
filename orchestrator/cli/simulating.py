"""`floorkeeper simulate`."""

import typer

commands = typer.Typer()

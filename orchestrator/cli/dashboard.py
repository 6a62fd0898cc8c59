"""`floorkeeper web`."""

import typer

commands = typer.Typer()

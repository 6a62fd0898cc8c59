"""`floorkeeper train`."""

import typer

commands = typer.Typer()

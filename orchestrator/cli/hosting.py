"""`floorkeeper serve-bot`."""

import typer

commands = typer.Typer()

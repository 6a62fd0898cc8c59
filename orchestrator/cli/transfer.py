"""`floorkeeper import` and `floorkeeper export`."""

import typer

commands = typer.Typer()

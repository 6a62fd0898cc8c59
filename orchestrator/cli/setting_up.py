"""`floorkeeper init` and `floorkeeper doctor`."""

import typer

commands = typer.Typer()

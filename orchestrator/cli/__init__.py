"""The `floorkeeper` command. Subcommands import what they need as they run, to keep `--help` quick."""

import gc
import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from orchestrator.cli import (
    chat,
    db,
    doctor,
    evaluate,
    export,
    import_,
    init,
    replay,
    run,
    serve_bot,
    simulate,
    train,
    web,
)
from orchestrator.runtime.errors import OperatorError

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""At Python's 700, a tenth of an import goes to walking objects that stay."""

app = typer.Typer(
    help="Run several bots in one Discord or Slack channel. The right one answers, or none does.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"floorkeeper {version('floorkeeper')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


COMMANDS: dict[str, Callable[..., None]] = {
    "run": run.run,
    "chat": chat.chat,
    "replay": replay.replay,
    "evaluate": evaluate.evaluate,
    "train": train.train,
    "import": import_.import_,
    "export": export.export,
    "simulate": simulate.simulate,
    "init": init.init,
    "doctor": doctor.doctor,
    "serve-bot": serve_bot.serve_bot,
    "web": web.web,
}
for name, command in COMMANDS.items():
    app.command(name)(command)
app.add_typer(db.db, name="db")


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on matrices this small, more threads only spin
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    try:
        app()
    except OperatorError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)

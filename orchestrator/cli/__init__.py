"""The `floorkeeper` command. Subcommands import what they need as they run, to keep `--help` quick."""

import contextlib
import logging
import os
import sys
from typing import Annotated

import typer

from orchestrator.cli import dashboard, database, hosting, offline, setting_up, simulating, training, transfer
from orchestrator.cli.options import ConfigOption
from orchestrator.runtime.errors import OperatorError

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


@app.command()
def run(config: ConfigOption = None) -> None:
    """Serve every platform that has tokens, and the dashboard. On PostgreSQL, join as a worker."""
    from orchestrator.cli import log_format, serving

    log_format.log_as_a_service()
    serving.run(config)


@app.command()
def chat(
    config: ConfigOption = None,
    as_json: Annotated[
        bool, typer.Option("--json", help='Read {"speaker", "text"} lines and print JSON.')
    ] = False,
    speaker: Annotated[str, typer.Option("--as", metavar="NAME", help="Whom to speak as.")] = "you",
    why: Annotated[bool, typer.Option("--why", help="Show why each turn went as it did.")] = False,
) -> None:
    """Talk to the bots in the terminal, with no tokens."""
    from orchestrator.cli import chatting

    if as_json:
        out = sys.stdout
        with contextlib.redirect_stdout(sys.stderr):  # a bot's stray print must not spoil the JSON
            chatting.chat_json(config, out)
    else:
        chatting.chat(config, speaker, why=why)


for module in (offline, training, transfer, simulating, setting_up, hosting, dashboard, database):
    app.add_typer(module.commands)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on matrices this small, more threads only spin
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    try:
        app()
    except OperatorError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)

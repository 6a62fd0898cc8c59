"""`floorkeeper import`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import ConfigOption


def import_(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="A Slack export (zip or folder), DiscordChatExporter JSON (file or folder), JSON Lines.",
        ),
    ],
    config: ConfigOption = None,
    pairs: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="THEIRS=OURS", help="Which of our bots one of theirs is. Repeatable."),
    ] = None,
    private: Annotated[
        bool, typer.Option("--include-private", help="Also import private channels and direct messages.")
    ] = False,
    mentions_only: Annotated[
        bool,
        typer.Option(
            "--mentions-only",
            help="In Slack and Discord history, learn nothing from answers that nobody asked of that bot.",
        ),
    ] = False,
) -> None:
    """Add chat history to the database, for training. Safe to run twice."""
    from orchestrator.lab.importing.run import run_import

    for line in run_import(paths, config, pairs or [], private=private, mentions_only=mentions_only):
        typer.echo(line)

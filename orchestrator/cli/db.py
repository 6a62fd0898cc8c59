"""`floorkeeper db`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import ConfigOption

db = typer.Typer(help="Back up, move, migrate or mend the database.", no_args_is_help=True)


@db.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The copy to make.", readable=False)],
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Make a consistent copy of the SQLite file. The hub may be running."""
    from orchestrator.setup.maintenance import run_backup

    typer.echo(run_backup(file, force=force))


@db.command()
def copy(
    url: Annotated[
        str | None,
        typer.Argument(
            metavar="[URL]",
            help="postgresql://… By default FLOORKEEPER_COPY_URL, which keeps the password out of sight.",
        ),
    ] = None,
) -> None:
    """Copy the SQLite database whole to an empty PostgreSQL database. Stop the hub first."""
    from orchestrator.setup.maintenance import run_copy

    typer.echo(run_copy(url))


@db.command()
def migrate() -> None:
    """Bring the schema up to date, as starting a hub does, and print its revision."""
    from orchestrator.setup.maintenance import run_migrate

    typer.echo(run_migrate())


@db.command("rename-bot")
def rename_bot(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The key that the bot had.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The key that it now has in the config.")],
    config: ConfigOption = None,
) -> None:
    """Move a bot's corrections, data and history to its new key. Stop the hub first."""
    from orchestrator.setup.maintenance import run_rename

    typer.echo(run_rename(old, new, config))


@db.command()
def erase(
    channel: Annotated[str, typer.Option("--channel", metavar="ID", help="The channel's id.")],
    config: ConfigOption = None,
) -> None:
    """Erase all that is logged of a channel and its threads, for good. The hub may be running."""
    from orchestrator.setup.maintenance import run_erase

    typer.echo(run_erase(channel.strip(), config))

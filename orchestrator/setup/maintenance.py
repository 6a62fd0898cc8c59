"""Backs up, copies, migrates and mends the database, for `floorkeeper db`."""

import asyncio
from pathlib import Path

from orchestrator.config.environment import read_environment, variables
from orchestrator.config.loading import load_config
from orchestrator.predict.learned.versions import current_model
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.progress import progress_bar
from orchestrator.runtime.temporary_files import discard_when_stopped
from orchestrator.store import erasure, postgres_copy, renaming, schema, snapshot
from orchestrator.store.archive import opened
from orchestrator.store.database import database_file, open_database, parsed, require, shown, sole_use
from orchestrator.turns.messages import HUB

_TARGET = "FLOORKEEPER_COPY_URL"
_ORPHANS = "`floorkeeper doctor` lists the keys that are out of use."
_WHERE = "Run this where the hub runs, or set FLOORKEEPER_DATABASE_URL."


def run_backup(out: Path, *, force: bool) -> str:
    path = _source(
        "Back it up with `pg_dump --format=custom --file=backup.dump URL`, which works beside a running hub."
    )
    snapshot.back_up(path, out, replace=force)
    return f"Backed up {path} to {out} ({out.stat().st_size / 1e6:,.1f} MB)."


def run_copy(url: str | None) -> str:
    target = (url or variables().get(_TARGET, "")).strip()
    if not target.startswith("postgres"):
        raise OperatorError(
            f"Give the URL to copy to, such as postgresql://user:password@host/floorkeeper, or set {_TARGET}."
        )
    parsed(target, "The URL to copy to" if url else _TARGET)
    path = _source("It must name the SQLite file to copy from, until the copy is done.")
    with progress_bar() as bar:
        task = bar.add_task("Copying", total=None)
        copied = asyncio.run(
            postgres_copy.copy(
                path, target, lambda done, total: bar.update(task, completed=done, total=total)
            )
        )
    lines = [
        f"Copied {path} to {shown(target)}, and checked the number of rows in each table:",
        *(f"{rows:>13,}  {table}" for table, rows in copied.rows.items()),
    ]
    if copied.mended:
        lines.append(f"PostgreSQL cannot store NUL characters. Texts with U+FFFD instead: {copied.mended:,}.")
    lines += [
        "Whatever a running hub stored after the copy began was NOT copied. If one was running, stop it and "
        "copy again to a new database.",
        "To move, set FLOORKEEPER_DATABASE_URL to the new database and start the hub.",
    ]
    return "\n".join(lines)


def run_migrate() -> str:
    address = read_environment().database_url()

    async def migrate() -> None:
        await (await open_database(address)).dispose()

    asyncio.run(migrate())
    return f"{shown(address)} is up to date, at revision {schema.revisions()[-1]}."


def run_rename(old: str, new: str, config_path: Path | None) -> str:
    config, address = load_config(config_path), read_environment().database_url()
    if old in config.members or new not in config.members:
        raise OperatorError(
            f"First change the key in the config, so that it has [bots.{new}] and no [bots.{old}]. "
            f"Its bots are now {', '.join(config.members)}."
        )
    if old in (HUB, ""):
        raise OperatorError(f"{old!r} is no bot's key. {_ORPHANS}")
    asyncio.run(require(address, _WHERE))

    async def rename() -> dict[str, int]:
        async with opened(address, "was left as it was") as store, store.transaction() as connection:
            return await connection.run_sync(renaming.rename_bot, old, new)

    with sole_use(address, f"A hub is running on {shown(address)}. Stop it, and run this again."):
        moved = asyncio.run(rename())
    if not moved:
        raise OperatorError(f"Nothing is stored under the key {old!r}. {_ORPHANS}")
    lines = [f"Renamed {old} to {new}:", *(f"{rows:>13,}  {table}" for table, rows in moved.items())]
    if current_model(config.models_folder):
        lines.append(
            f"A trained model cannot be renamed, so run `floorkeeper train`. Until a new model is in use, "
            f"{new} is routed to by its description and examples."
        )
    lines.append(f'Add "{old}" to its aliases if people, or logs that you train on, still call it that.')
    return "\n".join(lines)


def run_erase(channel: str, config_path: Path | None) -> str:
    config, address = load_config(config_path), read_environment().database_url()
    asyncio.run(require(address, _WHERE))

    async def erase() -> int:
        async with opened(address, "is not yet erased, so run this again") as store:
            return await erasure.erase_channel(store, config, channel)

    if not (count := asyncio.run(erase())):
        raise OperatorError(
            f"{shown(address)} holds no messages of a channel {channel!r}. Give the channel's id, not its "
            "name or a thread's: digits on Discord, and such as C012AB3CD on Slack."
        )
    return (
        f"Erased {count:,} messages of channel {channel}, with all that was stored about them. "
        "If the channel is enabled, new messages are still logged."
    )


def _source(if_postgres: str) -> Path:
    """The SQLite file."""
    address = read_environment().database_url()
    if (path := database_file(address)) is None:
        raise OperatorError(f"FLOORKEEPER_DATABASE_URL names a PostgreSQL database. {if_postgres}")
    asyncio.run(require(address, _WHERE))
    discard_when_stopped()
    return path

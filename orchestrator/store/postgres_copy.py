"""Copies a SQLite database whole to PostgreSQL: from one snapshot, in one transaction."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, cast

from sqlalchemy import Boolean, Connection, Table, exists, func, select
from sqlalchemy.ext.asyncio import AsyncConnection

from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.temporary_files import sweep, temporary_folder
from orchestrator.store import postgres, schema, snapshot
from orchestrator.store.database import engine_for, explained, open_database, shown
from orchestrator.store.dialects import BATCH
from orchestrator.store.tables import metadata, storable, tallies

Progress = Callable[[int, int], None]
"""Is told the rows done and the rows in all."""


@dataclass(slots=True)
class Copied:
    rows: dict[str, int] = field(default_factory=dict)
    """By table."""
    mended: int = 0
    """Texts that held a NUL."""

    def decode(self, stored: bytes) -> str:
        text = stored.decode(errors="replace")
        if "\0" not in text:
            return text
        self.mended += 1
        return storable(text)


async def copy(path: Path, address: str, progress: Progress) -> Copied:
    """On any failure the target is left as it was."""
    tables, engine = [*metadata.sorted_tables, tallies], await engine_for(address)
    sweep(path.parent)
    try:
        with ExitStack() as stack, explained(address, "was left as it was"):
            async with engine.execution_options(writing=True).begin() as target:
                await _claim(target, tables, shown(address))
                return await _fill(target, await _current(path, stack), tables, progress)
    finally:
        await engine.dispose()


async def _claim(target: AsyncConnection, tables: list[Table], name: str) -> None:
    await target.run_sync(schema.migrate, name)
    await target.exec_driver_sql(f"LOCK {', '.join(_quoted(table) for table in tables)} IN EXCLUSIVE MODE")
    if used := [table.name for table in tables if await target.scalar(select(exists().select_from(table)))]:
        raise OperatorError(
            f"The database {name} is not empty: it has rows in {', '.join(used)}. Nothing was copied. "
            "Make a new one, and start no hub on it until the copy is done."
        )


async def _current(path: Path, stack: ExitStack) -> Path:
    """An older file may be serving an older hub, so it is a copy that is brought up to date."""
    with snapshot.reading(path, _unreadable(path)) as source:
        revision = schema.revision(source, str(path))
    if revision is None:
        raise OperatorError(f"{path} is not a Floorkeeper database. Check FLOORKEEPER_DATABASE_URL.")
    if revision == schema.revisions()[-1]:
        return path
    try:
        newer = stack.enter_context(temporary_folder(path.parent)) / "newer.db"
    except OSError as error:
        raise OperatorError(
            f"{path} has an older schema, and no copy to update can be made beside it: {error.strerror}."
        ) from error
    await asyncio.to_thread(snapshot.back_up, path, newer)
    await (await open_database(f"sqlite:///{newer}")).dispose()
    return newer


async def _fill(target: AsyncConnection, path: Path, tables: list[Table], progress: Progress) -> Copied:
    copied, done = Copied(), 0

    async def batches(source: Connection, table: Table) -> AsyncIterator[list[Any]]:
        """Straight from the driver, so that JSON stays the text that it is."""
        nonlocal done
        flags = [index for index, column in enumerate(table.c) if isinstance(column.type, Boolean)]
        cursor = _driver(source).execute(str(select(table).compile(source)))
        while batch := await asyncio.to_thread(cursor.fetchmany, BATCH):
            records = [list(row) for row in batch]
            for row, index in product(records, flags):
                row[index] = row[index] if row[index] is None else bool(row[index])
            yield records
            progress(done := done + len(batch), sum(copied.rows.values()))

    with ExitStack() as stack:
        source = stack.enter_context(snapshot.reading(path, _unreadable(path)))
        source.exec_driver_sql("BEGIN")
        copied.rows = {table.name: source.execute(_count(table)).scalar_one() for table in tables}
        _driver(source).text_factory = copied.decode
        for table in tables:
            await _load(target, table, batches(source, table))
    for table in tables:
        if (arrived := await target.scalar(_count(table))) != copied.rows[table.name]:
            raise OperatorError(
                f"{path} has {copied.rows[table.name]:,} rows in {table.name}, but {arrived:,} arrived, "
                "so nothing was kept. Run `floorkeeper doctor` to see if the file is damaged."
            )
    return copied


async def _load(target: AsyncConnection, table: Table, batches: AsyncIterator[list[Any]]) -> None:
    # The totals are copied as they are, since they outlive the rows from which the triggers would count.
    await target.exec_driver_sql(f"ALTER TABLE {_quoted(table)} DISABLE TRIGGER USER")
    await postgres.load(target, table, batches)
    await target.exec_driver_sql(f"ALTER TABLE {_quoted(table)} ENABLE TRIGGER USER")
    if (serial := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(_quoted(table), serial.name)
        await target.execute(select(func.setval(sequence, func.max(serial))))
    await target.exec_driver_sql(f"ANALYZE {_quoted(table)}")


def _count(table: Table) -> Any:
    return select(func.count()).select_from(table)


def _driver(source: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, source.connection.driver_connection)


def _quoted(table: Table) -> str:
    return f'"{table.name}"'


def _unreadable(path: Path) -> str:
    return f"{path} could not be read: {{}}. Nothing was copied. Run `floorkeeper doctor`."

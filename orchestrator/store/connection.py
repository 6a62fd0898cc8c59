"""A connection that is kept open for the statements in `prepared`, straight to the database's driver."""

import asyncio
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from orchestrator.store.database import configure_sqlite
from orchestrator.store.outages import StoreUnavailable
from orchestrator.store.prepared import Query

Rows = Sequence[Sequence[Any]]

_FOR_GROUPS = "PRAGMA temp_store=MEMORY; PRAGMA wal_autocheckpoint=4000"
"""A group changes hundreds of pages. By default it would be journalled to a file, and soon checkpointed."""


class Connection(Protocol):
    async def run(self, queries: Sequence[Query], *, writing: bool = False) -> Rows:
        """The rows of all the queries. With `writing` they make one transaction."""

    async def confirm(self) -> None:
        """Raises `StoreUnavailable` unless this process is sure to hold its locks for a while yet."""

    async def notify(self, topic: str) -> None:
        """Let the other workers know, if there are any and the database can be reached."""

    async def cut_journal(self) -> bool:
        """Drop the old versions of changed rows from the files. False if a reader still needs them."""

    async def close(self) -> None: ...


class SqliteConnection:
    """A transaction is one visit to its thread, where aiosqlite would make several for each statement."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, "store")
        self._connection: sqlite3.Connection | None = None

    async def run(self, queries: Sequence[Query], *, writing: bool = False) -> Rows:
        try:
            return await asyncio.wrap_future(self._thread.submit(self._run, queries, writing))
        except sqlite3.OperationalError as error:
            raise StoreUnavailable(str(error)) from error

    async def confirm(self) -> None:
        """A hub's lock on its file lasts as long as the process."""

    async def notify(self, topic: str) -> None:
        """One file has one hub."""

    async def cut_journal(self) -> bool:
        # No writer gets in while it waits for the readers, so it hardly waits.
        steps = ("busy_timeout=20", "wal_checkpoint(TRUNCATE)", "busy_timeout=2000")
        try:
            _, (busy, *_), _ = await self.run([Query(f"PRAGMA {step}") for step in steps])
        except StoreUnavailable:
            return False
        return not busy

    async def close(self) -> None:
        if self._connection:
            await asyncio.wrap_future(self._thread.submit(self._connection.close))
        self._thread.shutdown(wait=False)

    def _run(self, queries: Sequence[Query], writing: bool) -> Rows:
        if (connection := self._connection) is None:
            connection = sqlite3.connect(self._path, cached_statements=64)
            configure_sqlite(connection)
            connection.executescript(_FOR_GROUPS)
            self._connection = connection
        with connection:
            if writing:
                connection.execute("BEGIN IMMEDIATE")
            return [row for query in queries for row in connection.execute(*query)]

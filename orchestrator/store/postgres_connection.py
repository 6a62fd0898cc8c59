"""The hub's session on PostgreSQL. A worker holds its locks where it writes, so both are lost together."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from functools import lru_cache
from itertools import count

import asyncpg
from sqlalchemy import URL, bindparam, func, select
from sqlalchemy.exc import OperationalError

from orchestrator.runtime.errors import OperatorError, Unreachable
from orchestrator.store import postgres
from orchestrator.store.connection import Rows
from orchestrator.store.outages import StoreUnavailable
from orchestrator.store.prepared import Prepared, Query
from orchestrator.store.tables import storable

SILENCE_SECONDS = 3
"""PostgreSQL ends the session of a worker that has been silent for this long, which frees its locks."""

_SURE_SECONDS = 1
_GIVE_UP_SECONDS = 6
_OLDEST_SERVER = 14
_CHANNEL = "floorkeeper"
NOTIFY = Prepared(select(func.pg_notify(_CHANNEL, bindparam("topic"))))
"""Every worker hears it once the transaction commits, the sender too."""
_TO_OTHERS = "others: "
_BAD_ROW = ("22", "23", "54")
"""The classes of SQLSTATE for which the data is at fault, so that trying again cannot help."""


class PostgresConnection:
    def __init__(self, url: URL) -> None:
        self._url = url
        self._connection: asyncpg.Connection | None = None
        self._lock = asyncio.Lock()
        self._pinned = False
        self._heard_at = 0.0

    @property
    def lost(self) -> bool:
        return self._connection is None or self._connection.is_closed()

    async def pin(self, on_notification: Callable[[str], None]) -> None:
        """From now on the session holds locks, so it is never replaced. Run a query every second or so."""

        def hear(connection: asyncpg.Connection, sender: int, _: str, topic: str) -> None:
            if not topic.startswith(_TO_OTHERS) or sender != connection.get_server_pid():
                on_notification(topic.removeprefix(_TO_OTHERS))

        [(version, standby)] = await self.run(
            [Query("SELECT current_setting('server_version_num')::int, pg_is_in_recovery()")]
        )
        if standby:
            raise Unreachable(postgres.READ_ONLY)
        if version < _OLDEST_SERVER * 10_000:
            raise OperatorError(f"Workers need PostgreSQL {_OLDEST_SERVER} or later. Upgrade the server.")
        self._pinned = True
        timeouts = ("idle_session_timeout", "idle_in_transaction_session_timeout")
        await self.run([Query(f"SET {name} = '{SILENCE_SECONDS}s'") for name in timeouts])
        async with self._connected() as connection:
            await connection.add_listener(_CHANNEL, hear)

    async def notify(self, topic: str) -> None:
        with suppress(StoreUnavailable):
            await self.run([NOTIFY(topic=_TO_OTHERS + topic)])

    async def run(self, queries: Sequence[Query], *, writing: bool = False) -> Rows:
        # Cancelled half-way, a lock could be taken with nobody knowing of it.
        return await asyncio.shield(self._run(queries, writing))

    async def confirm(self) -> None:
        if self._pinned and (self.lost or time.monotonic() - self._heard_at > _SURE_SECONDS):
            await self.run([Query("SELECT 1")])

    async def cut_journal(self) -> bool:
        """That is for the server's own vacuum."""
        return True

    async def close(self) -> None:
        async with self._lock:
            self.drop()

    def drop(self) -> None:
        """End the session at once, and with it any locks."""
        if self._connection:
            self._connection.terminate()

    async def _run(self, queries: Sequence[Query], writing: bool) -> Rows:
        async with self._connected() as connection, connection.transaction() if writing else nullcontext():
            return [row for query in queries for row in await connection.fetch(*_arguments(query))]

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[asyncpg.Connection]:
        async with self._lock:
            if self.lost and self._pinned:
                raise StoreUnavailable("the session has ended")
            try:
                if self.lost:
                    self._connection = await postgres.connect(self._url, "SET lock_timeout = '2s'")
                # Not a timeout, after which asyncpg would wait on the same dead socket to roll back.
                began, watchdog = (
                    time.monotonic(),
                    asyncio.get_running_loop().call_later(_GIVE_UP_SECONDS, self.drop),
                )
                try:
                    yield self._connection
                finally:
                    watchdog.cancel()
                self._heard_at = began
            except asyncpg.PostgresError as error:
                if error.sqlstate.startswith(_BAD_ROW):  # its detail would quote the row
                    raise ValueError(f"PostgreSQL refused a row: {type(error).__name__}") from None
                if isinstance(error, asyncpg.ReadOnlySQLTransactionError) and not self._pinned:
                    raise Unreachable(postgres.READ_ONLY) from None  # or a start would wait for ever
                raise StoreUnavailable(error.args[0]) from None
            except (asyncpg.InterfaceError, asyncpg.InternalClientError, OperationalError, OSError) as error:
                self.drop()
                raise StoreUnavailable(f"no connection to PostgreSQL: {type(error).__name__}") from error


def _arguments(query: Query) -> list[object]:
    return [
        _numbered(query.sql),
        *(storable(each) if type(each) is str else each for each in query.parameters),
    ]


@lru_cache(1024)
def _numbered(sql: str) -> str:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql)

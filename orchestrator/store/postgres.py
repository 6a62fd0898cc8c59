"""Connects to PostgreSQL, from a URL as libpq and hosted providers write it."""

import asyncio
import ssl
from collections.abc import AsyncIterable, AsyncIterator, Sequence
from typing import Any

from sqlalchemy import URL, Connection, Table, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DataError, DBAPIError, OperationalError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from orchestrator.runtime.errors import OperatorError
from orchestrator.store import watchdog

GRANT = "Make the user its owner, or run `GRANT CREATE ON SCHEMA public TO` that user in it."
READ_ONLY = "The database is a read-only standby, or is set to be read-only. Point the URL at the primary."

_CONNECT_SECONDS = 10
_SETTINGS = """SET jit = off; SET tcp_user_timeout = '30s';
    SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"""
"""JIT would spend a second on compiling each page of an export. Without the rest, the server would keep the
transaction of a client that has vanished, and its locks, for hours."""
_UNSUPPORTED = (
    *("channel_binding", "gssencmode", "sslcompression", "sslsni", "fallback_application_name"),
    *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"),
    *("pgbouncer", "supa", "connection_limit", "pool_timeout"),
)
"""Options meant for other drivers. asyncpg would pass them to the server, which would refuse them."""
_PASSING = ("08", "25006", "40", "53", "55", "57", "58")
"""SQLSTATEs that may clear: connection, read-only standby, deadlock, disk, lock, shutdown and I/O."""


def engine_for(url: URL) -> AsyncEngine:
    """It behaves as SQLite's does.

    Only a connection with the `writing` option has a transaction, and whatever trying again may cure,
    such as a server that is down, raises SQLAlchemy's `OperationalError`.
    """
    asyncpg = _driver()
    engine = create_async_engine(
        URL.create("postgresql+asyncpg"), async_creator=lambda: connect(url), hide_parameters=True
    )
    watchdog.guard(engine.sync_engine, lambda: asyncpg.connect(**_arguments(url)))
    event.listen(engine.sync_engine, "begin", _begin)
    event.listen(engine.sync_engine, "handle_error", _operational)
    return engine


async def connect(url: URL, *settings: str) -> Any:
    """An asyncpg connection. Any failure is an `OperationalError`."""
    asyncpg = _driver()
    try:
        connection = await asyncpg.connect(**(arguments := _arguments(url)))
        try:
            async with asyncio.timeout(arguments["timeout"]):
                await connection.execute(";".join([_SETTINGS, *settings]))
        except BaseException:
            connection.terminate()
            raise
    except TimeoutError as error:
        raise OperationalError(None, None, TimeoutError("the server did not answer in time")) from error
    except (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
        raise OperationalError(None, None, error) from error
    except (OSError, ValueError, OverflowError) as error:
        raise OperationalError(None, None, error) from error
    return connection


async def load(connection: AsyncConnection, table: Table, batches: AsyncIterable[Sequence[Any]]) -> None:
    """With COPY, inside the connection's transaction, which must have run a statement already."""
    asyncpg = _driver()
    driver: Any = (await connection.get_raw_connection()).driver_connection

    async def rows() -> AsyncIterator[Any]:
        async for batch in batches:
            if driver.is_closed():  # asyncpg would go on sending
                return
            for row in batch:
                yield row

    try:
        await driver.copy_records_to_table(table.name, records=rows(), columns=table.c.keys())
    except (asyncpg.PostgresError, asyncpg.InterfaceError, OSError) as error:
        if driver.is_closed():
            await connection.invalidate()  # or the failure to roll back would hide the cause
        raise DBAPIError(None, None, error) from error
    except TypeError as error:  # SQLite lets any column hold any type
        raise DBAPIError(None, None, asyncpg.DataError(f"in {table.name}, {error}")) from error


def remedy(error: BaseException | None) -> str:
    """What to do about an error in opening the database."""
    match getattr(error, "sqlstate", None):
        case "28P01" | "28000":
            return "Check the user, the password and sslmode in the URL, and the server's pg_hba.conf."
        case "3D000":
            return "Create it first: `createdb --owner USER --encoding UTF8 --template template0 NAME`."
        case "42501" | "3F000":
            return GRANT
        case "25006":
            return READ_ONLY
        case "42P07":
            return "Another program uses it. Give Floorkeeper a database of its own."
        case "53100":
            return "Free some space on the server's disk."
        case "54000":
            return "An id or a key is too long: PostgreSQL indexes about 2,700 bytes. Shorten or delete it."
        case "23505" | "23502" | "22P02" | "22000":
            return "A row was changed by hand or by another program. Correct or delete it."
        case "42704" | "22023":
            return "Correct or remove that option in the URL."
    if isinstance(error, ValueError | FileNotFoundError | ssl.SSLError) or "SSL" in str(error):
        return "Check the URL's options, such as sslmode and sslrootcert."
    return "Check that the server is running, and the host and port in the URL."


def _driver() -> Any:
    try:
        import asyncpg
    except ImportError:
        raise OperatorError(
            "PostgreSQL needs the `postgres` extra. In Floorkeeper's folder, run "
            "`uv tool install '.[postgres]'`, or `uv sync --extra postgres`."
        ) from None
    return asyncpg


def _arguments(url: URL) -> dict[str, Any]:
    options = {name: ",".join(values) for name, values in url.normalized_query.items()}
    options = {"application_name": "floorkeeper"} | options
    if mode := options.pop("ssl", None):  # as SQLAlchemy's and JDBC's URLs have it
        options.setdefault("sslmode", {"true": "require", "false": "disable"}.get(mode.lower(), mode))
    arguments: dict[str, Any] = {"timeout": float(options.pop("connect_timeout", 0)) or _CONNECT_SECONDS}
    if options.get("sslrootcert") == "system":
        arguments["ssl"] = True
    kept = {name: value for name, value in options.items() if name not in _UNSUPPORTED}
    dsn = url.set(drivername="postgresql", query=kept).render_as_string(hide_password=False)
    return arguments | {"dsn": dsn}


def _begin(connection: Connection) -> None:
    driver: Any = connection.connection.dbapi_connection
    driver.autocommit = not connection.get_execution_options().get("writing")


def _operational(context: ExceptionContext) -> DBAPIError | None:
    error = context.original_exception
    if isinstance(error, OSError):
        context.is_disconnect = True
    lost = context.is_disconnect and isinstance(error, Exception)  # a cancelled task also loses it
    state = str(getattr(error, "sqlstate", ""))
    if state.startswith("54"):  # such as a key too long to index, which SQLAlchemy takes for operational
        return DataError(None, None, error)
    if lost or state.startswith(_PASSING):
        return OperationalError(None, None, error)
    return None

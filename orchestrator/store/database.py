"""Opens the database, a SQLite file or PostgreSQL, and brings its schema up to date."""

import asyncio
import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.permissions import OWNER_ONLY, restrict
from orchestrator.store import postgres, schema

T = TypeVar("T")
Backend = Literal["sqlite", "postgresql"]

COMPANIONS = ("-wal", "-shm", "-journal")

_PRAGMAS = ("busy_timeout=2000", "journal_mode=WAL", "synchronous=FULL", "secure_delete=ON")
_EXAMPLE = "such as sqlite:///floorkeeper.db or postgresql://user:password@host/floorkeeper"
_FILE_REMEDY = (
    "Check that its folder exists, is writable and has room, and what else has the file open, "
    "or set FLOORKEEPER_DATABASE_URL to another file."
)


async def open_database(address: str) -> AsyncEngine:
    engine = await engine_for(address)
    try:
        with explained(address):
            async with engine.execution_options(writing=True).begin() as connection:
                await connection.run_sync(schema.migrate, shown(address))
    except BaseException:
        await engine.dispose()
        raise
    return engine


async def require(address: str, fix: str) -> None:
    """For commands that must not create the database."""
    if path := database_file(address):
        found = await asyncio.to_thread(os.path.isfile, path)
    else:
        found = bool(await looked_at(address, lambda server: schema.revision(server, shown(address))))
    if not found:
        raise OperatorError(f"There is no database {'' if path else 'of a hub '}at {shown(address)}. {fix}")


async def looked_at(address: str, look: Callable[[Connection], T]) -> T:
    engine = await engine_for(address)
    try:
        with explained(address):
            async with engine.connect() as connection:
                return await connection.run_sync(look)
    finally:
        await engine.dispose()


async def engine_for(address: str) -> AsyncEngine:
    """With the schema left as it is."""
    url = parsed(address)
    if backend(address) == "postgresql":
        return postgres.engine_for(url)
    with explained(address):
        await asyncio.to_thread(_prepare_file, Path(str(url.database)))
    # Parameters are people's messages, which have no place in an error or a process log.
    engine = create_async_engine(url, hide_parameters=True)
    event.listen(engine.sync_engine, "connect", configure_sqlite)
    event.listen(engine.sync_engine, "begin", _begin)
    return engine


@contextmanager
def explained(address: str, failed: str = "could not be opened") -> Iterator[None]:
    """Turns the database's errors into ones for the operator."""
    try:
        yield
    except (DBAPIError, sqlite3.Error) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        said = str(cause).partition("\n")[0].rstrip(".")  # PostgreSQL's further lines may quote a row
        remedy = postgres.remedy(cause) if backend(address) == "postgresql" else _FILE_REMEDY
        raise OperatorError(f"The database {shown(address)} {failed}: {said}. {remedy}") from error


def backend(address: str) -> Backend:
    return "sqlite" if parsed(address).get_backend_name() == "sqlite" else "postgresql"


def database_file(address: str) -> Path | None:
    """None for PostgreSQL."""
    return Path(str(parsed(address).database)) if backend(address) == "sqlite" else None


def files_of(path: Path) -> list[Path]:
    """A SQLite file, those that SQLite keeps beside it, and the hub's lock."""
    return [*(Path(f"{os.path.realpath(path)}{suffix}") for suffix in ("", *COMPANIONS)), lock_file(path)]


def lock_file(path: Path) -> Path:
    return Path(f"{os.path.realpath(path)}.lock")


@contextmanager
def sole_use(address: str, if_taken: str) -> Iterator[None]:
    """Keeps hubs off a SQLite file. Workers on PostgreSQL have locks of their own."""
    with ExitStack() as stack:
        try:
            if path := database_file(address):
                stack.enter_context(FileLock(lock_file(path), mode=OWNER_ONLY).acquire(blocking=False))
        except Timeout:
            raise OperatorError(if_taken) from None
        except OSError as error:
            raise OperatorError(
                f"{error.filename} cannot be written: {error.strerror}. Check its owner and its folder."
            ) from error
        yield


def shown(address: str) -> str:
    """The database's name for people to read, with no password."""
    url = parsed(address)
    if backend(address) == "sqlite":
        return str(url.database)
    return str(URL.create("postgresql", url.username, None, url.host, url.port, url.database))


def parsed(address: str, setting: str = "FLOORKEEPER_DATABASE_URL") -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise OperatorError(f"{setting} is not a database URL, {_EXAMPLE}.") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        if re.search("://[^:/]*:[^@]*@.*@", address):  # the rest of the password would be shown as the host
            raise OperatorError(f"{setting} has an @ in its password or options. Write it as %40.")
        return url.set(drivername="postgresql+asyncpg")
    if url.get_backend_name() != "sqlite" or url.host or url.database in (None, "", ":memory:"):
        raise OperatorError(f"{setting} must name a SQLite file or a PostgreSQL database, {_EXAMPLE}.")
    return url.set(drivername="sqlite+aiosqlite")


def configure_sqlite(connection: Any, _: object = None) -> None:
    connection.isolation_level = None  # the driver's own transactions would leave DDL out
    cursor = connection.cursor()
    for pragma in _PRAGMAS:
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()


def _prepare_file(path: Path) -> None:
    """SQLite gives the files that it adds the mode of the database."""
    files = files_of(path)
    with suppress(OSError):  # it exists, and so is not opened, or SQLite will name the fault
        files[0].touch(OWNER_ONLY, exist_ok=False)
    restrict(files)
    # When aiosqlite cannot open a file, its thread may outlive the event loop and print a traceback.
    sqlite3.connect(path).close()


def _begin(connection: Connection) -> None:
    # A plain BEGIN that later needs the write lock fails at once, ignoring the busy timeout.
    if connection.get_execution_options().get("writing"):
        connection.exec_driver_sql("BEGIN IMMEDIATE")

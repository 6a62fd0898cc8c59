"""Opens the SQLite database and brings its schema up to date."""

import asyncio
import sqlite3
from importlib.resources import files
from typing import Any

from sqlalchemy import URL, Connection, event, inspect, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from orchestrator.errors import OperatorError

_PRAGMAS = ("busy_timeout=2000", "journal_mode=WAL", "synchronous=FULL", "secure_delete=ON")
_EXAMPLE = "such as sqlite:///floorkeeper.db"


async def open_database(address: str) -> AsyncEngine:
    url = file_url(address)
    # Parameters are people's messages, which have no place in an error or a process log.
    engine = create_async_engine(url, hide_parameters=True)
    event.listen(engine.sync_engine, "connect", _configure)
    event.listen(engine.sync_engine, "begin", _begin)
    try:
        # When aiosqlite cannot open a file, its thread may outlive the event loop and print a traceback.
        await asyncio.to_thread(lambda: sqlite3.connect(str(url.database)).close())
        async with engine.execution_options(writing=True).begin() as connection:
            await connection.run_sync(_migrate)
    except (DBAPIError, sqlite3.Error) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        await engine.dispose()
        raise OperatorError(
            f"The database {url.database} could not be opened: {cause}. Check that its folder exists "
            "and is writable, or set FLOORKEEPER_DATABASE_URL to another file."
        ) from error
    except OperatorError:
        await engine.dispose()
        raise
    return engine


def file_url(address: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise OperatorError(f"FLOORKEEPER_DATABASE_URL is not a database URL, {_EXAMPLE}.") from None
    if url.get_backend_name() != "sqlite" or url.host or url.database in (None, "", ":memory:"):
        raise OperatorError(f"FLOORKEEPER_DATABASE_URL must name a SQLite file, {_EXAMPLE}.")
    return url.set(drivername="sqlite+aiosqlite")


def _configure(connection: Any, _: object) -> None:
    connection.isolation_level = None  # the driver's own transactions would leave DDL out
    cursor = connection.cursor()
    for pragma in _PRAGMAS:
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()


def _begin(connection: Connection) -> None:
    # A plain BEGIN that later needs the write lock fails at once, ignoring the busy timeout.
    if connection.get_execution_options().get("writing"):
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def _migrate(connection: Connection) -> None:
    # Migrations are named by their revision, which spares most starts the slow import of Alembic.
    newest = max(
        script.name[:4]
        for script in (files("migrations") / "versions").iterdir()
        if script.name[:4].isdecimal()
    )
    versioned = inspect(connection).has_table("alembic_version")
    if versioned and connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() == newest:
        return

    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise OperatorError(
            f"The database {connection.engine.url.database} was made by a newer Floorkeeper or by another "
            f"program ({error}). Upgrade, or set FLOORKEEPER_DATABASE_URL to another file."
        ) from error

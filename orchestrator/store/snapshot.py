"""Reads a SQLite file as it is at one moment, beside a running hub, and never changes it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.temporary_files import atomic_write
from orchestrator.store.database import COMPANIONS, files_of

_STEPS_BETWEEN_SIGNALS = 100_000


@contextmanager
def reading(path: Path, failed: str) -> Iterator[Connection]:
    """An error of SQLite's is reported as `failed`, with its cause in place of `{}`."""

    def connect() -> sqlite3.Connection:
        # A read-only connection would leave a write-ahead file behind.
        address = f"{path.absolute().as_uri()}?mode=rw"
        connection = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
        # Python handles a signal only between its own instructions, and one statement may take minutes.
        connection.set_progress_handler(lambda: None, _STEPS_BETWEEN_SIGNALS)
        return connection

    try:
        with create_engine("sqlite://", creator=connect, poolclass=NullPool).connect() as connection:
            yield connection
    except (DBAPIError, sqlite3.Error) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        if not isinstance(cause, sqlite3.Error):
            raise
        if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
            raise KeyboardInterrupt from None
        raise OperatorError(failed.replace("{}", str(cause))) from error


def back_up(path: Path, out: Path, *, replace: bool = False) -> None:
    own = files_of(path)
    if Path(os.path.realpath(out)) in own or (os.path.exists(out) and not out.is_file()):  # noqa: PTH110 - Path's raises
        raise OperatorError(f"{out} is the database, a folder or a device. Name a file such as backup.db.")
    if any(os.path.lexists(f"{out}{suffix}") for suffix in COMPANIONS):
        raise OperatorError(
            f"{out} is a database in use, or its -wal file was left behind. Name another file."
        )
    if os.path.lexists(out) and not replace:
        raise OperatorError(f"{out} exists. Name another file, or add --force to replace it.")
    failed = f"{path} could not be copied: {{}}. Check the free space, and run `floorkeeper doctor`."
    with atomic_write(out) as unfinished, reading(path, failed) as connection:
        connection.exec_driver_sql("VACUUM INTO ?", (str(unfinished.absolute()),))

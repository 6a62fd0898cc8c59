"""Looks at the database without creating, migrating or writing to it."""

import os
import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from alembic.script import ScriptDirectory

from orchestrator.errors import OperatorError
from orchestrator.setup.findings import Findings
from orchestrator.store.archive import database_file
from orchestrator.store.writes import CONTROLS

_ANOTHER = "set FLOORKEEPER_DATABASE_URL to another file."


def check_database(address: str, findings: Findings) -> dict[str, bool]:
    """Returns the channels that commands have enabled (true) or disabled."""
    path = database_file(address).absolute()
    if not os.path.isdir(path.parent) or not os.access(path.parent, os.W_OK):  # noqa: PTH112 - Path's raises
        raise OperatorError(f"The folder {path.parent} is missing or read-only. Create it, or {_ANOTHER}")
    if not path.exists():
        findings.add("database", "ok", f"{path} will be created at the first start.")
        return {}
    if not os.access(path, os.R_OK | os.W_OK):
        raise OperatorError(f"{path} is not writable. Change its owner or mode, or {_ANOTHER}")
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as connection:
            connection.execute("PRAGMA query_only = ON")
            return _inspect(connection, path, findings)
    except sqlite3.Error as error:
        raise OperatorError(f"{path} could not be read: {error}. Restore a backup, or {_ANOTHER}") from error


def _inspect(connection: sqlite3.Connection, path: Path, findings: Findings) -> dict[str, bool]:
    if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise OperatorError(f"{path} is damaged. Restore a backup, or {_ANOTHER}")
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    known = [script.revision for script in ScriptDirectory(str(files("migrations"))).walk_revisions()]
    found = "alembic_version" in tables and connection.execute("SELECT * FROM alembic_version").fetchone()
    version = found[0] if found else None
    if tables and version not in known:
        raise OperatorError(
            f"{path} was made by a newer Floorkeeper or another program. Upgrade, or {_ANOTHER}"
        )
    if version != known[0]:
        findings.add("database", "ok", f"{path} will be brought up to date at the next start.")
        return {}
    [(count,)] = connection.execute("SELECT count(*) FROM messages")
    findings.add("database", "ok", f"{path} is sound, and holds {count:,} messages.")
    rows = connection.execute("SELECT channel, state FROM controls WHERE platform IN ('discord', 'slack')")
    states = {channel: CONTROLS.validate_json(state) for channel, state in rows}
    return {channel: state.enabled for channel, state in states.items() if state.by_command}

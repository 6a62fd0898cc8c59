"""Looks at the database without creating, migrating or writing to it."""

import asyncio
import os
import shlex
import time
from pathlib import Path

from sqlalchemy import Connection, func, inspect, select

from orchestrator.config.config import Config
from orchestrator.runtime.errors import OperatorError
from orchestrator.setup.findings import Findings
from orchestrator.store import postgres, renaming, schema, snapshot
from orchestrator.store.database import database_file, files_of, looked_at, shown
from orchestrator.store.tables import controls, messages, metadata
from orchestrator.store.writes import CONTROLS

_ANOTHER = "set FLOORKEEPER_DATABASE_URL to another database."
_SKEW_SECONDS = 60


def check_database(address: str, findings: Findings, config: Config | None = None) -> dict[str, bool]:
    """Returns the channels that commands have enabled (true) or disabled."""
    if path := database_file(address):
        return _check_file(path.absolute(), config, findings)
    return asyncio.run(
        looked_at(address, lambda server: _check_server(server, shown(address), config, findings))
    )


def _check_file(path: Path, config: Config | None, findings: Findings) -> dict[str, bool]:
    if not os.path.isdir(path.parent) or not os.access(path.parent, os.W_OK):  # noqa: PTH112 - Path's raises
        raise OperatorError(f"The folder {path.parent} is missing or read-only. Create it, or {_ANOTHER}")
    for part in filter(os.path.exists, files_of(path)):
        if not os.access(part, os.R_OK | os.W_OK):
            raise OperatorError(f"{part} is not writable. Change its owner or mode, or {_ANOTHER}")
    if not path.exists():
        findings.add("database", "ok", f"{path} will be created at the first start.")
        return {}
    with snapshot.reading(path, f"{path} could not be read: {{}}. Restore a backup, or {_ANOTHER}") as file:
        if file.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
            raise OperatorError(f"{path} is damaged. Restore a backup, or {_ANOTHER}")
        return _check_contents(file, str(path), bool(inspect(file).get_table_names()), config, findings)


def _check_server(
    server: Connection, name: str, config: Config | None, findings: Findings
) -> dict[str, bool]:
    if server.scalar(select(func.current_setting("transaction_read_only"))) == "on":
        raise OperatorError(postgres.READ_ONLY)
    may_create = server.scalar(select(func.has_schema_privilege(func.current_schema(), "CREATE")))
    if not may_create and schema.revision(server, name) != schema.revisions()[-1]:
        raise OperatorError(f"The user may not create tables in {name}. {postgres.GRANT}")
    # A hosted database may come with tables of its provider's.
    taken = not metadata.tables.keys().isdisjoint(inspect(server).get_table_names())
    return _check_contents(server, name, taken, config, findings)


def _check_contents(
    connection: Connection, name: str, taken: bool, config: Config | None, findings: Findings
) -> dict[str, bool]:
    revision = schema.revision(connection, name)
    if taken and revision is None:
        raise OperatorError(f"{name} was made by another program. Leave it, and {_ANOTHER}")
    if revision:
        _check_times(connection, findings)
    if revision != schema.revisions()[-1]:
        findings.add("database", "ok", f"{name} will be brought up to date at the next start.")
        return {}
    count = connection.scalar(select(func.count()).select_from(messages))
    findings.add("database", "ok", f"{name} is sound, and holds {count:,} messages.")
    if config:
        _check_keys(connection, config, findings)
    rows = connection.execute(select(controls).where(controls.c.platform.in_(["discord", "slack"])))
    states = {row.channel: CONTROLS.validate_json(row.state) for row in rows}
    return {channel: state.enabled for channel, state in states.items() if state.by_command}


def _check_times(connection: Connection, findings: Findings) -> None:
    now, at = time.time(), messages.c.at
    ahead = select(func.count(), func.max(at)).where(at > now + _SKEW_SECONDS)
    count, latest = connection.execute(ahead).one()
    if count:
        findings.add(
            "clock",
            "warning",
            f"The log has messages from the future: {count:,}, by up to {(latest - now) / 3600:,.1f} "
            "hours. This machine's clock is behind, or was ahead when they were stored. Turn on NTP.",
        )


def _check_keys(connection: Connection, config: Config, findings: Findings) -> None:
    for bot, kinds in renaming.orphans(connection, config.members).items():
        findings.add(
            "database",
            "warning",
            f"The config has no bot {bot!r}, so what is stored for it is out of use: {', '.join(kinds)}. "
            f"If it was renamed, stop the hub and run: floorkeeper db rename-bot {shlex.quote(bot)} NEW_KEY",
        )

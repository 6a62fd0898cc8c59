"""Moves what is stored under a bot's key to another key, and finds keys that need it."""

import json
from collections.abc import Collection
from typing import Any

from sqlalchemy import (
    JSON,
    Column,
    Connection,
    MetaData,
    Table,
    Text,
    cast,
    delete,
    exists,
    func,
    select,
    text,
    update,
)

from bots.turn import closing_question
from orchestrator.runtime.errors import OperatorError
from orchestrator.store import tables as t
from orchestrator.turns.messages import HUB
from orchestrator.turns.prediction import Situation

_BOT_FIELDS = frozenset({"bot", "floor", "partner", "last_sender", "pin", "muted"})
"""Those of a stored conversation or of a channel's controls that hold bots' keys."""
_EARLIER_POSTS = 10
_WORKERS = text(
    "SELECT count(*) FROM pg_locks JOIN pg_database ON database = pg_database.oid "
    "WHERE locktype = 'advisory' AND datname = current_database() AND pid <> pg_backend_pid()"
)


def orphans(connection: Connection, keys: Collection[str]) -> dict[str, list[str]]:
    """For each bot that is not among the keys, what of its own is out of use."""
    kinds = {
        "corrections": t.corrections,
        "examples": t.examples,
        "labels": t.labels,
        "stored data": t.bot_data,
    }
    held = {kind: set(connection.scalars(select(table.c.bot).distinct())) for kind, table in kinds.items()}
    states = [json.loads(state) for state in connection.scalars(select(t.controls.c.state))]
    held["mutes or pins"] = {bot for each in states for bot in (each.get("pin"), *each.get("muted", ()))}
    strays = set().union(*held.values()) - {*keys, HUB, "", None}
    return {bot: [kind for kind in held if bot in held[kind]] for bot in sorted(strays)}


def rename_bot(connection: Connection, old: str, new: str) -> dict[str, int]:
    """Returns the rows moved, by table. Where both keys have rows, counts add up and the newer data wins."""
    if connection.dialect.name == "postgresql" and connection.scalar(_WORKERS):
        raise OperatorError("Workers are running on this database. Stop them all, and run this again.")
    _rename_contexts(connection, old, new)
    _rename_in_decisions(connection, old, new)
    _merge(connection, t.turns, old, new)
    _merge(connection, t.feedback, old, new)
    _merge(connection, t.examples, old, new)
    _merge(connection, t.bot_data, old, new)
    _merge(connection, t.usage, old, new, "calls")
    _merge(connection, t.tallies, old, new, "total", "seconds")
    moved = {}
    for table in (
        t.corrections,
        t.feedback,
        t.examples,
        t.labels,
        t.bot_data,
        t.decisions,
        t.turns,
        t.replies,
        t.approvals,
        t.usage,
        t.tallies,
    ):
        moved[table.name] = connection.execute(update(table).filter_by(bot=old).values(bot=new)).rowcount
    posts = update(t.messages).filter_by(role="bot", author_id=old).values(author_id=new)
    moved["messages"] = connection.execute(posts).rowcount
    for table in (t.conversations, t.controls):
        moved[table.name] = _rename_in_states(connection, table, old, new)
    return {name: rows for name, rows in moved.items() if rows}


def _merge(connection: Connection, table: Table, old: str, new: str, *counts: str) -> None:
    """Fold each row of the old key into the row of the new one with which it would collide."""
    names = [column.name for column in table.primary_key or table.c if column.name not in ("bot", *counts)]
    if table is t.tallies and connection.dialect.name == "postgresql":
        table = Table(table.name, MetaData(), autoload_with=connection)  # its key has a slot too
        names.append("slot")
    twin = table.alias("twin")
    alike = [twin.c[name] == table.c[name] for name in names]
    if counts:
        sums = {name: table.c[name] + twin.c[name] for name in counts}
        connection.execute(update(table).where(table.c.bot == new, twin.c.bot == old, *alike).values(sums))
    connection.execute(delete(table).where(table.c.bot == old, exists().where(twin.c.bot == new, *alike)))


def _rename_in_decisions(connection: Connection, old: str, new: str) -> None:
    d = t.decisions.c
    connection.execute(update(t.decisions).filter_by(floor=old).values(floor=new))
    columns: tuple[Column[Any], ...] = (d.norms, d.addressed, d.scores, d.opinions)
    for spelling in _spellings(old):
        changes: dict[str, Any] = {
            column.name: func.replace(cast(column, Text), spelling, json.dumps(new)) for column in columns
        }
        if connection.dialect.name == "postgresql":
            changes = {name: cast(changed, JSON) for name, changed in changes.items()}
        connection.execute(update(t.decisions).values(changes))


def _rename_in_states(connection: Connection, table: Table, old: str, new: str) -> int:
    def renamed(value: Any, field: str = "") -> Any:
        if isinstance(value, dict):
            return {name: renamed(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [renamed(each, field) for each in value]
        return new if value == old and field in _BOT_FIELDS else value

    changed = 0
    for row in connection.execute(select(table)).mappings().all():
        if (state := renamed(stored := json.loads(row["state"]))) != stored:
            own = [column == row[column.name] for column in table.primary_key]
            changed += connection.execute(update(table).where(*own).values(state=json.dumps(state))).rowcount
    return changed


def _rename_contexts(connection: Connection, old: str, new: str) -> None:
    """A correction made while the bot held the floor is recalled by a hash of its key and its question."""
    m, c = t.messages.c, t.corrections.c
    corrected = select(t.messages, c.context).join(t.corrections, c.message == m.key)
    for row in connection.execute(corrected).all():
        posts = select(m.text).filter_by(platform=row.platform, channel=row.channel, author_id=old)
        posts = posts.where(m.at <= row.at, m.person == row.author_id).order_by(m.at.desc())
        for question in {"", *map(closing_question, connection.scalars(posts.limit(_EARLIER_POSTS)))}:
            before, after = (Situation(row.text, floor=bot, question=question).context for bot in (old, new))
            if before == row.context:
                connection.execute(update(t.corrections).filter_by(message=row.key).values(context=after))


def _spellings(key: str) -> set[str]:
    return {json.dumps(key), json.dumps(key, ensure_ascii=False)}

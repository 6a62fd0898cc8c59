"""What is stored about the messages that a page shows."""

from collections.abc import Collection

from sqlalchemy import (
    Table,
    select,
)

from orchestrator.store import tables as t
from orchestrator.store.message_queries import Found
from orchestrator.store.store import Store

PAGE = 50


async def about(store: Store, table: Table, keys: Collection[str]) -> dict[str, list[Found]]:
    """The turns, replies or corrections of these messages."""
    found: dict[str, list[Found]] = {}
    for row in await store.rows(select(table).where(table.c.message.in_(keys))):
        found.setdefault(row.message, []).append(row)
    return found


async def replies(store: Store, ids: Collection[str]) -> dict[str, Found]:
    return {row.id: row for row in await store.rows(select(t.replies).where(t.replies.c.id.in_(ids)))}

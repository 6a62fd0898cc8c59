"""A short list of the messages whose lessons have changed, from which each process keeps its own current."""

from collections.abc import Collection, Sequence

from sqlalchemy import delete, func, insert, select, text
from sqlalchemy.ext.asyncio import AsyncConnection

from orchestrator.store import tables as t
from orchestrator.store.store import Store

KEPT = 10_000

_c = t.lesson_changes.c
_LAST = select(func.coalesce(func.max(_c.seq), 0))


async def note(connection: AsyncConnection, keys: Collection[str]) -> None:
    """Call it last in the transaction that makes the change."""
    if not keys:
        return
    if connection.dialect.name == "postgresql":  # so that changes commit in the order of their numbers
        await connection.execute(text("LOCK TABLE lesson_changes IN SHARE ROW EXCLUSIVE MODE"))
    await connection.execute(insert(t.lesson_changes), [{"message": key} for key in keys])
    await connection.execute(delete(t.lesson_changes).where(_c.seq <= _LAST.scalar_subquery() - KEPT))


async def last(store: Store) -> int:
    return int((await store.rows(_LAST))[0][0])


async def since(store: Store, seq: int) -> tuple[int, Sequence[str] | None]:
    """The number of the last change, and the messages' keys. None if some are no longer on the list."""
    rows = await store.rows(select(t.lesson_changes).where(_c.seq > seq).order_by(_c.seq))
    newest = rows[-1].seq if rows else seq
    return newest, None if newest - seq > KEPT else list(dict.fromkeys(row.message for row in rows))

"""The audit log of what operators did."""

from collections.abc import Sequence

from sqlalchemy import insert, select
from sqlalchemy.ext.asyncio import AsyncConnection

from orchestrator.store import tables as t
from orchestrator.store.message_queries import Found
from orchestrator.store.store import Store
from orchestrator.turns.messages import Place


async def record(store: Store, place: Place, by: str, action: str, detail: str, at: float) -> None:
    async with store.transaction() as connection:
        await record_in(connection, place, by, action, detail, at)


async def changes(store: Store, place: Place, channel: str | None, count: int) -> Sequence[Found]:
    """The workspace's newest entries in the audit log, newest first."""
    query = select(t.audit).filter_by(platform=place.platform, workspace=place.workspace)
    query = query.filter_by(channel=channel) if channel else query
    return await store.rows(query.order_by(t.audit.c.seq.desc()).limit(count))


async def record_in(
    connection: AsyncConnection, place: Place, by: str, action: str, detail: str, at: float
) -> None:
    """In the transaction that makes the change."""
    where = {"platform": place.platform, "workspace": place.workspace, "channel": place.channel}
    entry = insert(t.audit).values(at=at, by=by, action=action, detail=detail, **where)
    await connection.execute(entry)

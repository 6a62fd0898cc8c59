"""Messages that serve as examples. The words are read from the log, and go with it."""

from collections.abc import Sequence

from sqlalchemy import delete, func, select

from orchestrator.store import audit, lesson_changes
from orchestrator.store import tables as t
from orchestrator.store.lessons import put
from orchestrator.store.message_queries import Found
from orchestrator.store.records import channel_from
from orchestrator.store.store import Store

_m, _e = t.messages.c, t.examples.c


async def add(store: Store, message: Found, bot: str, counter: bool, by: str, at: float) -> bool:
    """False if the message has just been erased."""
    detail = f"{message.id} {'against' if counter else 'for'} {bot}"
    async with store.transaction() as connection:
        if not await put(connection, t.examples, message, {"counter": counter, "at": at}, bot=bot):
            return False
        await audit.record_in(connection, channel_from(message), by, "example", detail, at)
        await lesson_changes.note(connection, [message.key])
    return True


async def remove(store: Store, message: Found, bot: str, by: str, at: float) -> None:
    async with store.transaction() as connection:
        if (await connection.execute(delete(t.examples).filter_by(message=message.key, bot=bot))).rowcount:
            detail = f"remove {message.id} from {bot}"
            await audit.record_in(connection, channel_from(message), by, "example", detail, at)
            await lesson_changes.note(connection, [message.key])


async def in_force(store: Store) -> Sequence[Found]:
    """Oldest first. One that has been edited since is not what the operator chose."""
    query = select(_e.message, _e.bot, _e.counter, _m.text).join_from(
        t.examples, t.messages, _m.key == _e.message
    )
    query = query.where(_m.deleted_at.is_(None), func.coalesce(_m.edited_at, 0) <= _e.at)
    return await store.rows(query.order_by(_e.at, _e.message, _e.bot))

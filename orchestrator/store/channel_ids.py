"""Moves all that is stored of a channel to its new id."""

from sqlalchemy import ColumnElement, func, literal, select, update

from orchestrator.store import lesson_changes
from orchestrator.store import tables as t
from orchestrator.store.archive import IMPORTED
from orchestrator.store.dialects import BATCH
from orchestrator.store.store import Store
from orchestrator.turns.messages import Place

_m = t.messages.c


async def move_channel(store: Store, old: Place, channel: str) -> None:
    """What is already stored under the new id stands. It can be run again after a crash."""
    for platform in (old.platform, IMPORTED + old.platform):
        before, after = f"{platform}/{old.channel}/", f"{platform}/{channel}/"
        twin = t.messages.alias()
        free = ~select(twin).where(twin.c.key == _moved(_m.key, before, after)).exists()
        some = select(_m.key).filter_by(platform=platform, channel=old.channel).where(free).limit(BATCH)
        while keys := [row.key for row in await store.rows(some)]:
            async with store.transaction() as connection:
                for table in (*t.ON_A_MESSAGE, t.replies):
                    trail = update(table).where(table.c.message.in_(keys))
                    await connection.execute(trail.values(message=_moved(table.c.message, before, after)))
                moved = {"key": _moved(_m.key, before, after), "channel": channel}
                await connection.execute(update(t.messages).where(_m.key.in_(keys)).values(moved))
                await lesson_changes.note(connection, [*keys, *(after + key[len(before) :] for key in keys)])

    before, after = (f"{old.platform}/{old.workspace}/{each}/" for each in (old.channel, channel))
    key = t.conversations.c.key
    async with store.transaction() as connection:
        for column, theirs, new in (
            (key, key.startswith(before, autoescape=True), _moved(key, before, after)),
            *(
                (each.c.channel, each.c.channel == old.channel, literal(channel))
                for each in (t.listening, t.gaps, t.channel_names)
            ),
        ):
            free = new.not_in(select(column.table.alias().c[column.name]))
            await connection.execute(update(column.table).where(theirs, free).values({column: new}))
        for table in (t.audit, t.approvals):
            await connection.execute(update(table).filter_by(channel=old.channel).values(channel=channel))


def _moved(key: ColumnElement[str], before: str, after: str) -> ColumnElement[str]:
    return literal(after).concat(func.substr(key, len(before) + 1))

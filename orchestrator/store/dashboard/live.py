"""The channels, and a stretch of one."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from sqlalchemy import Select, select, text

from orchestrator.store import message_queries
from orchestrator.store import tables as t
from orchestrator.store.archive import IMPORTED
from orchestrator.store.dashboard.entries import PAGE, answers
from orchestrator.store.message_queries import Found
from orchestrator.store.store import Store

MAX_CHANNELS = 1000
MAX_IMPORTED = 100
"""Of each kind of import. A JSON Lines log has a channel for each conversation."""

_m = t.messages.c

# Each step is one seek in the index, to the next platform or the next channel. An import may hold nothing
# but the blank rows that keep deleted messages out.
_CHANNELS = text("""
    WITH RECURSIVE platforms(name) AS (
        SELECT min(platform) FROM messages
        UNION ALL
        SELECT (SELECT min(platform) FROM messages WHERE platform > name)
        FROM platforms WHERE name IS NOT NULL
    ), channels(name, id, number) AS (
        SELECT name, (SELECT min(channel) FROM messages WHERE platform = name), 1 FROM platforms
        UNION ALL
        SELECT name, (SELECT min(channel) FROM messages WHERE platform = name AND channel > c.id), number + 1
        FROM channels AS c
        WHERE id IS NOT NULL AND number < :most AND (number < :most_imported OR name NOT LIKE :imported)
    )
    SELECT platform, workspace, channel, direct, at
    FROM channels AS c JOIN messages ON seq = (
        SELECT seq FROM messages
        WHERE platform = name AND channel = c.id AND (name NOT LIKE :imported OR deleted_at IS NULL)
        ORDER BY at DESC LIMIT 1
    ) ORDER BY name LIKE :imported, at DESC, channel
""").bindparams(imported=f"{IMPORTED}%", most=MAX_CHANNELS, most_imported=MAX_IMPORTED)


class Scope(NamedTuple):
    """A channel with its threads, or one thread with the message that it hangs from."""

    platform: str
    channel: str
    thread: str = ""


class Stretch(NamedTuple):
    rows: list[Found]
    """Oldest first."""
    earlier: bool
    later: bool


async def channels(store: Store) -> Sequence[Found]:
    """The most recently active first, and then the imported ones."""
    return await store.rows(cast(Select[*tuple[Any, ...]], _CHANNELS))


async def numbered(store: Store, seq: int) -> Found | None:
    return next(iter(await store.rows(select(t.messages).where(_m.seq == seq))), None)


async def logged_since(store: Store, seq: int, count: int) -> Sequence[Found]:
    """In the order of the log, whatever their channel."""
    return await store.rows(select(t.messages).where(_m.seq >= seq).order_by(_m.seq).limit(count))


async def until(store: Store, scope: Scope, last: Found | None, count: int = PAGE) -> Stretch:
    """Up to and with a message, or else the newest."""
    rows = [last] if last else []
    rows += await _beyond(store, scope, last, count + 1 - len(rows), back=True)
    earlier, rows = len(rows) > count, rows[:count]
    if scope.thread and not earlier:
        root = await message_queries.messages(store, ["/".join(scope)])
        rows += [row for row in root if row.key not in {each.key for each in rows}]
    later = bool(last and await _beyond(store, scope, last, 1, back=False))
    return Stretch(rows[::-1], earlier, later)


async def since(store: Store, scope: Scope, first: Found, count: int = PAGE) -> Stretch:
    """From a message on."""
    rows = [first, *await _beyond(store, scope, first, count, back=False)]
    return Stretch(rows[:count], bool(await _beyond(store, scope, first, 1, back=True)), len(rows) > count)


async def around(store: Store, message: Found, before: int, after: int) -> Stretch:
    """A message in its own conversation, which for one in a thread is that thread."""
    scope = Scope(message.platform, message.channel, message.thread)
    head, tail = await until(store, scope, message, before + 1), await since(store, scope, message, after + 1)
    return Stretch(head.rows + tail.rows[1:], head.earlier, tail.later)


async def exchange(store: Store, message: Found) -> list[Found]:
    """The question and the answers that belong with a message, however far apart they lie."""
    asked = await message_queries.question(store, message) or message
    return [asked, *await answers(store, [asked.key])]


async def _beyond(store: Store, scope: Scope, row: Found | None, count: int, *, back: bool) -> list[Found]:
    """The nearest first. Those of the same time come by a query of their own, as there may be any number."""
    query = select(t.messages).filter_by(platform=scope.platform, channel=scope.channel)
    query = query.filter_by(thread=scope.thread) if scope.thread else query
    query = query.order_by(*(each.desc() if back else each for each in (_m.at, _m.seq)))
    if row is None:
        return list(await store.rows(query.limit(count)))
    tied = query.where(_m.at == row.at, _m.seq < row.seq if back else _m.seq > row.seq)
    found = list(await store.rows(tied.limit(count)))
    further = query.where(_m.at < row.at if back else _m.at > row.at)
    return [*found, *await store.rows(further.limit(count - len(found)))]

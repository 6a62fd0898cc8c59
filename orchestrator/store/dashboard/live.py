"""The channels, and a stretch of one."""

from collections.abc import Sequence
from typing import Any, cast

from sqlalchemy import (
    Select,
    literal_column,
    select,
    text,
    tuple_,
)

from orchestrator.store import tables as t
from orchestrator.store.archive import IMPORTED
from orchestrator.store.dashboard.entries import PAGE
from orchestrator.store.message_queries import Found
from orchestrator.store.store import Store

_MAX_CHANNELS = 1000

_m = t.messages.c

# Each step is one seek in the index, to the next platform or the next channel.
_CHANNELS = text("""
    WITH RECURSIVE platforms(name) AS (
        SELECT min(platform) FROM messages
        UNION ALL
        SELECT (SELECT min(platform) FROM messages WHERE platform > name)
        FROM platforms WHERE name IS NOT NULL
    ), channels(name, id) AS (
        SELECT name, (SELECT min(channel) FROM messages WHERE platform = name)
        FROM platforms WHERE name NOT LIKE :imported
        UNION ALL
        SELECT name, (SELECT min(channel) FROM messages WHERE platform = name AND channel > c.id)
        FROM channels AS c WHERE id IS NOT NULL
    )
    SELECT platform, workspace, channel, direct, at
    FROM (SELECT * FROM channels LIMIT :most) AS c JOIN messages ON seq = (
        SELECT seq FROM messages WHERE platform = name AND channel = c.id ORDER BY at DESC LIMIT 1
    ) ORDER BY at DESC
""").bindparams(imported=f"{IMPORTED}%", most=_MAX_CHANNELS)


async def channels(store: Store) -> Sequence[Found]:
    """Each channel that the hub has logged, the most recently active first."""
    return await store.rows(cast(Select[*tuple[Any, ...]], _CHANNELS))


async def page(
    store: Store, platform: str, channel: str, until: int | None, count: int = PAGE
) -> list[Found]:
    """A channel with its threads, oldest first, up to and with the message numbered `until`."""
    query = select(t.messages).where(_m.platform == platform, _m.channel == channel)
    if until is not None:
        last = t.messages.alias().c
        at = select(last.at).where(last.seq == until).scalar_subquery()
        query = query.where(_m.at <= at, tuple_(_m.at, _m.seq) <= tuple_(at, literal_column(str(until))))
    return list(reversed(await store.rows(query.order_by(_m.at.desc(), _m.seq.desc()).limit(count))))

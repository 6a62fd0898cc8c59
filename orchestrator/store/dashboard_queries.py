"""Reads the log for the dashboard. No query's cost grows with the size of the log."""

import re
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, cast

from sqlalchemy import (
    ColumnElement,
    Double,
    Select,
    Table,
    Text,
    case,
    exists,
    func,
    literal_column,
    select,
    text,
    tuple_,
)

from orchestrator.store import tables as t
from orchestrator.store.archive import IMPORTED
from orchestrator.store.dialects import either
from orchestrator.store.message_queries import Found
from orchestrator.store.store import Store

PAGE = 50
REVIEWED = 5000
"""The review queue is drawn from this many of the newest decisions."""
CERTAIN = 0.9

_MAX_CHANNELS = 1000
_SEARCH_STEP = 10_000
_SEARCH_SECONDS = 0.06

_m, _d, _c = t.messages.c, t.decisions.c, t.corrections.c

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


class Hits(NamedTuple):
    rows: list[Found]
    before: int | None
    """Where to go on from, or None at the start of the log."""
    searched: float
    """The share of the log that lies behind."""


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


async def about(store: Store, table: Table, keys: Collection[str]) -> dict[str, list[Found]]:
    """The turns, replies or corrections of these messages."""
    found: dict[str, list[Found]] = {}
    for row in await store.rows(select(table).where(table.c.message.in_(keys))):
        found.setdefault(row.message, []).append(row)
    return found


async def replies(store: Store, ids: Collection[str]) -> dict[str, Found]:
    return {row.id: row for row in await store.rows(select(t.replies).where(t.replies.c.id.in_(ids)))}


async def least_certain(store: Store) -> list[Found]:
    """Messages that were left to the predictor and have no correction, one for each context."""
    value = func.json_each(_d.scores).table_valued("value").c.value
    score = either(sqlite=value, postgresql=value.cast(Text).cast(Double))
    best = select(func.max(case((score > _d.silence, score), else_=_d.silence))).correlate(t.decisions)
    newest = select(_d.seq, _d.message, _d.context, _d.probe, _d.addressed, best.label("certainty"))
    recent = newest.order_by(_d.seq.desc()).limit(REVIEWED).cte().prefix_with("MATERIALIZED")
    d = recent.c
    place = func.row_number().over(
        partition_by=(_m.workspace, d.context), order_by=(d.certainty, _m.seq.desc())
    )
    doubted = (
        select(_m.seq, d.certainty, place.label("place"))
        .join_from(recent, t.messages, _m.key == d.message)
        .where(
            d.context != "",
            d.probe.is_(None),
            func.json_array_length(d.addressed) == 0,
            d.certainty < CERTAIN,
            func.json_array_length(_m.people) == 0,
            _m.deleted_at.is_(None),
            ~exists().where(_d.message == d.message, _d.seq > d.seq),
            (_m.workspace + "/" + d.context).not_in(select(_c.workspace + "/" + _c.context)),
        )
        .subquery()
    )
    first = select(doubted).where(doubted.c.place == 1).order_by(doubted.c.certainty, doubted.c.seq.desc())
    shown = first.limit(PAGE).subquery()
    query = select(t.messages).join(shown, shown.c.seq == _m.seq).order_by(shown.c.certainty, _m.seq.desc())
    return list(await store.rows(query))


async def search(store: Store, words: Sequence[str], bot: str | None, before: int | None) -> Hits:
    """Newest first, until a page is full or the time is up. `bot` is who got the turn, or "" for nobody.

    It reads the messages themselves. A full-text index would keep the words of erased messages on disk.
    """
    bounds = (select(end(_m.seq)).scalar_subquery() for end in (func.min, func.max))
    first, last = (await store.rows(select(*bounds)))[0]
    if first is None:
        return Hits([], None, 1)
    query = select(t.messages).where(*map(_holds, words), _m.deleted_at.is_(None))
    if bot is not None:
        decided = exists().where(_d.message == _m.key, _d.bot.is_not_distinct_from(bot or None))
        query = query.where(_m.role == "person", decided)
    rows: list[Found] = []
    before, stop_at = min(before or last + 1, last + 1), time.monotonic() + _SEARCH_SECONDS
    while True:
        step = query.where(_m.seq < before, _m.seq >= before - _SEARCH_STEP)
        rows += await store.rows(step.order_by(_m.seq.desc()).limit(PAGE - len(rows)))
        before = rows[-1].seq if len(rows) == PAGE else before - _SEARCH_STEP
        if before <= first:
            return Hits(rows, None, 1)
        if len(rows) == PAGE or time.monotonic() > stop_at:
            return Hits(rows, before, (last + 1 - before) / (last + 1 - first))


async def waiting(store: Store) -> int:
    """How many messages are still due a turn."""
    return int((await store.rows(select(func.count()).where(_m.progress.is_not(None))))[0][0])


def _holds(word: str) -> ColumnElement[bool]:
    """In the text or the author's name. LIKE is the quicker, but knows the cases of ASCII letters only."""

    def within(column: ColumnElement[str]) -> ColumnElement[bool]:
        if all(letter.isascii() or letter.lower() == letter.upper() for letter in word):
            return either(
                sqlite=column.contains(word, autoescape=True),
                postgresql=column.icontains(word, autoescape=True),
            )
        glob = _any_case(word, lambda letter: f"[{letter}]" if letter in "*?[" else letter)
        return either(
            sqlite=column.op("GLOB", is_comparison=True)(f"*{glob}*"),
            postgresql=column.regexp_match(_any_case(word, re.escape)),
        )

    return within(_m.text) | within(_m.author_name)


def _any_case(word: str, escape: Callable[[str], str]) -> str:
    forms = ({form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1} for letter in word)
    return "".join(f"[{''.join(each)}]" if len(each) > 1 else escape(each.pop()) for each in forms)

"""Finds messages, newest first, by reading the log in slices.

A full-text index would be quicker, but would keep the words of erased messages on disk.
"""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, func, literal_column, or_, select, true

from orchestrator.store import tables as t
from orchestrator.store.archive import FROM_LOG, IMPORTED, REAL_TIME
from orchestrator.store.dashboard import silences
from orchestrator.store.dashboard.entries import PAGE, ways_of_answering
from orchestrator.store.dialects import either, unindexed
from orchestrator.store.message_queries import RECIPIENT, TAKEN, Found
from orchestrator.store.store import Store

_STEP = 8000
_SECONDS = 0.05
_LAST = 2**53
"""Beyond any time or number, and still exact in a browser."""

_m, _d, _t = t.messages.c, t.decisions.c, t.turns.c
_TIMED = either(sqlite=true(), postgresql=_m.at > literal_column("-1"))
"""The condition of PostgreSQL's partial index. SQLite might take it for the end of the range."""


@dataclass(frozen=True, slots=True)
class Filters:
    phrases: Sequence[str] = ()
    """Each must be in the text or in the author's name, in any letter case."""
    author: str = ""
    """A part of a name, or a whole id."""
    bot: str | None = None
    """Who took a turn on it. Empty for nobody."""
    channel: tuple[str, str] | None = None
    """The platform and the id."""
    since: float | None = None
    until: float | None = None
    cause: tuple[silences.Kind, str] | None = None


class Cursor(NamedTuple):
    """The search goes on below this. Imports whose dates are unknown come last, where `at` is None."""

    at: float | None
    seq: int


class Hits(NamedTuple):
    rows: list[Found]
    cursor: Cursor | None
    """None once the whole log has been read."""


async def search(store: Store, filters: Filters, start: Cursor | None = None) -> Hits:
    """Until a page is full or the time is up."""
    cursor: Cursor | None = start or Cursor(filters.until or float(_LAST), 0)
    rows, stop_at = list[Found](), time.monotonic() + _SECONDS
    while cursor:
        read = _undated if cursor.at is None else _dated
        found, cursor = await read(store, filters, cursor, PAGE - len(rows))
        rows += found
        if len(rows) == PAGE or time.monotonic() > stop_at:
            break
    return Hits(rows, cursor)


async def _dated(store: Store, filters: Filters, cursor: Cursor, count: int) -> Hits:
    indexed = [
        *_in_channel(filters),
        _TIMED,
        _m.at <= cursor.at,
        unindexed((_m.seq < cursor.seq) | (_m.at < cursor.at)),
    ]
    newest_first, start = (_m.at.desc(), _m.seq.desc()), max(filters.since or 0, REAL_TIME)
    edge = select(_m.at, _m.seq).where(*indexed, _m.at >= start).order_by(*newest_first)
    end = next((Cursor(*row) for row in await store.rows(edge.offset(_STEP).limit(1))), None)
    within = [_m.at >= end.at, unindexed((_m.at > end.at) | (_m.seq >= end.seq))] if end else [_m.at >= start]
    query = select(t.messages).where(*indexed, *within, *_conditions(filters))
    rows = list(await store.rows(query.order_by(*newest_first).limit(count)))
    if len(rows) == count:
        return Hits(rows, Cursor(rows[-1].at, rows[-1].seq))
    return Hits(rows, end or (Cursor(None, _LAST) if await _may_be_undated(store, filters) else None))


async def _undated(store: Store, filters: Filters, cursor: Cursor, count: int) -> Hits:
    [(last,)] = await store.rows(select(func.max(_m.seq)).where(_m.seq < cursor.seq))
    if last is None:
        return Hits([], None)
    kept = [*_in_channel(filters), _m.at < REAL_TIME]
    query = select(t.messages).where(_m.seq <= last, _m.seq > last - _STEP, *map(unindexed, kept))
    rows = list(await store.rows(query.where(*_conditions(filters)).order_by(_m.seq.desc()).limit(count)))
    return Hits(rows, Cursor(None, rows[-1].seq if len(rows) == count else last - _STEP + 1))


async def _may_be_undated(store: Store, filters: Filters) -> bool:
    if filters.since or filters.until or filters.cause:
        return False
    some = select(_m.seq).where(*_in_channel(filters)).limit(1)
    timed = some.where(_TIMED, _m.at < REAL_TIME).order_by(_m.at)
    return bool(
        await store.rows(timed) or await store.rows(some.filter_by(platform=FROM_LOG).order_by(_m.channel))
    )


def _in_channel(filters: Filters) -> list[ColumnElement[bool]]:
    return [_m.platform == filters.channel[0], _m.channel == filters.channel[1]] if filters.channel else []


def _conditions(filters: Filters) -> Iterator[ColumnElement[bool]]:
    yield _m.deleted_at.is_(None)
    for phrase in filters.phrases:
        yield _holds(_m.text, phrase) | _holds(_m.author_name, phrase)
    if filters.author:
        yield _holds(_m.author_name, filters.author) | (_m.author_id == filters.author)
    if filters.bot is not None or filters.cause:
        yield _m.role == "person"
    if filters.bot is not None:
        yield _went_to(filters.bot) if filters.bot else _m.progress.is_(None) & ~_went_to(None)
    if filters.cause:
        yield silences.held(*filters.cause)


def _went_to(bot: str | None) -> ColumnElement[bool]:
    """None is any bot. As `admin.causes.account` has it: by the turns, and with none by the decision."""

    def is_it(column: ColumnElement[str]) -> ColumnElement[bool]:
        return column.is_not(None) if bot is None else column == bot

    post, turns = t.messages.alias(), exists().where(_t.message == _m.key)
    answered = (exists().where(link, is_it(post.c.author_id)) for link in ways_of_answering(post))
    return or_(
        turns.where(is_it(_t.bot), TAKEN),
        exists().where(_d.message == _m.key, is_it(RECIPIENT)) & ~turns,
        _m.platform.startswith(IMPORTED) & or_(*answered),
    )


def _holds(column: ColumnElement[str], phrase: str) -> ColumnElement[bool]:
    """LIKE is the quicker, but knows the cases of ASCII letters only."""
    if all(letter.isascii() or letter.lower() == letter.upper() for letter in phrase):
        return either(
            sqlite=column.contains(phrase, autoescape=True),
            postgresql=column.icontains(phrase, autoescape=True),
        )
    glob = _any_case(phrase, lambda letter: f"[{letter}]" if letter in "*?[" else letter)
    return either(
        sqlite=column.op("GLOB", is_comparison=True)(f"*{glob}*"),
        postgresql=column.regexp_match(_any_case(phrase, re.escape)),
    )


def _any_case(word: str, escape: Callable[[str], str]) -> str:
    forms = ({form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1} for letter in word)
    return "".join(f"[{''.join(each)}]" if len(each) > 1 else escape(each.pop()) for each in forms)

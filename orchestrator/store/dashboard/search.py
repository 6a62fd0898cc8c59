"""Finds messages by their words."""

import re
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    exists,
    func,
    select,
)

from orchestrator.store import tables as t
from orchestrator.store.dashboard.entries import PAGE
from orchestrator.store.dialects import either
from orchestrator.store.message_queries import Found
from orchestrator.store.store import Store

_SEARCH_STEP = 10_000
_SEARCH_SECONDS = 0.06

_m, _d = t.messages.c, t.decisions.c


class Hits(NamedTuple):
    rows: list[Found]
    before: int | None
    """Where to go on from, or None at the start of the log."""
    searched: float
    """The share of the log that lies behind."""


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

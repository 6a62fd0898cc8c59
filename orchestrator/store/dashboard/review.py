"""The decisions that are put to review: the doubtful ones, and random samples."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Double, Select, Text, case, exists, func, select, tuple_

from orchestrator.store import tables as t
from orchestrator.store.archive import NO_TIME
from orchestrator.store.dashboard.verdicts import CHOSEN, READABLE, Draw
from orchestrator.store.dialects import either
from orchestrator.store.message_queries import Found
from orchestrator.store.store import Store

RECENT = 5000
"""Doubtful decisions, and those of shadow mode, are drawn from this many of the newest."""
CERTAIN = 0.9

_PRIME = 2**31 - 1
_TICKETS = 2000
_TICKETS_FOR_A_REVIEW = 10
_BEFORE = 3

_m, _d, _c, _v = t.messages.c, t.decisions.c, t.corrections.c, t.reviews.c


async def least_certain(store: Store, count: int) -> Sequence[Found]:
    """Messages that were left to the predictor and have no verdict, one for each context."""
    value = func.json_each(_d.scores).table_valued("value").c.value
    score = either(sqlite=value, postgresql=value.cast(Text).cast(Double))
    best = select(func.max(case((score > _d.silence, score), else_=_d.silence))).correlate(t.decisions)
    newest = select(_d.seq, best.label("certainty")).order_by(_d.seq.desc()).limit(RECENT)
    recent, later = newest.cte().prefix_with("MATERIALIZED"), t.decisions.alias().c
    place = func.row_number().over(
        partition_by=(_m.workspace, _d.context), order_by=(recent.c.certainty, _m.seq.desc())
    )
    doubted = (
        select(_m.seq, _m.key, recent.c.certainty, place.label("place"))
        .join_from(recent, t.decisions, _d.seq == recent.c.seq)
        .join(t.messages, _m.key == _d.message)
        .where(
            recent.c.certainty < CERTAIN,
            CHOSEN,
            READABLE,
            _d.probe.is_(None),
            func.json_array_length(_d.addressed) == 0,
            func.json_array_length(_m.people) == 0,
            ~exists().where(later.message == _d.message, later.seq > _d.seq),
            (_m.workspace + "/" + _d.context).not_in(select(_c.workspace + "/" + _c.context)),
        )
        .subquery()
    )
    first = select(doubted).where(doubted.c.place == 1, ~exists().where(_v.message == doubted.c.key))
    shown = first.order_by(doubted.c.certainty, doubted.c.seq.desc()).limit(count).subquery()
    query = select(t.messages).join(shown, shown.c.seq == _m.seq).order_by(shown.c.certainty, _m.seq.desc())
    return await store.rows(query)


async def sample(store: Store, start: float, end: float, taken: int) -> Sequence[Found]:
    """The `key` of messages from that time, in random order, with the `bot` that each went to.

    Those that were corrected, or reviewed as doubtful, are among them, or the sample would miss mistakes.
    `taken` is how many have been reviewed.
    """
    drawn = select(_m.seq).where(_m.at > NO_TIME, _m.at >= start, _m.at < end).order_by(_ticket(_m.seq))
    tickets = drawn.limit(_TICKETS + _TICKETS_FOR_A_REVIEW * taken).correlate(None)
    return await store.rows(_in_the_draw("sample", _m.seq.in_(tickets)))


async def shadow_sample(store: Store, count: int) -> Sequence[Found]:
    """As `sample`, of the messages that a bot would have answered in shadow mode."""
    newest = select(_d.seq).where(t.IN_SHADOW).order_by(_d.at.desc()).limit(RECENT).correlate(None)
    return await store.rows(_in_the_draw("shadow", _d.seq.in_(newest)).limit(count))


async def last_choice_at(store: Store) -> float | None:
    """The time of the message on which the hub last made a choice, if it has lately."""
    newest = select(_d.seq).order_by(_d.seq.desc()).limit(RECENT).correlate(None)
    query = select(_m.at).join_from(t.decisions, t.messages, _m.key == _d.message)
    rows = await store.rows(query.where(_d.seq.in_(newest), CHOSEN).order_by(_d.seq.desc()).limit(1))
    return rows[0].at if rows else None


async def said_before(store: Store, message: Found) -> list[Found]:
    """In its own thread, under that thread's first message, or in its channel outside any thread."""
    channel = select(t.messages).filter_by(platform=message.platform, channel=message.channel)
    earlier = channel.filter_by(thread=message.thread).where(
        _m.at <= message.at, tuple_(_m.at, _m.seq) < (message.at, message.seq)
    )
    before = [*await store.rows(earlier.order_by(_m.at.desc(), _m.seq.desc()).limit(_BEFORE))][::-1]
    if message.thread not in ("", message.id, *(row.id for row in before)):
        root = f"{message.platform}/{message.channel}/{message.thread}"
        before[:0] = await store.rows(select(t.messages).filter_by(key=root))
    return before


def _in_the_draw(draw: Draw, *conditions: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    query = select(_m.key, _d.bot).join_from(t.messages, t.decisions, _m.key == _d.message)
    taken = exists().where(_v.message == _m.key, _v.draw == draw)
    return query.where(*conditions, CHOSEN, READABLE, ~taken).order_by(_ticket(_m.seq), _d.seq)


def _ticket(seq: ColumnElement[int]) -> ColumnElement[int]:
    """A message's place in the draw. It never changes, so a hard case cannot be avoided by reloading."""
    mixed = (seq.cast(BigInteger) * 1_103_515_245 + 12_345) % _PRIME
    return mixed * mixed % _PRIME

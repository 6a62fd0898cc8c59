"""Why messages got no answer: how often each cause held, and which messages it held for."""

from collections.abc import Mapping
from typing import Literal

from sqlalchemy import ColumnElement, exists, func, select

from orchestrator.store import tables as t
from orchestrator.store.dialects import unindexed
from orchestrator.store.store import Store

MAX_COUNTED = 50_000
"""The running totals lack these causes, so their rows are counted, newest first and up to this many."""

Kind = Literal["rule", "unavailable", "outcome", "unposted", "shadow"]
"""With a value: a decision's rule, why a bot could not be asked, a turn's outcome or a reply's status."""

_m, _d, _t, _r = t.messages.c, t.decisions.c, t.turns.c, t.replies.c


async def unavailable(store: Store, since: float) -> Mapping[str, int]:
    """How often a bot could not be asked, by the reason."""
    recent = select(_t.reason).where(t.UNAVAILABLE, _t.started_at >= since)
    counted = recent.order_by(_t.started_at.desc()).limit(MAX_COUNTED).subquery()
    rows = await store.rows(select(counted.c.reason, func.count().label("total")).group_by(counted.c.reason))
    return {row.reason: row.total for row in rows}


async def in_shadow(store: Store, since: float) -> int:
    """How many messages a bot would have got."""
    counted = select(_d.at).where(t.IN_SHADOW, _d.at >= since).limit(MAX_COUNTED).subquery()
    return int((await store.rows(select(func.count()).select_from(counted)))[0][0])


def held(kind: Kind, value: str) -> ColumnElement[bool]:
    """A condition on `messages`."""
    decided, had_turn = exists().where(_d.message == _m.key), exists().where(_t.message == _m.key)
    return {
        "rule": decided.where(_d.rule == value),
        "unavailable": had_turn.where(unindexed((_t.outcome == "unavailable") & (_t.reason == value))),
        "outcome": had_turn.where(unindexed(_t.outcome == value)),
        "unposted": exists().where(_r.message == _m.key, unindexed(_r.status == value)),
        "shadow": decided.where(unindexed(_d.shadow & _d.bot.is_not(None))),
    }[kind]

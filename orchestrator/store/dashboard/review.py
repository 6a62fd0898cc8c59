"""The decisions that are worth a second look."""

from sqlalchemy import (
    Double,
    Text,
    case,
    exists,
    func,
    select,
)

from orchestrator.store import tables as t
from orchestrator.store.dashboard.entries import PAGE
from orchestrator.store.dialects import either
from orchestrator.store.message_queries import Found
from orchestrator.store.store import Store

REVIEWED = 5000
"""The review queue is drawn from this many of the newest decisions."""
CERTAIN = 0.9

_m, _d, _c = t.messages.c, t.decisions.c, t.corrections.c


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

"""The totals that rates are weighed by, and corrections by the time of their message."""

from collections import Counter, defaultdict

from sqlalchemy import func, select

from orchestrator.store import tables as t
from orchestrator.store.dashboard.verdicts import NO_CHOICE
from orchestrator.store.reporting import DAY
from orchestrator.store.store import Store

_m, _d, _c, _t = t.messages.c, t.decisions.c, t.corrections.c, t.tallies.c


async def choices(store: Store, since: int) -> dict[int, Counter[bool]]:
    """By the start of the day, how many of the hub's choices were for a bot (True) and for silence."""
    spoke = (_t.bot != "").label("spoke")
    query = select(_t.start, spoke, func.sum(_t.total)).group_by(_t.start, "spoke")
    query = query.where(_t.span == DAY, _t.start >= since, _t.kind == "decision", _t.detail.not_in(NO_CHOICE))
    found: defaultdict[int, Counter[bool]] = defaultdict(Counter)
    for day, for_a_bot, total in await store.rows(query):
        found[day][bool(for_a_bot)] = int(total)
    return found


async def corrections(store: Store, since: float) -> list[tuple[float, bool]]:
    """When each corrected message was said, and whether its decision was changed."""
    first = select(_d.bot).where(_d.message == _c.message).order_by(_d.seq).limit(1).scalar_subquery()
    said = select(_m.at).where(_m.key == _c.message).scalar_subquery()
    query = select(said, _c.bot.is_distinct_from(first)).where(_c.at >= since)
    return [(at, bool(changed)) for at, changed in await store.rows(query) if at and at >= since]

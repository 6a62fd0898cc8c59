"""Recent decisions, as they bear on the bots: what each got, the close calls, and what none of them took."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, func, select, union

from orchestrator.store import tables as t
from orchestrator.store.archive import NO_TIME
from orchestrator.store.dashboard.verdicts import CHOSEN, READABLE
from orchestrator.store.message_queries import Found
from orchestrator.store.store import Store

RECENT = 5000
"""How many of the newest decisions are read."""

_m, _d, _c, _turn = t.messages.c, t.decisions.c, t.corrections.c, t.turns.c
_NEWEST = _d.seq > select(func.max(_d.seq) - RECENT).correlate(None).scalar_subquery()


async def given_to(store: Store, bot: str, count: int) -> list[str]:
    """The keys of the messages, newest first."""
    query = _decided(_m.key).where(_NEWEST, _d.bot == bot, _d.probe.is_(None), _m.text != "")
    return [row.key for row in await store.rows(query.limit(count))]


async def lesson_counts(store: Store) -> Counter[str]:
    """By bot, how many messages have a correction or feedback that names it."""
    both = union(*(select(each.c.bot, each.c.message) for each in (t.corrections, t.feedback))).subquery()
    rows = await store.rows(select(both.c.bot, func.count()).group_by(both.c.bot))
    return Counter({bot or "": count for bot, count in rows})


async def guesses(store: Store) -> Sequence[Found]:
    """The `message` and `scores` of the decisions for a bot that was not addressed, newest first."""
    query = select(_d.message, _d.scores).where(_NEWEST, CHOSEN, _d.bot.is_not(None), _d.probe.is_(None))
    return await store.rows(query.order_by(_d.seq.desc()))


async def unanswered(store: Store) -> Sequence[Found]:
    """Messages that were for no colleague, and that no bot took on. Newest first."""
    turns = exists().where(_turn.message == _m.key)
    declined = turns & ~turns.where(_turn.outcome != "declined")
    query = _decided(
        _m.key, _m.text, _m.author_id, _m.channel, _m.at, (_m.to_hub | _m.direct | declined).label("to_bots")
    )
    return await store.rows(
        query.where(
            _NEWEST,
            _d.context != "",
            _d.probe.is_(None),
            _d.interjection.is_(None),
            (_d.bot.is_(None) & (_d.rule == "silence") & _m.reply_to.is_(None)) | declined,
            ~exists().where(_c.message == _m.key, _c.bot.is_not(None)),
            ~exists().where(t.examples.c.message == _m.key, ~t.examples.c.counter),
        )
    )


async def in_shadow(store: Store) -> dict[str, str]:
    """By message, the bot that would have had the turn. Newest first."""
    newest = select(_d.message, _d.bot, CHOSEN.label("chosen")).where(t.IN_SHADOW)
    rows = await store.rows(newest.order_by(_d.at.desc()).limit(RECENT))
    return {key: bot for key, bot, chosen in rows if chosen}


async def latest_said(store: Store, count: int) -> tuple[int, float | None]:
    """Of people's latest messages: how many there are, up to `count`, and the time of the first."""
    times = select(_m.at).where(_m.at > NO_TIME, _m.role == "person", _m.deleted_at.is_(None))
    latest = times.order_by(_m.at.desc()).limit(count).subquery()
    [(found, since)] = await store.rows(select(func.count(), func.min(latest.c.at)))
    return found, since


def _decided(*columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    query = select(*columns).join_from(t.decisions, t.messages, _m.key == _d.message)
    return query.where(READABLE).order_by(_d.seq.desc())

"""Recent decisions, as they bear on the bots: what each got, the close calls, and what none of them took."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, func, select, union

from orchestrator.store import tables as t
from orchestrator.store.archive import FROM_LOG, IMPORTED, NO_TIME
from orchestrator.store.dashboard.entries import ways_of_answering
from orchestrator.store.dashboard.verdicts import CHOSEN, READABLE
from orchestrator.store.message_queries import RECIPIENT, Found
from orchestrator.store.store import Store

RECENT = 5000
"""How many of the newest decisions, or imported messages, are read."""

_m, _d, _c, _turn = t.messages.c, t.decisions.c, t.corrections.c, t.turns.c
_NEWEST = _d.seq > select(func.max(_d.seq) - RECENT).correlate(None).scalar_subquery()
_IMPORTS = (FROM_LOG, f"{IMPORTED}discord", f"{IMPORTED}slack")
_SAID = (_m.key, _m.text, _m.author_id, _m.workspace, _m.channel, _m.at)
_IS_AN_EXAMPLE = exists().where(t.examples.c.message == _m.key, ~t.examples.c.counter)


async def given_to(store: Store, bot: str, count: int) -> list[str]:
    """The keys of the messages, newest first."""
    query = _decided(_m.key).where(_NEWEST, RECIPIENT.in_([bot]), _d.probe.is_(None), _m.text != "")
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
    query = _decided(*_SAID, (_m.to_hub | _m.direct | declined).label("to_bots"))
    return await store.rows(
        query.where(
            _NEWEST,
            _d.context != "",
            _d.probe.is_(None),
            _d.interjection.is_(None),
            (_d.bot.is_(None) & (_d.rule == "silence") & _m.reply_to.is_(None)) | declined,
            ~exists().where(_c.message == _m.key, _c.bot.is_not(None)),
            ~_IS_AN_EXAMPLE,
        )
    )


async def unanswered_imports(store: Store, bots: Collection[str]) -> Sequence[Found]:
    """As `unanswered`, of imported messages that none of these bots answered. The undated come last."""
    newest_first = (_m.at + 0).desc(), _m.seq.desc()  # not by the index of times, which has the live log too
    newest = select(_m.seq).where(_m.platform.in_(_IMPORTS)).order_by(*newest_first).limit(RECENT)
    post, live = t.messages.alias(), t.messages.alias()
    query = select(*_SAID, _m.to_hub.label("to_bots")).where(
        _m.seq.in_(newest.correlate(None)),
        _m.role == "person",
        _m.deleted_at.is_(None),
        _m.reply_to.is_(None),
        func.json_array_length(_m.people) == 0,
        *(~exists().where(link, post.c.author_id.in_(bots)) for link in ways_of_answering(post)),
        ~exists().where(live.c.key == func.substr(_m.key, len(IMPORTED) + 1)),
        ~_IS_AN_EXAMPLE,
    )
    return await store.rows(query.order_by(*newest_first))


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

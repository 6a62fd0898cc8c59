"""Reads messages for training and export, each with what is known about who should have answered it."""

from collections.abc import AsyncIterator, Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Row, Select, any_, bindparam, case, exists, func, select, tuple_

from orchestrator.store.archive import IMPORTED
from orchestrator.store.dialects import either, unindexed
from orchestrator.store.store import Store
from orchestrator.store.tables import corrections, decisions, labels, messages, replies, turns

_PAGE = 1000
_m, _d = messages.c, decisions.c
_ORDER = (_m.platform, _m.channel, _m.thread, _m.at, _m.seq)


class TurnTaken(NamedTuple):
    bot: str
    outcome: str
    started_at: float
    question: str | None


class Logged(NamedTuple):
    """A row of `messages` and more. Its fields are read often, which in SQLAlchemy's own rows is slow."""

    seq: int
    key: str
    platform: str
    workspace: str
    channel: str
    thread: str
    direct: bool
    id: str
    author_id: str
    author_name: str
    role: str
    text: str
    at: float
    reply_to: str
    """Empty if it replies to nothing."""
    people: list[str]
    to_hub: bool
    attachments: list[Any]
    chosen: str | None
    person: str | None
    extras: str | None
    has_thread: bool

    # Of the latest decision on it.
    addressed: list[str] | None
    decided_at: float
    """Zero if there is none."""
    conversation: str | None
    rule: str | None
    probe: str | None
    beside_the_task: bool

    # Of the reply that it is a part of.
    level: str | None
    late: bool | None

    # Of the message that it replies to, or empty.
    parent_role: str
    parent_author: str
    parent_name: str

    corrected_in: str | None
    corrected_to: str | None
    labelled: str | None
    confirmed: bool | None
    turns: list[TurnTaken]
    """In the order in which they began."""


def _with_evidence() -> Select[*tuple[Any, ...]]:
    """The fields of `Logged` and then those of `TurnTaken`, in a row for each turn."""
    parent, other = messages.alias("parent"), messages.alias("other")
    decision, turn, reply = decisions.alias("latest"), turns.alias("taken"), replies.alias("posted")
    decided = _d.message == _m.key
    in_channel = other.c.platform == _m.platform, other.c.channel == _m.channel
    aside = _d.probe.is_not(None) | _d.interjection.is_not(None) | (_d.policy == "answer")
    beside_the_task = (
        exists().where(decided, aside)
        | exists().where(turns.c.message == _m.key, turns.c.outcome == "declined")
        | exists().where(replies.c.message == _m.key, replies.c.level.is_not(None))
    )
    # Of a bot that posts from its own account, the log knows only whom it answered.
    had_turn = exists().where(turns.c.message == other.c.key, turns.c.bot == _m.author_id)
    asked = (
        select(other.c.id)
        .where(had_turn.correlate_except(turns), *in_channel, other.c.thread == _m.thread)
        .where(other.c.author_id == _m.person, other.c.at <= _m.at)
        .order_by(other.c.at.desc())
        .limit(1)
    )
    found: dict[str, Any] = {
        "reply_to": func.coalesce(_m.reply_to, case((_m.person.is_not(None), asked.scalar_subquery())), ""),
        "has_thread": exists().where(*in_channel, other.c.thread == _m.id),
        **{name: decision.c[name] for name in ("addressed", "conversation", "rule", "probe")},
        "decided_at": func.coalesce(decision.c.at, 0),
        "beside_the_task": case((_m.role == "person", beside_the_task), else_=False),
        "level": reply.c.level,
        "late": reply.c.late,
        "parent_role": func.coalesce(parent.c.role, ""),
        "parent_author": func.coalesce(parent.c.author_id, ""),
        "parent_name": func.coalesce(parent.c.author_name, ""),
        "corrected_in": corrections.c.workspace,
        "corrected_to": corrections.c.bot,
        "labelled": labels.c.bot,
        "confirmed": labels.c.confirmed,
    }
    fields = [found[name] if name in found else _m[name] for name in Logged._fields[:-1]]
    latest = select(func.max(_d.seq)).where(decided).correlate(messages).scalar_subquery()
    return (
        select(*fields, *(turn.c[name] for name in TurnTaken._fields))
        .select_from(messages)
        .outerjoin(decision, decision.c.seq == latest)
        .outerjoin(reply, reply.c.id == _m.reply)
        .outerjoin(parent, parent.c.key == _m.platform + "/" + _m.channel + "/" + _m.reply_to)
        .outerjoin(corrections, corrections.c.message == _m.key)
        .outerjoin(labels, labels.c.message == _m.key)
        .outerjoin(turn, turn.c.message == _m.key)
        .order_by(*_ORDER, turn.c.started_at, turn.c.bot)
    )


_EVIDENCE = _with_evidence()
_ALSO_LIVE = _m.platform.startswith(IMPORTED) & exists().where(
    messages.alias("live").c.key == func.substr(_m.key, len(IMPORTED) + 1)
)


def _query(
    *conditions: ColumnElement[bool], order: Sequence[Any] = _ORDER, limit: Any = _PAGE
) -> Select[*tuple[Any, ...]]:
    """The rows are picked first. Given the joins as well, PostgreSQL may read whole tables each time."""
    picked = select(_m.seq).where(_m.deleted_at.is_(None), ~_ALSO_LIVE, *conditions)
    picked = picked.order_by(*order).limit(limit).correlate(None)
    in_array = _m.seq == any_(func.array(picked.scalar_subquery()))
    return _EVIDENCE.where(either(sqlite=_m.seq.in_(picked), postgresql=in_array))


# These run for every thread, and building one takes longer than running it.
_IN_CHANNEL = (_m.platform == bindparam("platform")) & (_m.channel == bindparam("channel"))
_IN_THREADS = _IN_CHANNEL & _m.thread.in_(bindparam("threads", expanding=True))
_BY_KEY = _query(_m.key == bindparam("key"), order=())
_ANSWERS = _query(_IN_THREADS, _m.reply_to == _m.thread, _m.role != "person", order=(), limit=None)
_LEADING_UP = _query(
    _IN_CHANNEL,
    _m.thread == "",
    _m.at.between(bindparam("since"), bindparam("until")),
    order=(_m.at.desc(), _m.seq.desc()),
    limit=bindparam("count"),
)
_CARRIED_ON = (
    select(_d.conversation, _d.bot, _d.at)
    .join(messages, _m.key == _d.message)
    .where(_IN_THREADS, _d.bot.is_not(None), _d.probe.is_(None), _d.interjection.is_(None))
)


async def _read(store: Store, query: Select[*tuple[Any, ...]], **bound: Any) -> list[Logged]:
    found: list[Logged] = []
    for *fields, bot, outcome, started_at, question in await store.rows(query, **bound):
        if not found or found[-1].seq != fields[0]:
            found.append(Logged._make([*fields, []]))
        if bot is not None:
            found[-1].turns.append(TurnTaken(bot, outcome, started_at, question))
    return found


async def by_place(
    store: Store,
    platform: str | None,
    workspace: str | None,
    channels: Collection[str] | None,
    since: float | None,
) -> AsyncIterator[Logged]:
    """One channel or thread after another, each oldest first."""
    kept = [] if workspace is None else [_m.workspace == workspace]
    kept += [] if since is None else [unindexed(_m.at >= since)]  # or every page would be sorted anew
    chosen = [] if platform is None else [_m.platform == platform]
    chosen += [] if channels is None else [_m.channel.in_(channels)]
    page = await _read(store, _query(*kept, *chosen))
    while True:
        for row in page:
            yield row
        if len(page) < _PAGE:
            return
        *place, seq = (getattr(page[-1], column.name) for column in _ORDER)
        # With `>`, PostgreSQL would go by the platform alone, expect no rows, and read the whole table.
        later = tuple_(*_ORDER) >= tuple_(*place, seq + 1)
        # Were these filters left to the index, every later page would read its channel from the start.
        page = await _read(store, _query(*kept, *map(unindexed, chosen), later))


async def answers_in_threads(store: Store, roots: Sequence[Logged]) -> list[Logged]:
    """What bots said to these messages of one channel, in the threads that start from them."""
    threads = _threads(roots)
    return await _read(store, _ANSWERS, **threads) if threads else []


async def carried_on(store: Store, roots: Sequence[Logged]) -> Sequence[Row[*tuple[Any, ...]]]:
    """The conversation, bot and time of each decision that took a task further in those threads."""
    threads = _threads(roots)
    return await store.rows(_CARRIED_ON, **threads) if threads else ()


async def beside(store: Store, row: Logged, message_id: str) -> Logged | None:
    """Another message of the same channel."""
    found = await _read(store, _BY_KEY, key=f"{row.platform}/{row.channel}/{message_id}")
    return found[0] if found else None


async def leading_up_to(store: Store, row: Logged, since: float, count: int) -> list[Logged]:
    """The last messages outside threads before this one of the same channel, oldest first."""
    return await _read(
        store, _LEADING_UP, platform=row.platform, channel=row.channel, since=since, until=row.at, count=count
    )


def _threads(roots: Sequence[Logged]) -> dict[str, Any] | None:
    if ids := [root.id for root in roots if root.has_thread]:
        return {"platform": roots[0].platform, "channel": roots[0].channel, "threads": ids}
    return None

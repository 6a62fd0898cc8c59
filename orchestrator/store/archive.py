"""Reads the log for training and export, and stores imported history beside it."""

from collections.abc import AsyncIterator, Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, exists, func, select, tuple_

from orchestrator.store.store import Store
from orchestrator.store.tables import corrections, decisions, labels, messages, replies, turns

IMPORTED = "import:"
"""Starts the platform of an imported message, so that no query of a live hub finds it."""
FROM_LOG = f"{IMPORTED}log"
"""The platform of what came from JSON Lines. Its channel is the line's id, and its thread a digest."""
NO_TIME = -1.0

Logged = Row[*tuple[Any, ...]]

_PAGE = 1000
_m = messages.c
_parent, _live = messages.alias("parent"), messages.alias("live")
_ORDER = (_m.platform, _m.channel, _m.thread, _m.at, _m.seq)


def _with_evidence() -> Select[*tuple[Any, ...]]:
    """Messages, each with what is known about who should have answered it."""
    decided = decisions.c.message == _m.key
    addressed = select(decisions.c.addressed).where(decided).order_by(decisions.c.seq.desc()).limit(1)
    beside_the_task = (
        exists().where(decided, decisions.c.probe.is_not(None) | (decisions.c.policy == "answer"))
        | exists().where(turns.c.message == _m.key, turns.c.outcome == "declined")
        | exists().where(replies.c.message == _m.key, replies.c.level.is_not(None))
    )
    also_live = _m.platform.startswith(IMPORTED) & exists().where(
        _live.c.key == func.substr(_m.key, len(IMPORTED) + 1)
    )
    return (
        select(
            messages,
            addressed.scalar_subquery().label("addressed"),
            beside_the_task.label("beside_the_task"),
            _parent.c.role.label("parent_role"),
            _parent.c.author_id.label("parent_author"),
            corrections.c.workspace.label("corrected_in"),
            corrections.c.bot.label("corrected_to"),
            labels.c.bot.label("labelled"),
            labels.c.confirmed,
        )
        .outerjoin(_parent, _parent.c.key == _m.platform + "/" + _m.channel + "/" + _m.reply_to)
        .outerjoin(corrections, corrections.c.message == _m.key)
        .outerjoin(labels, labels.c.message == _m.key)
        .where(_m.deleted_at.is_(None), ~also_live)
    )


_LOGGED = _with_evidence()


async def by_place(
    store: Store,
    platform: str | None,
    workspace: str | None,
    channels: Collection[str] | None,
    since: float | None,
) -> AsyncIterator[Logged]:
    """One channel or thread after another, each oldest first."""
    query = _LOGGED.order_by(*_ORDER).limit(_PAGE)
    if platform is not None:
        query = query.where(_m.platform == platform)
    if workspace is not None:
        query = query.where(_m.workspace == workspace)
    if channels is not None:
        query = query.where(_m.channel.in_(channels))
    if since is not None:
        query = query.where(_m.at + 0 >= since)  # by the index on `at`, every page would be sorted anew
    page = await store.rows(query)
    while page:
        for row in page:
            yield row
        last = (getattr(page[-1], column.name) for column in _ORDER)
        page = await store.rows(query.where(tuple_(*_ORDER) > tuple_(*last)))


async def answers_in_threads(store: Store, roots: Sequence[Logged]) -> Sequence[Logged]:
    """What bots said to these messages of one channel, in the threads that start from them."""
    threads = _m.thread.in_([root.id for root in roots])
    return await store.rows(
        _LOGGED.where(_in_channel(roots[0]), threads, _m.reply_to == _m.thread, _m.role != "person")
    )


async def beside(store: Store, row: Logged, message_id: str) -> Logged | None:
    """Another message of the same channel."""
    found = await store.rows(_LOGGED.where(_m.key == f"{row.platform}/{row.channel}/{message_id}"))
    return found[0] if found else None


def _in_channel(row: Logged) -> ColumnElement[bool]:
    return (_m.platform == row.platform) & (_m.channel == row.channel)

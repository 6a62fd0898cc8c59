"""Reads the log for training and export, and stores imported history beside it."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Executable,
    Row,
    Select,
    Text,
    and_,
    any_,
    case,
    cast,
    delete,
    exists,
    func,
    insert,
    select,
    tuple_,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection

from orchestrator.store import writes
from orchestrator.store.database import explained
from orchestrator.store.dialects import BATCH as BATCH
from orchestrator.store.dialects import batches, either, unindexed
from orchestrator.store.records import message_key
from orchestrator.store.store import Store
from orchestrator.store.tables import corrections, decisions, labels, messages, replies, turns
from orchestrator.turns.messages import Message, Place

IMPORTED = "import:"
"""Starts the platform of an imported message, so that no query of a live hub finds it."""
FROM_LOG = f"{IMPORTED}log"
"""The platform of what came from JSON Lines. Its channel is the line's id, and its thread a digest."""
NO_TIME = -1.0
REAL_TIME = 1e9
"""Smaller times count from the start of their conversation, and so identify nothing."""


class Label(NamedTuple):
    """What an imported history says of a message, beyond its mentions and replies."""

    bot: str | None
    confirmed: bool


Logged = Row[*tuple[Any, ...]]
Labelled = tuple[Message, Label | None]

_PAGE = 1000
_DETAILS = "log"
_m = messages.c
_parent, _live, _asked = messages.alias("parent"), messages.alias("live"), messages.alias("asked")
_ORDER = (_m.platform, _m.channel, _m.thread, _m.at, _m.seq)


@asynccontextmanager
async def opened(address: str, failed: str = "failed") -> AsyncIterator[Store]:
    """For a command, which ends with the cause if the database fails."""
    store = await Store.open(address)
    try:
        with explained(address, failed):
            yield store
    finally:
        await store.close()


def _with_evidence() -> Select[*tuple[Any, ...]]:
    """Messages, each with what is known about who should have answered it."""
    decided = decisions.c.message == _m.key
    d = decisions.c
    latest = {
        name: select(column).where(decided).order_by(d.seq.desc()).limit(1).scalar_subquery()
        for name, column in {
            "addressed": d.addressed,
            "decided_at": d.at,
            "conversation": d.conversation,
            "rule": d.rule,
            "probe": d.probe,
        }.items()
    }
    beside_the_task = (
        exists().where(decided, d.probe.is_not(None) | d.interjection.is_not(None) | (d.policy == "answer"))
        | exists().where(turns.c.message == _m.key, turns.c.outcome == "declined")
        | exists().where(replies.c.message == _m.key, replies.c.level.is_not(None))
    )
    # Of a bot that posts from its own account, the log knows only whom it answered.
    asked = (
        select(_asked.c.id)
        .where(
            exists()
            .where(turns.c.message == _asked.c.key, turns.c.bot == _m.author_id)
            .correlate_except(turns)
        )
        .where(*(_asked.c[name] == _m[name] for name in ("platform", "channel", "thread")))
        .where(_asked.c.author_id == _m.person, _asked.c.at <= _m.at)
        .order_by(_asked.c.at.desc())
        .limit(1)
    )
    reply_to = func.coalesce(_m.reply_to, case((_m.person.is_not(None), asked.scalar_subquery())))
    return (
        select(
            *(column for column in _m if column is not _m.reply_to),
            reply_to.label("reply_to"),
            *(value.label(name) for name, value in latest.items()),
            *(
                select(replies.c[name]).where(replies.c.id == _m.reply).scalar_subquery().label(name)
                for name in ("level", "late")
            ),
            beside_the_task.label("beside_the_task"),
            _parent.c.role.label("parent_role"),
            _parent.c.author_id.label("parent_author"),
            _parent.c.author_name.label("parent_name"),
            corrections.c.workspace.label("corrected_in"),
            corrections.c.bot.label("corrected_to"),
            labels.c.bot.label("labelled"),
            labels.c.confirmed,
        )
        .select_from(messages)
        .outerjoin(_parent, _parent.c.key == _m.platform + "/" + _m.channel + "/" + _m.reply_to)
        .outerjoin(corrections, corrections.c.message == _m.key)
        .outerjoin(labels, labels.c.message == _m.key)
    )


_also_live = _m.platform.startswith(IMPORTED) & exists().where(
    _live.c.key == func.substr(_m.key, len(IMPORTED) + 1)
)
_READABLE = _m.deleted_at.is_(None) & ~_also_live
_OPEN_TO_A_LABEL = (_m.role == "person") & ~exists().where(labels.c.message == _m.key, ~labels.c.confirmed)
_EVIDENCE = _with_evidence()
_LOGGED = _EVIDENCE.where(_READABLE)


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
    page = await store.rows(_page(*kept, *chosen))
    while True:
        for row in page:
            yield row
        if len(page) < _PAGE:
            return
        *place, seq = (getattr(page[-1], column.name) for column in _ORDER)
        # With `>`, PostgreSQL would go by the platform alone, expect no rows, and read the whole table.
        later = tuple_(*_ORDER) >= tuple_(*place, seq + 1)
        # Were these filters left to the index, every later page would read its channel from the start.
        page = await store.rows(_page(*kept, *map(unindexed, chosen), later))


def _page(*conditions: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """PostgreSQL picks the rows first. Given the joins as well, it may read whole tables for each page."""
    wanted = and_(_READABLE, *conditions)
    picked = select(_m.seq).where(wanted).order_by(*_ORDER).limit(_PAGE).correlate(None).scalar_subquery()
    found = either(sqlite=wanted, postgresql=_m.seq == any_(func.array(picked)))
    return _EVIDENCE.where(found).order_by(*_ORDER).limit(_PAGE)


async def is_empty(store: Store) -> bool:
    return not await store.rows(select(_m.seq).limit(1))


async def points_to_a_bot(store: Store, trusted: Collection[str]) -> bool:
    """Whether a correction, an import, an address or a reply says of some message which bot it is for."""
    to_parent = _parent.c.key == _m.platform + "/" + _m.channel + "/" + _m.reply_to
    answered = exists().where(_parent.c.platform == FROM_LOG, _parent.c.role == "bot")
    signs = (
        exists().where(corrections.c.bot.is_not(None), corrections.c.workspace.in_(trusted)),
        exists().where(labels.c.bot.is_not(None), labels.c.confirmed),
        exists().where(cast(decisions.c.addressed, Text) != "[]"),
        exists().where(_OPEN_TO_A_LABEL, _m.reply_to.is_not(None), to_parent, _parent.c.role == "bot"),
        answered & exists().where(_OPEN_TO_A_LABEL, _m.platform == FROM_LOG),
    )
    for sign in signs:
        if (await store.rows(select(sign)))[0][0]:
            return True
    return False


async def open_texts(store: Store) -> AsyncIterator[list[str]]:
    """What people said, in pages, less what an import has marked as teaching nothing."""
    query = select(_m.seq, _m.text).where(_OPEN_TO_A_LABEL).order_by(_m.seq).limit(10 * _PAGE)
    last = -1
    while rows := await store.rows(query.where(_m.seq > last)):
        yield [text for _, text in rows]
        last = rows[-1].seq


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


async def leading_up_to(store: Store, row: Logged, since: float, count: int) -> list[Logged]:
    """The last messages outside threads before this one of the same channel, oldest first."""
    query = _LOGGED.where(_in_channel(row), _m.thread == "", _m.at.between(since, row.at))
    return [*reversed(await store.rows(query.order_by(_m.at.desc(), _m.seq.desc()).limit(count)))]


async def turns_on(store: Store, rows: Sequence[Logged]) -> list[Logged]:
    """The turns that bots had on these messages, in the order in which they began."""
    keys = [row.key for row in rows if row.conversation]
    query = select(turns).order_by(turns.c.started_at)
    return [
        turn for some in batches(keys) for turn in await store.rows(query.where(turns.c.message.in_(some)))
    ]


async def carried_on(store: Store, roots: Sequence[Logged]) -> Sequence[Logged]:
    """The decisions that took a task further in the threads that start from these messages."""
    d, ids = decisions.c, [root.id for root in roots]
    query = select(d.conversation, d.bot, d.at).join(messages, _m.key == d.message)
    on_the_task = d.bot.is_not(None) & d.probe.is_(None) & d.interjection.is_(None)
    return await store.rows(query.where(_in_channel(roots[0]), _m.thread.in_(ids), on_the_task))


def log_details(row: Logged) -> dict[str, Any]:
    """The further fields that an imported message had in its log."""
    return dict(json.loads(row.extras or "{}").get(_DETAILS, {}))


def _in_channel(row: Logged) -> ColumnElement[bool]:
    return and_(_m.platform == row.platform, _m.channel == row.channel)


def log_message_id(place: Place, index: int) -> str:
    return f"{place.thread}.{index}"


def log_index(row: Logged) -> int:
    return int(row.id.rpartition(".")[2])


async def save(
    store: Store, imported: Sequence[Labelled], details: Mapping[str, Mapping[str, Any]] | None = None
) -> int:
    """Store or update imported messages, except those that the hub logged. Returns how many were new.

    `details` are by message key. They are kept beside the content, and so are erased with it.
    """
    new = 0
    for some in batches(imported):
        batch = {message_key(each.place, each.id): (each, label) for each, label in some}
        keys = [*batch, *(key.removeprefix(IMPORTED) for key in batch)]
        stored = {row.key for row in await store.rows(select(_m.key).where(_m.key.in_(keys)))}
        batch = {key: pair for key, pair in batch.items() if key.removeprefix(IMPORTED) not in stored}
        if not batch:
            continue
        rows = [writes.message(message).row for message, _ in batch.values()]
        for row in rows:
            if details and (more := details.get(row["key"])):
                row["extras"] = json.dumps({_DETAILS: more})
        known = [{"message": key, **label._asdict()} for key, (_, label) in batch.items() if label]
        async with _briefly(store) as connection:
            await connection.execute(_upsert(connection), rows)
            await connection.execute(delete(labels).where(labels.c.message.in_(batch)))
            if known:
                await connection.execute(insert(labels), known)
        new += len(batch.keys() - stored)
    return new


def _upsert(connection: AsyncConnection) -> Executable:
    changeable = ("author_id", "author_name", "role", "text", "at", "reply_to", "people", "extras")
    adding = (sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert)(messages)
    return adding.on_conflict_do_update(
        index_elements=[_m.key],
        set_={name: adding.excluded[name] for name in changeable},
        where=_m.deleted_at.is_(None),
    )


async def said_at(store: Store, times: Sequence[float]) -> set[tuple[float | None, str]]:
    """What people said on a platform at exactly these times. A deleted message has no text."""
    found: set[tuple[float | None, str]] = set()
    for some in batches(times):
        query = select(_m.at, _m.text).where(_m.at.in_(some), _m.at > NO_TIME)
        rows = await store.rows(query.where(_m.role == "person", _m.platform != FROM_LOG))
        found.update((row.at, row.text) for row in rows)
    return found


async def deleted_at_times(store: Store, times: Sequence[float]) -> set[float]:
    """Those of the times at which a message was sent on a platform, and has been erased since."""
    erased = select(_m.at).where(_m.at > NO_TIME, _m.deleted_at.is_not(None), _m.platform != FROM_LOG)
    return {row.at for some in batches(times) for row in await store.rows(erased.where(_m.at.in_(some)))}


async def deleted_ids(store: Store, channel: Place, ids: Sequence[str]) -> set[str]:
    """Those of an imported channel's messages that were erased, there or in the live log."""
    found: set[str] = set()
    for some in batches(ids):
        keys = [message_key(channel, each) for each in some]
        own = _m.key.in_([*keys, *(key.removeprefix(IMPORTED) for key in keys)])
        found.update(row.id for row in await store.rows(select(_m.id).where(own, _m.deleted_at.is_not(None))))
    return found


async def lengths(store: Store, log_ids: Sequence[str]) -> dict[Place, int]:
    """How many people's messages are stored for each imported log with one of these ids."""
    query = select(_m.channel, _m.thread, func.count()).group_by(_m.channel, _m.thread)
    rows = await store.rows(
        query.where(_m.platform == FROM_LOG, _m.channel.in_(log_ids), _m.role == "person")
    )
    return {Place(FROM_LOG, "", channel, thread): length for channel, thread, length in rows}


async def trim(store: Store, sizes: Mapping[Place, int]) -> None:
    """Drop what is left of longer versions of these logs, as when a correction has removed an answer."""
    beyond = [message_key(place, log_message_id(place, size)) for place, size in sizes.items()]
    for first in await store.rows(select(messages).where(_m.key.in_(beyond))):
        rows = await store.rows(select(_m.key, _m.id).where(_in_channel(first), _m.thread == first.thread))
        keys = [row.key for row in rows if log_index(row) >= log_index(first)]
        async with _briefly(store) as connection:
            for some in batches(keys):
                await connection.execute(delete(messages).where(_m.key.in_(some)))
                await connection.execute(delete(labels).where(labels.c.message.in_(some)))


@asynccontextmanager
async def _briefly(store: Store) -> AsyncIterator[AsyncConnection]:
    """SQLite has no queue for its lock, so a running hub gets it only if it is left free for a while."""
    started = time.monotonic()
    async with store.transaction() as connection:
        yield connection
    await asyncio.sleep((time.monotonic() - started) / 2)

"""Stores imported history beside the log, and tells whether the two hold anything to learn from."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    Executable,
    Text,
    cast,
    delete,
    exists,
    func,
    insert,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection

from orchestrator.store import writes
from orchestrator.store.database import explained
from orchestrator.store.dialects import BATCH as BATCH
from orchestrator.store.dialects import batches
from orchestrator.store.prepared import KEYS
from orchestrator.store.records import message_key
from orchestrator.store.store import Store
from orchestrator.store.tables import corrections, decisions, labels, messages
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


Labelled = tuple[Message, Label | None]

_PAGE = 10_000
_DETAILS = "log"
_m = messages.c
_parent = messages.alias("parent")
_STORED = select(_m.key).where(_m.key.in_(KEYS))
_ERASED = select(_m.id).where(_m.key.in_(KEYS), _m.deleted_at.is_not(None))
_UNLABEL = delete(labels).where(labels.c.message.in_(KEYS))
_free_until: dict[str, float] = {}
"""By database. The time that goes to preparing the next batch counts as a pause."""


@asynccontextmanager
async def opened(address: str, failed: str = "failed") -> AsyncIterator[Store]:
    """For a command, which ends with the cause if the database fails."""
    store = await Store.open(address)
    try:
        with explained(address, failed):
            yield store
    finally:
        await store.close()


_OPEN_TO_A_LABEL = (_m.role == "person") & ~exists().where(labels.c.message == _m.key, ~labels.c.confirmed)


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
    query = select(_m.seq, _m.text).where(_OPEN_TO_A_LABEL).order_by(_m.seq).limit(_PAGE)
    last = -1
    while rows := await store.rows(query.where(_m.seq > last)):
        yield [text for _, text in rows]
        last = rows[-1].seq


def log_details(extras: str | None) -> dict[str, Any]:
    """The further fields that an imported message had in its log."""
    return dict(json.loads(extras).get(_DETAILS, {})) if extras else {}


def log_message_id(place: Place, index: int) -> str:
    return f"{place.thread}.{index}"


def log_index(message_id: str) -> int:
    return int(message_id.rpartition(".")[2])


async def save(
    store: Store, imported: Sequence[Labelled], details: Mapping[str, Mapping[str, Any]] | None = None
) -> int:
    """Store or update imported messages, except those that the hub logged. Returns how many were new.

    `details` are by message key. They are kept beside the content, and so are erased with it.
    """
    new = 0
    for some in batches(imported):
        batch = {message_key(each.place, each.id): (each, label) for each, label in some}
        stored = {key for (key,) in await store.rows(_STORED, keys=_also_live(batch))}
        batch = {key: pair for key, pair in batch.items() if key.removeprefix(IMPORTED) not in stored}
        if not batch:
            continue
        rows = [writes.message(message).row for message, _ in batch.values()]
        for row in rows:
            if details and (more := details.get(row["key"])):
                row["extras"] = json.dumps({_DETAILS: more})
        known = [{"message": key, **label._asdict()} for key, (_, label) in batch.items() if label]
        async with _briefly(store) as connection:
            await connection.execute(_upsert(connection.dialect.name), rows)
            await connection.execute(_UNLABEL, {"keys": list(batch)})
            if known:
                await connection.execute(insert(labels), known)
        new += len(batch.keys() - stored)
    return new


def _also_live(keys: Collection[str]) -> list[str]:
    return [*keys, *(key.removeprefix(IMPORTED) for key in keys)]


@cache
def _upsert(dialect: str) -> Executable:
    changeable = ("author_id", "author_name", "role", "text", "at", "reply_to", "people", "extras")
    adding = (sqlite.insert if dialect == "sqlite" else postgresql.insert)(messages)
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
        found.update(row.id for row in await store.rows(_ERASED, keys=_also_live(keys)))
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
        same = select(_m.key, _m.id).filter_by(platform=FROM_LOG, channel=first.channel, thread=first.thread)
        rows = await store.rows(same)
        keys = [row.key for row in rows if log_index(row.id) >= log_index(first.id)]
        async with _briefly(store) as connection:
            for some in batches(keys):
                await connection.execute(delete(messages).where(_m.key.in_(some)))
                await connection.execute(delete(labels).where(labels.c.message.in_(some)))


@asynccontextmanager
async def _briefly(store: Store) -> AsyncIterator[AsyncConnection]:
    """SQLite has no queue for its lock, so a running hub gets it only if it is left free for a while."""
    await asyncio.sleep(_free_until.get(store.url, 0) - time.monotonic())
    started = time.monotonic()
    async with store.transaction() as connection:
        yield connection
    _free_until[store.url] = (ended := time.monotonic()) + (ended - started) / 2

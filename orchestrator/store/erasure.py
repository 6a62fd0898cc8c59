"""Erases messages from every table that holds their words or anything made of them.

A deletion in chat, `forget-me` and retention differ only in which messages they pick. An erased message
leaves a blank row, or catching up or an import would bring it back. A row that is deleted and still has its
author marks an erasure to be done again, as the answer was still on its way.
"""

import json
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from sqlalchemy import Column, ColumnElement, delete, exists, insert, or_, select, update

from bots.content import Content
from orchestrator.config.config import Config
from orchestrator.store import approvals, channel_names, lesson_changes, writes
from orchestrator.store import tables as t
from orchestrator.store.archive import IMPORTED, REAL_TIME
from orchestrator.store.dialects import BATCH, batches, unindexed
from orchestrator.store.message_queries import Found, conversation_keys
from orchestrator.store.records import KINDS, Namespace, channel_key, message_key, person_key
from orchestrator.store.store import Store
from orchestrator.store.traces import Traces, old_words, trace
from orchestrator.turns.erasure import Erasure, without_quotes
from orchestrator.turns.messages import Author, Message, Place

_ANONYMOUS = {"author_id": "", "author_name": "", "reply_to": None, "reply": None, "person": None}

_m, _r, _data = t.messages.c, t.replies.c, t.bot_data.c
_UNUSED = _data.value.is_(None) | (
    (_data.kind != "memory") & ~exists().where(t.conversations.c.id == _data.owner)
)


async def erase(store: Store, traces: Traces, at: float, *, keep_rows: bool = True) -> None:
    """The messages go last, so that what an interrupted erasure leaves is found by the next."""
    for channel, erasure in traces.channels.items():
        await erase_from_conversations(store, channel, traces.people[channel], erasure)
    if changes := await _without_quotes(store, traces.quotes):
        await store.commit(changes)
    for some in batches(traces.rows):
        keys = [row.key for row in some]
        finished = _m.key.in_([key for key in keys if key not in traces.unfinished])
        async with store.transaction() as connection:
            for table in t.ON_A_MESSAGE:
                await connection.execute(delete(table).where(table.c.message.in_(keys)))
            await connection.execute(
                update(t.turns).where(t.turns.c.message.in_(traces.asked)).values(question=None)
            )
            for ids in batches(traces.replies):
                await connection.execute(delete(t.replies).where(_r.id.in_(ids)))
                await approvals.erase(connection, ids, at)
            if not keep_rows:
                await connection.execute(delete(t.messages).where(finished))
            await connection.execute(
                update(t.messages).where(_m.key.in_(keys)).values(deleted_at=at, **writes.BLANK)
            )
            await connection.execute(update(t.messages).where(finished).values(_ANONYMOUS))
            await lesson_changes.note(connection, [row.key for row in some if row.role == "person"])


async def erase_from_conversations(
    store: Store, channel: Place, people: Collection[str], erasure: Erasure
) -> None:
    c = t.conversations.c
    for keys in batches(await conversation_keys(store, channel_key(channel), people)):
        for row in await store.rows(select(c.key, c.state).where(c.key.in_(keys))):
            old = writes.CONVERSATION.validate_json(row.state)
            if (new := erasure.of_conversation(old)) != old:
                # A hub that has stored a later state meanwhile erases from its own copy.
                unchanged = update(t.conversations).where(c.key == row.key, c.state == row.state)
                async with store.transaction() as connection:
                    await connection.execute(unchanged.values(writes.conversation(row.key, new).row))


async def before_edit(store: Store, config: Config, message: Message, at: float) -> list[writes.Write]:
    """An edit leaves the bots' data alone, so a later erasure needs the old words to find their copies."""
    if message.author.role != "person":
        return []
    traces = await trace(store, config, [key := message_key(message.place, message.id)])
    if not traces.unfinished and not await _without_quotes(store, traces.quotes):
        return []
    person = person_key(message.place, message.author.id)
    return [
        writes.data(old_words(person), f"{key}#{at}.{number}", json.dumps(words))
        for number, words in enumerate(traces.quotes[person])
    ]


async def _without_quotes(store: Store, quotes: Mapping[str, frozenset[str]]) -> list[writes.Write]:
    namespaces: defaultdict[Namespace, dict[str, str]] = defaultdict(dict)
    for owners in batches(list(quotes)):
        for row in await store.rows(select(t.bot_data).where(_owned_by(owners), _data.value.is_not(None))):
            namespaces[Namespace(row.kind, row.owner, row.bot)][row.key] = row.value
    changes = []
    for namespace, old in namespaces.items():
        new = without_quotes(namespace.kind, old, quotes[namespace.owner])
        changes += writes.data_changes(namespace, old, new)
    return changes


async def bar(store: Store, place: Place, message_id: str, at: float) -> None:
    """Keep a later import from storing a deleted message that the log never held."""
    imported = replace(place, platform=IMPORTED + place.platform)
    blank = Message(imported, message_id, Author("", ""), Content(), at)
    await store.commit([writes.message(blank), writes.deletion(blank, at)])


async def unfinished(store: Store) -> list[str]:
    """A batch of the messages whose erasure is to be done again."""
    return await _keys(store, t.ERASING, limit=BATCH)


async def keys_in(store: Store, channel: str, thread: str = "", platform: str | None = None) -> list[str]:
    """What is not yet erased of a thread, or of a channel with its threads."""
    where = [_m.channel == channel, _m.deleted_at.is_(None), *[_m.thread == thread] * bool(thread)]
    return await _keys(
        store, *where, *([_m.platform.in_([platform, IMPORTED + platform])] if platform else [])
    )


async def rows_of(store: Store, place: Place, person: str) -> Sequence[Found]:
    """A person's messages in a workspace and the posts to them, each with its key, role and progress."""
    theirs = or_((_m.author_id == person) & (_m.role != "bot"), _m.person == person)
    # Not by the index of places, which would visit the rows of a whole platform out of order.
    platforms = unindexed(_m.platform.in_([place.platform, IMPORTED + place.platform]))
    query = select(_m.key, _m.role, _m.progress)
    return await store.rows(query.where(theirs, _m.workspace == place.workspace, platforms))


async def keys_before(store: Store, before: float) -> list[str]:
    """One batch, without any message that is still due a turn or a post, or whose age is unknown."""
    unposted = select(_r.message).where(_r.status == "queued")
    old = select(_m.key).where(
        _m.at > REAL_TIME, _m.at < before, _m.progress.is_(None), _m.key.not_in(unposted)
    )
    return [row.key for row in await store.rows(old.order_by(_m.at).limit(BATCH))]


async def forget(
    store: Store, place: Place, person: str, conversations: Sequence[str], owners: Sequence[str]
) -> None:
    """Delete what belongs to a person beside their messages."""
    for column, values in ((_data.owner, owners), (t.conversations.c.key, conversations)):
        for some in batches(values):
            async with store.transaction() as connection:
                await connection.execute(delete(column.table).where(column.in_(some)))
    async with store.transaction() as connection:
        keys: list[str] = []
        for who in (t.corrections.c.author, t.feedback.c.by):
            theirs = delete(who.table).filter_by(platform=place.platform, workspace=place.workspace)
            keys += await connection.scalars(theirs.where(who == person).returning(who.table.c.message))
        await lesson_changes.note(connection, keys)


async def erase_channel(store: Store, config: Config, channel: str) -> int:
    """Returns the count. A running hub sees the record of it, and erases its own copies."""
    keys, now = await keys_in(store, channel), time.time()
    for some in batches(keys):
        await erase(store, await trace(store, config, some), now)
    await channel_names.erase(store, channel)
    await record(store, "channel", channel, now)
    await store.connection.cut_journal()
    return len(keys)


async def record(store: Store, kind: Literal["person", "channel"], key: str, at: float) -> None:
    async with store.transaction() as connection:
        await connection.execute(delete(t.erasures).filter_by(kind=kind, key=key))
        await connection.execute(insert(t.erasures).values(kind=kind, key=key, at=at))


async def recorded(store: Store, kind: Literal["person", "channel"]) -> dict[str, float]:
    return {row.key: row.at for row in await store.rows(select(t.erasures).filter_by(kind=kind))}


async def forgotten(store: Store) -> Mapping[str, float]:
    """When each person last used `forget-me`, by `person_key`. Nothing older of theirs may be stored."""
    return await recorded(store, "person")


async def close_history(store: Store, before: float) -> None:
    """Keep catching up from reading anything older, even if the log is later kept for longer."""
    async with store.transaction() as connection:
        await connection.execute(update(t.listening).where(t.listening.c.since < before).values(since=before))


async def drop_old(store: Store, at: Column[float], before: float) -> int:
    """One batch of the conversations or of the audit log, by its column of times. Returns how many went."""
    [key] = (table := at.table).primary_key
    async with store.transaction() as connection:
        some = select(key).where(at < before).limit(BATCH)
        return (await connection.execute(delete(table).where(key.in_(some), at < before))).rowcount


async def unused_data(store: Store) -> Sequence[str]:
    """The owners of the bots' data that has been removed, or whose conversation has ended."""
    return [row.owner for row in await store.rows(select(_data.owner).where(_UNUSED).distinct())]


async def drop_unused_data(store: Store, owners: Sequence[str]) -> None:
    async with store.transaction() as connection:
        await connection.execute(delete(t.bot_data).where(_owned_by(owners), _UNUSED))


def _owned_by(owners: Sequence[str]) -> ColumnElement[bool]:
    return _data.kind.in_(KINDS) & _data.owner.in_(owners)


async def _keys(store: Store, *where: ColumnElement[bool], limit: int | None = None) -> list[str]:
    return [row.key for row in await store.rows(select(_m.key).where(*where).limit(limit))]

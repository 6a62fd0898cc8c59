"""Erases messages from every table that holds their words or anything made of them.

A deletion in chat, `forget-me` and retention differ only in which messages they pick. An erased message
leaves a blank row, or catching up or an import would bring it back. A row that is deleted and still has its
author marks an erasure to be done again, as the answer was still on its way.
"""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from sqlalchemy import Column, ColumnElement, delete, exists, insert, or_, select, update

from bots.content import Content
from orchestrator.store import approvals, channel_names, lesson_changes, writes
from orchestrator.store import tables as t
from orchestrator.store.archive import IMPORTED, REAL_TIME
from orchestrator.store.dialects import BATCH, batches, unindexed
from orchestrator.store.message_queries import Found, conversation_keys
from orchestrator.store.records import KINDS, Namespace, channel_from, channel_key, message_from, person_key
from orchestrator.store.store import Store
from orchestrator.turns.erasure import Erasure, without_quotes
from orchestrator.turns.messages import Author, Message, Place

_MOST_JOINED = 20
_ADDRESS = re.compile(r"^[^:,：，\n]{1,80}[:,：，]\s*|^@\S+\s*")
_ANONYMOUS = {"author_id": "", "author_name": "", "reply_to": None, "reply": None, "person": None}

_m, _d, _r, _data = t.messages.c, t.decisions.c, t.replies.c, t.bot_data.c
_UNUSED = _data.value.is_(None) | (
    (_data.kind != "memory") & ~exists().where(t.conversations.c.id == _data.owner)
)


@dataclass(slots=True)
class Traces:
    """Everywhere that some messages have left their words."""

    rows: list[Found]
    """The messages, with the answers to them."""
    asked: list[str] = field(default_factory=list)
    """The keys of the messages that those answer."""
    replies: list[str] = field(default_factory=list)
    unfinished: set[str] = field(default_factory=set)
    """The keys of those that are still due a turn or a post."""
    channels: dict[Place, Erasure] = field(default_factory=dict)
    people: dict[Place, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By channel, whose conversations may hold them."""
    quotes: dict[str, frozenset[str]] = field(default_factory=lambda: defaultdict(frozenset))
    """What bots were told, by the owner of the data in which they may have kept it."""


async def trace(store: Store, keys: Collection[str]) -> Traces:
    """For up to a batch of messages. Each stands for its imported copy too."""
    rows = await _rows(store, _m.key.in_([*keys, *(IMPORTED + key for key in keys)]))
    found = [row.key for row in rows]
    decisions = await store.rows(select(t.decisions).where(_d.message.in_(found), _d.bot.is_not(None)))
    asked = [*rows, *await _rows(store, _m.key.in_(await _leads(store, decisions)))]
    questions = {(row.platform, row.channel, row.id) for row in asked}
    answers = await _rows(store, _m.reply_to.in_([row.id for row in asked]), _m.role == "bot")
    rows += [row for row in answers if (row.platform, row.channel, row.reply_to) in questions]
    replies = await store.rows(
        select(t.replies).where(
            _r.message.in_([row.key for row in asked]) | _r.id.in_([row.reply for row in rows if row.reply])
        )
    )
    traces = Traces(list({row.key: row for row in rows}.values()))
    traces.asked = list({row.message for row in replies})
    traces.replies = [row.id for row in replies if row.status != "queued"]
    if any(row.progress for row in asked) or len(traces.replies) < len(replies):
        queued = {row.message for row in replies if row.status == "queued"}
        waits = [row for row in asked if row.progress or row.key in queued]
        traces.unfinished = {row.key for row in rows if any(_beside(row, other) for other in waits)}

    by_channel: defaultdict[Place, list[Found]] = defaultdict(list)
    for row in traces.rows:
        by_channel[channel := channel_from(row)].append(row)
        traces.people[channel].add(row.person or row.author_id)
    for channel, some in by_channel.items():
        posts = [row for row in some if row.role == "bot"]
        traces.channels[channel] = Erasure(
            frozenset(row.id for row in some),
            frozenset(row.reply_to for row in posts),
            (*(row.text for row in posts), *(row.text for row in replies)),
        )
    by_key = {row.key: row for row in rows}
    for decision in decisions:
        row = by_key[decision.message]
        quote = _ADDRESS.sub("", row.text) if decision.addressed else row.text
        for owner in (decision.conversation, person_key(message_from(row).place, row.author_id)):
            traces.quotes[owner] |= {quote, row.text} - {""}
    return traces


async def erase(store: Store, traces: Traces, at: float, *, keep_rows: bool = True) -> None:
    """The messages go last, so that what an interrupted erasure leaves is found by the next."""
    for channel, erasure in traces.channels.items():
        await erase_from_conversations(store, channel, traces.people[channel], erasure)
    await _erase_quotes(store, traces.quotes)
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


async def _erase_quotes(store: Store, quotes: Mapping[str, frozenset[str]]) -> None:
    namespaces: defaultdict[Namespace, dict[str, str]] = defaultdict(dict)
    for owners in batches(list(quotes)):
        for row in await store.rows(select(t.bot_data).where(_owned_by(owners), _data.value.is_not(None))):
            namespaces[Namespace(row.kind, row.owner, row.bot)][row.key] = row.value
    for namespace, old in namespaces.items():
        new = without_quotes(namespace.kind, old, quotes[namespace.owner])
        if changes := writes.data_changes(namespace, old, new):
            await store.commit(changes)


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


async def erase_channel(store: Store, channel: str) -> int:
    """Returns the count. A running hub sees the record of it, and erases its own copies."""
    keys, now = await keys_in(store, channel), time.time()
    for some in batches(keys):
        await erase(store, await trace(store, some), now)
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


async def _leads(store: Store, decisions: Iterable[Found]) -> list[str]:
    """Lines that were typed in one breath share a turn, whose answers are stored under the first of them."""
    has_turn = exists().where(t.turns.c.message == _d.message)
    given = [each for each in decisions if not each.shadow and each.policy not in ("answer", "interjection")]
    own = select(_d.message).where(_d.message.in_([each.message for each in given]), has_turn)
    with_turns, leads = {row.message for row in await store.rows(own)}, []
    for each in (each for each in given if each.message not in with_turns):
        near = _d.seq.between(each.seq - _MOST_JOINED, each.seq) & (_d.conversation == each.conversation)
        lead = select(_d.message).where(near, has_turn, _d.bot == each.bot).order_by(_d.seq.desc()).limit(1)
        leads += [row.message for row in await store.rows(lead)]
    return leads


def _beside(row: Found, other: Found) -> bool:
    return bool(row.author_id == other.author_id and row.channel == other.channel)


def _owned_by(owners: Sequence[str]) -> ColumnElement[bool]:
    return _data.kind.in_(KINDS) & _data.owner.in_(owners)


async def _rows(store: Store, *where: ColumnElement[bool]) -> list[Found]:
    return list(await store.rows(select(t.messages).where(*where)))


async def _keys(store: Store, *where: ColumnElement[bool], limit: int | None = None) -> list[str]:
    return [row.key for row in await store.rows(select(_m.key).where(*where).limit(limit))]

"""Finds everywhere that some messages have left their words, for `erasure`."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Column, ColumnElement, exists, func, select

from bots.content import Content
from orchestrator.config.config import Config
from orchestrator.store import tables as t
from orchestrator.store.archive import IMPORTED
from orchestrator.store.dialects import batches
from orchestrator.store.message_queries import Found
from orchestrator.store.records import Namespace, channel_from, message_from, person_key
from orchestrator.store.store import Store
from orchestrator.turns.erasure import LONG_QUOTE_CHARACTERS, Erasure
from orchestrator.turns.messages import HUB, Place

_MOST_JOINED = 20
_ADDRESS = re.compile(r"^[^:,：，\n]{1,80}[:,：，]\s*|^@\S+\s*")
"""For a name that its bot no longer has."""

_m, _d, _r, _data = t.messages.c, t.decisions.c, t.replies.c, t.bot_data.c
_GIVEN_TO_A_BOT = _m.progress.is_not(None) | exists().where(_d.message == _m.key, _d.bot.is_not(None))


@dataclass(slots=True, eq=False)
class Traces:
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
    carriers: dict[str, frozenset[str]] = field(default_factory=lambda: defaultdict(frozenset))
    """By the key of each message that bots are given any of them with, the words that go along."""
    quotes: dict[str, frozenset[str]] = field(default_factory=lambda: defaultdict(frozenset))
    """What bots were told, by the owner of the data in which they may have kept it."""


async def trace(
    store: Store, config: Config, keys: Collection[str], earlier: Iterable[Traces] = ()
) -> Traces:
    """For up to a batch of messages. Each stands for its imported copy too.

    `earlier` is from a first erasure that had to wait for an answer, and has left the rows blank.
    """
    traces = Traces(rows := await _by_key(store, [*keys, *(IMPORTED + key for key in keys)]))
    for first in earlier:
        for key, words in first.carriers.items():
            traces.carriers[key] |= words
        for owner, words in first.quotes.items():
            traces.quotes[owner] |= words
    for row, carrier in await _carriers(store, rows, config.hub.floor_seconds):
        traces.carriers[carrier] |= _words(message_from(row).content)
    asked = {row.key: row for row in (*rows, *await _by_key(store, traces.carriers))}
    decisions = await _where_in(store, _d.message, asked, _d.bot.is_not(None))
    await _add_quotes(store, config, traces, asked, decisions)
    await _add_answers(
        store, traces, [*asked.values(), *await _by_key(store, await _leads(store, decisions))]
    )
    return traces


def old_words(owner: str) -> Namespace:
    """Beside the bots' data, the words of edited messages that a bot had copied, by `key#number`."""
    return Namespace("memory", owner, HUB)


async def _carriers(store: Store, rows: Sequence[Found], hold_seconds: float) -> list[tuple[Found, str]]:
    """Each message with the key of another that it went along with, as `hub.context` has it."""
    by_id = {(row.platform, row.channel, row.id): row for row in rows}
    replying = await _where_in(
        store, _m.reply_to, {row.id for row in rows}, _m.role == "person", _GIVEN_TO_A_BOT
    )
    found = [
        (original, each.key)
        for each in replying
        if (original := by_id.get((each.platform, each.channel, each.reply_to)))
        and original.person != each.author_id
    ]
    for row in rows:
        with_more = row.role != "bot" and (row.attachments or row.extras)
        if row.platform.startswith(IMPORTED) or not (with_more or row.role == "app"):
            continue
        here = (_m.platform == row.platform, _m.channel == row.channel, _m.role == "person", _GIVEN_TO_A_BOT)
        # As the start of a thread, it goes with each person's first message to each bot.
        firsts = select(func.min(_m.seq)).outerjoin(t.decisions, _d.message == _m.key)
        firsts = firsts.where(*here[:3], _m.thread == row.id).group_by(_m.author_id, _d.bot)
        starting = select(_m.key).where(_m.seq.in_(firsts.correlate(None)), _GIVEN_TO_A_BOT)
        found += [(row, key) for (key,) in await store.rows(starting)]
        if with_more and not row.text:
            following = select(_m.key).where(*here, _m.thread == row.thread, _m.author_id == row.author_id)
            following = following.where(_m.at.between(row.at, row.at + hold_seconds))
            found += [(row, key) for (key,) in await store.rows(following.order_by(_m.at).limit(1))]
    return found


async def _add_quotes(
    store: Store, config: Config, traces: Traces, asked: dict[str, Found], decisions: Sequence[Found]
) -> None:
    erased = {row.key for row in traces.rows}
    for decision in decisions:
        message, words = (
            message_from(row := asked[decision.message]),
            traces.carriers.get(row.key, frozenset()),
        )
        person = person_key(message.place, row.author_id)
        if row.key in erased:
            told = config.receiver_finder.find(message, (), None).text
            words |= _words(message.content, told, _ADDRESS.sub("", row.text) if decision.addressed else "")
        if row.key in erased and row.edited_at:
            kept = select(_data.value).filter_by(kind="memory", owner=person, bot=HUB)
            kept = kept.where(_data.key.startswith(f"{row.key}#", autoescape=True), _data.value.is_not(None))
            words |= {json.loads(value) for (value,) in await store.rows(kept)}
        for owner in (decision.conversation, person):
            traces.quotes[owner] |= words


async def _add_answers(store: Store, traces: Traces, asked: Sequence[Found]) -> None:
    questions = {(row.platform, row.channel, row.id) for row in asked}
    answers = await _where_in(store, _m.reply_to, {row.id for row in asked}, _m.role == "bot")
    rows = [*traces.rows, *(row for row in answers if (row.platform, row.channel, row.reply_to) in questions)]
    replies = await _where_in(store, _r.message, {row.key for row in asked})
    replies += await _where_in(
        store, _r.id, {row.reply for row in rows if row.reply} - {row.id for row in replies}
    )
    traces.rows = list({row.key: row for row in rows}.values())
    traces.asked = list({row.message for row in replies})
    traces.replies = [row.id for row in replies if row.status != "queued"]
    queued = {row.message for row in replies if row.status == "queued"}
    if waits := [row for row in asked if row.progress or row.key in queued]:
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


async def _leads(store: Store, decisions: Iterable[Found]) -> list[str]:
    """Lines that were typed in one breath share a turn, whose answers are stored under the first of them."""
    has_turn = exists().where(t.turns.c.message == _d.message)
    given = [each for each in decisions if not each.shadow and each.policy not in ("answer", "interjection")]
    turns = await _where_in(store, t.turns.c.message, {each.message for each in given})
    with_turns, leads = {row.message for row in turns}, []
    for each in (each for each in given if each.message not in with_turns):
        near = _d.seq.between(each.seq - _MOST_JOINED, each.seq) & (_d.conversation == each.conversation)
        lead = select(_d.message).where(near, has_turn, _d.bot == each.bot).order_by(_d.seq.desc()).limit(1)
        leads += [row.message for row in await store.rows(lead)]
    return leads


def _words(content: Content, *spellings: str) -> frozenset[str]:
    """Long lines count by themselves, since a connector marks each line of what it quotes."""
    texts = [content.text, *(quote.text for quote in content.quotes)]
    lines = [line for text in texts for line in text.splitlines() if len(line) >= LONG_QUOTE_CHARACTERS]
    return frozenset({*texts, *lines, *spellings, *(file.name for file in content.attachments)} - {""})


def _beside(row: Found, other: Found) -> bool:
    related = row.author_id == other.author_id or row.id in (other.reply_to, other.thread)
    return bool(related and row.channel == other.channel)


async def _by_key(store: Store, keys: Collection[str]) -> list[Found]:
    return await _where_in(store, _m.key, keys)


async def _where_in(
    store: Store, column: Column[str], values: Collection[str], *where: ColumnElement[bool]
) -> list[Found]:
    query = select(column.table).where(*where)
    return [row for some in batches(list(values)) for row in await store.rows(query.where(column.in_(some)))]

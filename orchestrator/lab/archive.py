"""Turns the database into logs, in which only what people made plain is a label.

A mention, a reply to a bot, a trusted correction and a message to a colleague are labels. Whatever
else the hub did, silence included, was its own guess, and is kept as context with `confirmed: false`.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Reversible, Sequence
from itertools import count
from typing import Any

from orchestrator.config.config import Config
from orchestrator.lab.circumstances import Circumstances
from orchestrator.lab.logs import Details, Entry, Log, Notice
from orchestrator.store import archive, evidence
from orchestrator.store.archive import FROM_LOG, NO_TIME
from orchestrator.store.evidence import Logged
from orchestrator.store.store import Store
from orchestrator.turns.addressing import Addresser, normal
from orchestrator.turns.conversation import Room
from orchestrator.turns.messages import HUB, LOCAL, Author, Line

GAP_SECONDS = 3600
"""A longer silence ends a conversation, unless a bot keeps the floor for longer."""
MAX_MESSAGES = 500
"""A channel that is never silent is cut after this many."""
EARLIER_MESSAGES = 60
"""How much of the conversation that a log carries on goes with it."""

_Labels = dict[str, str | None]
"""The right bot, or None for silence, by the id of a person's message."""


def dump(log: Log) -> str:
    """One line of JSON, without its line break."""
    return log.model_dump_json(by_alias=True, exclude_defaults=True)


async def logs_from_database(
    store: Store,
    config: Config,
    *,
    platform: str | None = None,
    workspace: str | None = None,
    channels: Collection[str] | None = None,
    since: float | None = None,
) -> AsyncIterator[Log]:
    addresser, tail = Addresser(config.profiles), list[Logged]()

    async def entries(
        rows: list[Logged], own: Sequence[Logged], before: Sequence[Logged]
    ) -> dict[str, Entry]:
        known = await Circumstances.of(store, _in_order(rows), before, speakers, config)
        spoken = [row for row in known.rows if row.text and not _is_notice(row)]
        labels = _labels(spoken, addresser, config) if own else {}
        # A thread's start is labelled where it was said, among the channel's other talk.
        labels = {row.id: labels[row.id] for row in own if row.id in labels}
        return _entries(spoken, labels, speakers, known)

    found = evidence.by_place(store, platform, workspace, channels, since)
    async for rows in _conversations(found, max(GAP_SECONDS, config.hub.floor_seconds)):
        first = rows[0]
        if first.platform == FROM_LOG:
            yield _as_imported(sorted(rows, key=lambda row: archive.log_index(row.id)))
            continue
        oldest = max(first.at - config.hub.conversation_seconds, since or 0)
        earlier = [row for row in tail if _place(row) == _place(first) and row.at >= oldest]
        tail = [*earlier, *rows][-EARLIER_MESSAGES:]
        if not any(row.role == "person" and row.text for row in rows):
            continue
        decided = any(row.conversation for row in rows)  # by a hub, and not imported
        earlier = earlier if decided else []
        start = await _thread_start(store, rows) if first.thread else []
        opening, root = {row.id for row in start}, start[-1] if start else None
        under = Notice(text=root.text, at=root.at) if root and _is_notice(root) else None
        if not first.thread:
            rows += await evidence.answers_in_threads(store, rows)
        elif earlier:  # the thread goes on after a cut
            earlier, start = [*start, *earlier], []
        elif start and decided:
            earlier = await _before_thread(store, start, rows, oldest)
        speakers = _speakers([*_in_order([*start, *rows]), *earlier], config)
        before = await entries(earlier, [], []) if earlier else {}
        messages = await entries([*start, *rows], rows, earlier)
        for index, key in enumerate(before):
            if key in messages:
                messages[key] = _with_details(messages[key], repeats=index, thread_under=under)
            elif key in opening:
                before[key] = _with_details(before[key], starts_thread=True, thread_under=under)
        yield Log(
            id=first.key,
            messages=tuple(messages.values()),
            earlier=tuple(before.values()),
            thread=bool(first.thread),
        )


def _with_details(entry: Entry, **details: Any) -> Entry:
    return entry.model_copy(update={"details": entry.details.model_copy(update=details)})


async def exported_lines(store: Store, config: Config, **filters: Any) -> AsyncIterator[tuple[str, str]]:
    async for log in logs_from_database(store, config, **filters):
        yield str(log.id), dump(log)


async def may_hold_labels(store: Store, config: Config) -> bool:
    """Far quicker than making the logs, and never false where they would have a bot's label."""
    if await archive.points_to_a_bot(store, config.learning.trusted_workspaces):
        return True
    addresser = Addresser(config.profiles)
    async for texts in archive.open_texts(store):
        if any(addresser.parse(text).bots for text in texts):
            return True
    return False


async def _conversations(rows: AsyncIterator[Logged], gap_seconds: float) -> AsyncIterator[list[Logged]]:
    held: list[Logged] = []
    async for row in rows:
        if held and _starts_another(row, held, gap_seconds):
            yield held
            held = []
        held.append(row)
    if held:
        yield held


def _starts_another(row: Logged, held: Sequence[Logged], gap_seconds: float) -> bool:
    last = held[-1]
    if _place(row) != _place(last):
        return True
    if row.platform == FROM_LOG:
        return False
    answers = row.role != "person" and row.reply_to
    return not answers and (row.at - last.at > gap_seconds or len(held) >= MAX_MESSAGES)


def _place(row: Logged) -> tuple[str, str, str]:
    return row.platform, row.channel, row.thread


async def _before_thread(store: Store, start: list[Logged], rows: list[Logged], since: float) -> list[Logged]:
    """The channel's talk until the person whose conversation the thread may carry on first writes in it."""
    person = start[-1].person or start[-1].author_id
    opening = next((row for row in rows if row.author_id == person), None)
    if opening is None or (rows[0].reply_to == start[-1].id and rows[0].role == "bot"):
        opening = start[-1]
    talk = await evidence.leading_up_to(store, opening, since, EARLIER_MESSAGES)
    return [*{row.id: row for row in (*start, *talk)}.values()]


async def _thread_start(store: Store, rows: Sequence[Logged]) -> list[Logged]:
    """The message that a thread starts from and, if that is a bot's answer, its question."""
    root = await evidence.beside(store, rows[0], rows[0].thread)
    if root is None or root.thread:
        return []
    if root.role == "bot" and root.reply_to and (asked := await evidence.beside(store, root, root.reply_to)):
        return [asked, root]
    return [root]


def _in_order(rows: Sequence[Logged]) -> list[Logged]:
    """By time, but with no answer before its question: the hub's clock may be behind the platform's."""
    times = {row.id: row.at for row in rows}
    return sorted(rows, key=lambda row: (max(row.at, times.get(row.reply_to, row.at)), row.seq))


def _is_notice(row: Logged) -> bool:
    """The hub's own words, or its record of a bot that spoke unasked."""
    return bool(row.author_id == HUB if row.role == "bot" else row.role == "app" and row.id.startswith(LOCAL))


def _labels(rows: Sequence[Logged], addresser: Addresser, config: Config) -> _Labels:
    answerers: defaultdict[str, list[str]] = defaultdict(list)
    for row in rows:
        if row.role == "bot":
            answerers[row.reply_to].append(row.author_id)
    apps = {row.author_id for row in rows if row.role == "app"}
    labels: _Labels = {}
    room = Room()
    for row in rows:
        if row.role != "person" or row.chosen is not None:
            continue
        author, answered = Author(row.author_id, row.author_name), answerers[row.id]
        named = addresser.parse(row.text, room.colleagues(author))
        room = room.with_line(Line(row.id, author, "", row.at))
        to_person = named.colleague or bool(row.people)
        addressed = row.addressed or named.bots
        if row.parent_role == "bot" and row.parent_author != HUB and not to_person:
            addressed = addressed or [row.parent_author]
        to_person |= row.parent_role == "person" and row.parent_author != author.id

        if row.corrected_in in config.learning.trusted_workspaces:
            if row.corrected_to or not addressed:  # a log cannot say that a named bot was not wanted
                labels[row.id] = row.corrected_to
        elif row.confirmed:
            labels[row.id] = row.labelled
        elif row.confirmed is False or row.beside_the_task:
            continue
        elif addressed:
            if (bot := (answered or addressed)[0]) in addressed:
                labels[row.id] = bot
        elif to_person and not (answered or row.to_hub or row.direct or apps.intersection(row.people)):
            labels[row.id] = None
    return labels


def _entries(
    rows: Sequence[Logged], labels: _Labels, speakers: dict[tuple[str, str], str], known: Circumstances
) -> dict[str, Entry]:
    """By message id. Makes the answers agree with the labels, since that is how the format states them."""
    first_answers = {row.reply_to: row.author_id for row in reversed(rows) if row.role == "bot"}
    answers = {(row.reply_to, row.author_id) for row in rows if row.role == "bot"}
    entries: dict[str, Entry] = {}
    indexes: dict[str, int] = {}
    for row in rows:
        target = indexes.get(row.reply_to)
        if row.role != "person":
            right = labels.get(row.reply_to, row.author_id)
            overruled = right not in (row.author_id, first_answers.get(row.reply_to)) or right is None
            if overruled or (target is None and _would_pass_for_an_answer(row, entries.values())):
                continue
        indexes[row.id] = len(entries)
        details = known.details(row, reply_is_logged=target is not None)
        if row.corrected_in and row.id in labels:  # the turn is told as it should have gone
            details.pop("outcomes", None)
        entries[row.id] = Entry(
            speaker=speakers[row.role, row.author_id],
            role="user" if row.role == "person" else "bot",
            text=row.text,
            at=row.at,
            reply_to=target,
            confirmed=row.role != "person" or row.id in labels,
            floorkeeper=Details(**details),
            floorkeeper_key=row.key,
        )
        if (bot := labels.get(row.id)) and (row.id, bot) not in answers:
            entries[f"{row.id}/label"] = Entry(
                speaker=bot, role="bot", text="", at=row.at, reply_to=indexes[row.id]
            )
    return entries


def _would_pass_for_an_answer(row: Logged, entries: Reversible[Entry]) -> bool:
    """In the format, a bot's message that replies to nothing answers the message before it."""
    last = next(reversed(entries), None)
    return last is not None and (row.role == "bot" or (last.role == "user" and last.confirmed))


def _speakers(rows: Sequence[Logged], config: Config) -> dict[tuple[str, str], str]:
    """Our bots go by their keys. Namesakes among the others, and of our bots, are numbered."""
    speakers = {("bot", row.author_id): row.author_id for row in rows if row.role == "bot"}
    taken = {HUB, *config.keys_by_name, *map(normal, speakers.values())}
    authors = [(row.role, row.author_id, row.author_name) for row in rows if not _is_notice(row)]
    authors += [(row.parent_role, row.parent_author, row.parent_name) for row in rows if row.parent_role]
    for role, author, called in authors:
        if role == "bot":
            speakers[role, author] = author
        elif (role, author) not in speakers:
            name = base = called.strip() or author
            numbers = count(2)
            while normal(name) in taken:
                name = f"{base} ({next(numbers)})"
            speakers[role, author] = name
            taken.add(normal(name))
    return speakers


def _as_imported(rows: Sequence[Logged]) -> Log:
    indexes = {row.id: index for index, row in enumerate(rows)}
    whole = archive.log_index(rows[-1].id) == len(rows) - 1
    entries = (
        Entry(
            speaker=row.author_id if row.role == "bot" else row.author_name,
            role="user" if row.role == "person" else "bot",
            text=row.text,
            at=None if row.at == NO_TIME else row.at,
            reply_to=indexes.get(row.reply_to),
            # With messages missing, as after their retention period, neighbours no longer belong together.
            confirmed=row.confirmed is not False and (whole or row.role != "person"),
            floorkeeper=Details(**archive.log_details(row.extras)),
            floorkeeper_key=row.key,
        )
        for row in rows
    )
    return Log(id=rows[0].channel, messages=tuple(entries))

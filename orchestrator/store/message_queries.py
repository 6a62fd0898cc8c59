"""Looks up rows of the log: messages, and what became of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sqlalchemy import Row, case, func, select, update

from orchestrator.store import tables as t
from orchestrator.store.archive import NO_TIME
from orchestrator.store.records import message_from, message_key
from orchestrator.store.store import Store
from orchestrator.turns.messages import Place
from orchestrator.turns.restraints import ASK_FIRST

Found = Row[*tuple[Any, ...]]

_m, _d, _t = t.messages.c, t.decisions.c, t.turns.c
_FUTURE_SECONDS = 5

TAKEN = (_t.outcome == "answered") | (
    (_t.norm == "obligation") & _t.outcome.in_(["working", "late", "failed", "stopped"])
)
"""Whether a bot had the turn. One that declined it, lost a race for it or could not be asked did not."""
HELD = _d.rule == ASK_FIRST
RECIPIENT = case((HELD | _d.reason.endswith("; answer dismiss)"), None), else_=_d.bot)
"""Whom a decision gives its message. One that holds a request, or takes a "no" to it, only names a bot."""


@dataclass(frozen=True, slots=True)
class Trail:
    """The rows that say what became of one message, each oldest first."""

    decisions: Sequence[Found]
    """Each has its `recipient`, and the message's `edited_at`."""
    turns: Sequence[Found]
    """Each says whether it was `taken`."""
    replies: Sequence[Found]
    corrections: Sequence[Found]

    @property
    def decision(self) -> Found:
        """The last that the hub made by itself."""
        return self.decisions[-1 - len(self.sent_on)]

    @property
    def sent_on(self) -> list[str]:
        """The bots to which an admin has had it sent, each by a decision as if it had named them."""
        bots = list[str]()
        for before, decision in reversed([*pairwise(self.decisions)]):
            if not self._is_sent_on(before, decision):
                break
            bots.insert(0, decision.addressed[0])
        return bots

    def _is_sent_on(self, before: Found, decision: Found) -> bool:
        """All else that has a message decided again is an edit, and only the latest one's time is kept."""
        if not decision.addressed:
            return False
        if (edited_at := decision.edited_at or 0) <= decision.at:
            return bool(edited_at <= before.at)
        return any(each.bot == decision.bot and each.at <= decision.at for each in self.corrections)


async def messages(store: Store, keys: Collection[str]) -> Sequence[Found]:
    return await store.rows(select(t.messages).where(_m.key.in_(keys)))


async def question(store: Store, message: Found) -> Found | None:
    """The message that a bot's post answers. Any other message stands for itself."""
    if message.role != "bot":
        return message
    key = message_key(message_from(message).place, message.reply_to or "")
    return next(iter(await messages(store, [key])), None)


async def latest(store: Store, place: Place, count: int) -> list[Found]:
    """The newest messages in a thread, or in a channel with its threads. Newest first."""
    query = select(t.messages).filter_by(platform=place.platform, channel=place.channel)
    query = query.filter_by(thread=place.thread) if place.thread else query
    found = await store.rows(query.order_by(_m.at.desc(), _m.seq.desc()).limit(count))
    return [row for row in found if row.workspace == place.workspace]


async def trail(store: Store, key: str) -> Trail:
    return (await trails(store, [key]))[key]


async def trails(store: Store, keys: Collection[str]) -> dict[str, Trail]:
    found = {key: Trail([], [], [], []) for key in keys}
    edited_at = select(_m.edited_at).where(_m.key == _d.message).label("edited_at")
    for query in (
        select(t.decisions, RECIPIENT.label("recipient"), edited_at).order_by(_d.seq),
        select(t.turns, TAKEN.label("taken")).order_by(_t.started_at),
        select(t.replies).order_by(t.replies.c.seq),
        select(t.corrections),
    ):
        message = query.selected_columns.message
        for row in await store.rows(query.where(message.in_(keys))):
            getattr(found[row.message], message.table.name).append(row)
    return found


async def conversation_keys(store: Store, prefix: str, people: Collection[str]) -> list[str]:
    """The keys of these people's conversations that lie under a workspace's or channel's part of the key."""
    key, ends = t.conversations.c.key, tuple(f"/{person}" for person in people)
    query = select(key).where(key > f"{prefix}/", key < f"{prefix}0")  # "0" sorts straight after "/"
    if len(ends) == 1:
        query = query.where(key.endswith(ends[0], autoescape=True))
    # SQLite's LIKE ignores case, which may be all that tells two people's ids apart.
    return [row.key for row in await store.rows(query) if row.key.endswith(ends)]


async def distrust_future(store: Store, now: float) -> None:
    """Take back to now the times that a wrong clock has stored."""
    for column in (
        t.listening.c.since,
        t.gaps.c.since,
        t.erasures.c.at,
        t.conversations.c.at,
        t.audit.c.at,
        _m.at,
    ):
        future = (column > now + _FUTURE_SECONDS) & (column > NO_TIME)  # as the index of messages is partial
        async with store.transaction() as connection:
            await connection.execute(update(column.table).where(future).values({column: now}))


async def waiting(store: Store) -> int:
    """How many messages are still due a turn."""
    return int((await store.rows(select(func.count()).where(_m.progress.is_not(None))))[0][0])

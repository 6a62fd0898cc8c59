"""Corrections and feedback. Neither holds any words: those are read from the log, and go with it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Table, delete, func, insert, select, union_all
from sqlalchemy.ext.asyncio import AsyncConnection

from orchestrator.runtime.section import Section
from orchestrator.store import audit, lesson_changes, message_queries
from orchestrator.store import tables as t
from orchestrator.store.message_queries import Found
from orchestrator.store.records import channel_from
from orchestrator.store.store import Store

Kind = Literal["named", "rating", "decline"]

_STANDING_SECONDS = 30 * 86_400
_m = t.messages.c
_TAUGHT = (t.corrections, t.feedback)


@dataclass(frozen=True, slots=True)
class Evidence:
    """The rows from which one message's lessons are made."""

    message: Found
    decision: Found
    correction: Found | None
    feedback: Sequence[Found]


class Correction(Section):
    context: str
    bot: str | None
    by: str
    at: float


class Judgement(Section):
    """All that admins have said of one decision."""

    correction: Correction | None
    reviews: dict[str, float]
    """When it was reviewed, by the draw."""


async def correct(store: Store, message: Found, context: str, bot: str | None, by: str, at: float) -> bool:
    """False if the message has just been erased."""
    row = {"context": context, "bot": bot, "by": by, "author": message.author_id, "at": at}
    async with store.transaction() as connection:
        if not await put(connection, t.corrections, message, _about(message) | row):
            return False
        await audit.record_in(
            connection, channel_from(message), by, "correct", f"{message.id} to {bot or 'nobody'}", at
        )
        await lesson_changes.note(connection, [message.key])
    return True


async def give_feedback(
    store: Store, message: Found, kind: Kind, by: str, bot: str, good: bool | None, at: float
) -> None:
    """None takes it back."""
    row = None if good is None else _about(message) | {"good": good, "at": at}
    async with store.transaction() as connection:
        if await put(connection, t.feedback, message, row, kind=kind, by=by, bot=bot):
            await lesson_changes.note(connection, [message.key])


async def take_back(store: Store, message: Found, by: str, at: float, *, feedback: bool = True) -> int:
    """Delete a message's correction and feedback. Returns how many there were.

    Its review goes too, which without the correction would say that the decision was right.
    """
    tables = _TAUGHT if feedback else [t.corrections]
    async with store.transaction() as connection:
        await connection.execute(delete(t.reviews).filter_by(message=message.key))
        results = [await connection.execute(delete(each).filter_by(message=message.key)) for each in tables]
        if count := sum(result.rowcount for result in results):
            await audit.record_in(
                connection, channel_from(message), by, "lessons", f"remove {message.id}", at
            )
            await lesson_changes.note(connection, [message.key])
    return count


async def judgement(store: Store, key: str) -> Judgement:
    corrections, reviews = [
        await store.rows(select(table).filter_by(message=key)) for table in (t.corrections, t.reviews)
    ]
    made = (Correction(context=row.context, bot=row.bot, by=row.by, at=row.at) for row in corrections)
    return Judgement(correction=next(made, None), reviews={row.draw: row.at for row in reviews})


async def restore(store: Store, message: Found, before: Judgement, by: str, at: float) -> None:
    """A correction gets its own time back, by which it wins or loses against others of the same words."""
    was, changed = before.correction, (await judgement(store, message.key)).correction != before.correction
    row = _about(message) | {"author": message.author_id} | was.model_dump() if was else None
    async with store.transaction() as connection:
        if not await put(connection, t.reviews, message, None):
            return
        for draw, then in before.reviews.items():
            await put(connection, t.reviews, message, {"at": then}, draw=draw)
        if changed:
            await put(connection, t.corrections, message, row)
            what = f"restore {message.id} to {was.bot or 'nobody'}" if was else f"remove {message.id}"
            await audit.record_in(connection, channel_from(message), by, "lessons", what, at)
            await lesson_changes.note(connection, [message.key])


async def reworded(store: Store, key: str) -> None:
    """A lesson is about the words that were decided on, which an edit does away with."""
    async with store.transaction() as connection:
        await lesson_changes.note(connection, [key])


async def evidence(store: Store, keys: Collection[str]) -> dict[str, Evidence]:
    """For up to a batch of messages. Those that are erased or were never decided on are left out."""
    messages = [row for row in await message_queries.messages(store, keys) if row.deleted_at is None]
    if not messages:
        return {}
    decisions, corrections, feedback = [
        await _by_message(store, table, keys) for table in (t.decisions, *_TAUGHT)
    ]
    found = {}
    for row in messages:
        # One that an admin sent on has a second decision, which was no prediction.
        if decided := [each for each in decisions[row.key] if each.context]:
            decision = max(decided, key=lambda each: (not each.addressed, each.seq))
            correction = next(iter(corrections[row.key]), None)
            found[row.key] = Evidence(row, decision, correction, feedback[row.key])
    return found


async def taught(
    store: Store,
    workspace: str | None = None,
    count: int | None = None,
    offset: int = 0,
    bot: str | None = None,
) -> list[str]:
    """The keys of the messages with a correction or feedback, the latest lesson first."""
    both = union_all(
        *(
            select(each.c.message, each.c.at).where(
                *[each.c.workspace == workspace] * (workspace is not None),
                *[each.c.bot == bot] * (bot is not None),
            )
            for each in _TAUGHT
        )
    ).subquery()
    query = select(both.c.message).group_by(both.c.message)
    query = query.order_by(func.max(both.c.at).desc(), both.c.message).limit(count).offset(offset)
    return [row.message for row in await store.rows(query)]


async def workspaces(store: Store) -> list[str]:
    """Those that have lessons, the most recently taught first."""
    both = union_all(*(select(each.c.workspace, each.c.at) for each in _TAUGHT)).subquery()
    query = select(both.c.workspace).group_by(both.c.workspace).order_by(func.max(both.c.at).desc())
    return [row.workspace for row in await store.rows(query)]


async def left_standing(store: Store, workspace: str, count: int) -> list[str]:
    """The keys of people's last messages before the workspace's latest correction."""
    c = t.corrections.c
    [(until,)] = await store.rows(select(func.max(c.at)).where(c.workspace == workspace))
    if until is None:
        return []
    query = select(_m.key).where(_m.at > -1, _m.at.between(until - _STANDING_SECONDS, until))
    query = query.filter_by(workspace=workspace, role="person", deleted_at=None)
    return [row.key for row in await store.rows(query.order_by(_m.at.desc()).limit(count))]


async def _by_message(store: Store, table: Table, keys: Collection[str]) -> defaultdict[str, list[Found]]:
    found = defaultdict(list)
    for row in await store.rows(select(table).where(table.c.message.in_(keys))):
        found[row.message].append(row)
    return found


async def put(
    connection: AsyncConnection, table: Table, message: Found, row: dict[str, Any] | None, **which: Any
) -> bool:
    """In place of the message's row that matches `which`. False if the message has just been erased."""
    held = select(_m.seq).filter_by(key=message.key, deleted_at=None).with_for_update()  # other changes wait
    if await connection.scalar(held) is None:
        return False
    await connection.execute(delete(table).filter_by(message=message.key, **which))
    if row is not None:
        await connection.execute(insert(table).values(message=message.key, **which, **row))
    return True


def _about(message: Found) -> dict[str, Any]:
    return {"platform": message.platform, "workspace": message.workspace}

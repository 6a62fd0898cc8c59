"""What is stored about the messages that a page shows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Column, ColumnElement, FromClause, and_, select

from orchestrator.store import channel_names, message_queries
from orchestrator.store import tables as t
from orchestrator.store.archive import FROM_LOG, IMPORTED
from orchestrator.store.dialects import unindexed
from orchestrator.store.message_queries import Found, Trail
from orchestrator.store.store import Store

PAGE = 50

_m = t.messages.c


@dataclass(frozen=True, slots=True)
class Related:
    trails: Mapping[str, Trail]
    """By the key of each message that has been decided on."""
    questions: Mapping[str, Found]
    """By key, the messages that the posts on the page answer."""
    replies: Mapping[str, Found]
    approvals: Mapping[str, Found]
    """By the id of the reply that asks."""
    ratings: Sequence[Found]
    """Those of the answers to any message that a post on the page answers."""
    imported_answers: Sequence[Found]
    """Each with the key of the message that it `answers`."""
    names: channel_names.Names


async def related(store: Store, rows: Sequence[Found]) -> Related:
    replies = {row.reply for row in rows if row.reply}
    asked = {question_key(row) for row in rows if row.role == "bot" and row.reply_to}
    imported = [row.key for row in rows if row.role == "person" and row.platform.startswith(IMPORTED)]
    return Related(
        await message_queries.trails(store, [row.key for row in rows]),
        {row.key: row for row in await _having(store, _m.key, asked)},
        {row.id: row for row in await _having(store, t.replies.c.id, replies)},
        {row.reply: row for row in await _having(store, t.approvals.c.reply, replies)},
        [row for row in await _having(store, t.feedback.c.message, asked) if row.kind == "rating"],
        await answers(store, imported) if imported else [],
        await channel_names.read(store, {row.channel for row in rows}),
    )


def question_key(post: Found) -> str:
    return f"{post.platform}/{post.channel}/{post.reply_to}"


async def answers(store: Store, keys: Collection[str]) -> list[Found]:
    """The bots' posts in answer to these messages, oldest first. Each has the key that it `answers`."""
    post, found = t.messages.alias(), list[Found]()
    for link in ways_of_answering(post):
        query = select(post, _m.key.label("answers")).join_from(t.messages, post, link)
        found += await store.rows(query.where(_m.key.in_(keys)))
    return sorted(found, key=lambda row: (row.at, row.seq))


def ways_of_answering(post: FromClause) -> list[ColumnElement[bool]]:
    """How a post can belong to a row of `messages`: it says so or, in a JSON Lines log, it comes next."""
    p = post.c
    beside = unindexed(
        and_(p.role == "bot", p.deleted_at.is_(None), p.platform == _m.platform, p.channel == _m.channel)
    )
    return [
        (p.reply_to == _m.id) & beside,
        (p.seq == _m.seq + 1) & beside & unindexed((p.platform == FROM_LOG) & p.reply_to.is_(None)),
    ]


async def _having(store: Store, column: Column[str], values: Collection[str]) -> Sequence[Found]:
    return await store.rows(select(column.table).where(column.in_(values))) if values else []

"""Requests for approval. A verdict checks the row's state, so that there is one whoever else tries."""

from collections.abc import Collection, Sequence
from typing import Literal

from sqlalchemy import delete, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from bots.content import Content
from orchestrator.store import audit
from orchestrator.store import tables as t
from orchestrator.store.content import CONTENT
from orchestrator.store.message_queries import Found
from orchestrator.store.records import Reply, channel_from, message_key
from orchestrator.store.store import Store
from orchestrator.store.writes import Statement, Write
from orchestrator.turns.messages import HUB, Author, Place

Verdict = Literal["approved", "denied", "expired", "void"]

_a = t.approvals.c


def opened(
    reply: Reply, bot: str, request: Content, messages: Sequence[str], asked_at: float, seconds: float
) -> Write:
    place = reply.place
    row = {
        "reply": reply.id,
        "platform": place.platform,
        "workspace": place.workspace,
        "channel": place.channel,
        "bot": bot,
        "messages": list(messages),
        "request": CONTENT.dump_json(request, exclude_defaults=True).decode(),
        "asked_at": asked_at,
        "expires_at": reply.at + seconds,
        "outcome": "open",
        "by": "",
        "by_name": "",
    }
    return Write(Statement.APPROVAL, row)


def request_of(approval: Found) -> Content:
    return CONTENT.validate_json(approval.request)


async def find(store: Store, reply_id: str) -> Found | None:
    return next(iter(await store.rows(select(t.approvals).where(_a.reply == reply_id))), None)


async def due(store: Store) -> Sequence[Found]:
    """Those that are open, or decided and not yet acted on."""
    return await store.rows(select(t.approvals).where(_a.request.is_not(None)).order_by(_a.expires_at))


async def open_in(store: Store, place: Place) -> list[Found]:
    """In its channel and all the threads there."""
    here = (place.platform, place.channel, "open")
    return [each for each in await due(store) if (each.platform, each.channel, each.outcome) == here]


async def open_posts(store: Store, reply_ids: Collection[str]) -> list[Reply]:
    """Those of these replies that still ask for approval."""
    asking = {each.reply for each in await due(store) if each.outcome == "open"}.intersection(reply_ids)
    return [reply for each in asking if (reply := await store.reply(each))]


async def request_stands(store: Store, approval: Found, place: Place) -> bool:
    """Whether none of its messages has been edited or deleted since the bot was given them."""
    m, keys = t.messages.c, {message_key(place, each) for each in approval.messages}
    rows = await store.rows(select(m.edited_at).where(m.key.in_(keys), m.deleted_at.is_(None)))
    return len(rows) == len(keys) and all((row.edited_at or 0) < approval.asked_at for row in rows)


async def decide(store: Store, approval: Found, verdict: Verdict, by: Author | None, at: float) -> bool:
    """False if it has been decided, or acted on, since it was read."""
    as_read = (_a.reply == approval.reply, _a.outcome == approval.outcome, _a.request.is_not(None))
    unchanged = update(t.approvals).where(*as_read)
    who = {"by": by.id, "by_name": by.name} if by else {}
    async with store.transaction() as connection:
        if not (await connection.execute(unchanged.values(outcome=verdict, **who))).rowcount:
            return False
        await _audit(connection, approval, by.id if by else HUB, verdict, at)
    return True


def concluded(approval: Found) -> Write:
    """It commits with the start of the turn that follows, or with the notice that there will be none."""
    return Write(Statement.CONCLUDED, {"which": approval.reply, "request": None})


async def erase(connection: AsyncConnection, reply_ids: Collection[str], at: float) -> None:
    gone = await connection.execute(delete(t.approvals).where(_a.reply.in_(reply_ids)).returning(t.approvals))
    for approval in gone.all():
        if approval.request is not None:
            await _audit(connection, approval, HUB, "void, as it was erased", at)


async def _audit(connection: AsyncConnection, approval: Found, by: str, what: str, at: float) -> None:
    detail = f"{approval.messages[0]} for {approval.bot}: {what}"
    await audit.record_in(connection, channel_from(approval), by, "approval", detail, at)

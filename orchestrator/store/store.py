"""The store's queries, and the way in to its writer."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from typing import Any, Self

from sqlalchemy import Row, Select, func, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from bots import Choice
from orchestrator.store.connection import Connection, SqliteConnection
from orchestrator.store.content import content_from
from orchestrator.store.database import backend, open_database, parsed
from orchestrator.store.dialects import BATCH
from orchestrator.store.loader import Loader
from orchestrator.store.records import (
    Explanation,
    Posted,
    Reply,
    Stored,
    channel_from,
    message_from,
    message_key,
    stored_from,
)
from orchestrator.store.tables import (
    controls,
    decisions,
    gaps,
    listening,
    messages,
    replies,
    turns,
    usage,
)
from orchestrator.store.writer import Writer
from orchestrator.store.writes import CONTROLS
from orchestrator.turns.gate import Controls
from orchestrator.turns.messages import LOCAL, Message, Place

_FROM_OUTSIDE = (messages.c.role != "bot") & messages.c.id.not_like(f"{LOCAL}%")


def connection_to(address: str) -> Connection:
    if backend(address) == "sqlite":
        return SqliteConnection(str(parsed(address).database))
    from orchestrator.store.postgres_connection import PostgresConnection  # asyncpg is optional

    return PostgresConnection(parsed(address))


class Store:
    def __init__(self, engine: AsyncEngine, url: str) -> None:
        self.url = url
        self._engine = engine
        self.connection = connection_to(url)
        """The connection that the hub writes with."""
        lock = asyncio.Lock if backend(url) == "sqlite" else nullcontext
        self._write_lock = lock()
        """SQLite has no queue for its own, so a busy writer on a slow disk would keep transactions out."""
        self._next_transaction = lock()
        """One at a time asks for the write lock, so that a burst of them does not keep the writer out."""
        self._writer = Writer(self.connection, self._write_lock)
        self.try_commit, self.commit = self._writer.try_commit, self._writer.commit
        self.load = Loader(connection_to(url))
        self.message, self.latest = self.load.message, self.load.latest

    @classmethod
    async def open(cls, url: str) -> Self:
        return cls(await open_database(url), url)

    async def close(self) -> None:
        await self.load.close()
        await self._writer.close()
        await self._engine.dispose()

    async def flushed(self, place: Place, message_id: str) -> Stored | None:
        """A message as it stands once every queued write is committed. It may only just have been posted."""
        await self.try_commit([])
        return await self.message(place, message_id)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection]:
        """For rare changes. It holds the write lock, so keep it short and await nothing else inside."""
        connecting = self._engine.execution_options(writing=True).connect()
        async with self._next_transaction, connecting as connection, self._write_lock, connection.begin():
            yield connection

    async def last_seen(
        self, platform: str, channels: Sequence[str], since: float
    ) -> list[tuple[Place, str]]:
        """The newest message from outside in each of the channels, and in each place active since then."""
        m = messages.c
        ours = (m.platform == platform) & _FROM_OUTSIDE
        active = select(func.max(m.seq)).where(ours, m.at >= since).group_by(m.channel, m.thread)
        rows = list(await self.rows(select(messages).where(m.seq.in_(active))))
        for channel in channels:
            within = select(messages).where(ours, m.channel == channel)
            rows += await self.rows(within.order_by(m.at.desc(), m.seq.desc()).limit(1))
        return list({message_from(row).place: row.id for row in rows}.items())

    async def logged(self, place: Place, since: float) -> list[tuple[Place, str]]:
        m = messages.c
        query = select(m.thread, m.id).filter_by(platform=place.platform, channel=place.channel)
        rows = await self.rows(query.where(m.at >= since, _FROM_OUTSIDE, m.deleted_at.is_(None)))
        return [(replace(place, thread=row.thread), row.id) for row in rows]

    async def places(self, platforms: Sequence[str]) -> list[Place]:
        """Each channel and thread in the log, the most recently active first."""
        m = messages.c
        last = (
            select(func.max(m.seq)).where(m.platform.in_(platforms)).group_by(m.platform, m.channel, m.thread)
        )
        query = select(m.platform, m.workspace, m.channel, m.thread, m.direct).where(m.seq.in_(last))
        return [Place(*row) for row in await self.rows(query.order_by(m.at.desc()))]

    async def message_ids(self, place: Place) -> AsyncIterator[list[str]]:
        """Of those that should be in the chat, in pages from the newest. Each page has its oldest first."""
        m, older = messages.c, messages.c.seq > 0
        query = select(m.id, m.at, m.seq).filter_by(
            platform=place.platform, channel=place.channel, thread=place.thread
        )
        query = query.where(m.deleted_at.is_(None), m.id.not_like(f"{LOCAL}%")).order_by(
            m.at.desc(), m.seq.desc()
        )
        while page := await self.rows(query.where(older).limit(BATCH)):
            yield [row.id for row in reversed(page)]
            older = (m.at <= page[-1].at) & (tuple_(m.at, m.seq) < tuple_(page[-1].at, page[-1].seq))

    async def newest_at(self) -> float | None:
        return (await self.rows(select(func.max(messages.c.at)).where(messages.c.at > -1)))[0][0]  # type: ignore[no-any-return]

    async def unfinished(self) -> list[Stored]:
        query = select(messages).where(messages.c.progress.is_not(None))
        return [stored_from(row) for row in sorted(await self.rows(query), key=lambda row: row.seq)]

    async def unposted(self) -> list[Reply]:
        """Replies that were admitted and not known to be posted whole."""
        rows = await self.rows(select(replies).where(replies.c.status == "queued").order_by(replies.c.seq))
        return [await self._reply(row) for row in rows]

    async def reply(self, reply_id: str) -> Reply | None:
        rows = await self.rows(select(replies).where(replies.c.id == reply_id))
        return await self._reply(rows[0]) if rows else None

    async def _reply(self, row: Any) -> Reply:
        m = messages.c
        message = message_from((await self.rows(select(messages).where(m.key == row.message)))[0])
        posts = select(messages).where(m.reply_to == message.id, m.reply == row.id).order_by(m.part)
        return Reply(
            row.id,
            message,
            row.conversation,
            replace(message.place, thread=row.thread),
            row.bot,
            content_from(row, replies),
            row.at,
            row.level,
            row.late,
            row.names_person,
            tuple(row.notify),
            status=row.status,
            posts=[
                Posted(post.id, content_from(post, messages), sure=False) for post in await self.rows(posts)
            ],
        )

    async def has_had_turn(self, message: Message, bot: str) -> bool:
        key = message_key(message.place, message.id)
        return bool(await self.rows(select(turns.c.id).filter_by(message=key, bot=bot)))

    async def controls(self) -> dict[Place, Controls]:
        return {
            channel_from(row): CONTROLS.validate_json(row.state) for row in await self.rows(select(controls))
        }

    async def listening(self) -> dict[str, float]:
        return {row.channel: row.since for row in await self.rows(select(listening))}

    async def gaps(self) -> dict[str, float]:
        return {row.channel: row.since for row in await self.rows(select(gaps))}

    async def workspace_of(self, platform: str, channel: str) -> str | None:
        """None for a channel with nothing in the log."""
        query = select(messages.c.workspace).filter_by(platform=platform, channel=channel)
        rows = await self.rows(query.order_by(messages.c.at.desc()).limit(1))
        return rows[0].workspace if rows else None

    async def usage(self, day: int) -> dict[str, int]:
        return {row.bot: row.calls for row in await self.rows(select(usage).where(usage.c.day == day))}

    async def replies_to(self, message: Message) -> list[str]:
        """For each reply, why it was not posted. Empty text for one that was."""
        key = message_key(message.place, message.id)
        query = select(replies.c.reason).where(replies.c.message == key).order_by(replies.c.seq)
        return [row.reason for row in await self.rows(query)]

    async def asked_in(self, turn_id: str, bot: str) -> Message | None:
        """The message that one of this bot's turns answered, placed where the answer went."""
        turn = select(turns.c.message).where(turns.c.id == turn_id, turns.c.bot == bot).scalar_subquery()
        if not (rows := await self.rows(select(messages).where(messages.c.key == turn))):
            return None
        threads = await self.rows(select(replies.c.thread).where(replies.c.message == rows[0].key).limit(1))
        message = message_from(rows[0])
        return (
            replace(message, place=replace(message.place, thread=threads[0].thread)) if threads else message
        )

    async def choices(self, reply_id: str) -> tuple[Choice, ...]:
        rows = await self.rows(select(replies.c.choices).where(replies.c.id == reply_id))
        return tuple(Choice(**choice) for row in rows for choice in row.choices)

    async def explain(self, place: Place, message_id: str) -> Explanation | None:
        key = message_key(place, message_id)
        decided = await self.rows(
            select(decisions).where(decisions.c.message == key).order_by(decisions.c.seq)
        )
        if not decided:
            return None
        taken = await self.rows(select(turns).where(turns.c.message == key).order_by(turns.c.started_at))
        tried = await self.rows(select(replies).where(replies.c.message == key).order_by(replies.c.seq))
        events = [f"{row.bot} {row.outcome}: {row.reason}" for row in taken if row.reason]
        events += [f"a reply from {row.bot}, {row.status}: {row.reason}" for row in tried if row.reason]
        return Explanation(decided[-1].bot, decided[-1].reason, tuple(dict.fromkeys(events)))

    async def rows(self, query: Select[*tuple[Any, ...]], **bound: Any) -> Sequence[Row[*tuple[Any, ...]]]:
        async with self._engine.connect() as connection:
            return (await connection.execute(query, bound)).all()

"""Reads the hub's database, as an operator would."""

from sqlalchemy import func, inspect, make_url, select
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy.pool import NullPool

from orchestrator.store.database import database_file, engine_for, looked_at
from orchestrator.store.tables import approvals, corrections, jobs, messages, replies
from tests.faults.record import Entry

_m = messages.c


class Database:
    def __init__(self, url):
        self._url = url

    async def is_empty(self):
        return not await looked_at(self._url, lambda connection: inspect(connection).get_table_names())

    async def lacks(self, ids):
        """One worker may hold a message for another, so those in between count as stored."""
        passed_on, stored = await self._rows(select(jobs.c.body), select(_m.id).where(_m.platform == "slack"))
        return {id for id in ids - {row.id for row in stored} if not any(id in row.body for row in passed_on)}

    async def heard(self):
        """Without the blank rows that stand for posts which were taken back."""
        [[[count]]] = await self._rows(
            select(func.count()).where(_m.role == "person", _m.deleted_at.is_(None))
        )
        return count

    async def under_way(self):
        turns, posts, requests = await self._rows(
            select(_m.key).where(_m.progress.is_not(None)),
            select(replies.c.id).where(replies.c.status == "queued"),
            select(approvals.c.reply).where(approvals.c.request.is_not(None)),
        )
        kinds = {"message": turns, "reply": posts, "approval": requests}
        return [f"{kind} {row[0]}" for kind, rows in kinds.items() for row in rows]

    async def copy_into(self, record):
        people, posts, corrected, *secrets = await self._rows(
            select(_m.id).where(_m.role == "person"),
            select(_m.id, _m.reply_to, replies.c.late).join(replies, replies.c.id == _m.reply),
            select(_m.id).join(corrections, corrections.c.message == _m.key),
            *(select(table.c.id).where(table.c.text.contains("-secret")) for table in (messages, replies)),
        )
        record.stored = {row.id for row in people}
        record.corrections = {row.id for row in corrected}
        record.secrets_kept = [row.id for rows in secrets for row in rows]
        record.entries = {id: Entry(*rest) for id, *rest in posts}
        record.unfinished = await self.under_way()

    async def _rows(self, *queries):
        if path := database_file(self._url):  # read-only, to leave recovering from a kill to the hub
            url = make_url("sqlite+aiosqlite://").set(
                database=f"file:{path}", query={"mode": "ro", "uri": "true"}
            )
            engine = create_async_engine(url, poolclass=NullPool)
        else:
            engine = await engine_for(self._url)
        try:
            async with engine.connect() as connection:
                return [(await connection.execute(query)).all() for query in queries]
        finally:
            await engine.dispose()

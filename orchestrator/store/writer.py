"""The one writer. Whatever queues up during a commit goes into the next, in one transaction."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from sqlalchemy import select

from orchestrator.runtime.batching import Batches
from orchestrator.store.connection import Connection
from orchestrator.store.outages import StoreUnavailable, retry_outages
from orchestrator.store.prepared import KEYS, Prepared, Values
from orchestrator.store.tables import messages
from orchestrator.store.writes import Statement, Write

_MOST_JOBS = 512
_STORED = Prepared(select(messages.c.key).where(messages.c.key.in_(KEYS)))


def _rest(jobs: int) -> float:
    """Under heavy load, fewer and larger groups leave more time for turns. Otherwise nobody waits."""
    return min(jobs * 0.0004, 0.015) if jobs >= 16 else 0


@dataclass(slots=True, eq=False)
class _Job:
    writes: Sequence[Write]
    patient: bool = False
    outcome: set[str] | Exception | None = None


class Writer:
    def __init__(self, connection: Connection, write_lock: AbstractAsyncContextManager[None]) -> None:
        self._connection = connection
        self._write_lock = write_lock
        self._groups: Batches[_Job, set[str]] = Batches(self._commit, _MOST_JOBS, _rest)
        self._owed: list[_Job] = []
        """Patient jobs that met an outage. They lead the next group, or they would undo later changes."""

    def try_commit(self, writes: Sequence[Write]) -> asyncio.Future[set[str]]:
        """Queue at once, in the order of the calls. The result is the keys of the new messages."""
        return self._groups.submit(_Job(writes))

    async def commit(self, writes: Sequence[Write]) -> None:
        """Wait out any outage: this is for work that has been acknowledged already."""
        job = _Job(writes, patient=True)
        await retry_outages(lambda: self._groups.submit(job))

    async def close(self) -> None:
        await self._groups.finish()
        await self._connection.close()

    async def _commit(self, jobs: list[_Job]) -> list[set[str] | Exception]:
        due = [job for job in dict.fromkeys([*self._owed, *jobs]) if job.outcome is None]
        try:
            async with self._write_lock:
                await self._settle(due)
            outage = StoreUnavailable()
        except StoreUnavailable as error:
            outage = error
        self._owed = [job for job in due if job.patient and job.outcome is None]
        return [outage if job.outcome is None else job.outcome for job in jobs]

    async def _settle(self, jobs: list[_Job]) -> None:
        try:
            await self._execute(jobs)
        except StoreUnavailable:
            raise
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].outcome = error
                return
            for job in jobs:  # one bad row must not take its neighbours with it
                await self._settle([job])

    async def _execute(self, jobs: list[_Job]) -> None:
        rows: defaultdict[Statement, list[Values]] = defaultdict(list)
        brought: dict[str, _Job] = {}
        for job in jobs:
            for statement, row in job.writes:
                rows[statement].append(row)
                if statement is Statement.MESSAGE:
                    brought.setdefault(row["key"], job)  # of two copies, only the first is new
        if rows:
            queries = _STORED.among(list(brought))
            queries += (
                query for each in Statement if each in rows for query in each.value.queries(rows[each])
            )
            for (repeated,) in await self._connection.run(queries, writing=True):
                del brought[repeated]
        new: defaultdict[_Job, set[str]] = defaultdict(set)
        for key, job in brought.items():
            new[job].add(key)
        for job in jobs:
            job.outcome = new[job]

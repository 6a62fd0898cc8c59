"""The one writer. Whatever queues up during a commit goes into the next, in one transaction."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import OperationalError
from sqlalchemy.ext.asyncio import AsyncEngine

from orchestrator.store.writes import Statement, Write, statements

_Job = tuple[Sequence[Write], asyncio.Future[set[str]]]


class StoreUnavailable(Exception):
    """The database is locked, full or gone. Nothing was written, and trying again may work."""


class Writer:
    def __init__(self, engine: AsyncEngine) -> None:
        self._engine = engine.execution_options(writing=True)
        self._statements = statements(insert)
        self._jobs: list[_Job] = []
        self._task: asyncio.Task[None] | None = None

    def commit(self, writes: Sequence[Write]) -> asyncio.Future[set[str]]:
        """Queue at once, in the order of the calls. The result is the keys of the new messages."""
        done: asyncio.Future[set[str]] = asyncio.get_running_loop().create_future()
        self._jobs.append((writes, done))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        return done

    async def close(self) -> None:
        if self._task:
            await self._task

    async def _drain(self) -> None:
        while self._jobs:
            jobs, self._jobs = self._jobs, []
            await self._commit(jobs)

    async def _commit(self, jobs: list[_Job]) -> None:
        try:
            new = await self._execute([write for writes, _ in jobs for write in writes])
        except OperationalError as error:
            _fail(jobs, StoreUnavailable(str(error.orig)))
        except Exception as error:
            if len(jobs) == 1:
                _fail(jobs, error)
                return
            for job in jobs:  # one bad row must not take its neighbours with it
                await self._commit([job])
        else:
            for writes, done in jobs:
                own = new.intersection(
                    row["key"] for statement, row in writes if statement is Statement.MESSAGE
                )
                new -= own  # of two copies in one group, only the first is new
                if not done.cancelled():
                    done.set_result(own)

    async def _execute(self, writes: list[Write]) -> set[str]:
        rows: defaultdict[Statement, list[dict[str, Any]]] = defaultdict(list)
        for statement, row in writes:
            rows[statement].append(row)
        new: set[str] = set()
        if rows:
            async with self._engine.begin() as connection:
                for statement in sorted(rows):
                    result = await connection.execute(self._statements[statement], rows[statement])
                    if statement is Statement.MESSAGE:
                        new.update(result.scalars())
        return new


def _fail(jobs: list[_Job], error: Exception) -> None:
    for _, done in jobs:
        if not done.cancelled():
            done.set_exception(error)

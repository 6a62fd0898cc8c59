"""Work that reaches one worker and belongs to another waits in a table, so it outlives either of them."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import takewhile
from typing import Any

from orchestrator.hub.ports import Partition
from orchestrator.runtime.tasks import Tasks
from orchestrator.store.connection import Rows
from orchestrator.store.outages import RETRY_SECONDS, retry_outages
from orchestrator.store.postgres_connection import PostgresConnection, notification
from orchestrator.store.prepared import Query
from orchestrator.workers.notifications import Notifications, pause

log = logging.getLogger(__name__)

Body = dict[str, Any]
Handler = Callable[[Body], Awaitable[Body | None]]
"""Returns the answer for one who asked, or None. If it raises, it is tried again."""
_Begun = dict[int, asyncio.Task[None]]
"""By `seq`, in the order in which they were begun."""

_MOST_AT_ONCE = 500
_ATTEMPTS = 10
_NOW = "extract(epoch FROM now())::float8"
_STALE = Query(
    f"DELETE FROM errands WHERE at < {_NOW} - 86400 "
    "AND EXISTS (SELECT 1 FROM messages WHERE messages.at > errands.at + 86400)",
    [],
)
"""A day old by the log too, since the database's machine may have the wrong time as well."""


class JobQueue:
    def __init__(self, connection: PostgresConnection, notifications: Notifications) -> None:
        self._connection = connection
        self._notifications = notifications

    async def put(self, partition: Partition, kind: str, body: Body, at: float | None = None) -> int:
        """Return once it is stored. JobQueue of one kind are begun in the order of `at`, or else of now."""
        stored = Query(
            f"INSERT INTO errands (share, kind, at, body) VALUES (?, ?, COALESCE(?, {_NOW}), ?) "
            "RETURNING seq",
            [str(partition), kind, at, json.dumps(body)],
        )
        return int(
            (await self._connection.run([stored, notification(_topic(partition, kind))], writing=True))[0][0]
        )

    async def ask(self, partition: Partition, kind: str, body: Body, seconds: float) -> Body:
        """Raises `TimeoutError` if no worker has answered in that time."""
        seq = await self.put(partition, kind, body)
        try:
            with self._notifications.subscribe(f"answer {seq}") as answered:
                query = Query("SELECT answer FROM errands WHERE seq = ? AND answer IS NOT NULL", [seq])
                async with asyncio.timeout(seconds):
                    while not (found := await self._connection.run([query])):
                        await answered.wait()
        finally:
            await self._connection.run([_deletion(seq)])
        answer: Body = json.loads(found[0][0])
        return answer

    async def run(
        self, partition: Partition, kind: str, handle: Handler, patience: Callable[[], float]
    ) -> None:
        """For the partition's holder. `patience` is how long an earlier errand may still be on its way."""
        begun: _Begun = {}
        failing: set[int] = set()
        tasks = Tasks()
        try:
            with self._notifications.subscribe(_topic(partition, kind)) as arrived:
                await self._surely(_STALE)
                while True:
                    found = await self._waiting(partition, kind, begun, float("inf"))
                    if found and (seconds := patience()):
                        await asyncio.sleep(seconds)
                        found = await self._waiting(partition, kind, begun, found[-1][1])
                    if failing or not found:  # none may overtake one that is being tried again
                        await pause(arrived, RETRY_SECONDS)
                        continue
                    for seq, _, body in found:
                        work = self._do(seq, partial(handle, json.loads(body)), begun, failing)
                        begun[seq] = tasks.spawn(work)
                        begun[seq].add_done_callback(partial(_forget, seq, begun, failing))
        finally:
            await tasks.cancel()

    async def _waiting(self, partition: Partition, kind: str, begun: _Begun, until: float) -> Rows:
        return await self._surely(
            Query(
                "SELECT seq, at, body FROM errands WHERE share = ? AND kind = ? AND answer IS NULL "
                "AND at <= ? AND seq != ALL(?) ORDER BY at, seq LIMIT ?",
                [str(partition), kind, until, list(begun), _MOST_AT_ONCE - len(begun)],
            )
        )

    async def _do(
        self, seq: int, handle: Callable[[], Awaitable[Body | None]], begun: _Begun, failing: set[int]
    ) -> None:
        answer = None
        for _ in range(_ATTEMPTS):
            try:
                answer = await handle()
                break
            except Exception as error:
                log.warning("What another worker received could not be handled (%r).", error)
                failing.add(seq)
                await asyncio.sleep(RETRY_SECONDS)
                # An outage uses up no attempts, however long it lasts.
                await self._surely(Query("UPDATE errands SET at = at WHERE seq = ?", [seq]))
                # Of those that failed together, any may be the first to see the database again.
                if earlier := [begun[each] for each in takewhile(lambda each: each != seq, begun)]:
                    await asyncio.wait(earlier)
        if answer is None:
            await self._surely(_deletion(seq))
        else:
            stored = Query("UPDATE errands SET answer = ? WHERE seq = ?", [json.dumps(answer), seq])
            await self._surely(stored, notification(f"answer {seq}"))

    async def _surely(self, *queries: Query) -> Rows:
        return await retry_outages(lambda: self._connection.run(queries))


def _forget(seq: int, begun: _Begun, failing: set[int], _: object) -> None:
    del begun[seq]
    failing.discard(seq)


def _topic(partition: Partition, kind: str) -> str:
    return f"errand {kind} for {partition}"


def _deletion(seq: int) -> Query:
    return Query("DELETE FROM errands WHERE seq = ?", [seq])

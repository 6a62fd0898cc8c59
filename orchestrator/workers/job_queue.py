"""Work that reaches one worker and belongs to another waits in a table, so it outlives either of them."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import takewhile
from typing import Any

from sqlalchemy import Double, all_, bindparam, cast, delete, exists, extract, func, insert, select, update
from tenacity import RetryCallState, retry, stop_after_attempt

from orchestrator.hub.ports import Partition
from orchestrator.runtime.tasks import Tasks
from orchestrator.store.connection import Rows
from orchestrator.store.outages import RETRY_SECONDS, retry_outages
from orchestrator.store.postgres_connection import NOTIFY, PostgresConnection
from orchestrator.store.prepared import Prepared, Query
from orchestrator.store.tables import jobs, messages
from orchestrator.workers.notifications import Notifications, pause

log = logging.getLogger(__name__)

Body = dict[str, Any]
Handler = Callable[[Body], Awaitable[Body | None]]
"""Returns the answer for one who asked, or None. If it raises, it is tried again."""
_Begun = dict[int, asyncio.Task[None]]
"""By `seq`, in the order in which they were begun."""

_MOST_AT_ONCE = 500
_ATTEMPTS = 10
_DAY = 86_400

_j, _NOW = jobs.c, cast(extract("epoch", func.now()), Double)
_THIS = _j.seq == bindparam("job")
_PUT = Prepared(
    insert(jobs)
    .values(
        partition=bindparam("partition"),
        kind=bindparam("kind"),
        body=bindparam("body"),
        at=func.coalesce(bindparam("at"), _NOW),
    )
    .returning(_j.seq)
)
_WAITING = Prepared(
    select(_j.seq, _j.at, _j.body)
    .filter_by(partition=bindparam("partition"), kind=bindparam("kind"), answer=None)
    .where(_j.at <= bindparam("until"), _j.seq != all_(bindparam("begun")))
    .order_by(_j.at, _j.seq)
    .limit(bindparam("count"))
)
_ANSWER = Prepared(select(_j.answer).where(_THIS, _j.answer.is_not(None)))
_SET_ANSWER = Prepared(update(jobs).where(_THIS).values(answer=bindparam("answer")))
_TOUCH = Prepared(update(jobs).where(_THIS).values(at=_j.at))
_DELETE = Prepared(delete(jobs).where(_THIS))
_DELETE_STALE = Prepared(
    delete(jobs).where(_j.at < _NOW - _DAY, exists().where(messages.c.at > _j.at + _DAY))
)
"""A day old by the log too, since the database's machine may have the wrong time as well."""


class JobQueue:
    def __init__(self, connection: PostgresConnection, notifications: Notifications) -> None:
        self._connection = connection
        self._notifications = notifications

    async def put(self, partition: Partition, kind: str, body: Body, at: float | None = None) -> int:
        """Return once it is stored. Jobs of one kind are begun in the order of `at`, or else of now."""
        job = _PUT(partition=str(partition), kind=kind, at=at, body=json.dumps(body))
        rows = await self._connection.run([job, NOTIFY(topic=_topic(partition, kind))], writing=True)
        return int(rows[0][0])

    async def ask(self, partition: Partition, kind: str, body: Body, seconds: float) -> Body:
        """Raises `TimeoutError` if no worker has answered in that time."""
        seq = await self.put(partition, kind, body)
        try:
            with self._notifications.subscribe(f"answer {seq}") as answered:
                async with asyncio.timeout(seconds):
                    while not (found := await self._connection.run([_ANSWER(job=seq)])):
                        await answered.wait()
        finally:
            await self._connection.run([_DELETE(job=seq)])
        answer: Body = json.loads(found[0][0])
        return answer

    async def run(
        self, partition: Partition, kind: str, handle: Handler, patience: Callable[[], float]
    ) -> None:
        """For the partition's holder. `patience` is how long an earlier job may still be on its way."""
        begun: _Begun = {}
        failing: set[int] = set()
        tasks = Tasks()
        try:
            with self._notifications.subscribe(_topic(partition, kind)) as arrived:
                await self._execute(_DELETE_STALE())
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
        room = _MOST_AT_ONCE - len(begun)
        return await self._execute(
            _WAITING(partition=str(partition), kind=kind, until=until, begun=list(begun), count=room)
        )

    async def _do(
        self, seq: int, handle: Callable[[], Awaitable[Body | None]], begun: _Begun, failing: set[int]
    ) -> None:
        async def recover(state: RetryCallState) -> None:
            error = state.outcome and state.outcome.exception()
            log.warning("What another worker received could not be handled (%r).", error)
            failing.add(seq)
            await asyncio.sleep(RETRY_SECONDS)
            # An outage uses up no attempts, however long it lasts, so wait until a write works.
            await self._execute(_TOUCH(job=seq))
            # Of those that failed together, any may be the first to see the database again.
            if earlier := [begun[each] for each in takewhile(lambda each: each != seq, begun)]:
                await asyncio.wait(earlier)

        @retry(stop=stop_after_attempt(_ATTEMPTS), after=recover, retry_error_callback=lambda _: None)
        async def attempt() -> Body | None:
            return await handle()

        if (answer := await attempt()) is None:
            await self._execute(_DELETE(job=seq))
        else:
            await self._execute(
                _SET_ANSWER(job=seq, answer=json.dumps(answer)), NOTIFY(topic=f"answer {seq}")
            )

    async def _execute(self, *queries: Query) -> Rows:
        return await retry_outages(lambda: self._connection.run(queries))


def _forget(seq: int, begun: _Begun, failing: set[int], _: object) -> None:
    del begun[seq]
    failing.discard(seq)


def _topic(partition: Partition, kind: str) -> str:
    return f"job {kind} for {partition}"

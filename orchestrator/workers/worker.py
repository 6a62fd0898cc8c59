"""One worker among others: it takes partitions that are free, and hands some over when it has too many."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Awaitable, Callable

from orchestrator.hub.hub import Hub
from orchestrator.hub.ports import Partition
from orchestrator.runtime.backoff import Backoff
from orchestrator.runtime.errors import LocksLost, OperatorError, Unreachable
from orchestrator.runtime.tasks import Tasks
from orchestrator.store.outages import UNAVAILABLE, StoreUnavailable, retry_outages
from orchestrator.store.postgres_connection import PostgresConnection
from orchestrator.workers.job_queue import Handler, JobQueue
from orchestrator.workers.locks import Locks, Peers
from orchestrator.workers.notifications import Notifications, gap_in, pause

log = logging.getLogger(__name__)

Work = Callable[[asyncio.Event], Awaitable[None]]
"""Serves a partition until the event is set."""

_BEAT_SECONDS = 0.25
_DEFER_SECONDS = 0.75
"""How long a free partition is left for a less busy worker."""
_UNEVEN_SECONDS = 3
"""So that a worker which starts and dies again is handed nothing."""
_RELUCTANT_SECONDS = 600
"""After failing to serve a partition, a worker takes it only if no other does."""
_CLOSE_SECONDS = 5
_SETTINGS_SECONDS = 2


class Worker:
    def __init__(self, hub: Hub, connection: PostgresConnection) -> None:
        self._hub = hub
        self._connection = connection
        self._locks = Locks(connection)
        self.notifications = Notifications()
        self.jobs = JobQueue(connection, self.notifications)
        self.answers: dict[str, Handler] = {}
        """What this worker answers for others, by the kind of job, in every partition that it holds."""
        self.partitions: list[Partition] = []
        self.held: set[Partition] = set()
        self.peers = Peers()
        self._reading = asyncio.Lock()
        self._read_at = -math.inf
        self._retiring = False
        self._settled_at = 0.0
        """Until then, `peers` may not show the last partition that this worker gave up."""

    @classmethod
    async def join(cls, hub: Hub, discord_shards: int | None) -> "Worker":
        """`discord_shards` is None for a worker that does not serve Discord."""
        connection = hub.store.connection
        assert isinstance(connection, PostgresConnection)
        worker = cls(hub, connection)
        await connection.pin(worker.notifications.deliver)
        if discord_shards:
            await worker._locks.agree_on(discord_shards)
        worker.peers = await worker._locks.peers()
        return worker

    async def attend(self) -> None:
        """Keeps the session alive and follows the others. It ends only by raising `LocksLost`."""
        following = Tasks()
        following.spawn(self._follow_settings())
        following.spawn(self._follow_reloads())
        try:
            while not self._connection.lost:
                await asyncio.sleep(_BEAT_SECONDS)
                with contextlib.suppress(StoreUnavailable):
                    before, self.peers = self.peers, await self._locks.peers()
                    for partition in self.partitions:
                        if before.rivals(partition) - self.peers.rivals(partition):
                            self.notifications.deliver(gap_in(partition))
                    self.notifications.deliver("beat")
            raise LocksLost("the session has ended")
        finally:
            await following.cancel()

    async def read_settings(self) -> None:
        """Return once all that the others had set by now is known here. Callers share the reads."""
        asked_at = time.monotonic()
        async with self._reading:
            if self._read_at <= asked_at:
                began = time.monotonic()
                await self._hub.adopt_settings(lambda place: not any(s.holds(place) for s in self.held))
                self._read_at = began

    async def retire(self) -> None:
        """Take nothing more, and let the others know not to count on this worker."""
        self._retiring = True
        with contextlib.suppress(StoreUnavailable):
            for partition in self.partitions:
                await self._locks.withdraw(partition)

    async def serve(self, partition: Partition, work: Work, stopping: asyncio.Event) -> None:
        """Do the work whenever the partition is this worker's, until `stopping` is set."""
        # Before the first await, or the floor API would know only some shards
        self.partitions.append(partition)
        await self._locks.volunteer(partition)
        backoff, free_since, reluctant_until = Backoff(), time.monotonic(), math.inf
        if self.peers.taken(partition):
            log.info("Standing by for %s, which another worker serves.", partition)
        with self.notifications.subscribe("beat") as beat:
            while not stopping.is_set():
                if time.monotonic() > reluctant_until and not self._retiring:
                    await retry_outages(lambda: self._locks.volunteer(partition))
                    reluctant_until = math.inf
                first = reluctant_until == math.inf and len(self.held) <= self.peers.least_load(partition)
                if self.peers.taken(partition) or self._retiring:
                    free_since = time.monotonic()
                elif first or time.monotonic() - free_since > _DEFER_SECONDS:
                    try:
                        await self._hold(partition, work, stopping, beat)
                    except (Unreachable, *UNAVAILABLE) as error:
                        log.warning("Cannot serve %s just now. %s", partition, error)
                        if reluctant_until == math.inf:
                            await retry_outages(lambda: self._locks.withdraw(partition))
                        reluctant_until = time.monotonic() + _RELUCTANT_SECONDS
                        await backoff.wait()
                    free_since = time.monotonic()
                await pause(beat, 2 * _BEAT_SECONDS)

    async def _hold(
        self, partition: Partition, work: Work, stopping: asyncio.Event, beat: asyncio.Event
    ) -> None:
        # Before the first await, or every free partition would see the same low load
        self.held.add(partition)
        try:
            if await self._locks.claim(partition):
                try:
                    await self._hub.take(partition)
                    log.info("This worker now serves %s.", partition)
                    await self._work(partition, work, stopping, beat)
                finally:
                    await self._hub.leave(partition)
                    await self._release(partition)
        finally:
            self.held.discard(partition)

    async def _release(self, partition: Partition) -> None:
        try:
            await self._hub.store.try_commit([])
            await self._locks.release(partition)
        except StoreUnavailable:
            self._connection.drop()  # which frees the lock too, and stops any write that is still owed

    async def _work(
        self, partition: Partition, work: Work, stopping: asyncio.Event, beat: asyncio.Event
    ) -> None:
        over, answering, even_at = asyncio.Event(), Tasks(), time.monotonic()
        working = asyncio.ensure_future(work(over))
        for kind, handle in self.answers.items():
            answering.spawn(self.jobs.run(partition, kind, handle, patience=lambda: 0))
        try:
            while not (stopping.is_set() or working.done()):
                if (
                    time.monotonic() < self._settled_at
                    or len(self.held) <= self.peers.least_load(partition) + 1
                ):
                    even_at = time.monotonic()
                elif time.monotonic() - even_at > _UNEVEN_SECONDS and not self._hub.has_late_work(partition):
                    await self._hand_over(partition)
                    break
                await pause(beat, 2 * _BEAT_SECONDS)
            await answering.cancel()  # what is asked from now on is for the next holder
            await self._hub.leave(partition)
            over.set()
            await asyncio.wait([working], timeout=_CLOSE_SECONDS)
        finally:
            working.cancel()
            await answering.cancel()
            await asyncio.wait([working])
        if not working.cancelled():
            working.result()

    async def _hand_over(self, partition: Partition) -> None:
        log.info("Handing %s to a less busy worker, once its turns in flight have finished.", partition)
        self._settled_at = float("inf")
        try:
            await self._hub.drain(partition)
        finally:
            self._settled_at = time.monotonic() + _UNEVEN_SECONDS

    async def _follow_settings(self) -> None:
        with self.notifications.subscribe("settings") as changed:
            while True:
                with contextlib.suppress(*UNAVAILABLE):
                    await self.read_settings()
                await pause(changed, _SETTINGS_SECONDS)

    async def _follow_reloads(self) -> None:
        with self.notifications.subscribe("reload") as asked:
            while await asked.wait():
                asked.clear()
                try:
                    await self._hub.reload(everywhere=False)
                    log.info("Reloaded the config, as another worker has.")
                except (OperatorError, *UNAVAILABLE) as error:
                    log.error("Another worker has reloaded its config, and this one cannot. %s", error)

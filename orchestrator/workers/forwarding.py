"""For a platform that gives each event to any worker, as Slack does. All store theirs; one handles them."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from orchestrator.hub.ports import Partition
from orchestrator.platforms.forwarding import Receiver
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.tasks import Tasks
from orchestrator.store.outages import UNAVAILABLE, retry_outages
from orchestrator.workers.notifications import gap_in
from orchestrator.workers.worker import Work, Worker

REORDER_SECONDS = 0.1
"""How long an event waits for an earlier one that another worker may be storing."""

_GAP = "floorkeeper_gap"
_GAP_LEAD_SECONDS = 60
"""So that the holder hears of a gap before the events that follow it, whatever the clocks say."""


class JobForwarder:
    """A `Forwarder` through the job queue."""

    def __init__(self, worker: Worker, clock: Clock, partition: Partition) -> None:
        self._worker = worker
        self._clock = clock
        self._partition = partition
        self._gap_at: float | None = None
        self._marking = asyncio.Lock()
        self._tasks = Tasks()

    async def forward(self, event: Mapping[str, Any], at: float, wanted: Callable[[], bool]) -> None:
        try:
            if not wanted() and self._partition not in self._worker.held:
                await self._worker.read_settings()  # the holder may have enabled the channel just now
            if wanted():
                await self._mark_gap()
                await self._put(event, at)
        except UNAVAILABLE:
            self.report_gap()  # the platform's retries come minutes apart, and may run out
            raise

    def report_gap(self) -> None:
        if self._gap_at is None:
            self._gap_at = self._clock.now() - _GAP_LEAD_SECONDS
            self._tasks.spawn(retry_outages(self._mark_gap))

    async def serve(self, work: Work, stopping: asyncio.Event) -> None:
        await self._worker.serve(self._partition, work, stopping)

    async def deliver(self, receive: Receiver, catch_up: Callable[[], None], over: asyncio.Event) -> None:
        async def handle(event: Mapping[str, Any]) -> None:
            if event.get("type") == _GAP:
                catch_up()
            elif not await receive(event):
                raise RuntimeError("The event could not be handled")

        def patience() -> float:
            return REORDER_SECONDS if self._worker.peers.rivals(self._partition) else 0

        async def close_gaps() -> None:
            with self._worker.notifications.subscribe(gap_in(self._partition)) as gap:
                while await gap.wait():
                    gap.clear()
                    catch_up()

        tasks = Tasks()
        tasks.spawn(self._worker.jobs.run(self._partition, self._partition.platform, handle, patience))
        tasks.spawn(close_gaps())
        try:
            await over.wait()
        finally:
            await tasks.cancel()

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _mark_gap(self) -> None:
        """Callers resume in the order in which they called, so no event overtakes one that waits here."""
        async with self._marking:
            if self._gap_at is not None:
                await self._put({"type": _GAP}, self._gap_at)
                self._gap_at = None

    async def _put(self, event: Mapping[str, Any], at: float) -> None:
        await self._worker.jobs.put(self._partition, self._partition.platform, dict(event), at)

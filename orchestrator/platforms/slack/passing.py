"""With several workers, Slack gives each event to any of them. All store theirs, and one handles them."""

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from orchestrator.hub.ports import Partition
from orchestrator.platforms.slack.api import Payload
from orchestrator.platforms.slack.events import as_deletion
from orchestrator.platforms.slack.transport import Receiver
from orchestrator.runtime.tasks import Tasks
from orchestrator.store.outages import UNAVAILABLE, retry_outages
from orchestrator.workers.notifications import gap_in

if TYPE_CHECKING:
    from orchestrator.workers.worker import Worker

REORDER_SECONDS = 0.1
"""How long an event waits for an earlier one that another worker may be storing."""

_KIND = "slack"
_GAP = "floorkeeper_gap"
_GAP_LEAD_SECONDS = 60
"""So that the holder hears of a gap before the events that follow it, whatever the clocks say."""


class Passing:
    def __init__(
        self,
        worker: "Worker",
        partition: Partition,
        concerns: Callable[[Payload], bool],
        now: Callable[[], float] = time.time,
    ) -> None:
        self._now = now
        self._worker = worker
        self._partition = partition
        self._concerns = concerns
        self._gap_at: float | None = None
        self.tasks = Tasks()

    async def store(self, body: Payload) -> None:
        """Return when it may be acknowledged."""
        event = body.get("event")
        try:
            if event and not self._concerns(body) and self._partition not in self._worker.held:
                await self._worker.read_settings()  # the holder may have enabled the channel just now
            if event is None or self._concerns(body):
                at = float((event and (event.get("event_ts") or event.get("ts"))) or self._now())
                await self._mark_gap()
                await self._worker.jobs.put(self._partition, _KIND, _needed(body), at)
        except UNAVAILABLE:
            self.report_gap()  # Slack's retries come minutes apart, and may run out
            raise

    def report_gap(self) -> None:
        """Have the holder read from the channels what this worker may have missed."""
        if self._gap_at is None:
            self._gap_at = self._now() - _GAP_LEAD_SECONDS
            self.tasks.spawn(retry_outages(self._mark_gap))

    async def _mark_gap(self) -> None:
        if self._gap_at is not None:
            await self._worker.jobs.put(self._partition, _KIND, {"type": _GAP}, self._gap_at)
            self._gap_at = None

    async def handle(self, receive: Receiver, catch_up: Callable[[], None], over: asyncio.Event) -> None:
        """For the worker that holds the workspace."""

        async def pass_on(body: Payload) -> None:
            if body.get("type") == _GAP:
                catch_up()
            elif not await receive(body):
                raise RuntimeError("Slack's event could not be handled")

        def patience() -> float:
            return REORDER_SECONDS if self._worker.peers.rivals(self._partition) else 0

        async def close_gaps() -> None:
            with self._worker.notifications.subscribe(gap_in(self._partition)) as gap:
                while await gap.wait():
                    gap.clear()
                    catch_up()

        tasks = Tasks()
        tasks.spawn(self._worker.jobs.run(self._partition, _KIND, pass_on, patience))
        tasks.spawn(close_gaps())
        try:
            await over.wait()
        finally:
            await tasks.cancel()


def _needed(body: Payload) -> dict[str, Any]:
    """A shortcut, a deletion and an edit each bring a whole message that the hub may not keep."""
    kept = {name: value for name, value in body.items() if name != "token"}
    if message := body.get("message"):
        kept["message"] = {name: message[name] for name in ("ts", "thread_ts") if name in message}
    if event := body.get("event"):
        current = {name: value for name, value in event.items() if name != "previous_message"}
        kept["event"] = as_deletion(event) or current
    return kept

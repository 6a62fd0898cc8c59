"""What a platform asks of the workers, if it gives each event to any one of them."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol

from orchestrator.hub.ports import Partition

Receiver = Callable[[Mapping[str, Any]], Awaitable[bool]]
"""Takes an event that is known to be the platform's. Returns whether it may be acknowledged."""


class Forwarder(Protocol):
    """Brings one partition's events to the worker that holds it."""

    async def forward(self, event: Mapping[str, Any], at: float, wanted: Callable[[], bool]) -> None:
        """Store the event if, by the latest settings, it is wanted. Return when it may be acknowledged."""

    def report_gap(self) -> None:
        """Have the holder read from the channels what this worker may have missed."""

    async def serve(self, work: Callable[[asyncio.Event], Awaitable[None]], stopping: asyncio.Event) -> None:
        """Do the work whenever this worker is the holder, each time until the work's own event is set."""

    async def deliver(self, receive: Receiver, catch_up: Callable[[], None], over: asyncio.Event) -> None:
        """For the holder: take what every worker has forwarded, in the order of `at`, until `over` is set."""

    async def close(self) -> None: ...


Forwarding = Callable[[Partition], Forwarder]

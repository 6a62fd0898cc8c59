"""What workers tell each other through PostgreSQL's notifications. The data itself is in the tables."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Iterator

from orchestrator.hub.ports import Partition


class Notifications:
    def __init__(self) -> None:
        self._listeners: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    def deliver(self, topic: str) -> None:
        for heard in self._listeners.get(topic, ()):
            heard.set()

    @contextlib.contextmanager
    def subscribe(self, topic: str) -> Iterator[asyncio.Event]:
        """An event that is set by each notification. Clear it before looking."""
        self._listeners[topic].add(heard := asyncio.Event())
        try:
            yield heard
        finally:
            self._listeners[topic].discard(heard)
            if not self._listeners[topic]:
                del self._listeners[topic]


async def pause(until: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        # 3.11's `wait_for` loses a cancellation that comes with the event.
        async with asyncio.timeout(seconds):
            await until.wait()
    until.clear()


def gap_in(partition: Partition) -> str:
    """The topic for a broken connection of this partition, after which events may have been missed."""
    return f"gap in {partition}"

"""A queue for each channel, so that neither a long catch-up nor a flood delays another channel."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from orchestrator.runtime.tasks import Tasks

Q = TypeVar("Q")


class ChannelQueues(Generic[Q]):
    """A queue is made when it is first needed, and lasts until the task that drains it returns."""

    def __init__(
        self, tasks: Tasks, new: Callable[[], Q], drain: Callable[[str, Q], Awaitable[None]]
    ) -> None:
        self._tasks = tasks
        self._new = new
        self._drain = drain
        self._open: dict[str, tuple[Q, asyncio.Task[None]]] = {}

    def __contains__(self, channel: str) -> bool:
        return channel in self._open

    def open(self, channel: str) -> Q:
        if channel not in self._open:
            queue = self._new()
            self._open[channel] = queue, self._tasks.spawn(self._run(channel, queue))
        return self._open[channel][0]

    def task(self, channel: str) -> asyncio.Task[None]:
        return self._open[channel][1]

    async def _run(self, channel: str, queue: Q) -> None:
        try:
            await self._drain(channel, queue)
        finally:
            del self._open[channel]

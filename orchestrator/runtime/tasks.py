"""Background tasks that have an owner: held by reference, their failures logged, cancelled together."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from orchestrator.runtime.errors import without_message

log = logging.getLogger(__name__)

T = TypeVar("T")
Selector = Callable[[Any], bool] | None
"""Picks tasks by the tag that they were started with. None picks all."""


class Tasks:
    def __init__(self) -> None:
        self._running: dict[asyncio.Task[Any], object] = {}

    def spawn(self, work: Coroutine[Any, Any, T], tag: object = None) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running[task] = tag
        task.add_done_callback(self._ended)
        return task

    async def wait(self, which: Selector = None) -> None:
        """Until none is left, including any that are started meanwhile."""
        while tasks := self.running(which):
            await asyncio.wait(tasks)

    async def cancel(self, which: Selector = None) -> None:
        while tasks := self.running(which):
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def finish(self, seconds: float) -> None:
        """Cancel those that take longer than this."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.wait(), seconds)
        await self.cancel()

    def running(self, which: Selector = None) -> list[asyncio.Task[Any]]:
        return [task for task, tag in self._running.items() if which is None or (tag and which(tag))]

    def _ended(self, task: asyncio.Task[Any]) -> None:
        del self._running[task]
        if not task.cancelled() and (error := task.exception()):
            log.error("A background task failed: %s", without_message(error))


async def unless_stopped(work: Coroutine[Any, Any, T], stopping: asyncio.Event) -> T | None:
    """The work's result, or None if it was cancelled because `stopping` was set first."""
    working, stopped = asyncio.create_task(work), asyncio.create_task(stopping.wait())
    try:
        await asyncio.wait([working, stopped], return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopped.cancel()
        working.cancel()
        await asyncio.wait([working])
    return None if working.cancelled() else working.result()

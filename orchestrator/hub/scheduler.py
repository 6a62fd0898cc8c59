"""Gets decisions made, taking the channels in turn so that a flood in one delays only that one."""

import asyncio
import threading
from collections.abc import Callable
from functools import partial
from heapq import heappop, heappush
from itertools import count
from queue import Queue
from typing import Any, NamedTuple

from orchestrator.runtime.batching import settle
from orchestrator.runtime.mailbox import Mailbox
from orchestrator.runtime.offloading import Suspender
from orchestrator.turns.decision import Decision
from orchestrator.turns.messages import Message

_THREADS = 2
_AT_ONCE = 64
"""Decisions begun in one pass of the event loop."""
_ORDINARY_CHARACTERS = 200
"""A longer message uses up its channel's turn for longer."""
_LONG_CHARACTERS = 1000
"""Even reading such a message takes too long for the event loop."""


class _Job(NamedTuple):
    message: Message
    work: Callable[[], Any]
    done: asyncio.Future[Any]


class _FairQueue(Queue[_Job | None]):
    """Jobs leave in the order in which they would start if the busy channels shared the time equally."""

    def _init(self, maxsize: int) -> None:
        self.queue: list[tuple[float, int, _Job | None]] = []
        self._arrivals = count()
        self._now = 0.0
        self._busy_until: dict[str, float] = {}

    def _put(self, job: _Job | None) -> None:
        start = 0.0
        if job:
            channel = job.message.place.channel
            start = max(self._now, self._busy_until.get(channel, 0))
            self._busy_until[channel] = start + 1 + len(job.message.text) / _ORDINARY_CHARACTERS
        heappush(self.queue, (start, next(self._arrivals), job))

    def _get(self) -> _Job | None:
        self._now, _, job = heappop(self.queue)
        if not self.queue:
            self._busy_until.clear()
        return job


class Scheduler:
    """A decision runs on the event loop, and its slow steps, such as the encoder, on threads."""

    def __init__(self) -> None:
        self._suspender = Suspender()
        self._new = _FairQueue()
        self._slow = _FairQueue()
        self._home = Mailbox(asyncio.get_running_loop())
        for _ in range(_THREADS):
            threading.Thread(target=self._work, name="decide", daemon=True).start()

    async def decide(self, message: Message, decide: Callable[[], Decision], *, waits: bool) -> Decision:
        """One that `waits` for something on the event loop must run there, however long its message."""
        in_thread = partial(self._submit, self._slow, message)
        if len(message.text) > _LONG_CHARACTERS and not waits:
            decision: Decision = await in_thread(decide)
            return decision
        if not self._new.queue:
            self._home.loop.call_soon(self._admit)
        await self._submit(self._new, message, decide)
        decision = await self._suspender.run(decide, in_thread)
        await asyncio.sleep(0)  # the batch's other decisions go first, while the model is in the CPU's cache
        return decision

    def close(self) -> None:
        for _ in range(_THREADS):
            self._slow.put(None)

    def _submit(self, queue: _FairQueue, message: Message, work: Callable[[], Any]) -> asyncio.Future[Any]:
        queue.put(job := _Job(message, work, self._home.loop.create_future()))
        return job.done

    def _admit(self) -> None:
        """Stops at a channel's second job, so the busier the loop is, the less of it a flood can have."""
        served: set[str] = set()
        while self._new.queue and len(served) < _AT_ONCE and (job := self._new.get()):
            settle(job.done, None)
            if job.message.place.channel in served:
                break
            served.add(job.message.place.channel)
        if self._new.queue:
            self._home.loop.call_soon(self._admit)

    def _work(self) -> None:
        while job := self._slow.get():
            try:
                self._home.post(settle, job.done, job.work())
            except Exception as error:
                self._home.post(settle, job.done, error)

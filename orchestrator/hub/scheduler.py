"""Makes decisions on threads, taking the channels in turn so that a flood in one delays only that one."""

import asyncio
import threading
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from queue import Queue
from typing import NamedTuple

from orchestrator.runtime.batching import settle
from orchestrator.runtime.mailbox import Mailbox
from orchestrator.turns.decision import Decision
from orchestrator.turns.messages import Message

_THREADS = 2
"""The encoder lets go of Python's lock, so one thread can use it while the other does the rest."""
_ORDINARY_CHARACTERS = 200
"""A longer message uses up its channel's turn for longer."""


class _Job(NamedTuple):
    message: Message
    decide: Callable[[], Decision]
    done: asyncio.Future[Decision]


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
    def __init__(self) -> None:
        self._jobs = _FairQueue()
        self._home = Mailbox(asyncio.get_running_loop())
        for _ in range(_THREADS):
            threading.Thread(target=self._work, name="decide", daemon=True).start()

    def decide(self, message: Message, decide: Callable[[], Decision]) -> asyncio.Future[Decision]:
        self._jobs.put(job := _Job(message, decide, self._home.loop.create_future()))
        return job.done

    def close(self) -> None:
        for _ in range(_THREADS):
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                self._home.post(settle, job.done, job.decide())
            except Exception as error:
                self._home.post(settle, job.done, error)

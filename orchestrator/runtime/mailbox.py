"""Gets calls from other threads onto an event loop, waking it once for as many as have piled up."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from typing import Any


class Mailbox:
    """Each wake-up is a system call that hands Python's lock to another thread, which is slow under load."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._calls: deque[tuple[Callable[..., object], tuple[Any, ...]]] = deque()
        self._woken = False

    def post(
        self,
        function: Callable[..., object],
        *arguments: Any,
        wake_from: asyncio.AbstractEventLoop | None = None,
    ) -> None:
        """From any thread. Calls are made in order, and not at all once the loop has closed."""
        self._calls.append((function, arguments))
        if not self._woken:
            self._woken = True
            if wake_from:
                wake_from.call_soon(self._wake)
            else:
                self._wake()

    def _wake(self) -> None:
        with contextlib.suppress(RuntimeError):
            self.loop.call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._woken = False
        while self._calls:
            function, arguments = self._calls.popleft()
            self.loop.call_soon(function, *arguments)

"""Spaces out attempts at something that keeps failing."""

import asyncio
import random
import time
from collections.abc import Iterator

_FREE_ATTEMPTS = 2
_FIRST_SECONDS = 0.5
_LONGEST_SECONDS = 30
_STEADY_SECONDS = 10
"""A connection that has lasted this long was not a failure."""


def growing_delays() -> Iterator[float]:
    """Each is about twice the last, up to a limit, and uneven so that those who failed together part."""
    seconds = _FIRST_SECONDS
    while True:
        yield seconds * random.uniform(0.75, 1)
        seconds = min(seconds * 2, _LONGEST_SECONDS)


class Backoff:
    """For connections, where only the time until the next attempt tells whether one failed."""

    def __init__(self) -> None:
        self._attempts = 0
        self._delays = growing_delays()
        self._last_at = 0.0

    async def wait(self) -> None:
        """Call before each attempt. The first in a row go at once, and after them each wait doubles."""
        if time.monotonic() - self._last_at >= _STEADY_SECONDS:
            self._attempts, self._delays = 0, growing_delays()
        self._attempts += 1
        if self._attempts > _FREE_ATTEMPTS:
            await asyncio.sleep(next(self._delays))
        self._last_at = time.monotonic()

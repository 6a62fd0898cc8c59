"""Spaces out reconnections."""

import asyncio
import random
import time

_FREE_ATTEMPTS = 2
_FIRST_SECONDS = 0.5
_LONGEST_SECONDS = 30
_STEADY_SECONDS = 10
"""A connection that has lasted this long was not a failure."""


class Backoff:
    """No error tells that a connection failed, as tenacity would need: only how soon the next is made."""

    def __init__(self) -> None:
        self._attempts = 0
        self._seconds = _FIRST_SECONDS
        self._last_at = 0.0

    async def wait(self) -> None:
        """Call before each attempt. The first in a row go at once, and after them each wait doubles."""
        if time.monotonic() - self._last_at >= _STEADY_SECONDS:
            self._attempts, self._seconds = 0, _FIRST_SECONDS
        self._attempts += 1
        if self._attempts > _FREE_ATTEMPTS:
            seconds, self._seconds = self._seconds, min(self._seconds * 2, _LONGEST_SECONDS)
            await asyncio.sleep(seconds * random.uniform(0.75, 1))  # so that those who failed together part
        self._last_at = time.monotonic()

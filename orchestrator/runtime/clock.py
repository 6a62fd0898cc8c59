"""The time as the chat platforms have it, whatever this machine's clock says."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable
from email.utils import parsedate_to_datetime

log = logging.getLogger(__name__)

TOLERANCE_SECONDS = 2
"""Beside the whole seconds of an HTTP date: a server may cache it, and its own clock is not exact."""


class Clock:
    """The machine's own until a platform has told the time. After that, setting it has no effect."""

    def __init__(self) -> None:
        self._monotonic_zero: float | None = None
        self._told = asyncio.Event()

    def now(self) -> float:
        """Seconds since the epoch, for what is stored or compared with a message. Waits are monotonic."""
        return time.time() if self._monotonic_zero is None else self._monotonic_zero + time.monotonic()

    def monotonic(self) -> float:
        return time.monotonic()

    def call_later(self, seconds: float, callback: Callable[[], object]) -> asyncio.Handle:
        """Every wait in the hub comes through here, so a test can let time pass without waiting."""
        return asyncio.get_running_loop().call_later(seconds, callback)

    async def sleep(self, seconds: float) -> None:
        over = asyncio.Event()
        timer = self.call_later(seconds, over.set)
        try:
            await over.wait()
        finally:
            timer.cancel()

    @contextlib.asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        async with asyncio.timeout(None) as limit:
            timer = self.call_later(seconds, lambda: limit.reschedule(0))
            try:
                yield
            finally:
                timer.cancel()

    @property
    def confirmed(self) -> bool:
        """Whether a platform has told the time."""
        return self._told.is_set()

    async def confirmation(self) -> None:
        await self._told.wait()

    @property
    def skew(self) -> float:
        """By how many seconds the machine's clock is ahead."""
        return time.time() - self.now()

    def set_by(self, date: str | None, *, took: float) -> None:
        """Take in the `Date` header of a platform's answer. It was written during the request."""
        try:
            earliest = parsedate_to_datetime(date or "").timestamp()
        except ValueError:
            return

        def fits(now: float) -> bool:
            return -TOLERANCE_SECONDS <= now - earliest <= took + 1 + TOLERANCE_SECONDS

        if fits(own := time.time()):
            self._monotonic_zero = own - time.monotonic()  # which is the more exact
        elif not fits(self.now()):
            self._monotonic_zero = earliest - time.monotonic()  # ahead, it could hide the next message
            log.warning("%s The hub goes by the platform's.", describe_skew(self.skew))
        self._told.set()


def describe_skew(seconds: float) -> str:
    units = (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1))
    unit, size = next((each for each in units if abs(seconds) >= 1.5 * each[1]), units[-1])
    way = "ahead of" if seconds > 0 else "behind"
    return f"This machine's clock is {abs(seconds) / size:.0f} {unit} {way} the platform's."

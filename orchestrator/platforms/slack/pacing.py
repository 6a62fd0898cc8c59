"""Catching up's calls to Slack: few at once, tried again, and never sooner than Slack asks."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from orchestrator.platforms.slack.api import ApiError
from orchestrator.runtime.backoff import growing_delays

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_URGENT = 4
"""At once. The rate limit on history is the workspace's, and looking up a post needs it too."""
COURTESY_SECONDS = 1.0
"""After a rate limit, what is not urgent lets the rest go first for this long."""


class Pacing:
    def __init__(self) -> None:
        self._urgent = asyncio.Semaphore(MAX_URGENT)
        self._other = asyncio.Semaphore(1)
        self._limited_until: dict[str, float] = {}

    async def insist(self, method: str, call: Callable[[], Awaitable[T]], *, urgent: bool) -> T:
        """Raises `ApiError` only if Slack refuses for good. Each `method` has a rate limit of its own."""
        delays = growing_delays()
        while True:
            try:
                async with self._urgent if urgent else self._other:
                    if until := self._limited_until.get(method):
                        await asyncio.sleep(until + (0 if urgent else COURTESY_SECONDS) - time.monotonic())
                    return await call()
            except ApiError as error:
                if error.final:
                    raise
                delay = max(error.retry_seconds or 0, next(delays))
                if error.code == "ratelimited":
                    self._limited_until[method] = time.monotonic() + delay
                else:
                    log.warning("Cannot catch up on Slack yet (%s).", error)
                    await asyncio.sleep(delay)

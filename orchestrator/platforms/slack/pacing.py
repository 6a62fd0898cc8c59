"""Catching up's calls to Slack: few at once, tried again, and never sooner than Slack asks."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import RetryCallState, retry

from orchestrator.platforms.slack.api import UNLESS_FINAL, as_slack_asks, failure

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

    async def call(self, method: str, call: Callable[[], Awaitable[T]], *, urgent: bool) -> T:
        """Raises `ApiError` only if Slack refuses for good. Each `method` has a rate limit of its own."""

        def note(attempt: RetryCallState) -> None:
            if (error := failure(attempt)).code == "ratelimited":
                self._limited_until[method] = time.monotonic() + attempt.upcoming_sleep
            else:
                log.warning("Cannot catch up on Slack yet (%s).", error)

        @retry(retry=UNLESS_FINAL, wait=as_slack_asks, before_sleep=note)
        async def paced() -> T:
            async with self._urgent if urgent else self._other:
                if until := self._limited_until.get(method):
                    await asyncio.sleep(until + (0 if urgent else COURTESY_SECONDS) - time.monotonic())
                return await call()

        return await paced()

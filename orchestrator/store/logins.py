"""Paces logins to Discord's gateway across restarts and workers, since 1,000 in a day reset the token."""

import asyncio
import logging
import time

from orchestrator.runtime.clock import Clock
from orchestrator.store.outages import retry_outages
from orchestrator.store.prepared import Query
from orchestrator.store.store import Store

log = logging.getLogger(__name__)

DAY = 86_400
BETWEEN_LOGINS_SECONDS = 5
"""Discord takes one login in this time."""


def gap_seconds(logins_today: int) -> float:
    """Under 1 s up to 44 logins, and 5 s at 100. The gaps before the 804th add up to more than a day."""
    return logins_today**2 / 2000


class Logins:
    def __init__(self, store: Store, clock: Clock | None = None) -> None:
        self._clock = clock
        self._connection = store.connection
        self._turn = asyncio.Lock()

    async def take(self, shard: int) -> None:
        """Wait until this shard may log in, and count that it does."""
        async with self._turn:
            # Setting the machine's clock neither shortens nor lengthens the wait.
            zero = (self._clock.now() if self._clock else time.time()) - time.monotonic()
            attempt = lambda: self._try(shard, zero + time.monotonic())  # noqa: E731
            while (wait := await retry_outages(attempt)) is not None:  # noqa: ASYNC110
                await asyncio.sleep(wait)

    async def _try(self, shard: int, now: float) -> float | None:
        """How long to wait before trying again, or None once it is counted."""
        recent = await self._connection.run(
            [Query("SELECT seq, at, shard FROM logins WHERE at > ?", [now - DAY])]
        )
        if any(at > now for _, at, _ in recent):
            # A clock that was ahead dated them. They still count, and cannot have been later than now.
            await self._connection.run(
                [Query("UPDATE logins SET at = ? WHERE at > ?", [now, now])], writing=True
            )
            return 0
        seq, at, last_shard = max(map(tuple, recent), default=(0, 0, shard))
        gap = max(gap_seconds(len(recent)), BETWEEN_LOGINS_SECONDS * (last_shard != shard))
        if (wait := at + gap - now) > 0:
            if wait > BETWEEN_LOGINS_SECONDS:
                log.warning("Waiting %d s for Discord, after %d logins in a day.", wait, len(recent))
            return float(wait)
        counted = [
            Query("DELETE FROM logins WHERE at <= ?", [now - DAY]),
            # Of two workers that have come this far, only one can take the next number.
            Query(
                "INSERT INTO logins VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING seq",
                [seq + 1, now, shard],
            ),
        ]
        return None if await self._connection.run(counted, writing=True) else 0

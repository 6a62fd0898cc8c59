"""Paces logins to Discord's gateway across restarts and workers, since 1,000 in a day reset the token."""

import asyncio
import contextlib
import logging
import time

from sqlalchemy import delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from orchestrator.runtime.clock import Clock
from orchestrator.store.outages import retry_outages
from orchestrator.store.store import Store
from orchestrator.store.tables import logins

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
        self._store = store
        self._lock = asyncio.Lock()

    async def take(self, shard: int) -> None:
        """Wait until this shard may log in, and count that it does."""
        async with self._lock:
            # Setting the machine's clock neither shortens nor lengthens the wait.
            zero = (self._clock.now() if self._clock else time.time()) - time.monotonic()
            while not await retry_outages(lambda: self._try(shard, zero + time.monotonic())):
                pass

    async def _try(self, shard: int, now: float) -> bool:
        """False if it had to wait, or another worker came first."""
        async with self._store.transaction() as connection:
            await connection.execute(delete(logins).where(logins.c.at <= now - DAY))
            # A clock that was ahead dated these. They still count, and cannot have been later than now.
            await connection.execute(update(logins).where(logins.c.at > now).values(at=now))
            recent = (await connection.execute(select(logins))).all()
        seq, at, last_shard = max(map(tuple, recent), default=(0, 0, shard))
        gap = max(gap_seconds(len(recent)), BETWEEN_LOGINS_SECONDS * (last_shard != shard))
        if (wait := at + gap - now) <= 0:
            with contextlib.suppress(IntegrityError):  # of two workers, only one can take the next number
                async with self._store.transaction() as connection:
                    await connection.execute(insert(logins).values(seq=seq + 1, at=now, shard=shard))
                return True
        if wait > BETWEEN_LOGINS_SECONDS:
            log.warning("Waiting %d s for Discord, after %d logins in a day.", wait, len(recent))
        await asyncio.sleep(wait)
        return False

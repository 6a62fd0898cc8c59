"""A database that is locked, full or gone, and waiting for it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolExhausted

log = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_SECONDS = 1.0


class StoreUnavailable(Exception):
    """Nothing was acknowledged, and trying again may work."""


UNAVAILABLE = (StoreUnavailable, OperationalError, PoolExhausted)
"""What any query may raise for the same reasons."""


async def retry_outages(work: Callable[[], Awaitable[T]]) -> T:
    """Try for as long as it takes. This is for work that nobody will ask for again.

    A plain loop, since every turn passes through here several times and tenacity adds 40 µs to each call.
    """
    while True:
        try:
            return await work()
        except UNAVAILABLE as error:
            log.warning("The database is not available (%s). Trying again.", getattr(error, "orig", error))
            await asyncio.sleep(RETRY_SECONDS)

"""What every check for deletions does: it pages through the stored ids, well within the rate limits.

Whether a message that is not listed has been deleted, or is only hidden, is for each platform to prove.
"""

import asyncio
import time
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Container
from decimal import Decimal
from typing import TypeVar

Id = TypeVar("Id", int, Decimal)


async def unlisted(
    wanted: list[Id], read: Callable[[list[Id]], Awaitable[tuple[Container[Id], Id, Id]]]
) -> AsyncIterator[Id]:
    """`read` lists a page at either end of the sorted ids still in question, and says from where to where."""
    while wanted:
        listed, first, last = await read(wanted)
        start, end = bisect_left(wanted, first), bisect_right(wanted, last)
        for each in wanted[start:end]:
            if each not in listed:
                yield each
        wanted = wanted[:start] + wanted[end:] if start < end else []


class Pace:
    def __init__(self, requests: int) -> None:
        self._turns = deque([float("-inf")] * requests, requests)

    async def wait(self, seconds: float) -> None:
        """Until one more request makes no more than `requests` in that time."""
        now = time.monotonic()
        self._turns.append(max(now, self._turns[0] + seconds))
        await asyncio.sleep(self._turns[-1] - now)

"""Finds which stored messages Slack no longer has.

A message that is not shown may be deleted, or only hidden: history can lag behind a new message, and a free
plan hides all that are past a certain age. So an old one counts only where a still older one is shown.
"""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Sequence
from decimal import Decimal

from tenacity import retry, retry_if_exception, stop_after_attempt

from orchestrator.platforms.catch_up.deletions import Pace, unlisted
from orchestrator.platforms.slack.api import Api, ApiError, Listing, Payload, failure
from orchestrator.platforms.slack.rendering import thread_of
from orchestrator.platforms.slack.translation import TICK, moment
from orchestrator.turns.messages import Place

log = logging.getLogger(__name__)

LAG_SECONDS = 5
SURELY_SHOWN_SECONDS = 30 * 86_400
CALLS_PER_MINUTE = 12
"""Of Slack's 50 for history, and as many for replies."""

_MESSAGE_ID = re.compile(r"[1-9]\d{8,}\.\d{6}")


class Deletions:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._lock = asyncio.Lock()
        self._history, self._replies = Pace(CALLS_PER_MINUTE), Pace(CALLS_PER_MINUTE)

    async def among(self, place: Place, ids: Sequence[str]) -> AsyncIterator[str]:
        channel, thread, now = place.channel, thread_of(place), self._api.clock.now()
        wanted = sorted(
            Decimal(id) for id in ids if _MESSAGE_ID.fullmatch(id) and now - float(id) > LAG_SECONDS
        )
        try:
            try:
                absent, shows = await self._absent(channel, thread, wanted)
                judged_by = {each: each for each in absent}
            except ApiError as error:
                if error.code != "thread_not_found" or not _MESSAGE_ID.fullmatch(thread):
                    raise
                # Young replies may be hidden along with an old root.
                judged_by, shows = dict.fromkeys(wanted, Decimal(thread)), False
            # An empty channel vouches for nothing: a real one shows at least that the app has joined it.
            if not judged_by or not (shows or (await self._page(channel)).messages):
                return
            horizon = Decimal(now - SURELY_SHOWN_SECONDS)
            if old := sorted(each for each in set(judged_by.values()) if each < horizon):
                horizon = await self._first_shown(channel, old) or horizon
        except ApiError as error:
            log.info("Slack would not say what was deleted in channel %s (%s).", channel, error)
            return
        for each in sorted(judged_by):
            if judged_by[each] >= horizon:
                yield str(each)

    async def _absent(self, channel: str, thread: str, wanted: list[Decimal]) -> tuple[list[Decimal], bool]:
        """Those not shown, and whether anything was."""
        shows = False

        async def read(rest: list[Decimal]) -> tuple[set[Decimal], Decimal, Decimal]:
            nonlocal shows
            page = await self._page(channel, thread, oldest=rest[0] - TICK, latest=rest[-1] + TICK)
            shows |= bool(page.messages)
            present = {moment(each) for each in page.messages if each.get("subtype") != "tombstone"}
            reached = [moment(each) for each in page.messages if each["ts"] != thread]
            if page.more and thread:  # a thread is listed from its start, and a channel from its end
                return present, rest[0], max(reached, default=Decimal(0))
            return present, min(reached, default=rest[-1] + TICK) if page.more else rest[0], rest[-1]

        return [each async for each in unlisted(wanted, read)], shows

    async def _first_shown(self, channel: str, old: list[Decimal]) -> Decimal | None:
        """The oldest of these times before which Slack still shows a message."""
        low, high, middle = 0, len(old), 0
        while low < high:
            if any(map(_proves_its_age, (await self._page(channel, latest=old[middle])).messages)):
                high = middle
            else:
                low = middle + 1
            middle = (low + high) // 2
        return old[low] if low < len(old) else None

    async def _page(
        self, channel: str, thread: str = "", *, oldest: Decimal | None = None, latest: Decimal | None = None
    ) -> Listing:
        after, before = str(oldest) if oldest else None, str(latest) if latest else None
        async with self._lock:
            return await self._paced(channel, thread, after, before)

    @retry(
        retry=retry_if_exception(lambda error: isinstance(error, ApiError) and error.code == "ratelimited"),
        wait=lambda attempt: 2 * (failure(attempt).retry_seconds or 0),  # catching up goes first
        stop=stop_after_attempt(3),
        reraise=True,
    )
    async def _paced(self, channel: str, thread: str, oldest: str | None, latest: str | None) -> Listing:
        await (self._replies if thread else self._history).wait(60)
        return await self._api.page(channel, thread, oldest=oldest, latest=latest, cursor=None)


def _proves_its_age(payload: Payload) -> bool:
    """A thread's root might be shown for the sake of its younger replies."""
    return not payload.get("thread_ts") and payload.get("subtype") != "tombstone"

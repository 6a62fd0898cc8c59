"""The ⏳ on a message during a slow turn, since an app has no typing indicator.

Slack lets an app add 50 reactions a minute but remove only 20. So one is added only if its removal is
provided for: it takes one of a few slots, which stays taken until a minute after it has come off.
"""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tenacity import RetryCallState, retry, stop_after_attempt

from orchestrator.platforms.slack.api import UNLESS_FINAL, Api, ApiError, Payload, as_slack_asks
from orchestrator.runtime.tasks import Tasks

log = logging.getLogger(__name__)

EMOJI = "hourglass_flowing_sand"
SLOTS = 18
WINDOW_SECONDS = 60.0
CLOSE_SECONDS = 3.0

_ATTEMPTS = 30

_Key = tuple[str, str]
"""A channel and a message in it."""


class Reactions:
    def __init__(self, api: Api, own_user: str) -> None:
        self._api = api
        self._own_user = own_user
        self._tasks = Tasks()
        self._turns: Counter[_Key] = Counter()
        self._shown: dict[_Key, asyncio.Event] = {}
        """Each is set when its reaction should come off."""
        self._removed_at: deque[float] = deque()
        self._limited_until = 0.0
        self._closing = False

    @contextmanager
    def showing(self, channel: str, message_id: str) -> Iterator[None]:
        """The turn waits for neither call."""
        key = channel, message_id
        self._turns[key] += 1
        if key not in self._shown and self._has_slot():
            self._shown[key] = asyncio.Event()
            self._tasks.spawn(self._show(key, add=True))
        try:
            yield
        finally:
            self._turns[key] -= 1
            if not self._turns[key]:
                del self._turns[key]
                if key in self._shown:
                    self._shown[key].set()

    def clear_left(self, channel: str, history: Iterable[Payload]) -> None:
        """Take off those that a hub left behind when it was killed or cut off."""
        for payload in history:
            key = channel, payload["ts"]
            left = any(map(self._is_own, payload.get("reactions") or ()))
            if left and key not in self._shown and not self._closing:
                self._shown[key] = asyncio.Event()
                if key not in self._turns:
                    self._shown[key].set()
                self._tasks.spawn(self._show(key, add=False))

    async def close(self) -> None:
        self._closing = True
        for over in self._shown.values():
            over.set()
        await self._tasks.finish(CLOSE_SECONDS)

    def _is_own(self, reaction: Payload) -> bool:
        return reaction.get("name") == EMOJI and self._own_user in (reaction.get("users") or ())

    def _has_slot(self) -> bool:
        now = time.monotonic()
        while self._removed_at and now - self._removed_at[0] > WINDOW_SECONDS:
            self._removed_at.popleft()
        free = len(self._shown) + len(self._removed_at) < SLOTS
        return free and now >= self._limited_until and not self._closing

    async def _show(self, key: _Key, *, add: bool) -> None:
        try:
            if not add or await self._add(key):
                await self._shown[key].wait()
                await self._remove(key)
        finally:
            del self._shown[key]

    async def _add(self, key: _Key) -> bool:
        """Whether it may be there."""
        try:
            await self._call("reactions_add", key)
        except ApiError as error:
            log.debug("Slack added no reaction (%s).", error)
            return error.uncertain or error.code == "already_reacted"
        return True

    async def _remove(self, key: _Key) -> None:
        def hold_back(attempt: RetryCallState) -> None:
            self._limited_until = time.monotonic() + attempt.upcoming_sleep

        @retry(
            retry=UNLESS_FINAL,
            wait=as_slack_asks,
            stop=stop_after_attempt(_ATTEMPTS),
            before_sleep=hold_back,
            reraise=True,
        )
        async def remove() -> None:
            await asyncio.sleep(self._limited_until - time.monotonic())
            await self._call("reactions_remove", key)

        try:
            await remove()
        except ApiError as error:
            log.debug("Slack removed no reaction (%s).", error)
        self._removed_at.append(time.monotonic())

    async def _call(self, method: str, key: _Key) -> None:
        await self._api.call(method, channel=key[0], timestamp=key[1], name=EMOJI)

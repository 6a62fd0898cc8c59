"""Requests that are sent exactly once.

discord.py re-sends after a server error and sleeps through rate limits. The first can post a reply twice,
and the second hides the wait from the outbox. A webhook's path holds its token, so no path, and no aiohttp
error, which would quote the path, leaves this module.
"""

import json
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, cast

import aiohttp
from tenacity import AsyncRetrying, retry_if_exception_type, stop_before_delay

from orchestrator.hub.ports import PostDeferred, PostRefused, PostUncertain
from orchestrator.platforms.retrying import error_of

PAGE = 100
"""The most messages that one request lists."""
RETRY_SECONDS = 2.0
TIMEOUT = aiohttp.ClientTimeout(total=15, connect=5)


class Code(IntEnum):
    UNKNOWN_CHANNEL = 10003
    UNKNOWN_MESSAGE = 10008
    UNKNOWN_WEBHOOK = 10015
    MISSING_ACCESS = 50001
    CLOSED_TO_DIRECT_MESSAGES = 50007
    MISSING_PERMISSIONS = 50013
    INVALID_WEBHOOK_TOKEN = 50027
    THREAD_EXISTS = 160004
    THREAD_LOCKED = 160005
    AUTOMOD = 200000


_FIXES: Mapping[int, str] = {
    Code.MISSING_ACCESS: "Give the hub's role View Channel there.",
    Code.CLOSED_TO_DIRECT_MESSAGES: "They can allow direct messages in the server's Privacy Settings.",
    Code.THREAD_LOCKED: "Unlock the thread.",
    Code.AUTOMOD: "Change the server's AutoMod rule or the bot's wording.",
}


class Rejected(PostRefused):
    """A 4xx answer other than a rate limit."""

    def __init__(self, status: int, body: Mapping[str, Any]) -> None:
        self.code: int = body.get("code", 0)
        self.fields = tuple(body.get("errors", ()))
        self.summary = f"{body.get('message', 'no reason given')} (HTTP {status}, code {self.code})"
        about = f" Check: {', '.join(self.fields)}." if self.fields else ""
        super().__init__(f"Discord refused: {self.summary}.{about} {_FIXES.get(self.code, '')}".rstrip())

    def advise(self, fix: str) -> None:
        """For a fix that depends on what was asked."""
        self.args = (f"{self} {fix}",)


@dataclass(slots=True)
class _Bucket:
    limit: int = 0
    remaining: int = 0
    resets_at: float = 0.0
    in_flight: int = 0


class Api:
    def __init__(self, session: aiohttp.ClientSession, base_url: str, token: str) -> None:
        self._session = session
        self._base_url = base_url
        self._token = token
        self._buckets: dict[tuple[str, str], _Bucket] = {}
        self._all_blocked_until = 0.0

    async def request(
        self,
        method: str,
        path: str,
        *,
        body: Mapping[str, Any] | None = None,
        query: Mapping[str, str] | None = None,
        background: bool = False,
    ) -> Any:
        """The decoded answer. Raises `Rejected`, `PostDeferred` or `PostUncertain`.

        Work in the `background` leaves most of the route's rate limit to the rest.
        """
        bucket = self._reserve(method, path, background)
        headers = {} if path.startswith("/webhooks/") else {"Authorization": f"Bot {self._token}"}
        bucket.in_flight += 1
        try:
            async with self._session.request(
                method, self._base_url + path, json=body, params=query, headers=headers, timeout=TIMEOUT
            ) as response:
                answer = _decode(await response.read())
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            raise PostDeferred(RETRY_SECONDS) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise PostUncertain(f"Discord did not answer ({type(error).__name__})") from None
        finally:
            bucket.in_flight -= 1

        if reset_after := response.headers.get("X-RateLimit-Reset-After"):
            bucket.limit = int(response.headers.get("X-RateLimit-Limit", 0))
            bucket.remaining = int(response.headers.get("X-RateLimit-Remaining", 1)) - bucket.in_flight
            bucket.resets_at = time.monotonic() + float(reset_after)
        details = answer if isinstance(answer, dict) else {}
        if response.status == 429:
            seconds = float(details.get("retry_after") or response.headers.get("Retry-After", RETRY_SECONDS))
            bucket.remaining, bucket.resets_at = 0, time.monotonic() + seconds
            if details.get("global") or not details:  # with no JSON it is a ban on the whole address
                self._all_blocked_until = bucket.resets_at
            raise PostDeferred(seconds)
        if 400 <= response.status < 500:
            raise Rejected(response.status, details)
        if response.status >= 300 or (answer is None and (response.status != 204 or method == "POST")):
            raise PostUncertain(f"Discord gave no usable answer (HTTP {response.status})")
        return answer

    def _reserve(self, method: str, path: str, background: bool) -> _Bucket:
        """Defers a request that would earn a 429, since too many of those get the address banned."""
        now = time.monotonic()
        self._buckets = {key: b for key, b in self._buckets.items() if b.in_flight or b.resets_at > now}
        route = re.sub(r"/messages/\d+", "/messages/id", path)  # a channel's messages share a limit
        bucket = self._buckets.setdefault((method, route), _Bucket())
        spent = bucket.remaining <= (bucket.limit * 2 // 3 if background else 0)
        blocked_until = max(self._all_blocked_until, bucket.resets_at if spent else 0)
        if blocked_until > now:
            raise PostDeferred(blocked_until - now)
        bucket.remaining -= 1
        return bucket


async def when_allowed(request: Callable[[], Awaitable[Any]], seconds: float) -> Any:
    """Repeats a request that certainly was not taken, for no longer than this."""
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(PostDeferred),
        wait=lambda attempt: cast(PostDeferred, error_of(attempt)).seconds,
        stop=stop_before_delay(seconds),
        reraise=True,
    )
    return await retrying(request)


def _decode(raw: bytes) -> Any:
    try:
        return json.loads(raw)
    except ValueError:
        return None

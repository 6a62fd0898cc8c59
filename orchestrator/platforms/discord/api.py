"""Requests that are sent exactly once.

discord.py re-sends after a server error and sleeps through rate limits. The first can post a reply twice,
and the second hides the wait from the outbox. A webhook's path holds its token, so no path, and no aiohttp
error, which would quote the path, leaves this module.
"""

import asyncio
import json
import re
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, cast

import aiohttp
from tenacity import AsyncRetrying, retry_if_exception_type, stop_before_delay

from bots.content import Attachment
from orchestrator.hub.ports import PostDeferred, PostRefused, PostUncertain
from orchestrator.platforms.retrying import error_of

PAGE = 100
"""The most messages that one request lists."""
RETRY_SECONDS = 2.0
TIMEOUT = aiohttp.ClientTimeout(total=15, connect=5)
UPLOAD_TIMEOUT = aiohttp.ClientTimeout(total=180, connect=5)
MOST_IN_THE_BACKGROUND = 25
"""Requests in a second: half of what Discord takes on all routes together."""

_PROBE_SECONDS = 0.1
_SWEEP_SECONDS = 10
_OWNER = re.compile(r"/(?:channels|guilds)/\d+|/webhooks/\d+/[^/]+|")
"""Each channel, server and webhook has limits of its own."""


class Code(IntEnum):
    UNKNOWN_CHANNEL = 10003
    UNKNOWN_MESSAGE = 10008
    UNKNOWN_WEBHOOK = 10015
    TOO_LARGE = 40005
    MISSING_ACCESS = 50001
    ANOTHERS_MESSAGE = 50005
    CLOSED_TO_DIRECT_MESSAGES = 50007
    MISSING_PERMISSIONS = 50013
    INVALID_WEBHOOK_TOKEN = 50027
    FILE_TOO_LARGE = 50045
    THREAD_ARCHIVED = 50083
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
        self.status = status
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

    def counts_at(self, now: float) -> bool:
        return bool(self.in_flight) or self.resets_at > now


class Api:
    def __init__(self, session: aiohttp.ClientSession, base_url: str, token: str) -> None:
        self._session = session
        self.base_url = base_url
        self._token = token
        self._buckets: dict[tuple[str, str], _Bucket] = {}
        self._bucket_names: dict[str, str] = {}
        """By route. Routes to which Discord gives one name share a limit."""
        self._background: deque[float] = deque(maxlen=MOST_IN_THE_BACKGROUND)
        self._all_blocked_until = self._swept_at = 0.0

    async def request(
        self,
        method: str,
        path: str,
        *,
        body: Mapping[str, Any] | None = None,
        query: Mapping[str, str] | None = None,
        files: Sequence[Attachment] = (),
        background: bool = False,
    ) -> Any:
        """The decoded answer. Raises `Rejected`, `PostDeferred` or `PostUncertain`.

        Work in the `background` leaves most of the route's rate limit to the rest.
        """
        with ExitStack() as open_files:
            if files:
                form = await asyncio.to_thread(_form, body or {}, files, open_files)
                sending: dict[str, Any] = {"data": form, "timeout": UPLOAD_TIMEOUT}
            else:
                sending = {"json": body, "timeout": TIMEOUT}
            return await self._send(method, path, background, params=query, **sending)

    async def _send(self, method: str, path: str, background: bool, **sending: Any) -> Any:
        route, owner = _route(method, path)
        bucket = self._reserve((self._bucket_names.get(route, route), owner), background)
        headers = {} if path.startswith("/webhooks/") else {"Authorization": f"Bot {self._token}"}
        bucket.in_flight += 1
        try:
            async with self._session.request(
                method, self.base_url + path, headers=headers, **sending
            ) as response:
                answer = _decode(await response.read())
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            raise PostDeferred(RETRY_SECONDS) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise PostUncertain(f"Discord did not answer ({type(error).__name__})") from None
        finally:
            bucket.in_flight -= 1

        if name := response.headers.get("X-RateLimit-Bucket"):
            self._bucket_names[route] = name
            bucket = self._buckets.setdefault((name, owner), bucket)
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

    def _reserve(self, key: tuple[str, str], background: bool) -> _Bucket:
        """Defers a request that would earn a 429, since too many of those get the address banned."""
        now = time.monotonic()
        if now > self._swept_at + _SWEEP_SECONDS:
            self._buckets = {key: each for key, each in self._buckets.items() if each.counts_at(now)}
            self._swept_at = now
        if not ((bucket := self._buckets.get(key)) and bucket.counts_at(now)):
            bucket = self._buckets[key] = _Bucket()
        spent = bucket.remaining <= (bucket.limit * 2 // 3 if background else 0)
        waits = [self._all_blocked_until, bucket.resets_at if spent else 0]
        if background and bucket.in_flight and bucket.resets_at <= now:  # its answer will say what is left
            waits.append(now + _PROBE_SECONDS)
        if background and len(self._background) == MOST_IN_THE_BACKGROUND:
            waits.append(self._background[0] + 1)
        if max(waits) > now:
            raise PostDeferred(max(waits) - now)
        if background:
            self._background.append(now)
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


def _route(method: str, path: str) -> tuple[str, str]:
    """The route without its ids, and whose limit it counts against."""
    owner = cast(re.Match[str], _OWNER.match(path))[0]
    return f"{method} {path.split('/')[1]} {re.sub(r'[0-9]+', 'id', path.removeprefix(owner))}", owner


def _form(body: Mapping[str, Any], files: Sequence[Attachment], until: ExitStack) -> aiohttp.FormData:
    """aiohttp reads each file a piece at a time, in a thread."""
    form = aiohttp.FormData(quote_fields=False)
    form.add_field("payload_json", json.dumps(body), content_type="application/json")
    for number, file in enumerate(files):
        try:
            source = until.enter_context(Path(file.path).open("rb"))  # noqa: SIM115
        except OSError as error:
            raise PostRefused(f"The hub's copy of a file cannot be read ({error.strerror}).") from None
        # Discord works the type out for itself.
        form.add_field(
            f"files[{number}]", source, filename=file.name, content_type="application/octet-stream"
        )
    return form


def _decode(raw: bytes) -> Any:
    try:
        return json.loads(raw)
    except ValueError:
        return None

"""Slack's Web API, with one attempt per call and one kind of error."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, cast
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

import aiohttp
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from tenacity import RetryCallState, retry_if_exception

from orchestrator.platforms.dates import date_tracing
from orchestrator.platforms.downloads import FileHosts
from orchestrator.platforms.retrying import GROWING_WAIT, error_of
from orchestrator.platforms.slack.logs import sdk_log
from orchestrator.runtime.clock import Clock

Payload = Mapping[str, Any]

API_URL = "https://slack.com/api/"
FILE_HOSTS = ("files.slack.com", "files-origin.slack.com", "slack-files.com", "files.slack-gov.com")
TIMEOUT = aiohttp.ClientTimeout(total=15, connect=5)
RETRY_SECONDS = 2.0
PAGE_SIZE = 200

_CLOCKS_APART_SECONDS = 3600
_MIGRATING = {"org_login_required", "team_added_to_org"}
_RATE_LIMITED = {"ratelimited", "rate_limited"}
_SERVER_FAULTS = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}


class ApiError(Exception):
    """A failed call. With neither `retry_seconds` nor `uncertain`, Slack refused it for good."""

    def __init__(self, code: str, *, retry_seconds: float | None = None, uncertain: bool = False) -> None:
        super().__init__(code)
        self.code = code
        self.retry_seconds = retry_seconds
        self.uncertain = uncertain

    @property
    def final(self) -> bool:
        return self.retry_seconds is None and not self.uncertain


UNLESS_FINAL = retry_if_exception(lambda error: isinstance(error, ApiError) and not error.final)


def failure(attempt: RetryCallState) -> ApiError:
    return cast(ApiError, error_of(attempt))


def as_slack_asks(attempt: RetryCallState) -> float:
    """A growing wait, and never a shorter one than Slack has asked for."""
    return max(failure(attempt).retry_seconds or 0, GROWING_WAIT(attempt))


@dataclass(frozen=True, slots=True)
class Listing:
    messages: list[Payload]
    cursor: str | None
    """Where the next page starts, if there is one."""
    more: bool


class Api:
    def __init__(self, session: aiohttp.ClientSession, token: str, url: str, clock: Clock) -> None:
        # The SDK's default retry handler re-sends a post after a dropped connection.
        self.client = AsyncWebClient(token, base_url=url, session=session, retry_handlers=[], logger=sdk_log)
        self.session = session
        self.clock = clock
        self.moved: dict[str, str] = {}
        """The new ids of channels, for work that began under the old."""
        self.file_hosts = FileHosts(FILE_HOSTS, None if url == API_URL else url)
        self.host = urlsplit(url).netloc.rpartition("@")[2]
        if self.client.proxy and proxy_bypass(self.host):  # the SDK reads HTTPS_PROXY but not NO_PROXY
            self.client.proxy = None

    async def call(self, method: str, **arguments: Any) -> AsyncSlackResponse:
        """Call a method by its name in the SDK, such as `chat_postMessage`."""
        if arguments.get("channel") in self.moved:
            arguments["channel"] = self.moved[arguments["channel"]]
        try:
            response: AsyncSlackResponse = await getattr(self.client, method)(**arguments)
        except SlackApiError as error:
            raise _explain(error.response) from None
        except SlackRequestError:
            raise ApiError("upload failed") from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError):
            raise ApiError("no connection", retry_seconds=RETRY_SECONDS) from None
        except TimeoutError:
            raise ApiError("timed out", uncertain=True) from None
        except (aiohttp.ClientError, OSError):
            raise ApiError("connection lost", uncertain=True) from None
        except (AttributeError, TypeError, ValueError):  # how the SDK fails on a body that is no JSON object
            raise ApiError("unreadable answer", uncertain=True) from None
        return response

    async def post(self, method: str, **arguments: Any) -> str:
        if not (ts := (await self.call(method, **arguments)).get("ts")):
            raise ApiError("no message id", uncertain=True)
        return str(ts)

    async def open_direct(self, user: str) -> str:
        """The id of the hub's conversation with someone."""
        direct: Payload = (await self.call("conversations_open", users=user)).get("channel") or {}
        if not direct.get("id"):
            raise ApiError("no direct message")
        return str(direct["id"])

    async def page(
        self, channel: str, thread: str, *, oldest: str | None, cursor: str | None, latest: str | None = None
    ) -> Listing:
        """Part of a channel, which Slack lists newest first, or of a thread, which it lists oldest first."""
        response = await self.call(
            "conversations_replies" if thread else "conversations_history",
            channel=channel,
            ts=thread or None,
            oldest=oldest,
            # Given `oldest` alone, Slack may start a channel's pages from that end.
            latest=None if thread else latest or f"{self.clock.now() + _CLOCKS_APART_SECONDS:.6f}",
            cursor=cursor,
            limit=PAGE_SIZE,
            include_all_metadata=True,
        )
        messages: list[Payload] = response.get("messages") or []
        cursor = next_cursor(response)
        return Listing(
            [each for each in messages if each.get("ts")], cursor, bool(cursor or response.get("has_more"))
        )


@asynccontextmanager
async def open_api(token: str, url: str, clock: Clock) -> AsyncIterator[Api]:
    """Each answer sets the clock."""
    async with aiohttp.ClientSession(timeout=TIMEOUT, trace_configs=[date_tracing(clock)]) as session:
        yield Api(session, token, url, clock)


def next_cursor(response: AsyncSlackResponse) -> str | None:
    paging: Payload = response.get("response_metadata") or {}
    return paging.get("next_cursor") or None


def _explain(response: AsyncSlackResponse | aiohttp.ClientResponse) -> ApiError:
    if isinstance(response, AsyncSlackResponse):
        status, body = response.status_code, response.data if isinstance(response.data, dict) else {}
    else:
        status, body = response.status, {}
    # A proxy's error text may quote the request, so only what looks like one of Slack's codes is kept.
    code = str(body.get("error", ""))
    if not re.fullmatch(r"[a-z_]{1,60}", code):
        code = ""
    if status == 429 or code in _RATE_LIMITED:
        wait = response.headers.get("Retry-After", "")
        return ApiError("ratelimited", retry_seconds=float(wait) if wait.isdecimal() else RETRY_SECONDS)
    if code in _MIGRATING:
        return ApiError(code, retry_seconds=RETRY_SECONDS)
    uncertain = status >= 500 or code in _SERVER_FAULTS or (status < 400 and not code)
    return ApiError(code or f"HTTP {status}", uncertain=uncertain)

"""The two ways in which Slack delivers events to a Bolt app: over a socket, or by signed HTTP."""

import asyncio
import errno
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp
from slack_bolt.middleware.async_builtins import AsyncRequestVerification
from slack_sdk import signature
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.async_client import AsyncBaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse
from tenacity import AsyncRetrying, RetryCallState, retry, retry_if_exception_type

from orchestrator.platforms.forwarding import Receiver
from orchestrator.platforms.slack.api import Api, ApiError, failure
from orchestrator.platforms.slack.installation import socket_address
from orchestrator.platforms.slack.logs import sdk_log
from orchestrator.runtime.backoff import Backoff
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.errors import OperatorError, Unreachable

log = logging.getLogger(__name__)

EVENTS_PATH = "/slack/events"
MAX_BODY_BYTES = 4 * 2**20
"""An edit holds the longest message four times over, perhaps with every character escaped."""
CONNECT_SECONDS = 15.0
DRAIN_SECONDS = 3.0
ASK_TIME_SECONDS = 60.0
"""Between two questions for Slack's time, which anyone can prompt with a bad request."""


class Connection(NamedTuple):
    description: str
    """For the log."""
    is_open: Callable[[], bool]


class _SlackTime(signature.Clock):
    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def now(self) -> float:
        return self._clock.now()


def verification(signing_secret: str, clock: Clock) -> AsyncRequestVerification:
    """Bolt's own check of a request's signature, with its age judged by Slack's time."""
    check = AsyncRequestVerification(signing_secret, base_logger=sdk_log)
    check.verifier.clock = _SlackTime(clock)
    return check


def _rate_limit_seconds(attempt: RetryCallState) -> float:
    error = failure(attempt)
    return (error.retry_seconds or 0) if error.code == "ratelimited" else 0


class _Socket(SocketModeClient):
    """The SDK reconnects with no pause, or retries one address for ever although an address soon expires."""

    def __init__(self, api: Api, app_token: str, address: str) -> None:
        super().__init__(app_token, logger=sdk_log, web_client=api.client)
        self.wss_uri, self.proxy = address, api.client.proxy
        self._api = api
        self._backoff = Backoff()

    def is_open(self) -> bool:
        link = self.current_session
        return not (self.closed or self.stale or link is None or link.closed)

    @retry(
        retry=retry_if_exception_type(ApiError),
        wait=_rate_limit_seconds,
        before_sleep=lambda attempt: log.warning(
            "Slack gave no new socket (%s). Trying again.", failure(attempt)
        ),
    )
    async def issue_new_wss_url(self) -> str:
        await self._backoff.wait()
        return str((await self._api.call("apps_connections_open", app_token=self.app_token))["url"])

    async def connect(self) -> None:
        async for attempt in AsyncRetrying(retry=retry_if_exception_type(TimeoutError)):
            if self.closed:
                return
            if attempt.retry_state.attempt_number > 1:
                self.wss_uri = await self.issue_new_wss_url()
            with attempt:
                async with asyncio.timeout(CONNECT_SECONDS):
                    await super().connect()  # type: ignore[no-untyped-call]


@asynccontextmanager
async def over_socket(
    receive: Receiver, api: Api, app_token: str, on_reconnect: Callable[[], object], *, alone: bool
) -> AsyncIterator[Connection]:
    handling: set[asyncio.Task[Any]] = set()
    greeted = False

    async def on_frame(client: AsyncBaseSocketModeClient, frame: dict[str, Any], raw: str | None) -> None:
        nonlocal greeted
        if frame.get("type") != "hello":
            return
        if greeted:
            on_reconnect()
        elif alone and frame.get("num_connections", 1) > 1:
            log.warning(
                "Another program is connected with this SLACK_APP_TOKEN, and Slack gives each message to "
                "only one of them. Stop the other, or give it a Slack app of its own."
            )
        greeted = True

    async def on_request(client: AsyncBaseSocketModeClient, request: SocketModeRequest) -> None:
        if task := asyncio.current_task():
            handling.add(task)
            task.add_done_callback(handling.discard)
        if await receive(request.payload):
            await client.send_socket_mode_response(SocketModeResponse(request.envelope_id))

    socket = _Socket(api, app_token, await socket_address(api, app_token))
    socket.message_listeners.append(on_frame)
    socket.socket_mode_request_listeners.append(on_request)
    try:
        try:
            await asyncio.wait_for(socket.connect(), CONNECT_SECONDS)
        except TimeoutError:
            raise Unreachable(
                "Slack took SLACK_APP_TOKEN, but its WebSocket could not be opened. Let WebSockets through "
                "the firewall or proxy, or unset SLACK_APP_TOKEN and use SLACK_SIGNING_SECRET for HTTP."
            ) from None
        yield Connection("in Socket Mode", socket.is_open)
    finally:
        socket.socket_mode_request_listeners = []
        if handling:
            await asyncio.wait(handling, timeout=DRAIN_SECONDS)
        for task in handling:
            task.cancel()
        await socket.close()  # type: ignore[no-untyped-call]


@asynccontextmanager
async def over_http(app: AsyncApp, api: Api, host: str, port: int) -> AsyncIterator[Connection]:
    warned, asked_at = False, time.monotonic()

    async def on_request(request: web.Request) -> web.Response:
        nonlocal warned, asked_at
        try:
            response = await app.async_dispatch(await to_bolt_request(request))
        except (
            AttributeError,
            LookupError,
            RecursionError,
            TypeError,
            ValueError,
        ):  # Bolt parses before it verifies
            raise web.HTTPBadRequest from None
        if response.status == 401 and time.monotonic() - asked_at > ASK_TIME_SECONDS:
            asked_at = time.monotonic()
            with suppress(ApiError):  # the clock stands still while a machine sleeps, and Slack will retry
                await api.call("auth_test")
        if response.status == 401 and not warned:
            warned = True
            log.warning(
                "Refused a request to %s with a bad or stale signature. If it came from Slack, check "
                "SLACK_SIGNING_SECRET, and that any proxy leaves the body unchanged.",
                EVENTS_PATH,
            )
        return await to_aiohttp_response(response)

    server = web.Application(client_max_size=MAX_BODY_BYTES)
    server.router.add_post(EVENTS_PATH, on_request)
    runner = web.AppRunner(server, access_log=None, auto_decompress=False, shutdown_timeout=DRAIN_SECONDS)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, OverflowError) as error:
            taken = isinstance(error, OSError) and error.errno == errno.EADDRINUSE
            raise OperatorError(
                f"Cannot listen for Slack on {host}:{port}: {'the port is in use' if taken else error}. "
                "Choose another FLOORKEEPER_HTTP_PORT or FLOORKEEPER_HTTP_HOST."
            ) from None
        yield Connection(
            f"at http://{host}:{runner.addresses[0][1]}{EVENTS_PATH}", lambda: bool(runner.sites)
        )
    finally:
        await runner.cleanup()

"""Puts the Slack side together and runs it."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import NamedTuple

from slack_bolt import BoltResponse
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.middleware.async_middleware import AsyncMiddleware

from orchestrator.config.environment import Environment
from orchestrator.hub.ports import Inbox, Partition
from orchestrator.platforms.catch_up.scheduler import CatchUp
from orchestrator.platforms.forwarding import Forwarder, Forwarding, Receiver
from orchestrator.platforms.slack.api import Api, Payload, open_api
from orchestrator.platforms.slack.events import Events, concerns, to_forward
from orchestrator.platforms.slack.files import Files
from orchestrator.platforms.slack.history import SlackHistory
from orchestrator.platforms.slack.installation import identify, read_credentials
from orchestrator.platforms.slack.interactions import Interactions
from orchestrator.platforms.slack.logs import sdk_log
from orchestrator.platforms.slack.names import Names
from orchestrator.platforms.slack.platform import SlackPlatform
from orchestrator.platforms.slack.reactions import Reactions
from orchestrator.platforms.slack.translation import CHANNEL_ID, PLATFORM, Translator
from orchestrator.platforms.slack.transport import Connection, over_http, over_socket, verification
from orchestrator.runtime.tasks import Tasks, unless_stopped
from orchestrator.store.outages import UNAVAILABLE
from orchestrator.turns.messages import Place

log = logging.getLogger(__name__)

DROPPING_SECONDS = 60.0
"""Slack gives one notice for each minute in which it drops events."""

_FINISH_SECONDS = 1.0
_QUIET_SECONDS = 1.0
"""Between warnings of refused events, which in a flood would cost as much as storing them."""


async def serve(
    inbox: Inbox, env: Environment, stopping: asyncio.Event, forwarding: Forwarding | None = None
) -> None:
    """Serve Slack until `stopping` is set. Raises `OperatorError` for a fault in the set-up."""
    async with AsyncExitStack() as stack:
        workspace = await unless_stopped(_start(stack, inbox, env, forwarding), stopping)
        if workspace and (forwarder := workspace.forwarder):
            await forwarder.serve(partial(workspace.hold, forwarder), stopping)
        else:
            await stopping.wait()


async def _start(
    stack: AsyncExitStack, inbox: Inbox, env: Environment, forwarding: Forwarding | None
) -> "_Workspace":
    credentials = read_credentials(env)
    api = await stack.enter_async_context(open_api(credentials.bot_token, credentials.api_url, inbox.clock))
    installation = await identify(api)
    # The hub serves one workspace, so any Slack channel that the operator names is taken to be in it.
    channels = list(filter(CHANNEL_ID.fullmatch, [*env.channels, *inbox.channels()]))
    inbox.allow(PLATFORM, installation.workspace, channels)
    names = Names(api)
    names.on_channel = lambda id, name: inbox.name_channel(Place(PLATFORM, installation.workspace, id), name)
    stack.push_async_callback(names.close)
    translator = Translator(installation, names, Files(api, installation), api.moved)
    workspace = _Workspace(inbox, api, translator, credentials.signing_secret, forwarding)

    receive: Receiver
    if forwarder := workspace.forwarder:
        stack.push_async_callback(forwarder.close)
        handling, on_reconnect = None, forwarder.report_gap
        receive = _acknowledging(partial(workspace.forward, forwarder))
    else:
        handling = await stack.enter_async_context(workspace.handling())
        receive, on_reconnect = handling.receive, handling.catch_up.start
    if credentials.app_token:
        delivery = over_socket(receive, api, credentials.app_token, on_reconnect, alone=not forwarding)
    else:
        delivery = over_http(
            workspace.front(receive), api, env.floorkeeper_http_host, env.floorkeeper_http_port
        )
    workspace.connection = connection = await stack.enter_async_context(delivery)
    if handling:
        workspace.begin(handling)
    log.info(
        "Slack is ready: @%s in %s, %s.",
        installation.user_name,
        installation.workspace_name,
        connection.description,
    )
    return workspace


class _Handling(NamedTuple):
    receive: Receiver
    catch_up: CatchUp
    platform: SlackPlatform


class _Workspace:
    def __init__(
        self,
        inbox: Inbox,
        api: Api,
        translator: Translator,
        signing_secret: str,
        forwarding: Forwarding | None,
    ) -> None:
        self._inbox = inbox
        self._api = api
        self._translator = translator
        self._signing_secret = signing_secret
        self.connection: Connection | None = None
        self.partition = Partition(PLATFORM, translator.installation.workspace)
        self.forwarder = forwarding(self.partition) if forwarding else None

    @asynccontextmanager
    async def handling(self) -> AsyncIterator[_Handling]:
        inbox, api, translator = self._inbox, self._api, self._translator
        app, tasks, reactions = self._app(), Tasks(), Reactions(api, translator.installation.user_id)
        platform = SlackPlatform(api, translator, reactions, inbox.stop, self._is_connected)
        catch_up = CatchUp(inbox, SlackHistory(inbox, api, translator, reactions, platform))
        events = Events(inbox, translator, catch_up)
        Interactions(inbox, api, translator, tasks).register(app)

        async def read_dropped() -> None:
            await asyncio.sleep(DROPPING_SECONDS)
            catch_up.start()

        async def handle(body: Payload) -> None:
            if "event" in body:  # Bolt would take longer to find the listener than the hub to store it
                await events.handle(body)
            elif body.get("type") == "app_rate_limited":
                log.warning("Slack is dropping events, as the app's channels have passed 30,000 in an hour.")
                tasks.spawn(read_dropped())
            else:
                await app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=dict(body)))

        try:
            yield _Handling(_acknowledging(handle), catch_up, platform)
        finally:
            await asyncio.gather(tasks.finish(_FINISH_SECONDS), reactions.close())
            await events.close()

    def begin(self, handling: _Handling) -> None:
        """After connecting, so that nothing falls between the history and the live events."""
        self._inbox.attach(handling.platform, self.partition)
        handling.catch_up.start()

    async def forward(self, forwarder: Forwarder, body: Payload) -> None:
        event: Payload = body.get("event") or {}
        at = float(event.get("event_ts") or event.get("ts") or self._inbox.clock.now())

        def wanted() -> bool:
            return "event" not in body or concerns(self._inbox, self._translator, body)

        await forwarder.forward(to_forward(body), at, wanted)

    async def hold(self, forwarder: Forwarder, over: asyncio.Event) -> None:
        """Handle what all the workers receive, until `over` is set."""
        async with self.handling() as handling:
            self.begin(handling)
            await forwarder.deliver(handling.receive, handling.catch_up.start, over)

    def front(self, receive: Receiver) -> AsyncApp:
        """An app that checks a request's signature, answers Slack's challenge, and passes the rest on."""

        async def pass_on(body: Payload) -> BoltResponse:
            return BoltResponse(status=200 if await receive(body) else 500, body="")

        (app := self._app(verification(self._signing_secret, self._inbox.clock))).use(pass_on)
        return app

    def _is_connected(self) -> bool:
        return self.connection is not None and self.connection.is_open()

    def _app(self, check: AsyncMiddleware | None = None) -> AsyncApp:
        async def authorize() -> AuthorizeResult:
            # Left to itself Bolt calls auth.test again as events arrive, which can reorder them.
            token = self._api.client.token
            return AuthorizeResult(enterprise_id=None, team_id=self.partition.workspace, bot_token=token)

        return AsyncApp(
            name="floorkeeper",
            logger=sdk_log,
            client=self._api.client,
            authorize=authorize,
            request_verification_enabled=False,  # it would go by this machine's clock
            before_authorize=check,
            process_before_response=True,  # acknowledge after the listener, and not at all if it raises
            ignoring_self_events_enabled=False,
            attaching_conversation_kwargs_enabled=False,
        )


def _acknowledging(handle: Callable[[Payload], Awaitable[None]]) -> Receiver:
    warned_at = -math.inf

    async def receive(body: Payload) -> bool:
        nonlocal warned_at
        try:
            await handle(body)
            return True
        except UNAVAILABLE as error:
            if time.monotonic() - warned_at > _QUIET_SECONDS:
                warned_at = time.monotonic()
                log.warning("A Slack event was not stored (%s), so it is not acknowledged.", error)
        except Exception:
            log.exception("A Slack event was not stored, so it is not acknowledged.")
        return False

    return receive

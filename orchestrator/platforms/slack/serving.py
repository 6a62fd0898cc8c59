"""Puts the Slack side together and runs it."""

import asyncio
import logging
import re
from contextlib import AsyncExitStack, suppress
from typing import Any

import aiohttp
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult

from orchestrator.environment import Environment
from orchestrator.hub.tasks import Tasks
from orchestrator.platforms.base import Inbox
from orchestrator.platforms.slack.api import TIMEOUT, Api
from orchestrator.platforms.slack.catch_up import CatchUp
from orchestrator.platforms.slack.delivery import over_http, over_socket
from orchestrator.platforms.slack.events import Events
from orchestrator.platforms.slack.installation import Installation, identify, read_credentials
from orchestrator.platforms.slack.interactions import Interactions
from orchestrator.platforms.slack.logs import sdk_log
from orchestrator.platforms.slack.names import Names
from orchestrator.platforms.slack.posting import SlackPlatform
from orchestrator.platforms.slack.translation import PLATFORM, Translator

log = logging.getLogger(__name__)

_CHANNEL_ID = re.compile(r"[CGD][A-Z0-9_]+")
_FINISH_SECONDS = 1.0


async def serve(inbox: Inbox, env: Environment, stopping: asyncio.Event) -> None:
    """Serve Slack until `stopping` is set. Raises `OperatorError` for a fault in the set-up."""
    async with AsyncExitStack() as stack:
        starting = asyncio.create_task(_start(stack, inbox, env))
        stopped = asyncio.create_task(stopping.wait())
        try:
            await asyncio.wait([starting, stopped], return_when=asyncio.FIRST_COMPLETED)
        finally:
            stopped.cancel()
            starting.cancel()  # a slow start must not hold up a stop
            await asyncio.wait([starting])
        with suppress(asyncio.CancelledError):
            starting.result()
        await stopping.wait()


async def _start(stack: AsyncExitStack, inbox: Inbox, env: Environment) -> None:
    credentials = read_credentials(env)
    session = await stack.enter_async_context(aiohttp.ClientSession(timeout=TIMEOUT))
    api = Api(session, credentials.bot_token, credentials.api_url)
    installation = await identify(api)
    # The hub serves one workspace, so any Slack channel that the operator names is taken to be in it.
    channels = list(filter(_CHANNEL_ID.fullmatch, [*env.channels, *inbox.channels()]))
    inbox.allow(PLATFORM, installation.workspace, channels)

    names = Names(api)
    stack.push_async_callback(names.close)
    translator = Translator(installation, names)
    catch_up = CatchUp(inbox, api, translator)
    stack.push_async_callback(catch_up.close)
    tasks = Tasks()
    stack.push_async_callback(_finish, tasks)
    app = _bolt_app(api, installation, credentials.signing_secret, Events(inbox, translator, catch_up))
    Interactions(inbox, api, translator, tasks).register(app)

    if credentials.app_token:
        delivery = over_socket(app, api, credentials.app_token, on_reconnect=catch_up.start)
    else:
        delivery = over_http(app, env.floorkeeper_http_host, env.floorkeeper_http_port)
    how = await stack.enter_async_context(delivery)
    inbox.attach(SlackPlatform(api, translator, tasks))
    catch_up.start()  # after connecting, so that nothing falls between the history and the live events
    log.info("Slack is ready: @%s in %s, %s.", installation.user_name, installation.workspace_name, how)


async def _finish(tasks: Tasks) -> None:
    """A moment for the last answers and for taking reactions off. Training is not waited for."""
    with suppress(TimeoutError):
        await asyncio.wait_for(tasks.wait(), _FINISH_SECONDS)
    await tasks.cancel()


def _bolt_app(api: Api, installation: Installation, signing_secret: str, events: Events) -> AsyncApp:
    async def authorize() -> AuthorizeResult:
        # Left to itself Bolt calls auth.test again as events arrive, which can reorder them.
        return AuthorizeResult(enterprise_id=None, team_id=installation.workspace, bot_token=api.client.token)

    async def on_event(body: dict[str, Any]) -> None:
        await events.handle(body)

    async def on_error(error: Exception) -> None:
        log.error("A Slack event was not stored, so Slack will send it again.", exc_info=error)

    app = AsyncApp(
        name="floorkeeper",
        logger=sdk_log,
        client=api.client,
        authorize=authorize,
        signing_secret=signing_secret,
        process_before_response=True,  # acknowledge after the listener, and not at all if it raises
        ignoring_self_events_enabled=False,
        attaching_conversation_kwargs_enabled=False,
    )
    app.event(re.compile(".*"))(on_event)  # an event with no listener would be retried
    app.error(on_error)
    return app

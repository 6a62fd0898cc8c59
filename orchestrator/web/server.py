"""One HTTP server for the dashboard, health, metrics and the floor API."""

import asyncio
import contextlib
import errno
import logging
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError
from sqlalchemy.exc import DBAPIError
from yarl import URL

from orchestrator.config.environment import Environment
from orchestrator.hub.hub import Hub, OpenHub
from orchestrator.platforms.terminal.channel import NotSent
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.toml_files import describe
from orchestrator.web import access
from orchestrator.web.floor_api import floor_routes
from orchestrator.web.health import State, States, health_routes, state_of
from orchestrator.web.pages import (
    corrections,
    live,
    messages,
    progress,
    review,
    roster,
    rules,
    search,
    shell,
    trials,
    uncovered,
)
from orchestrator.web.pages.playground import Playground
from orchestrator.web.source import Source

if TYPE_CHECKING:
    from orchestrator.workers.worker import Worker

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 512 * 1024
"""Room for the longest message, with each character escaped as a surrogate pair."""

_PAGES = (shell, messages, corrections, live, review, progress, roster, trials, uncovered, search, rules)
_STATIC = Path(__file__).with_name("static")


async def serve(
    hub: Hub,
    open_hub: OpenHub,
    env: Environment,
    stopping: asyncio.Event,
    worker: "Worker | None" = None,
    platforms: Sequence[str] = (),
) -> None:
    """`platforms` are those that have tokens."""

    def states() -> dict[str, State]:
        attached, counts = hub.connections.by_partition, {"discord": env.discord_shards}
        return {name: state_of(name, counts.get(name, 1), attached, worker) for name in platforms}

    source = Source(hub, open_hub, live=True)
    async with listening(source, env, floor_routes(hub, worker), states):
        await stopping.wait()


@contextlib.asynccontextmanager
async def listening(
    source: Source, env: Environment, routes: Sequence[web.RouteDef] = (), states: States = dict
) -> AsyncIterator[URL]:
    token = await asyncio.to_thread(access.login_token, env, source.hub.store.url)
    names = env.floorkeeper_web_names.replace(",", " ").split()
    gatekeeper = access.gatekeeper(token, [env.floorkeeper_web_host, *names])
    app = web.Application(middlewares=[gatekeeper, _explain_faults], client_max_size=MAX_BODY_BYTES)
    app.on_response_prepare.append(access.add_headers)
    playground = Playground(source)
    app.add_routes([*_own_routes(source), *playground.routes(), *routes])
    app.add_routes(route for page in _PAGES for route in page.routes(source))
    app.add_routes(health_routes(source, states))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, auto_decompress=False)
    await runner.setup()
    try:
        await _bind(runner, env)
        url = URL.build(scheme="http", host=env.floorkeeper_web_host, port=runner.addresses[0][1])
        log.info("The dashboard is at %s", url)
        yield url
    finally:
        await runner.cleanup()
        await source.tasks.cancel()
        await playground.close()


def _own_routes(source: Source) -> list[web.AbstractRouteDef]:
    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(_STATIC / "index.html")

    async def metrics(_: web.Request) -> web.Response:
        from orchestrator.web.metrics import scrape  # most hubs are never scraped

        return await scrape(source)

    return [
        web.get("/", page),
        web.static("/static", _STATIC),
        web.get("/metrics", metrics),
    ]


async def _bind(runner: web.AppRunner, env: Environment) -> None:
    host, port = env.floorkeeper_web_host, env.floorkeeper_web_port
    try:
        await web.TCPSite(runner, host, port).start()
    except (OSError, OverflowError, UnicodeError) as error:
        taken = isinstance(error, OSError) and error.errno == errno.EADDRINUSE
        if not taken or "floorkeeper_web_port" in env.model_fields_set:
            raise OperatorError(
                f"The dashboard cannot listen on {host}, port {port}: {'it is in use' if taken else error}. "
                "Change FLOORKEEPER_WEB_HOST or FLOORKEEPER_WEB_PORT, or give `floorkeeper web` a --port."
            ) from error
        await web.TCPSite(runner, host, 0).start()
        log.warning(
            "Port %d is in use, so the dashboard and the floor API are on port %d. "
            "Set FLOORKEEPER_WEB_PORT to choose one.",
            port,
            runner.addresses[0][1],
        )


@web.middleware
async def _explain_faults(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ValidationError as error:
        return access.refusal(400, describe("The request", error))
    except (OperatorError, NotSent) as error:
        return access.refusal(400, str(error))
    except web.HTTPRequestEntityTooLarge:
        return access.refusal(413, f"A request may hold at most {MAX_BODY_BYTES // 1024} KiB.")
    except DBAPIError as error:
        return access.refusal(503, f"The database is not available ({error.orig}). Try again.")

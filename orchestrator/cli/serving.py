"""`floorkeeper run`: one hub, and every platform that has tokens."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Coroutine, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from orchestrator.config import Config, load_config
from orchestrator.environment import Environment, read_environment
from orchestrator.errors import OperatorError
from orchestrator.hub.hub import Hub
from orchestrator.running import running_hub
from orchestrator.signals import stop_requested
from orchestrator.store.database import file_url

log = logging.getLogger(__name__)

Serve = Callable[[Hub, Environment, asyncio.Event], Coroutine[Any, Any, None]]

_GRACE_SECONDS = 5


def run(path: Path | None) -> None:
    config, env = load_config(path), read_environment()
    platforms = _platforms(env)
    with _sole_hub(env.database_url()):
        asyncio.run(_serve(config, env, platforms))


@contextlib.contextmanager
def _sole_hub(database_url: str) -> Iterator[None]:
    """Two hubs on one file would each answer, and each take the other's turns for crashed ones."""
    database = file_url(database_url).database
    try:
        lock = FileLock(f"{database}.lock").acquire(blocking=False)
    except Timeout:
        raise OperatorError(
            f"Another hub is already running on {database}. Stop it, or give this one its own "
            "FLOORKEEPER_DATABASE_URL and its own tokens."
        ) from None
    except OSError as error:
        raise OperatorError(f"The folder of {database} cannot be written: {error.strerror}.") from error
    with lock:
        yield


def _platforms(env: Environment) -> list[Serve]:
    platforms: list[Serve] = []
    if env.discord_token:
        from orchestrator.platforms import discord

        platforms.append(discord.serve)
    if env.slack_bot_token or env.slack_app_token or env.slack_signing_secret:
        from orchestrator.platforms import slack

        platforms.append(slack.serve)
    if not platforms:
        raise OperatorError(
            "No platform has tokens. Set DISCORD_TOKEN, or SLACK_BOT_TOKEN with SLACK_APP_TOKEN or "
            "SLACK_SIGNING_SECRET, in the environment or in .env (see docs/discord.md and docs/slack.md). "
            "To try the bots without tokens, run `floorkeeper chat`."
        )
    from orchestrator.web import server

    return [*platforms, server.serve]


async def _serve(config: Config, env: Environment, platforms: list[Serve]) -> None:
    interrupted, stopping = stop_requested(), asyncio.Event()
    async with running_hub(config, env.database_url(), env.channels) as hub:
        log.info("The bots are %s, from %s.", ", ".join(config.members), config.path or "no config")
        if not (hub.channels() or config.hub.direct_messages):
            log.warning("No channel is enabled, so the hub reads nothing. Put ids in FLOORKEEPER_CHANNELS.")
        serving = [asyncio.create_task(serve(hub, env, stopping)) for serve in platforms]
        signalled = asyncio.create_task(interrupted.wait())
        await asyncio.wait([signalled, *serving], return_when=asyncio.FIRST_COMPLETED)
        signalled.cancel()
        log.info("Stopping, once the turns in flight have finished.")
        await hub.drain(max(map(hub.services.deadline_seconds, hub.services.config.members)) + _GRACE_SECONDS)
        stopping.set()
        await asyncio.wait(serving, timeout=_GRACE_SECONDS)
        for task in serving:
            task.cancel()
        for outcome in await asyncio.gather(*serving, return_exceptions=True):
            if isinstance(outcome, Exception):
                raise outcome

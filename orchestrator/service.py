"""`floorkeeper run`: one hub, and every platform that has tokens."""

import asyncio
import logging
from collections.abc import Coroutine, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.app import open_hub, running_hub
from orchestrator.config.config import Config
from orchestrator.config.environment import Environment, read_environment
from orchestrator.config.loading import load_config
from orchestrator.hub.hub import Hub
from orchestrator.hub.ports import Partition
from orchestrator.runtime.backoff import Backoff
from orchestrator.runtime.errors import LocksLost, OperatorError, Unreachable
from orchestrator.runtime.interpreter import run_loop
from orchestrator.runtime.signals import stop_requested
from orchestrator.setup.files import secure_files
from orchestrator.store.database import backend, shown, sole_use
from orchestrator.store.logins import Logins
from orchestrator.store.outages import UNAVAILABLE
from orchestrator.web import server

if TYPE_CHECKING:
    from orchestrator.workers.worker import Worker

log = logging.getLogger(__name__)

_CLOSE_SECONDS = 8
_FRUITLESS_LOGINS = 2


def run(path: Path | None) -> None:
    config, env = load_config(path), read_environment()
    for platform in _platforms(env):  # slow, so not on the event loop
        import_module(f"orchestrator.platforms.{platform}")
    secure_files(config, env)
    if backend(env.database_url()) == "postgresql":
        run_loop(_as_worker(config, env))
        return
    # Two hubs on one file would each answer, and each take the other's turns for crashed ones.
    taken = (
        f"Another hub is already running on {shown(env.database_url())}. Stop it, or give this one its own "
        "FLOORKEEPER_DATABASE_URL and its own tokens. Several workers can share PostgreSQL: "
        "see docs/how-to/workers.md."
    )
    with sole_use(env.database_url(), taken):
        run_loop(_alone(config, env))


def _platforms(env: Environment) -> list[str]:
    tokens = {
        "discord": env.discord_token,
        "slack": env.slack_bot_token or env.slack_app_token or env.slack_signing_secret,
    }
    if not any(tokens.values()):
        raise OperatorError(
            "No platform has tokens. Set DISCORD_TOKEN, or SLACK_BOT_TOKEN with SLACK_APP_TOKEN or "
            "SLACK_SIGNING_SECRET, in the environment or in .env "
            "(see docs/how-to/discord.md and docs/how-to/slack.md). "
            "To try the bots without tokens, run `floorkeeper chat`."
        )
    return [platform for platform, token in tokens.items() if token]


async def _alone(config: Config, env: Environment) -> None:
    interrupted = stop_requested()
    async with running_hub(config, env.database_url(), env.channels) as hub:
        await _serve(hub, env, None, interrupted)


async def _as_worker(config: Config, env: Environment) -> None:
    """Without its session a worker owns nothing, so it drops everything and joins again as if restarted."""
    interrupted, backoff = stop_requested(), Backoff()
    again = False
    while not interrupted.is_set():
        worker = None
        try:
            if again:  # its bots have been closed
                config = await asyncio.to_thread(load_config, config.path)
            async with running_hub(config, env.database_url(), env.channels) as hub:
                from orchestrator.workers.worker import (
                    Worker,  # needs the extra, which is known to be there now
                )

                worker = await Worker.join(hub, env.discord_shards if env.discord_token else None)
                await _serve(hub, env, worker, interrupted)
            return
        except (LocksLost, *UNAVAILABLE) as error:
            log.warning("This worker has lost PostgreSQL (%s), and has stopped. Joining again.", error)
        except OperatorError as error:
            # A fault in the set-up ends the process. One that follows an outage may be part of it.
            if not again or (worker and not isinstance(error, Unreachable)):
                raise
            log.warning("Cannot join again yet. %s", error)
        again = True
        waits = [asyncio.create_task(each) for each in (backoff.wait(), interrupted.wait())]
        for task in (await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED))[1]:
            task.cancel()


async def _serve(hub: Hub, env: Environment, worker: "Worker | None", interrupted: asyncio.Event) -> None:
    config, stopping = hub.config, asyncio.Event()
    log.info("The bots are %s, from %s.", ", ".join(config.members), config.path or "no config")
    if not (hub.inbox.channels() or config.hub.direct_messages):
        log.warning("No channel is enabled, so the hub reads nothing. Put ids in FLOORKEEPER_CHANNELS.")
    await hub.channels.note_listening(await hub.store.listening())
    serving = [asyncio.create_task(work) for work in _services(hub, env, worker, stopping)]
    attending = [asyncio.create_task(worker.attend())] if worker else []
    tasks = [*attending, *serving, asyncio.create_task(interrupted.wait())]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if not any(task.done() for task in attending):
            log.info("Stopping, once the turns in flight have finished.")
            if worker:
                await worker.retire()
            tasks.append(draining := asyncio.create_task(hub.drain()))
            # Without its session a worker can finish no turn, so it then waits no longer.
            await asyncio.wait([draining, *attending], return_when=asyncio.FIRST_COMPLETED)
            await hub.stop()
            stopping.set()
            await asyncio.wait(serving, timeout=_CLOSE_SECONDS)
    finally:
        await hub.stop()
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome


def _services(
    hub: Hub, env: Environment, worker: "Worker | None", stopping: asyncio.Event
) -> Iterator[Coroutine[Any, Any, None]]:
    yield server.serve(hub, open_hub, env, stopping, worker, _platforms(env))
    if "discord" in _platforms(env):
        from orchestrator.platforms import discord

        logins = Logins(hub.store, hub.clock)

        async def before_login(partition: Partition, fruitless: int) -> None:
            if worker and worker.peers.rivals(partition) and fruitless >= _FRUITLESS_LOGINS:
                raise Unreachable("Discord's gateway does not answer here, so another worker may try.")
            await logins.take(partition.shard)

        for shard in range(env.discord_shards):
            partition = Partition("discord", shard=shard, shards=env.discord_shards)
            work = partial(
                discord.serve,
                hub.inbox,
                env,
                partition=partition,
                before_login=partial(before_login, partition),
            )
            yield worker.serve(partition, work, stopping) if worker else work(stopping)
    if "slack" in _platforms(env):
        from orchestrator.platforms import slack

        forwarding = None
        if worker:
            from orchestrator.workers.forwarding import JobForwarder  # needs the extra

            forwarding = partial(JobForwarder, worker, hub.clock)
        yield slack.serve(hub.inbox, env, stopping, forwarding)

"""A whole hub as `run` and `chat` start it: the current model, the commands, and the upkeep."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from orchestrator.admin import Admin
from orchestrator.admin.corrections import take_the_floor_back
from orchestrator.config import Config
from orchestrator.errors import OperatorError
from orchestrator.hub.deletions import find_deletions
from orchestrator.hub.hub import Hub, check_runnable, live_decider, open_hub
from orchestrator.hub.services import Services
from orchestrator.interpreter import tuned
from orchestrator.model_sharing import share_models, share_once
from orchestrator.platforms.base import Share
from orchestrator.predict.learned.versions import current_model
from orchestrator.store import steering
from orchestrator.store.database import backend
from orchestrator.store.outages import UNAVAILABLE, patiently
from orchestrator.turns.messages import TERMINAL
from orchestrator.turns.prediction import Corrections

log = logging.getLogger(__name__)

_MODEL_CHECK_SECONDS = 2
_CLEAN_UP_SECONDS = 3600
_ERASURE_SECONDS = 1
_RECHECK_SECONDS = 6 * 3600
_LEAP_SECONDS = 30 * 86_400


@contextlib.asynccontextmanager
async def running_hub(
    config: Config, database_url: str, channels: list[str], *, guest: bool = False
) -> AsyncIterator[Hub]:
    """A guest deletes nothing for its age, as the database may be a hub's with another config."""
    check_runnable(config)
    if shared := backend(database_url) == "postgresql":
        await share_once(config, database_url)
    corrections: Corrections = {}
    model = current_model(config)
    decider = live_decider(config, corrections)  # nothing is being served yet, so it may hold the loop
    async with open_hub(config, decider, database_url, channels, corrections) as hub:
        hub.commands = Admin(hub)
        hub.services.background.spawn(_follow_learning(hub, model, shared=shared))
        if not guest:
            start_upkeep(hub, local=TERMINAL in channels)
        with tuned():
            yield hub


def start_upkeep(hub: Hub, *, local: bool = False) -> None:
    for upkeep in (_keep_time(hub), _finish_erasures(hub), _find_deletions(hub), _clean_up(hub, local=local)):
        hub.services.background.spawn(upkeep)


async def _follow_learning(hub: Hub, in_use: Path | None, *, shared: bool) -> None:
    while True:
        await asyncio.sleep(_MODEL_CHECK_SECONDS)
        try:
            if shared:
                await share_models(hub.services.store, hub.services.config)
            await _adopt_corrections(hub.services)
            if (model := await asyncio.to_thread(current_model, hub.services.config)) != in_use:
                in_use = model
                await hub.reload_model()
                log.info("Now routing with %s.", model or "the cold start")
        except (OperatorError, *UNAVAILABLE) as error:
            log.warning("The model in use is kept. %s", error)


async def _adopt_corrections(services: Services) -> None:
    """They can also be made in another process, by `floorkeeper web` or another worker."""
    if (stamp := await services.store.corrections_stamp()) != services.corrections_stamp:
        stored = await services.store.corrections()
        for gone in services.corrections.keys() - stored.keys():
            del services.corrections[gone]
        services.corrections.update(stored)
        before, services.corrections_stamp = services.corrections_stamp, stamp
        for message, bot in await services.store.corrected_since(before[1]):
            await take_the_floor_back(services, message, bot)


async def _keep_time(hub: Hub) -> None:
    """What a wrong clock has stored is put right as soon as a platform has told the time."""
    await hub.clock.confirmation()
    await patiently(hub.services.channels.note_listening)
    await patiently(lambda: steering.distrust_future(hub.services.store, hub.clock.now()))
    await patiently(hub.services.eraser.load)


async def _finish_erasures(hub: Hub) -> None:
    while True:
        await patiently(hub.services.eraser.finish)
        await asyncio.sleep(_ERASURE_SECONDS)


async def _find_deletions(hub: Hub) -> None:
    """A pass begins whenever a platform connects, and again after a while in case an event was lost."""
    passes: dict[Share, tuple[asyncio.Task[None], float]] = {}
    while True:
        services = hub.services
        connected = {share: each for share, each in services.platforms.by_share.items() if each.connected}
        for share, (task, began) in list(passes.items()):
            if task.done() and (share not in connected or time.monotonic() - began > _RECHECK_SECONDS):
                del passes[share]
            elif share not in services.platforms.by_share:
                task.cancel()
        for share in connected.keys() - passes.keys():
            work = partial(find_deletions, services.store, connected[share], share, hub.delete)
            passes[share] = services.background.spawn(patiently(work)), time.monotonic()
        await asyncio.sleep(_ERASURE_SECONDS)


async def _clean_up(hub: Hub, *, local: bool) -> None:
    """Nothing is deleted for its age unless a platform has told the time or, with none, the log agrees."""
    if not local:
        await hub.clock.confirmation()
    while True:
        eraser, settings = hub.services.eraser, hub.services.config.hub
        retained_since = settings.retained_since(now := hub.clock.now())
        try:
            if local and (await hub.services.store.newest_at() or now) < min(
                retained_since, now - _LEAP_SECONDS
            ):
                log.warning("The whole log seems past retention. It is kept, in case the clock is wrong.")
                return
            await eraser.end_conversations(max(now - settings.conversation_seconds, retained_since))
            if settings.retention_days and (erased := await eraser.expire(retained_since)):
                log.info("Erased %d messages and audit entries that were past retention_days.", erased)
        except UNAVAILABLE as error:
            log.warning("Old data could not be deleted (%s). Trying again in an hour.", error)
        await asyncio.sleep(_CLEAN_UP_SECONDS)

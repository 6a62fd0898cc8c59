"""What keeps the log true with no message to prompt it: retention, missed deletions and stored times."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from orchestrator.hub.channels import Channels
from orchestrator.hub.connections import Connections
from orchestrator.hub.eraser import Eraser
from orchestrator.hub.files import Files
from orchestrator.hub.generation import Current
from orchestrator.hub.ports import Partition, Platform
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.tasks import Tasks
from orchestrator.store import message_queries
from orchestrator.store.archive import IMPORTED
from orchestrator.store.outages import UNAVAILABLE, retry_outages
from orchestrator.store.store import Store
from orchestrator.turns.messages import TERMINAL, Place

log = logging.getLogger(__name__)

_TICK_SECONDS = 1
_SWEEP_SECONDS = 20
_EXPIRY_SECONDS = 3600
_RECHECK_SECONDS = 6 * 3600
_LEAP_SECONDS = 30 * 86_400


@dataclass
class Upkeep:
    _current: Current
    _clock: Clock
    _store: Store
    _channels: Channels
    _connections: Connections
    _eraser: Eraser
    _files: Files
    _delete: Callable[[Place, str], Awaitable[None]]
    _tasks: Tasks

    def start(self) -> None:
        for chore in (
            self._mend_times,
            self._finish_erasures,
            self._sweep_files,
            self._follow_connections,
            self._expire,
        ):
            self._tasks.spawn(chore())

    async def _mend_times(self) -> None:
        """What a wrong clock has stored is put right as soon as a platform has told the time."""
        await self._clock.confirmation()
        await retry_outages(self._channels.note_listening)
        await retry_outages(lambda: message_queries.distrust_future(self._store, self._clock.now()))
        await retry_outages(self._eraser.load)

    async def _finish_erasures(self) -> None:
        while True:
            await retry_outages(self._eraser.finish)
            await self._clock.sleep(_TICK_SECONDS)

    async def _sweep_files(self) -> None:
        while True:
            await retry_outages(self._files.sweep)
            await self._clock.sleep(_SWEEP_SECONDS)

    async def _follow_connections(self) -> None:
        """Look for deletions whenever a platform connects, and again after a while in case one was missed."""
        passes: dict[Partition, tuple[asyncio.Task[None], float]] = {}
        while True:
            attached, now = self._connections.by_partition, self._clock.monotonic()
            connected = {partition for partition, platform in attached.items() if platform.connected}
            for partition, (task, began) in list(passes.items()):
                if task.done() and (partition not in connected or now - began > _RECHECK_SECONDS):
                    del passes[partition]
                elif partition not in attached:
                    task.cancel()
            for partition in connected - passes.keys():
                look = partial(self._find_deletions, attached[partition], partition)
                passes[partition] = self._tasks.spawn(retry_outages(look)), now
            await self._clock.sleep(_TICK_SECONDS)

    async def _find_deletions(self, platform: Platform, partition: Partition) -> None:
        """One pass over the log, the latest places and messages first. The platform sets the pace."""
        for stored in await self._store.places([platform.name, IMPORTED + platform.name]):
            if partition.holds(place := replace(stored, platform=platform.name)):
                async for ids in self._store.message_ids(stored):
                    async for deleted in platform.missing(place, ids):
                        await self._delete(place, deleted)

    async def _expire(self) -> None:
        """Only once a platform has told the time or, where there is none, if the log agrees."""
        if not (local := self._channels.configured(TERMINAL)):
            await self._clock.confirmation()
        while True:
            settings = self._current.config.hub
            cutoff = settings.retained_since(now := self._clock.now())
            try:
                if local and (await self._store.newest_at() or now) < min(cutoff, now - _LEAP_SECONDS):
                    log.warning("The whole log seems past retention. It is kept, in case the clock is wrong.")
                    return
                await self._eraser.end_conversations(max(now - settings.conversation_seconds, cutoff))
                if settings.retention_days and (erased := await self._eraser.expire(cutoff)):
                    log.info("Erased %d messages and audit entries that were past retention_days.", erased)
            except UNAVAILABLE as error:
                log.warning("Old data could not be deleted (%s). Trying again in an hour.", error)
            await self._clock.sleep(_EXPIRY_SECONDS)

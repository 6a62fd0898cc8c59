"""What the parts of a running hub share."""

import asyncio
from dataclasses import replace

from orchestrator.config import Config
from orchestrator.hub.memory import Memory
from orchestrator.hub.outbox import Outbox
from orchestrator.hub.runner import Runner
from orchestrator.hub.tasks import Tasks
from orchestrator.platforms.base import Platform
from orchestrator.store import writes
from orchestrator.store.store import Store
from orchestrator.turns.decide import Decider
from orchestrator.turns.gate import Controls
from orchestrator.turns.messages import Place


class Channels:
    """Where the hub listens, and what operators have set there."""

    def __init__(
        self, config: Config, enabled: list[str], store: Store, stored: dict[tuple[str, str], Controls]
    ) -> None:
        self.enabled = dict.fromkeys([*enabled, *config.channels])
        self._config = config
        self._store = store
        self._controls = stored

    def listens(self, place: Place) -> bool:
        return self._config.hub.direct_messages if place.direct else place.channel in self.enabled

    def answers_in_threads(self, place: Place) -> bool:
        settings = self._config.channels.get(place.channel)
        return bool(settings and settings.threads)

    def controls(self, place: Place) -> Controls:
        if not self.listens(place):
            return Controls(enabled=False)
        return self._controls.get((place.platform, place.channel), Controls())

    async def pause(self, place: Place, paused: bool) -> None:
        await self._set(place, replace(self.controls(place), paused=paused))

    async def mute(self, place: Place, bot: str, muted: bool) -> None:
        controls = self.controls(place)
        await self._set(
            place, replace(controls, muted=controls.muted | {bot} if muted else controls.muted - {bot})
        )

    async def _set(self, place: Place, controls: Controls) -> None:
        self._controls[place.platform, place.channel] = controls
        await self._store.commit([writes.controls(place, controls)])


class Services:
    def __init__(self, config: Config, decider: Decider, store: Store, channels: Channels) -> None:
        self.config = config
        self.decider = decider
        self.store = store
        self.channels = channels
        self.memory = Memory(store)
        self.platforms: dict[str, Platform] = {}
        profiles = {profile.key: profile for profile in config.profiles}
        self.outbox = Outbox(store, self.memory, self.platforms, profiles, channels.controls)
        self.runners = {key: Runner(key) for key in config.members}
        self.background = Tasks()
        """Work that no conversation waits for, and that a shutdown does not wait for either."""
        self.working: dict[tuple[str, str], Work] = {}
        """By conversation id and bot: a bot never runs twice at once on the same data."""

    def name(self, bot: str) -> str:
        return self.config.members[bot].profile.name

    def deadline_seconds(self, bot: str) -> float:
        return self.config.members[bot].settings.deadline_seconds or self.config.hub.deadline_seconds


class Work:
    def __init__(self) -> None:
        self.ended = asyncio.Event()
        self.overdue = False

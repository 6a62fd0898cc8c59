"""Where the hub listens, and what operators have set there."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from orchestrator.config.config import Config, Member
from orchestrator.hub.generation import Current
from orchestrator.hub.ports import DIRECT_MESSAGES
from orchestrator.runtime.clock import Clock
from orchestrator.store import writes
from orchestrator.store.store import Store
from orchestrator.turns.gate import Controls
from orchestrator.turns.messages import LOCAL, Message, Place

_CLOSED = Controls(enabled=False)
_OPEN = Controls()


class Channels:
    """What was set by command wins over the config, so a disabled channel stays disabled after a restart."""

    def __init__(self, current: Current, clock: Clock, store: Store, from_start: list[str]) -> None:
        self._current = current
        self._clock = clock
        self._from_start = dict.fromkeys(from_start)
        self._store = store
        self._controls: dict[tuple[str, str], Controls] = {}
        self._workspaces: dict[tuple[str, str], frozenset[str] | None] = {}
        self._since: dict[str, float] = {}
        self._unconfirmed: dict[str, float] = {}
        """For channels enabled before a platform had told the time, the moment by the monotonic clock."""
        self._started = self._clock.monotonic()

    def adopt(self, stored: dict[Place, Controls]) -> None:
        self._controls |= {(place.platform, place.channel): controls for place, controls in stored.items()}

    @property
    def enabled(self) -> list[str]:
        by_command = {
            channel: controls.enabled
            for (_, channel), controls in self._controls.items()
            if controls.by_command
        }
        states = dict.fromkeys([*self._from_start, *self._current.config.channels], True) | by_command
        return [channel for channel, enabled in states.items() if enabled]

    def configured(self, channel: str) -> bool:
        return channel in self._from_start or channel in self._current.config.channels

    def allow(self, platform: str, workspace: str, channels: Sequence[str] | None) -> None:
        """For as long as one of these channels is configured, or with none given, for good."""
        self._workspaces[platform, workspace] = None if channels is None else frozenset(channels)

    def allows(self, place: Place) -> bool:
        """Whether the operator let this server or workspace in, by name or by one of its channels."""
        if place.workspace in self._current.config.hub.workspaces or self.configured(place.channel):
            return True
        held = self._workspaces.get((place.platform, place.workspace), frozenset())
        return held is None or not (
            held.isdisjoint(self._from_start) and held.isdisjoint(self._current.config.channels)
        )

    def listens(self, place: Place) -> bool:
        return self.controls(place).enabled

    def controls(self, place: Place) -> Controls:
        stored = self._controls.get((place.platform, place.channel))
        if place.direct:
            return (stored or _OPEN) if self._current.config.hub.direct_messages else _CLOSED
        if stored is None:
            return _OPEN if self.configured(place.channel) else _CLOSED
        enabled = (
            stored.enabled and self.allows(place) if stored.by_command else self.configured(place.channel)
        )
        return stored if enabled == stored.enabled else replace(stored, enabled=enabled)

    def on_offer(self, config: Config, place: Place, person: str) -> dict[str, Member]:
        """The bots that this person may use here."""
        muted = self.controls(place).muted
        return {
            key: bot
            for key, bot in config.members.items()
            if key not in muted and not bot.barred(place, person)
        }

    def answer_place(self, message: Message) -> Place:
        """Where the person wrote, or a new thread on their message in a channel that answers in threads."""
        place, settings = message.place, self._current.config.channels.get(message.place.channel)
        if settings and settings.threads and not place.thread and not message.id.startswith(LOCAL):
            return replace(place, thread=message.id)
        return place

    async def change(self, place: Place, **fields: Any) -> None:
        """Set some fields of the channel's `Controls`, at once and for good."""
        if "enabled" in fields:
            fields["by_command"] = True
        controls = self._controls[place.platform, place.channel] = replace(self.controls(place), **fields)
        await self._store.commit([writes.controls(place, controls)])
        if "enabled" in fields:
            await self.note_listening([] if controls.enabled else [place.channel])
        await self._store.connection.notify("settings")

    async def move(self, old: Place, channel: str) -> None:
        """The config knows only the old id, so the new one is enabled as if by command."""
        if (controls := self.controls(old)).enabled or (old.platform, old.channel) in self._controls:
            self._controls[old.platform, channel] = controls
            await self.change(replace(old, channel=channel), enabled=controls.enabled)

    def since(self, channel: str) -> float:
        """When a channel, or `DIRECT_MESSAGES`, was enabled."""
        now = self._clock.now()
        if (stored := self._since.get(channel, now)) <= now and (
            channel not in self._unconfirmed or abs(self._clock.skew) < 1
        ):
            return stored
        return now - (
            self._clock.monotonic() - self._unconfirmed.get(channel, self._started)
        )  # the clock was wrong

    async def note_listening(self, left: Iterable[str] = ()) -> None:
        """Store since when each channel has been enabled, and that those in `left` no longer are."""
        stored, now = await self._store.listening(), self._clock.now()
        direct = [DIRECT_MESSAGES] if self._current.config.hub.direct_messages else []
        self._since = {channel: stored.get(channel, now) for channel in (*self.enabled, *direct)}
        new = self._since.keys() - stored.keys()
        if self._clock.confirmed:
            self._since, self._unconfirmed = {channel: self.since(channel) for channel in self._since}, {}
        else:
            self._unconfirmed |= dict.fromkeys(new, self._clock.monotonic())
        changed = {channel for channel, _ in self._since.items() - stored.items()} | (
            set(left) - self._since.keys()
        )
        await self._store.commit([writes.listening(each, self._since.get(each)) for each in changed])

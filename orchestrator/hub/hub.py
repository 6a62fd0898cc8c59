"""The hub as the commands, the dashboard and the workers see it. Platforms see only its `inbox`."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from orchestrator.config.checks import check_runnable
from orchestrator.config.config import Config
from orchestrator.config.deciders import live_decider
from orchestrator.config.loading import load_config
from orchestrator.hub.channels import Channels
from orchestrator.hub.connections import Connections
from orchestrator.hub.eraser import Eraser
from orchestrator.hub.floor import Floor
from orchestrator.hub.generation import Current, Generation
from orchestrator.hub.health import Health
from orchestrator.hub.intake import Intake
from orchestrator.hub.lessons import Lessons
from orchestrator.hub.lifecycle import Lifecycle
from orchestrator.hub.ports import DIRECT_MESSAGES, Partition
from orchestrator.hub.state import State
from orchestrator.hub.unprompted import Unprompted
from orchestrator.predict.second_opinion import SecondOpinion
from orchestrator.runtime.clock import Clock
from orchestrator.store import writes
from orchestrator.store.records import channel_key, conversation_key, person_key
from orchestrator.store.store import Store
from orchestrator.turns.decide import Decider
from orchestrator.turns.messages import Author, Line, Place
from orchestrator.turns.probes import Standing
from orchestrator.turns.transitions import Closed

T = TypeVar("T")


@dataclass(eq=False)
class Hub:
    inbox: Intake
    clock: Clock
    store: Store
    channels: Channels
    connections: Connections
    health: Health
    floor: Floor
    lessons: Lessons
    eraser: Eraser
    _current: Current
    _state: State
    _lifecycle: Lifecycle
    _unprompted: Unprompted

    @property
    def config(self) -> Config:
        """Ask each time: a reload replaces it."""
        return self._current.config

    @property
    def decider(self) -> Decider:
        return self._current.generation.decider

    @property
    def second_opinion(self) -> SecondOpinion | None:
        adviser = self._current.generation.adviser
        return adviser.opinion if adviser else None

    def use(self, decider: Decider) -> None:
        self._current.generation = replace(self._current.generation, decider=decider)

    async def reload(self, *, everywhere: bool = True) -> None:
        """Read the config and the current model again. If either is at fault, nothing changes."""
        async with self._current.swapping:
            config = await asyncio.to_thread(load_config, self.config.path)
            check_runnable(config)
            decider = await asyncio.to_thread(self._decider_for, config)
            old, self._current.generation = self._current.generation, Generation.of(config, decider)
            self._lifecycle.background.spawn(self._retire(old))
            await self.channels.note_listening([*old.config.channels, DIRECT_MESSAGES])
        if everywhere:
            await self.store.connection.notify("reload")

    async def reload_model(self) -> None:
        async with self._current.swapping:
            self.use(await asyncio.to_thread(self._decider_for, self.config))

    async def post(
        self, bot: str, place: Place, text: str, request_id: str, person: Author | None = None
    ) -> str | None:
        """A message that answers nothing. Returns why it was not posted. A repeated id posts nothing more."""
        # Shielded, so that a caller who hangs up does not leave a stored reply unposted.
        return await asyncio.shield(
            self.run(self._unprompted.post(bot, place, text, request_id, person), place)
        )

    def run(self, work: Coroutine[Any, Any, T], place: Place) -> asyncio.Task[T]:
        """As work that a stop or a hand-over waits for."""
        return self._lifecycle.late.spawn(work, place)

    async def lines(self, place: Place) -> Sequence[Line]:
        return (await self._state.rooms.get(place)).value.lines

    async def reset(self, place: Place, person: str) -> None:
        """Close a person's conversation in a thread, or those in a channel and its threads."""
        state, in_thread = self._state, [conversation_key(place, person)]
        for key in in_thread if place.thread else await state.conversation_keys(channel_key(place), person):
            cell = await state.conversations.get(key)
            async with cell.claim:
                await self.store.commit(state.changes(key, cell, Closed()))

    async def standing(self, place: Place, person: str) -> Standing:
        cell = await self._state.standings.get(person_key(place, person))
        return cell.value.as_of(self.clock.now(), self.config.probes)

    async def clear_probes(self, place: Place, person: str) -> None:
        cell = await self._state.standings.get(key := person_key(place, person))
        async with cell.claim:
            cell.value = replace(cell.value, counts={}, cooling=False, cooling_since=None)
            await self.store.commit([writes.standing(key, cell.value)])

    async def take(self, partition: Partition) -> None:
        """Get ready to serve a partition that another worker may have served until now."""
        self._state.drop(partition)
        await self.adopt_settings(partition.holds)
        await self.channels.note_listening()
        await self.eraser.load()
        await self._lifecycle.open(partition)

    async def adopt_settings(self, where: Callable[[Place], bool]) -> None:
        """Take in what other workers have stored: those channels' settings, and the day's calls."""
        self.channels.adopt(
            {place: each for place, each in (await self.store.controls()).items() if where(place)}
        )
        await self.health.load()

    def has_late_work(self, partition: Partition) -> bool:
        return bool(self._lifecycle.late.running(partition.holds))

    async def settle(self) -> None:
        """Wait until every message received so far has had its turn. Late follow-ups may still come."""
        await self._lifecycle.turns.wait()

    async def drain(self, partition: Partition | None = None) -> None:
        await self._lifecycle.drain(partition)

    async def leave(self, partition: Partition) -> None:
        await self._lifecycle.leave(partition)

    async def stop(self) -> None:
        await self._lifecycle.stop()

    def _decider_for(self, config: Config) -> Decider:
        taught = self.lessons.examples.added_to(config)
        return live_decider(taught, self.lessons.book, as_written=taught is config)

    async def _retire(self, old: Generation) -> None:
        """Close the bots of an earlier config, once no turn can still be using them."""
        try:
            await self.clock.sleep(old.config.longest_deadline_seconds + old.config.hub.late_seconds)
        finally:
            await old.close()


OpenHub = Callable[[Config, Decider | None, str, list[str]], AbstractAsyncContextManager[Hub]]
"""Starts a hub from a config, a decider if not the config's own, a database URL and the enabled channels."""

"""The hub's running work, and how it begins and ends: at a start, a stop, or a hand-over between workers."""

import contextlib
from dataclasses import dataclass, field

from orchestrator.hub.connections import Connections
from orchestrator.hub.generation import Current
from orchestrator.hub.ports import Partition, Platform
from orchestrator.hub.recovery import Unfinished
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.tasks import Tasks
from orchestrator.store.store import Store
from orchestrator.turns.messages import Message, Place

_LAST_CALL_SECONDS = 2
"""Into a drain, a message that was already waiting may begin its turn. Later, it might be cut off."""
_GRACE_SECONDS = 5


@dataclass
class Lifecycle:
    """Tasks are tagged with their place. Where a partition may be None, that stands for all."""

    _current: Current
    _clock: Clock
    _store: Store
    _connections: Connections
    turns: Tasks = field(default_factory=Tasks)
    late: Tasks = field(default_factory=Tasks)
    """What a drain waits for beside the turns: late calls, later messages and commands."""
    background: Tasks = field(default_factory=Tasks)
    """What nothing waits for."""
    _unfinished: dict[Partition | None, Unfinished] = field(default_factory=dict)
    _held: list[Message] = field(default_factory=list)
    _last_calls: dict[Partition | None, float] = field(default_factory=dict)
    """Until when a turn may begin."""
    _left: set[Partition] = field(default_factory=set)

    async def open(self, partition: Partition | None = None) -> None:
        """Find what the process that served there before has left undone."""
        if partition:
            self._held = [message for message in self._held if not partition.holds(message.place)]
            self._last_calls.pop(partition, None)
            self._left.discard(partition)
        self._unfinished[partition] = await Unfinished.read(self._store)

    def hold(self, message: Message) -> None:
        """Until its platform can post."""
        self._held.append(message)

    def attach(self, platform: Platform, partition: Partition) -> Unfinished | None:
        """The first time, returns the work that has been waiting for it."""
        first = partition not in self._connections.by_partition
        self._connections.by_partition[partition] = platform
        if not first:
            return None
        unfinished = self._unfinished.pop(partition, self._unfinished[None]).within(partition)
        unfinished.waiting, self._held = [*unfinished.waiting, *self._held], []
        return unfinished

    async def drain(self, partition: Partition | None = None) -> None:
        """Finish the turns in flight. What arrives meanwhile is stored, for whoever serves there next."""
        self._last_calls.setdefault(partition, self._clock.monotonic() + _LAST_CALL_SECONDS)
        with contextlib.suppress(TimeoutError):
            async with self._clock.timeout(self._current.config.longest_deadline_seconds + _GRACE_SECONDS):
                for tasks in (self.turns, self.late):
                    await tasks.wait(partition.holds if partition else None)

    async def leave(self, partition: Partition) -> None:
        """Stop all work there at once. Its next holder takes that up as after a crash."""
        self._last_calls[partition] = self._clock.monotonic()
        self._left.add(partition)
        for tasks in (self.turns, self.late, self.background):
            await tasks.cancel(partition.holds)
        self._connections.by_partition.pop(partition, None)

    async def stop(self) -> None:
        """Cut off what is still running, before the platforms close under it."""
        self._last_calls[None] = self._clock.monotonic()
        await self.turns.cancel()
        await self.late.cancel()

    def is_draining(self, place: Place) -> bool:
        return bool(self._last_calls_at(place))

    def allows_a_turn(self, place: Place) -> bool:
        return all(self._clock.monotonic() < until for until in self._last_calls_at(place))

    def has_left(self, place: Place) -> bool:
        return any(partition.holds(place) for partition in self._left)

    def _last_calls_at(self, place: Place) -> list[float]:
        return [until for where, until in self._last_calls.items() if where is None or where.holds(place)]

"""The working copy of stored state. Any of it may be dropped when unused, and is then reloaded."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from orchestrator.hub.ports import Partition
from orchestrator.store import message_queries, writes
from orchestrator.store.loader import Namespaces
from orchestrator.store.outages import retry_outages
from orchestrator.store.records import Stored, conversation_key, person_key
from orchestrator.store.store import Store
from orchestrator.turns.conversation import LINES, Conversation, Room
from orchestrator.turns.messages import Line, Message, Place
from orchestrator.turns.probes import Standing
from orchestrator.turns.transitions import Event, advance, advance_standing

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_KEPT = 2000
_MESSAGES_FOR_NAMES = 4 * LINES


class Cell(Generic[V]):
    """The one copy of a value. Read and replace it with no `await` between, or hold `claim`."""

    __slots__ = ("__weakref__", "claim", "loading", "value", "waiting")
    value: V

    def __init__(self) -> None:
        self.loading: asyncio.Lock | None = asyncio.Lock()
        """None once the value is there and everyone who waited for it has gone on."""
        self.waiting = 0
        self.claim = asyncio.Lock()

    @property
    def loaded(self) -> bool:
        return hasattr(self, "value")


class Cache(Generic[K, V]):
    def __init__(self, load: Callable[[K], Awaitable[V]]) -> None:
        self._load = load
        self._in_use: WeakValueDictionary[K, Cell[V]] = WeakValueDictionary()
        self._recent: OrderedDict[K, Cell[V]] = OrderedDict()

    async def get(self, key: K) -> Cell[V]:
        """Callers for one key resume in the order in which they called."""
        if (cell := self._recent.pop(key, None) or self._in_use.get(key)) is None:
            cell = self._in_use[key] = Cell()
        self._recent[key] = cell
        if len(self._recent) > _KEPT:
            self._recent.popitem(last=False)
        if cell.loading:
            cell.waiting += 1
            try:
                async with cell.loading:
                    if not cell.loaded:
                        cell.value = await self._load(key)
            finally:
                cell.waiting -= 1
            cell.loading = cell.loading if cell.waiting else None
        return cell

    async def loaded(self) -> list[tuple[K, Cell[V]]]:
        """Every cell in memory, once those that are being read have arrived."""
        for key in [key for key, cell in self._in_use.items() if cell.loading and cell.waiting]:
            await self.get(key)
        return [(key, cell) for key, cell in self._in_use.items() if cell.loaded]

    def drop(self, stale: Callable[[K], bool]) -> None:
        for key in [key for key in self._in_use if stale(key)]:
            self._recent.pop(key, None)
            self._in_use.pop(key, None)


@dataclass(slots=True)
class Session:
    """One person in one channel or thread, with the live cells of their state."""

    place: Place
    key: str
    person_key: str
    room: Cell[Room]
    stored: Cell[Conversation | None]
    standing: Cell[Standing]

    @property
    def conversation(self) -> Conversation:
        return self.stored.value or Conversation("", 0)

    def apply(self, *events: Event) -> None:
        for event in events:
            self.stored.value = advance(self.conversation, event)
            self.standing.value = advance_standing(self.standing.value, event)


class State:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.rooms: Cache[Place, Room] = Cache(self._room)
        self.conversations: Cache[str, Conversation | None] = Cache(store.load.conversation)
        self.standings: Cache[str, Standing] = Cache(store.load.standing)
        self.data: Cache[tuple[str, str], Namespaces] = Cache(
            lambda key: retry_outages(partial(store.load.data, key[1]))
        )
        """By the person's key, and then by a conversation's id or that key again."""

    async def session(self, message: Message, place: Place) -> Session:
        """`place` is where the answer goes, which is a new thread in a channel that answers in threads."""
        key, person = conversation_key(place, message.author.id), person_key(place, message.author.id)
        room = await self.rooms.get(message.place)
        return Session(
            place, key, person, room, await self.conversations.get(key), await self.standings.get(person)
        )

    @staticmethod
    def changes(key: str, cell: Cell[Conversation | None], event: Event) -> list[writes.Write]:
        """Apply an event outside any turn. The caller commits the result."""
        if cell.value is None or (new := advance(cell.value, event)) == cell.value:
            return []
        cell.value = new
        return [writes.conversation(key, new)]

    async def conversation_keys(self, prefix: str, person: str) -> list[str]:
        """Of a person's conversations in a workspace or a channel, whether they are stored yet or not."""
        loaded = (key for key, _ in await self.conversations.loaded())
        live = {key for key in loaded if key.startswith(f"{prefix}/") and key.endswith(f"/{person}")}
        return sorted(live.union(await message_queries.conversation_keys(self._store, prefix, [person])))

    def drop(self, partition: Partition) -> None:
        """For when another worker may have changed what is stored. No turn may be under way there."""

        def within(key: str) -> bool:
            platform, workspace, _ = key.split("/", 2)
            return partition.holds(Place(platform, workspace, ""))

        self.rooms.drop(partition.holds)
        self.conversations.drop(within)
        self.standings.drop(within)
        self.data.drop(lambda key: within(key[0]))

    async def _room(self, place: Place) -> Room:
        found = await self._store.latest(place, _MESSAGES_FOR_NAMES)
        if place.thread and (root := await self._store.message(place, place.thread)):
            found = [root, *(stored for stored in found if stored != root)]
        room = Room()
        for stored in found:
            if stored.message.text:
                room = room.with_line(line(stored))
        return room


def line(stored: Stored) -> Line:
    return Line.of(stored.message, stored.person)

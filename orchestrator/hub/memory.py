"""The working copy of stored state. Any of it may be dropped when unused, and is then reloaded."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from orchestrator.store.records import Shelf, Stored
from orchestrator.store.store import Store
from orchestrator.turns.conversation import LINES, Conversation, Room
from orchestrator.turns.messages import Line, Place
from orchestrator.turns.probes import Standing

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_KEPT = 5000
_MESSAGES_FOR_NAMES = 4 * LINES


class Cell(Generic[V]):
    """The one copy of a value. Read and replace it with no `await` between, or hold `claim`."""

    __slots__ = ("__weakref__", "access", "claim", "loaded", "value")
    value: V

    def __init__(self) -> None:
        self.loaded = False
        self.access = asyncio.Lock()
        self.claim = asyncio.Lock()


class Cache(Generic[K, V]):
    def __init__(self, load: Callable[[K], Awaitable[V]]) -> None:
        self._load = load
        self._in_use: WeakValueDictionary[K, Cell[V]] = WeakValueDictionary()
        self._recent: OrderedDict[K, Cell[V]] = OrderedDict()

    async def get(self, key: K) -> Cell[V]:
        """Callers for one key resume in the order in which they called."""
        if (cell := self._in_use.get(key)) is None:
            cell = self._in_use[key] = Cell()
        self._recent[key] = cell
        self._recent.move_to_end(key)
        if len(self._recent) > _KEPT:
            self._recent.popitem(last=False)
        async with cell.access:
            if not cell.loaded:
                cell.value = await self._load(key)
                cell.loaded = True
        return cell

    def loaded(self) -> list[tuple[K, Cell[V]]]:
        return [(key, cell) for key, cell in self._in_use.items() if cell.loaded]


class Memory:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.rooms: Cache[Place, Room] = Cache(self._room)
        self.conversations: Cache[str, Conversation | None] = Cache(store.conversation)
        self.standings: Cache[str, Standing] = Cache(store.standing)
        self.shelves: Cache[Shelf, dict[str, str]] = Cache(store.data)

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
    message = stored.message
    return Line(message.id, message.author, message.text, message.at, stored.person)

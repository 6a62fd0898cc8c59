"""Deleted means gone: from the database, from the hub's memory and from SQLite's journal."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace

from orchestrator.hub import notices
from orchestrator.hub.bot_calls import BotCalls
from orchestrator.hub.floor import Floor
from orchestrator.hub.generation import Current
from orchestrator.hub.lessons import Lessons
from orchestrator.hub.outbox import Outbox
from orchestrator.hub.state import State
from orchestrator.runtime.caches import clear_text_caches
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.tasks import Tasks
from orchestrator.store import approvals, channel_names, erasure, tables, writes
from orchestrator.store.archive import IMPORTED
from orchestrator.store.dialects import BATCH, batches
from orchestrator.store.records import message_from, message_key, person_key
from orchestrator.store.store import Store
from orchestrator.store.traces import Traces, trace
from orchestrator.turns.erasure import Erasure, without_quotes
from orchestrator.turns.messages import Author, Message, Place

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.12
"""Between batches. A writer that finds SQLite locked looks again only every 100 ms."""
_CLOCKS_APART_SECONDS = 5
"""So that what someone writes straight after `forget-me` is not taken for something older."""


@dataclass
class Eraser:
    _current: Current
    _clock: Clock
    _store: Store
    _state: State
    _floor: Floor
    _calls: BotCalls
    _lessons: Lessons
    _outbox: Outbox
    _background: Tasks
    _forgotten: dict[str, float] = field(default_factory=dict)
    _channels: dict[str, float] = field(default_factory=dict)
    """Those that a command outside the hub has erased, and when."""
    _earlier: dict[str, Traces] = field(default_factory=dict)
    """By message, for an erasure that is to be done again: its row no longer holds the words."""
    _cutting: asyncio.Lock = field(default_factory=asyncio.Lock)
    journal_is_cut: bool = False
    """SQLite's write-ahead file keeps the old pages of a changed row until then."""

    async def load(self) -> None:
        self._forgotten = dict(await erasure.forgotten(self._store))

    def bars(self, message: Message) -> bool:
        """Whether its author has asked to be forgotten since. It can still come from a channel's history."""
        at = self._forgotten.get(person_key(message.place, message.author.id))
        if at is None or at > self._clock.now() + _CLOCKS_APART_SECONDS:  # stored by a wrong clock
            return False
        return (message.at or at) < at - _CLOCKS_APART_SECONDS

    async def delete(self, place: Place, message_id: str, *, enabled: bool) -> None:
        await self._store.try_commit([])
        imported = replace(place, platform=IMPORTED + place.platform)
        if found := await self._store.message(place, message_id) or await self._store.message(
            imported, message_id
        ):
            await self._erase([message_key(place, message_id)] * (not found.deleted))
        elif enabled:
            await erasure.bar(self._store, place, message_id, self._clock.now())

    async def before_edit(self, message: Message) -> list[writes.Write]:
        return await erasure.before_edit(self._store, self._current.config, message, self._clock.now())

    async def delete_place(self, place: Place) -> None:
        await self._store.try_commit([])
        await self._erase(await erasure.keys_in(self._store, place.channel, place.thread, place.platform))
        if not place.thread:
            await channel_names.erase(self._store, place.channel)

    async def forget(self, place: Place, person: Author) -> int:
        """Erase one person from one workspace. Returns how many messages they had written.

        Their probe counts, cool-down and rate limit stay, or erasure would be a way round those.
        """
        store, state, key = self._store, self._state, person_key(place, person.id)
        keys = await state.conversation_keys(f"{place.platform}/{place.workspace}", person.id)
        cells = [await state.conversations.get(each) for each in keys]
        async with AsyncExitStack() as claims:
            for cell in cells:  # waits for a turn in flight, and holds off the next
                await claims.enter_async_context(cell.claim)
            self._forgotten[key] = now = self._clock.now()  # first, or a catch-up could store more meanwhile
            await store.commit([])
            rows = await erasure.rows_of(store, place, person.id)
            traced = [await self._trace(some) for some in batches([row.key for row in rows])]
            owners = {key, *(cell.value.id for cell in cells if cell.value and cell.value.id)}
            owners.update(*(traces.quotes for traces in traced))
            if any(traces.unfinished for traces in traced) or self._calls.uses_data_of(owners):
                raise OperatorError(
                    "A bot is still working on a message of yours, and its answer would be stored "
                    "afterwards. Nothing was erased. Try again once it has answered."
                )
            await erasure.record(store, "person", key, now)
            await erasure.forget(store, place, person.id, keys, sorted(owners))
            for cell in cells:
                cell.value = None
            for (_, owner), data in await state.data.loaded():
                if owner in owners:
                    data.value = {}
            for traces in traced:
                await self._apply(traces)
            await self._forget_name(place, person)
        await self._lessons.refresh()
        await self.cut_journal()
        return sum(row.role == "person" for row in rows)

    async def expire(self, before: float) -> int:
        """Erase the messages and the audit log's entries that are older. Returns how many went."""
        await erasure.close_history(self._store, before)
        total = 0
        while keys := await erasure.keys_before(self._store, before):
            await self._apply(traces := await self._trace(keys), keep_rows=False)
            total += len(traces.rows) - len(traces.unfinished)
            if traces.unfinished >= set(keys):
                break
            await asyncio.sleep(_PAUSE_SECONDS)
        while dropped := await erasure.drop_old(self._store, tables.audit.c.at, before):
            total += dropped
            await asyncio.sleep(_PAUSE_SECONDS)
        await self._erase_in_memory(
            lambda _: Erasure(before=before)
        )  # another worker may have taken the rows
        await self.cut_journal()
        return total

    async def end_conversations(self, before: float) -> None:
        """Delete those that were last active before then, with the bots' data for them."""
        while await erasure.drop_old(self._store, tables.conversations.c.at, before) == BATCH:  # noqa: ASYNC110
            await asyncio.sleep(_PAUSE_SECONDS)
        for owners in batches(await erasure.unused_data(self._store)):
            await erasure.drop_unused_data(self._store, owners)
            await asyncio.sleep(_PAUSE_SECONDS)
        for _, cell in await self._state.conversations.loaded():
            if cell.value and (cell.value.at or 0) < before and not cell.claim.locked():
                cell.value = None
        self.journal_is_cut = False

    async def finish(self) -> None:
        """Do what had to wait for an answer or for a reader, and follow the commands outside the hub."""
        if keys := await erasure.unfinished(self._store):
            await self._erase(keys)
        known, self._channels = self._channels, await erasure.recorded(self._store, "channel")
        if new := {channel: Erasure(before=at) for channel, at in self._channels.items() - known.items()}:
            await self._erase_in_memory(lambda channel: new.get(channel))
        await self.cut_journal()

    async def cut_journal(self) -> None:
        async with self._cutting:  # or a second caller would take the first one's try for a success
            if not self.journal_is_cut:
                self.journal_is_cut = True  # first, so that a change made meanwhile is not missed
                if not await self._store.connection.cut_journal():
                    self.journal_is_cut = False

    async def _erase(self, keys: Sequence[str]) -> None:
        for some in batches(keys):
            await self._apply(await self._trace(some))
            await asyncio.sleep(_PAUSE_SECONDS * (len(keys) > BATCH))
        await self.cut_journal()

    async def _trace(self, keys: Sequence[str]) -> Traces:
        earlier = {self._earlier[key] for key in keys if key in self._earlier}
        return await trace(self._store, self._current.config, keys, earlier)

    async def _apply(self, traces: Traces, *, keep_rows: bool = True) -> None:
        """The hub's own copies go second: one that was loaded meanwhile is then among them."""
        for row in traces.rows:
            self._earlier.pop(row.key, None)
        self._earlier |= dict.fromkeys(traces.unfinished, traces)
        asking = await approvals.open_posts(self._store, traces.replies)
        await erasure.erase(self._store, traces, self._clock.now(), keep_rows=keep_rows)
        for reply in asking:
            void = replace(reply, content=notices.APPROVAL_ERASED)
            self._background.spawn(self._outbox.amend(void, self._current.config), reply.place)
        by_channel = {
            place.channel: each
            for place, each in traces.channels.items()
            if not place.platform.startswith(IMPORTED)
        }
        await self._erase_in_memory(by_channel.get)
        changes = []
        for (_, owner), cell in await self._state.data.loaded():
            for shelf, old in cell.value.items() if owner in traces.quotes else ():
                cell.value[shelf] = without_quotes(shelf.kind, old, traces.quotes[owner])
                changes += writes.data_changes(shelf, old, cell.value[shelf])
        await self._store.commit(changes)
        self._floor.forget(message_from(row) for row in traces.rows)
        await self._lessons.refresh()
        clear_text_caches()
        self.journal_is_cut = False

    async def _erase_in_memory(self, in_channel: Callable[[str], Erasure | None]) -> None:
        for place, room in await self._state.rooms.loaded():
            if gone := in_channel(place.channel):
                room.value = gone.of_room(room.value)
        changes = []
        for key, cell in await self._state.conversations.loaded():
            gone = in_channel(key.split("/")[2])
            if gone and cell.value and (left := gone.of_conversation(cell.value)) != cell.value:
                cell.value = left
                changes.append(writes.conversation(key, left))
        await self._store.commit(changes)
        self.journal_is_cut &= not changes

    async def _forget_name(self, place: Place, person: Author) -> None:
        for where, cell in await self._state.rooms.loaded():
            if (where.platform, where.workspace) == (place.platform, place.workspace):
                others = cell.value.colleagues(person)
                cell.value = replace(
                    cell.value, names=tuple(name for name in cell.value.names if name in others)
                )

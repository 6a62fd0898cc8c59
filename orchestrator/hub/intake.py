"""The first step of a message: it is stored once, and put in its conversation's queue.

This is the `Inbox` that platforms see. Next: `queues`.
"""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from bots.content import Content
from orchestrator.hub.app_posts import AppPosts
from orchestrator.hub.approvals import Approvals
from orchestrator.hub.buttons import Buttons
from orchestrator.hub.channels import Channels
from orchestrator.hub.command_port import Commands
from orchestrator.hub.eraser import Eraser
from orchestrator.hub.feedback import Feedback
from orchestrator.hub.generation import Current
from orchestrator.hub.lifecycle import Lifecycle
from orchestrator.hub.ports import Partition, Platform
from orchestrator.hub.queues import Queues
from orchestrator.hub.state import Cell, State
from orchestrator.hub.stopping import Stopper
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.text import well_formed
from orchestrator.store import approvals, channel_ids, lessons, writes
from orchestrator.store.outages import StoreUnavailable
from orchestrator.store.records import Stored, channel_key, message_key
from orchestrator.store.store import Store
from orchestrator.turns.conversation import Room
from orchestrator.turns.messages import Author, Line, Message, Place, storable
from orchestrator.turns.transitions import Reworded

log = logging.getLogger(__name__)


@dataclass
class Intake:
    clock: Clock
    _current: Current
    _store: Store
    _state: State
    _channels: Channels
    _queues: Queues
    _lifecycle: Lifecycle
    _eraser: Eraser
    _buttons: Buttons
    _approvals: Approvals
    _stopper: Stopper
    _feedback: Feedback
    _app_posts: AppPosts
    commands: Commands | None = field(default=None, init=False)
    _names: dict[tuple[str, str], str] = field(default_factory=dict, init=False)

    async def receive(self, message: Message) -> None:
        if not self.listens(message.place):
            return
        message, room = self._tidy(message), await self._state.rooms.get(message.place)
        if self._lifecycle.has_left(message.place):  # its next holder may have looked for unfinished work
            raise StoreUnavailable("another worker is taking over")
        if self._eraser.bars(message):
            return
        message = self._app_posts.attributed(message)
        storing = self._store.try_commit([writes.message(message, waiting=message.author.role == "person")])
        storing.add_done_callback(partial(self._once_stored, message, room))
        # Were the caller's cancellation to part storing from queueing, a retry would be taken for a repeat.
        await asyncio.shield(storing)

    def _once_stored(self, message: Message, room: Cell[Room], new: asyncio.Future[set[str]]) -> None:
        if new.exception() or not new.result():
            return
        # A long catch-up reads backwards, and what it finds must not push the latest lines out.
        overtaken = any((line.at or 0) > (message.at or 0) for line in room.value.lines[-1:])
        from_person = message.author.role == "person"
        line = Line.of(message) if from_person else self._app_posts.add(message)
        if message.text and (not overtaken or self._queues.is_recent(message)):
            room.value = room.value.with_line(line)
        if from_person:
            self._queues.add(message)

    async def press(self, place: Place, post_id: str, person: Author, index: int) -> str | None:
        post = await self._store.flushed(place, post_id) if self.listens(place) else None
        if post and post.reply and (approval := await approvals.find(self._store, post.reply)):
            return await self._approvals.press(approval, person, index)
        outcome = await self._buttons.pressed(post, person, index)
        if isinstance(outcome, str):
            return outcome
        await self.receive(outcome)
        return None

    async def stop(self, place: Place, post_id: str, person: Author) -> str | None:
        return self._stopper.by_button(place, await self._store.flushed(place, post_id), person)

    def send_to(self, bot: str, message: Message) -> bool:
        """For admins, not platforms: see `Queues.send_to`."""
        return self.listens(message.place) and self._queues.send_to(bot, message)

    async def rate(
        self, place: Place, post_id: str, person: Author, up: bool | None, *, was: bool | None = None
    ) -> None:
        if self.listens(place):
            await self._feedback.rate(place, post_id, person, up, was=was)

    async def edit(self, message: Message) -> None:
        """A recent message that got no answer is decided again."""
        if not self.listens(message.place):
            return
        message = self._tidy(message)
        async with self._stored(message.place, message.id) as stored:
            if stored is None or stored.deleted or stored.message.author.role == "bot":
                return
            new = replace(
                stored.message, content=message.content, people=message.people, to_hub=message.to_hub
            )
            withdrawn = len(new.content.quotes) < len(
                stored.message.content.quotes
            )  # a preview may come late
            if withdrawn or _meaning(new) != _meaning(stored.message):
                changes = [
                    *await self._eraser.before_edit(stored.message),
                    writes.edit(new, self.clock.now()),
                    writes.no_choices(new),
                    *await self._reword(new),
                ]
                await self._store.try_commit(changes)
                await lessons.reworded(self._store, message_key(new.place, new.id))
                self._eraser.journal_is_cut = False
                if not self._queues.reword(new):
                    self._queues.add_edited(new)

    async def delete(self, place: Place, message_id: str) -> None:
        if not self.listens(place):
            await self._eraser.delete(place, message_id, enabled=False)
            return
        async with self._stored(place, message_id) as stored:
            if stored:
                self._withdraw(stored.message)
            await self._eraser.delete(place, message_id, enabled=True)

    async def delete_place(self, place: Place) -> None:
        for stored in await self._store.unfinished():
            if (where := stored.message.place).channel == place.channel and place.thread in (
                "",
                where.thread,
            ):
                self._withdraw(stored.message)
        await self._eraser.delete_place(place)

    async def move_channel(self, old: Place, channel: str) -> None:
        await self._store.try_commit([])
        await channel_ids.move_channel(self._store, old, channel)
        await self._channels.move(old, channel)
        if self._channels.configured(old.channel):
            log.warning("Channel %s now has the id %s. Put that in the config.", old.channel, channel)

    def attach(self, platform: Platform, partition: Partition | None = None) -> None:
        if unfinished := self._lifecycle.attach(platform, partition or Partition(platform.name)):
            self._queues.recover(unfinished)

    def allow(self, platform: str, workspace: str, channels: Sequence[str] | None = None) -> None:
        self._channels.allow(platform, workspace, channels)

    def name_channel(self, place: Place, name: str) -> None:
        if self._names.get(key := (place.platform, place.channel)) != name and self.listens(place):
            self._names[key] = name
            self._lifecycle.background.spawn(self._store_name(place, well_formed(name)))

    def listens(self, place: Place) -> bool:
        return self._channels.listens(place)

    def channels(self) -> Sequence[str]:
        return self._channels.enabled

    def listening_since(self, channel: str) -> float:
        # What retention has dropped must not be read from the platform again.
        return max(self._channels.since(channel), self._current.config.hub.retained_since(self.clock.now()))

    async def gap_marks(self) -> Mapping[str, float]:
        return await self._store.gaps()

    async def mark_gap(self, channel: str, since: float | None) -> None:
        await self._store.try_commit([writes.gap(channel, since)])

    async def last_seen(self, platform: str) -> Sequence[tuple[Place, str]]:
        since = self.clock.now() - self._current.config.hub.conversation_seconds
        found = await self._store.last_seen(platform, self.channels(), since)
        return [(place, message_id) for place, message_id in found if self.listens(place)]

    async def logged(self, place: Place, since: float) -> Sequence[tuple[Place, str]]:
        return await self._store.logged(place, since)

    async def _store_name(self, place: Place, name: str) -> None:
        await self._store.commit([writes.channel_name(place, name)])

    def _withdraw(self, message: Message) -> None:
        self._queues.reword(replace(message, content=Content(), to_hub=False))

    def _tidy(self, message: Message) -> Message:
        content, name = storable(message.content), well_formed(message.author.name)
        if message.at is not None and (content.text.strip(), content, name) == (
            message.text,
            message.content,
            message.author.name,
        ):
            return message
        at = self.clock.now() if message.at is None else message.at
        tidied = replace(message, content=content, author=replace(message.author, name=name), at=at)
        return tidied.with_text(content.text.strip())

    @contextlib.asynccontextmanager
    async def _stored(self, place: Place, message_id: str) -> AsyncIterator[Stored | None]:
        """A message as stored once earlier calls have taken effect, with other changes here held off."""
        room = await self._state.rooms.get(place)
        async with room.claim:
            yield await self._store.flushed(place, message_id)

    async def _reword(self, message: Message) -> list[writes.Write]:
        """Change a message's text wherever it is remembered, and return the writes that store that."""
        state, place = self._state, message.place
        rooms = [await state.rooms.get(where) for where in {place, replace(place, thread=message.id)}]
        keys = await state.conversation_keys(channel_key(place), message.author.id)
        cells = {key: await state.conversations.get(key) for key in keys}
        for room in rooms:
            room.value = room.value.reworded(message.id, message.text)
        edit = Reworded(message.id, message.text)
        return [write for key, cell in cells.items() for write in state.changes(key, cell, edit)]


def _meaning(message: Message) -> object:
    """Without its files' addresses, which a platform may sign anew for each event."""
    own_files = sum(not file.source for file in message.content.attachments)
    return message.text, message.people, message.to_hub, own_files

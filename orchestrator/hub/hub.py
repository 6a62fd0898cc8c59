"""The hub as platforms see it: messages in, stored once, and put in line."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import astuple, replace
from functools import partial
from typing import Any

from bots import Attachment
from orchestrator.assembly import build_decider
from orchestrator.config import Config, load_config
from orchestrator.errors import OperatorError
from orchestrator.hub.buttons import pressed
from orchestrator.hub.channels import Channels
from orchestrator.hub.closing import Closing
from orchestrator.hub.guard import today
from orchestrator.hub.lanes import Lanes
from orchestrator.hub.leftovers import Leftovers
from orchestrator.hub.memory import Cell
from orchestrator.hub.services import Services
from orchestrator.hub.unprompted import post_unprompted
from orchestrator.platforms.base import DIRECT_MESSAGES, Platform, Share
from orchestrator.platforms.commands import Commands
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.learned.versions import current_model
from orchestrator.runtime.clock import Clock
from orchestrator.store import channel_ids, writes
from orchestrator.store.outages import StoreUnavailable
from orchestrator.store.records import Stored
from orchestrator.store.store import Store
from orchestrator.turns.conversation import Room, elapsed
from orchestrator.turns.decide import Decider
from orchestrator.turns.messages import HUB, MAX_CHARACTERS, Author, Line, Message, Place, well_formed
from orchestrator.turns.prediction import Corrections

log = logging.getLogger(__name__)


_GRACE_SECONDS = 5


class Hub:
    def __init__(self, services: Services, database_url: str, leftovers: Leftovers) -> None:
        self.services = services
        self.database_url = database_url
        self.commands: Commands | None = None
        self.clock = services.clock
        self._store = services.store
        self._closing = Closing()
        self._lanes = Lanes(services, self._closing.allows_a_turn)
        self._at_start = leftovers
        self._taken: dict[Share, Leftovers] = {}
        self._early: list[Message] = []
        """Stored before their platform could post."""
        self._reloading = asyncio.Lock()

    def allow(self, platform: str, workspace: str, channels: Sequence[str] | None = None) -> None:
        self.services.channels.allow(platform, workspace, channels)

    def attach(self, platform: Platform, share: Share | None = None) -> None:
        share, attached = share or Share(platform.name), self.services.platforms.by_share
        first, attached[share] = share not in attached, platform
        if not first:
            return
        left = self._taken.pop(share, self._at_start).within(share)
        for unposted in left.unposted:
            self._lanes.add_leftover(unposted)
        for message in left.cut_off:
            self._lanes.add_leftover(message)
        if left.joined:
            self._lanes.tasks.spawn(self._store.commit([writes.progress(each, None) for each in left.joined]))
        early, self._early = self._early, []
        for message in (*left.waiting, *early):
            self._queue(message)

    async def take(self, share: Share) -> None:
        """Get ready to serve a share that another worker may have served until now."""
        self.services.memory.drop(share)
        self._early = [message for message in self._early if not share.holds(message.place)]
        self._closing.reopen(share)
        await self.adopt_settings(share.holds)
        await self.services.channels.note_listening()
        await self.services.eraser.load()
        self._taken[share] = await Leftovers.read(self._store)

    async def leave(self, share: Share) -> None:
        """Stop all work in a share at once. Its next holder takes that up as after a crash."""
        self._closing.leave(share)
        services = self.services
        for tasks in (self._lanes.tasks, services.stragglers, services.background):
            await tasks.cancel(share)
        services.platforms.by_share.pop(share, None)

    async def adopt_settings(self, where: Callable[[Place], bool]) -> None:
        """Take in what other workers have stored: those channels' settings, and the day's calls."""
        stored = await self._store.controls()
        self.services.channels.adopt({place: each for place, each in stored.items() if where(place)})
        self.services.guard.count(day := today(), await self._store.usage(day))

    def listens(self, place: Place) -> bool:
        return self.services.channels.listens(place)

    def channels(self) -> Sequence[str]:
        return list(self.services.channels.enabled)

    def listening_since(self, channel: str) -> float:
        now, settings = self.clock.now(), self.services.config.hub
        # What retention has dropped must not be read from the platform again.
        return max(self.services.channels.since(channel), settings.retained_since(now))

    async def unread(self) -> Mapping[str, float]:
        return await self._store.gaps()

    async def note_unread(self, channel: str, since: float | None) -> None:
        await self._store.try_commit([writes.gap(channel, since)])

    async def receive(self, message: Message) -> None:
        if not self.listens(message.place):
            return
        message, room = _tidy(message, self.clock.now()), await self.services.memory.rooms.get(message.place)
        if self._closing.has_left(message.place):  # its next holder may have looked for leftovers
            raise StoreUnavailable("another worker is taking over")
        if self.services.eraser.bars(message):
            return
        from_person = message.author.role == "person"
        storing: asyncio.Future[Any]
        if not from_person and (bot := self.services.config.keys_by_account.get(message.author.id)):
            post = replace(message, author=Author(bot, message.author.name, "bot"))
            stored = self._store.try_commit([writes.message(post)])
            storing = asyncio.ensure_future(self._from_own_account(post, room, stored))
        else:
            storing = self._store.try_commit([writes.message(message, waiting=from_person)])
            storing.add_done_callback(partial(self._once_stored, message, room))
        # Were the caller's cancellation to part storing from queueing, a retry would be taken for a repeat.
        await asyncio.shield(storing)

    async def press(self, place: Place, post_id: str, person: Author, index: int) -> str | None:
        outcome = await pressed(self.services, place, post_id, person, index)
        if isinstance(outcome, str):
            return outcome
        await self.receive(outcome)
        return None

    async def announce(self, place: Place, text: str, request_id: str) -> str | None:
        """Post one notice to everyone in a channel. Returns why it was not posted, if it was not."""
        return await post_unprompted(self.services, HUB, place, text, request_id)

    async def reload(self, *, everywhere: bool = True) -> None:
        """Read the config and the current model again. If either is at fault, nothing changes."""
        async with self._reloading:
            old = self.services
            config = await asyncio.to_thread(load_config, old.config.path)
            check_runnable(config)
            decider = await asyncio.to_thread(live_decider, config, old.corrections)
            self.services = old.successor(config, decider)
            self._lanes.switch_to(self.services)
            old.background.spawn(_retire(old))
            await old.channels.note_listening([*old.config.channels, DIRECT_MESSAGES])
        if everywhere:
            await self._store.link.tell("reload")

    async def reload_model(self) -> None:
        async with self._reloading:
            services = self.services
            services.decider = await asyncio.to_thread(live_decider, services.config, services.corrections)

    async def edit(self, message: Message) -> None:
        """A recent message that got no answer is decided again."""
        if not self.listens(message.place):
            return
        message = _tidy(message, self.clock.now())
        async with self._stored(message.place, message.id) as stored:
            if stored is None or stored.deleted or stored.message.author.role == "bot":
                return
            old = stored.message
            new = replace(
                old,
                text=message.text,
                people=message.people,
                to_hub=message.to_hub,
                attachments=message.attachments,
            )
            if (new.text, new.people, new.to_hub, len(new.attachments)) == (
                old.text,
                old.people,
                old.to_hub,
                len(old.attachments),
            ):
                return
            changes = [writes.edit(new, self.clock.now()), writes.no_choices(new), *await self._reword(new)]
            await self._store.try_commit(changes)
            self.services.eraser.journal_is_cut = False
            if (
                not self._lanes.reword(new)
                and new.author.role == "person"
                and self._recent(new)
                and not self._closing.has_begun(new.place)
                and self.services.platforms.get(new.place)
            ):
                self._lanes.add(new, edited=True)

    async def delete(self, place: Place, message_id: str) -> None:
        if not self.listens(place):
            await self.services.eraser.delete(place, message_id, enabled=False)
            return
        async with self._stored(place, message_id) as stored:
            if stored:
                self._lanes.reword(replace(stored.message, text="", to_hub=False, attachments=()))
            await self.services.eraser.delete(place, message_id, enabled=True)

    async def delete_place(self, place: Place) -> None:
        for stored in await self._store.unfinished():
            where = stored.message.place
            if where.channel == place.channel and place.thread in ("", where.thread):
                self._lanes.reword(replace(stored.message, text="", to_hub=False, attachments=()))
        await self.services.eraser.delete_place(place)

    async def move_channel(self, old: Place, channel: str) -> None:
        await self._store.try_commit([])
        await channel_ids.move_channel(self._store, old, channel)
        await self.services.channels.move(old, channel)
        if self.services.channels.configured(old.channel):
            log.warning(
                "Channel %s now has the id %s. Put that in the config in its place.", old.channel, channel
            )

    async def last_seen(self, platform: str) -> Sequence[tuple[Place, str]]:
        since = self.clock.now() - self.services.config.hub.conversation_seconds
        found = await self._store.last_seen(platform, self.channels(), since)
        return [(place, message_id) for place, message_id in found if self.listens(place)]

    async def logged(self, place: Place, since: float) -> Sequence[tuple[Place, str]]:
        return await self._store.logged(place, since)

    async def settle(self) -> None:
        """Wait until every message received so far has had its turn. Late follow-ups may still come."""
        await self._lanes.tasks.wait()

    async def drain(self, share: Share | None = None) -> None:
        """Finish the turns in flight. What arrives meanwhile is stored, for whoever serves there next."""
        self._closing.begin(share)
        services = self.services
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(
                max(map(services.deadline_seconds, services.config.members)) + _GRACE_SECONDS
            ):
                await self._lanes.tasks.wait(share)
                await services.stragglers.wait(share)

    async def stop(self) -> None:
        """Cut off what is still running, before the platforms close under it."""
        self._closing.begin()
        await self._lanes.tasks.cancel()
        await self.services.stragglers.cancel()

    async def close(self) -> None:
        await self.stop()
        self._lanes.close()
        await self.services.background.cancel()
        await self.services.close_bots()

    def _once_stored(self, message: Message, room: Cell[Room], new: asyncio.Future[set[str]]) -> None:
        if new.exception() or not new.result():
            return
        # A long catch-up reads backwards, and what it finds must not push the latest lines out.
        overtaken = any((line.at or 0) > (message.at or 0) for line in room.value.lines[-1:])
        if message.text and (self._recent(message) or not overtaken):
            room.value = room.value.with_line(Line(message.id, message.author, message.text, message.at))
        if message.author.role == "person":
            self._queue(message)
        else:
            self._only_log(message, "app", "another app's post never starts a turn")

    async def _from_own_account(self, post: Message, room: Cell[Room], new: Awaitable[set[str]]) -> None:
        """The hub cannot stop a bot that has its own account, but it logs a post made without the floor."""
        services, bot = self.services, post.author.id
        if not await new:
            return
        grant = await services.floor.posted(bot, post, patience=services.deadline_seconds(bot))
        person = grant.message.author.id if grant else None
        room.value = room.value.with_line(Line(post.id, post.author, post.text, post.at, person))
        if grant:
            await self._store.commit([writes.answering(post, grant.message)])
        else:
            log.warning("%s posted in %s without the floor.", bot, post.place.channel)
            self._only_log(post, "without-floor", f"{bot} posted this without the floor")

    def _queue(self, message: Message) -> None:
        if self._closing.has_begun(message.place):
            return
        if not self.services.platforms.get(message.place):
            self._early.append(message)
        elif not self._recent(message):
            self._only_log(message, "too-old", "the message was too old to answer when the hub reached it")
        elif not self.listens(message.place):
            self._only_log(message, "disabled", "the channel is no longer enabled")
        elif not self._lanes.add(message):
            self._only_log(message, "flood", "too many messages were already waiting")

    def _only_log(self, message: Message, rule: str, reason: str) -> None:
        done = [writes.unanswered(message, rule, reason, self.clock.now()), writes.progress(message, None)]
        self._lanes.tasks.spawn(self._store.commit(done))
        self.services.floor.decided(message, set())

    def _recent(self, message: Message) -> bool:
        return elapsed(message.at, self.clock.now()) <= self.services.config.hub.catch_up_seconds

    @contextlib.asynccontextmanager
    async def _stored(self, place: Place, message_id: str) -> AsyncIterator[Stored | None]:
        """A message as stored once earlier calls have taken effect, with other changes here held off."""
        room = await self.services.memory.rooms.get(place)
        async with room.claim:
            await self._store.try_commit([])
            yield await self._store.message(place, message_id)

    async def _reword(self, message: Message) -> list[writes.Write]:
        """Change a message's text wherever it is remembered, and return the writes that store that."""
        memory, place = self.services.memory, message.place
        rooms = [await memory.rooms.get(where) for where in {place, replace(place, thread=message.id)}]
        channel = f"{place.platform}/{place.workspace}/{place.channel}"
        cells = {
            key: await memory.conversations.get(key)
            for key in await memory.conversation_keys(channel, message.author.id)
        }
        for room in rooms:
            room.value = room.value.reworded(message.id, message.text)
        changes = []
        for key, cell in cells.items():
            if cell.value and (reworded := cell.value.reworded(message.id, message.text)) != cell.value:
                cell.value = reworded
                changes.append(writes.conversation(key, reworded))
        return changes


def check_runnable(config: Config) -> None:
    for key, member in config.members.items():
        if member.code is None and not member.self_hosted:
            raise OperatorError(
                f"The bot {key} has no kind, so it cannot run. Give it one (see docs/connectors.md), "
                "or use it only in replay, train and evaluate."
            )


def live_decider(config: Config, corrections: Corrections) -> Decider:
    """Someone is waiting for each decision, so a second core is worth having for the encoder."""
    encoder = Encoder.load(config.predictor.encoder, config.predictor.encoder_file, threads=2)
    return build_decider(config, encoder, model=current_model(config), corrections=corrections)


@contextlib.asynccontextmanager
async def open_hub(
    config: Config,
    decider: Decider,
    database_url: str,
    channels: list[str],
    corrections: Corrections | None = None,
) -> AsyncIterator[Hub]:
    """`corrections` is the dictionary that the decider was built with. It is filled from the store."""
    check_runnable(config)
    async with contextlib.AsyncExitStack() as stack:
        store = await Store.open(database_url)
        stack.push_async_callback(store.close)
        corrections = {} if corrections is None else corrections
        stamp = await store.corrections_stamp()  # first, so that one made meanwhile is noticed later
        corrections.update(await store.corrections())
        where = Channels(config, channels, store, await store.controls(), Clock())
        await where.note_listening()
        services = Services(config, decider, store, where, await store.usage(today()), corrections)
        services.corrections_stamp = stamp
        await services.eraser.load()
        hub = Hub(services, database_url, await Leftovers.read(store))
        stack.push_async_callback(hub.close)
        yield hub


async def _retire(old: Services) -> None:
    """Close the bots of an earlier config, once no turn can still be using them."""
    try:
        await asyncio.sleep(max(map(old.deadline_seconds, old.config.members)) + old.config.hub.late_seconds)
    finally:
        await old.close_bots()


def _tidy(message: Message, now: float) -> Message:
    name, text = well_formed(message.author.name), well_formed(message.text[:MAX_CHARACTERS]).strip()
    if (
        (name, text) == (message.author.name, message.text)
        and message.at is not None
        and not message.attachments
    ):
        return message
    files = tuple(Attachment(*map(well_formed, astuple(file))) for file in message.attachments)
    at = now if message.at is None else message.at
    return replace(message, text=text, author=replace(message.author, name=name), at=at, attachments=files)

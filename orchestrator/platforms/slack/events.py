"""Hands Slack's events to the hub, each channel's in the order they came.

Slack wants each acknowledged within 3 s, and only once it is stored, so events wait only briefly. It tries
one again only three times, and does not reliably deliver what was said with no socket open.
"""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from orchestrator.hub.ports import Inbox
from orchestrator.platforms.catch_up.port import Gap
from orchestrator.platforms.catch_up.scheduler import CatchUp
from orchestrator.platforms.queues import ChannelQueues
from orchestrator.platforms.retrying import keep_trying
from orchestrator.platforms.slack.api import Payload
from orchestrator.platforms.slack.history import LOOK_BACK_SECONDS
from orchestrator.platforms.slack.layouts import files_in
from orchestrator.platforms.slack.markup import CHANNEL
from orchestrator.platforms.slack.translation import Translator
from orchestrator.runtime.batching import settle
from orchestrator.runtime.tasks import Tasks
from orchestrator.store.outages import UNAVAILABLE, StoreUnavailable
from orchestrator.turns.messages import Author, Place

HOLD_SECONDS = 1.5
"""The longest an event waits for names, for what its files are, and for catching up."""
MAX_HELD = 100
"""In one channel. Past that the oldest goes ahead: a flood that waited would overflow and be sent again."""
MAX_WAITING = 1000
"""Events in one channel. More are not acknowledged, and are caught up on when there is room."""

_CHANNEL_EVENTS = {
    "channel_deleted": ("channel",),
    "group_deleted": ("channel",),
    "channel_id_changed": ("old_channel_id", "new_channel_id"),
}
"""With the fields that each must have."""
_REACTION_EVENTS = ("reaction_added", "reaction_removed")
_THUMBS = {"+1": True, "thumbsup": True, "-1": False, "thumbsdown": False}


class _Held(NamedTuple):
    place: Place
    at: float
    named: Sequence[str]
    describing: asyncio.Future[Any] | None
    deadline: float
    released: asyncio.Future[None]


@dataclass(slots=True)
class _Queue:
    held: deque[_Held] = field(default_factory=deque)
    hold: asyncio.Timeout | None = None
    """On the first of them."""


class Events:
    def __init__(self, inbox: Inbox, translator: Translator, catch_up: CatchUp) -> None:
        self._inbox = inbox
        self._translator = translator
        self._catch_up = catch_up
        self._tasks = Tasks()
        self._queues = ChannelQueues(self._tasks, _Queue, self._release)
        self._waiting: Counter[str] = Counter()

    async def handle(self, body: Payload) -> None:
        """Return when the event may be acknowledged, and raise if it may not."""
        if not concerns(self._inbox, self._translator, body):
            return
        event: Payload = body["event"]
        if event["type"] in _CHANNEL_EVENTS:
            await self._change_channel(event)
        elif event["type"] in _REACTION_EVENTS:
            await self._rate(event)
        elif deletion := _as_deletion(event):
            place = _place(self._translator, deletion, deletion["previous_message"])
            async with self._in_order(place, deletion["deleted_ts"], {}, changes=True):
                await self._inbox.delete(place, deletion["deleted_ts"])
        else:
            edited = event.get("subtype") == "message_changed"
            payload: Payload = event.get("message") or {} if edited else event
            if self._translator.is_speech(payload) and (edited or self._translator.has_content(payload)):
                place = _place(self._translator, event, payload)
                async with self._in_order(place, payload["ts"], payload, changes=edited):
                    deliver = self._inbox.edit if edited else self._inbox.receive
                    await deliver(self._translator.message(place, payload))
                if not place.direct:  # for the dashboard, so nothing waits for it
                    self._translator.names.ask([CHANNEL + place.channel], place.channel)

    async def close(self) -> None:
        await self._tasks.cancel()
        await self._catch_up.close()

    async def _rate(self, event: Payload) -> None:
        up, place = _thumb(event), _reacted_in(self._translator, event)
        given, was = (up, None) if event["type"] == "reaction_added" else (None, up)
        await self._inbox.rate(place, event["item"]["ts"], Author(event["user"], ""), given, was=was)

    async def _change_channel(self, event: Payload) -> None:
        """History would never show this, so it outlasts both an outage and Slack's retries."""
        place = self._translator.place(event.get("old_channel_id") or event["channel"], {}, direct=False)
        new = event.get("new_channel_id")
        change = partial(self._move, place, new) if new else partial(self._delete, place)
        try:
            async with self._in_order(place, f"{self._inbox.clock.now():.6f}", {}, changes=False):
                await change()
        except UNAVAILABLE:
            self._tasks.spawn(keep_trying(change))
            raise

    async def _move(self, old: Place, channel: str) -> None:
        if old.channel != channel and old.channel not in self._translator.moved:  # or it is a repeat
            await self._inbox.move_channel(old, channel)
            self._translator.moved[old.channel] = channel
            self._catch_up.start()  # for what came under the new id before the hub knew it

    async def _delete(self, channel: Place) -> None:
        async def again() -> None:
            await asyncio.wait(reading)
            await keep_trying(partial(self._inbox.delete_place, channel))

        if reading := self._catch_up.reading(channel.channel):  # and may yet store what it has read
            self._tasks.spawn(again())
        await self._inbox.delete_place(channel)

    @asynccontextmanager
    async def _in_order(
        self, place: Place, message_id: str, payload: Payload, *, changes: bool
    ) -> AsyncIterator[None]:
        """Around the call to the inbox. Slack's retries come minutes apart, so a failure is caught up on."""
        if not self._inbox.listens(place):  # so there is nothing to wait for, or to catch up on
            yield
            return
        channel, at = place.channel, float(message_id)
        # An old message that was changed is not worth reading the channel again from there.
        gap = Gap.of([place], at) if at > self._inbox.clock.now() - LOOK_BACK_SECONDS else None
        self._waiting[channel] += 1
        try:
            if self._waiting[channel] > MAX_WAITING:
                raise StoreUnavailable(f"{MAX_WAITING} events from channel {channel} are waiting already")
            await self._wait(place, at, payload)
            if changes and gap:
                self._catch_up.changed(gap)
            yield
        except UNAVAILABLE:
            if gap:
                self._catch_up.missed(gap)
            raise
        finally:
            self._waiting[channel] -= 1
            if not self._waiting[channel]:
                del self._waiting[channel]

    async def _wait(self, place: Place, at: float, payload: Payload) -> None:
        """Wait behind the channel's earlier events. The caller must go to the inbox with no other await."""
        loop = asyncio.get_running_loop()
        self._translator.names.ask(named := self._translator.named(payload), place.channel)
        describing = self._translator.files.describing(files_in(payload))
        queue = self._queues.open(place.channel)
        held = _Held(place, at, named, describing, loop.time() + HOLD_SECONDS, loop.create_future())
        queue.held.append(held)
        if len(queue.held) > MAX_HELD and queue.hold and not queue.hold.expired():
            queue.hold.reschedule(0)
            queue.hold = None
        try:
            await held.released
        finally:
            if describing:
                describing.cancel()

    async def _release(self, channel: str, queue: _Queue) -> None:
        """Lets go of all that are ready at once. A lock would pass on one for each turn of the event loop."""
        try:
            while queue.held:
                place, at, named, describing, deadline, released = queue.held[0]
                fault = None
                try:
                    if len(queue.held) <= MAX_HELD and deadline > released.get_loop().time():
                        with suppress(TimeoutError):
                            async with asyncio.timeout_at(deadline) as queue.hold:
                                await self._catch_up.discover(place)
                                await self._catch_up.wait(channel, at)
                                await self._translator.names.wait(named)
                                if describing:
                                    await asyncio.wait([describing])
                    queue.hold = None
                    await self._catch_up.overtake(place)
                except Exception as error:
                    fault, queue.hold = error, None
                settle(queue.held.popleft().released, fault)
        finally:
            for held in queue.held:
                held.released.cancel()


def concerns(inbox: Inbox, translator: Translator, body: Payload) -> bool:
    """Whether the event is about a message that the hub may read, or about anything that it may hold."""
    event: Payload = body.get("event") or {}
    # The app may be in other workspaces too. Of several that see a shared channel, Slack names just one.
    teams = {each.get("team_id") for each in body.get("authorizations") or []} - {None}
    if teams and translator.installation.workspace not in teams and not body.get("is_ext_shared_channel"):
        return False
    if needed := _CHANNEL_EVENTS.get(event.get("type", "")):
        return all(map(event.get, needed))
    if event.get("type") in _REACTION_EVENTS:
        item: Payload = event.get("item") or {}
        whole = all((event.get("user"), item.get("channel"), item.get("ts")))
        return whole and _thumb(event) is not None and inbox.listens(_reacted_in(translator, event))
    if event.get("type") not in ("message", "app_mention") or not event.get("channel"):
        return False
    return bool(_as_deletion(event)) or inbox.listens(_place(translator, event, {}))


def to_forward(body: Payload) -> Payload:
    """A shortcut, a deletion and an edit each bring a whole message that the hub may not keep."""
    kept = {name: value for name, value in body.items() if name != "token"}
    if message := body.get("message"):
        kept["message"] = {name: message[name] for name in ("ts", "thread_ts") if name in message}
    if event := body.get("event"):
        current = {name: value for name, value in event.items() if name != "previous_message"}
        kept["event"] = _as_deletion(event) or current
    return kept


def _as_deletion(event: Payload) -> Payload | None:
    """The event with nothing but where and when the message was, if it tells of a deletion."""
    changed: Payload = event.get("message") or {}
    # A deleted message that has replies is not removed, but changed into a tombstone.
    if event.get("subtype") != "message_deleted" and changed.get("subtype") != "tombstone":
        return None
    message: Payload = changed or event.get("previous_message") or {}
    if not (message_id := event.get("deleted_ts") or message.get("ts")):
        return None
    return {name: event[name] for name in ("type", "channel", "channel_type") if name in event} | {
        "subtype": "message_deleted",
        "deleted_ts": message_id,
        "previous_message": {"ts": message_id, "thread_ts": message.get("thread_ts")},
    }


def _thumb(event: Payload) -> bool | None:
    """True for up. A skin tone follows the name, after two colons."""
    return _THUMBS.get(str(event.get("reaction")).partition("::")[0])


def _reacted_in(translator: Translator, event: Payload) -> Place:
    channel: str = event["item"]["channel"]
    return translator.place(channel, {}, direct=channel.startswith("D"))


def _place(translator: Translator, event: Payload, message: Payload) -> Place:
    return translator.place(event["channel"], message, direct=event.get("channel_type") in ("im", "app_home"))

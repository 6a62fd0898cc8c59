"""The earlier messages that a bot is shown: the latest in its channel or thread, and a thread's root."""

import contextlib
from collections.abc import Sequence

from bots import Said
from orchestrator.config.config import Member
from orchestrator.hub.channels import Channels
from orchestrator.hub.connections import Connections
from orchestrator.hub.eraser import Eraser
from orchestrator.hub.generation import Current
from orchestrator.hub.state import Cache, line
from orchestrator.runtime.clock import Clock
from orchestrator.store import writes
from orchestrator.store.store import Store
from orchestrator.turns.conversation import LINES, Conversation, Room
from orchestrator.turns.decision import Decision
from orchestrator.turns.messages import Line, Message, Place

_FETCH_SECONDS = 3


def shown(
    member: Member, decision: Decision, conversation: Conversation, everything: Sequence[Said]
) -> Sequence[Said]:
    """A remote bot sees only its own exchanges, unless it hears everything or is called into a thread."""
    key, message = member.profile.key, decision.message
    own = [(old, reply) for old in conversation.history if (reply := old.reply_of(key)) is not None]
    if not member.remote or member.hears or (message.place.thread and key in decision.addressed):
        return everything
    said: list[Said] = []
    for (old, reply), following in zip(own, [*own[1:], None], strict=False):
        said.append(Said(message.author.name, "person", old.text))
        if following is None or following[0].replied_at != old.replied_at:  # else one reply answered both
            said.append(Said(key, "bot", reply))
    return said


class Context:
    def __init__(
        self,
        current: Current,
        clock: Clock,
        store: Store,
        channels: Channels,
        connections: Connections,
        eraser: Eraser,
    ) -> None:
        self._current = current
        self._clock = clock
        self._store = store
        self._channels = channels
        self._connections = connections
        self._eraser = eraser
        self._fetched: Cache[Place, bool] = Cache(self._fetch_older)

    async def before(self, message: Message, room: Room, *, in_full: bool) -> list[Said]:
        """`in_full` is worth a query or a call to the platform, as a bot is about to answer."""
        store, place, lines = self._store, message.place, room.before(message)
        inside = place.thread not in ("", message.id)  # a forum post's opening is its own root
        if in_full and inside and not (lines and lines[0].id == place.thread):
            if (await self._fetched.get(place)).value:
                latest = tuple(line(stored) for stored in await store.latest(place, LINES))
                lines = Room(latest).before(message)
            if root := await store.message(place, place.thread):
                lines = (line(root), *(old for old in lines if old.id != place.thread))
        return [_said(old) for old in lines if old.text]

    async def _fetch_older(self, place: Place) -> bool:
        """Log the start of a thread that is older than the log. Returns whether there was any."""
        store = self._store
        if await store.message(place, place.thread):
            return False
        oldest = min(stored.message.at or 0 for stored in await store.latest(place, LINES))
        # Logged here, a message that is still on its way would be taken for a repeat and get no turn.
        settings, now = self._current.config.hub, self._clock.now()
        due_from = max(self._channels.since(place.channel), now - settings.catch_up_seconds)
        with contextlib.suppress(TimeoutError):
            async with self._clock.timeout(_FETCH_SECONDS):
                found = await self._connections.at(place).thread_history(place)
            # What retention has dropped, perhaps after its author had it erased, must not come back.
            since = settings.retained_since(now)
            older = [
                writes.message(each)
                for each in found
                if since <= (each.at or 0) < min(oldest, due_from) and not self._eraser.bars(each)
            ]
            await store.commit(older)
            return bool(older)
        return False


def _said(old: Line) -> Said:
    author = old.author
    return Said(author.id if author.role == "bot" else author.name, author.role, old.text)

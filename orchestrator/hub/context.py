"""The earlier messages that a bot is shown: the latest in its channel or thread, and a thread's root."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from bots import Said
from bots.content import Content, Quote
from orchestrator.config.config import Member
from orchestrator.hub.channels import Channels
from orchestrator.hub.connections import Connections
from orchestrator.hub.eraser import Eraser
from orchestrator.hub.generation import Current
from orchestrator.hub.state import Cache, line
from orchestrator.runtime.clock import Clock
from orchestrator.store import writes
from orchestrator.store.store import Store
from orchestrator.turns.conversation import LINES, Conversation, Room, elapsed
from orchestrator.turns.decision import Decision
from orchestrator.turns.messages import HUB, Line, Message, Place

_FETCH_SECONDS = 3


def shown(
    member: Member, decision: Decision, conversation: Conversation, everything: Sequence[Said]
) -> Sequence[Said]:
    """A remote bot sees only its own exchanges, unless it hears everything or is called into a thread."""
    key, message = member.profile.key, decision.message
    own = [(old, reply) for old in conversation.history if (reply := old.reply_of(key)) is not None]
    if _sees_everything(member, decision):
        return everything
    said: list[Said] = []
    for (old, reply), following in zip(own, [*own[1:], None], strict=False):
        said.append(Said(message.author.name, "person", old.text))
        if following is None or following[0].replied_at != old.replied_at:  # else one reply answered both
            said.append(Said(key, "bot", reply))
    return said


def _sees_everything(member: Member, decision: Decision) -> bool:
    called_in = bool(decision.message.place.thread) and member.profile.key in decision.addressed
    return not member.remote or member.hears or called_in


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

    async def along_with(self, lead: Decision, conversation: Conversation) -> list[Message]:
        """Earlier messages whose files and quotes belong to this request. They have no text of their own."""
        message, seconds = lead.message, self._current.config.hub.floor_seconds
        if lead.bot is None:
            return []
        held = [await self._store.message(message.place, each) for each in conversation.files]
        found = [
            each.message
            for each in held
            if each and not each.deleted and elapsed(each.message.at, message.at) <= seconds
        ]
        inside = message.place.thread not in ("", message.id)
        if inside and all(old.reply_of(lead.bot) is None for old in conversation.history):
            found += await self._root(lead, lead.bot, [each.id for each in found])
        if message.reply_to and all(each.id != message.reply_to for each in found):
            found += await self._pointed_at(message, message.reply_to, lead.bot)
        return found

    async def _pointed_at(self, message: Message, post_id: str, bot: str) -> list[Message]:
        """A bot's post that it replies to, unless that is this bot's own answer to this person."""
        post = await self._store.message(message.place, post_id)
        if post is None or (author := post.message.author).role != "bot" or not post.message.text:
            return []
        if author.id == HUB or (author.id, post.person) == (bot, message.author.id):
            return []
        return [
            replace(post.message, content=Content(quotes=(Quote(author.name, post.message.text, post_id),)))
        ]

    async def _root(self, lead: Decision, bot: str, known: Sequence[str]) -> list[Message]:
        """What a thread is about, for a bot's first turn there. A colleague's needs the bot addressed."""
        place, person = lead.message.place, lead.message.author
        root = None if place.thread in known else await self._store.message(place, place.thread)
        if root is None or root.deleted or (author := root.message.author).role == "bot":
            return []
        if author.role == "person" and author.id != person.id and bot not in lead.addressed:
            return []
        content, member = root.message.content, self._current.config.members[bot]
        unseen = author.role == "app" and content.text and not _sees_everything(member, lead)
        quotes = (
            (Quote(author.name, content.text, place.thread), *content.quotes) if unseen else content.quotes
        )
        along = Content(attachments=content.attachments, quotes=quotes)
        return [] if along.is_plain else [replace(root.message, content=along)]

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

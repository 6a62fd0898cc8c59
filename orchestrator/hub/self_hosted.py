"""Logs the posts of bots that keep their own account. The hub cannot stop one, with the floor or without."""

import asyncio
import logging
from collections.abc import Awaitable
from dataclasses import dataclass, replace

from orchestrator.hub.floor import Floor
from orchestrator.hub.generation import Current
from orchestrator.hub.state import Cell, State
from orchestrator.runtime.clock import Clock
from orchestrator.store import writes
from orchestrator.store.records import conversation_key
from orchestrator.store.store import Store
from orchestrator.turns.conversation import Room
from orchestrator.turns.messages import Author, Line, Message
from orchestrator.turns.transitions import FollowedUp

log = logging.getLogger(__name__)


@dataclass
class SelfHostedPosts:
    _current: Current
    _clock: Clock
    _store: Store
    _state: State
    _floor: Floor

    def log(self, message: Message, room: Cell[Room]) -> asyncio.Future[None] | None:
        """None if the message is no such bot's."""
        bot = self._current.config.keys_by_account.get(message.author.id)
        if bot is None or message.author.role == "person":
            return None
        post = replace(message, author=Author(bot, message.author.name, "bot"))
        return asyncio.ensure_future(self._match(post, room, self._store.try_commit([writes.message(post)])))

    async def _match(self, post: Message, room: Cell[Room], new: Awaitable[set[str]]) -> None:
        if not await new:
            return
        bot, now = post.author.id, self._clock.now()
        grant, follows = self._floor.posted(bot, post, patience=self._current.config.deadline_seconds(bot))
        person = grant.message.author.id if grant else None
        room.value = room.value.with_line(Line(post.id, post.author, post.text, post.at, person))
        if grant is None:
            log.warning("%s posted in %s without the floor.", bot, post.place.channel)
            reason = f"{bot} posted this without the floor"
            await self._store.commit([writes.unanswered(post, "without-floor", reason, now)])
            return
        changes = [writes.answering(post, grant.message)]
        if follows:
            key = conversation_key(grant.place, grant.message.author.id)
            more = FollowedUp(grant.message.id, bot, post.text, now)
            changes += self._state.changes(key, await self._state.conversations.get(key), more)
        await self._store.commit(changes)

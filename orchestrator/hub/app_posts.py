"""Other programs' posts, which never start a turn. A self-hosted bot's is matched with its grant.

The hub cannot stop such a post, with the floor or without.
"""

import logging
from dataclasses import dataclass, replace

from orchestrator.hub.floor import Floor, Grant
from orchestrator.hub.generation import Current
from orchestrator.hub.queues import Queues
from orchestrator.hub.state import State
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.tasks import Tasks
from orchestrator.store import writes
from orchestrator.store.records import conversation_key
from orchestrator.store.store import Store
from orchestrator.turns.messages import Author, Line, Message
from orchestrator.turns.transitions import FollowedUp

log = logging.getLogger(__name__)


@dataclass
class AppPosts:
    _current: Current
    _clock: Clock
    _store: Store
    _state: State
    _floor: Floor
    _queues: Queues
    _tasks: Tasks

    def attributed(self, message: Message) -> Message:
        """With the bot as its author, if it comes from a bot's own account."""
        author = message.author
        bot = author.role != "person" and self._current.config.keys_by_account.get(author.id)
        return replace(message, author=Author(bot, author.name, "bot")) if bot else message

    def add(self, post: Message) -> Line:
        """Take in one that has been stored. Returns it as context."""
        config, author = self._current.config, post.author.id
        if post.author.role != "bot" or author not in config.self_hosted:
            self._queues.pass_over(post, "app", "another app's post never starts a turn")
            return Line.of(post)
        grant, follows = self._floor.posted(author, post, patience=config.deadline_seconds(author))
        if grant:
            self._tasks.spawn(self._answer(post, grant, follows=follows))
        else:
            log.warning("%s posted in %s without the floor.", author, post.place.channel)
            self._queues.pass_over(post, "without-floor", f"{author} posted this without the floor")
        return Line(post.id, post.author, post.text, post.at, grant.message.author.id if grant else None)

    async def _answer(self, post: Message, grant: Grant, *, follows: bool) -> None:
        changes = [writes.answering(post, grant.message)]
        if follows:
            key = conversation_key(grant.place, grant.message.author.id)
            more = FollowedUp(grant.message.id, grant.bot, post.text, self._clock.now())
            changes += self._state.changes(key, await self._state.conversations.get(key), more)
        await self._store.commit(changes)

"""Stops a turn that is under way, which cannot wait in the queue behind it."""

from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.hub.bot_calls import Attempt, BotCalls
from orchestrator.hub.generation import Current
from orchestrator.store.records import Stored
from orchestrator.turns.messages import Author, Message, Place
from orchestrator.turns.stopping import says_stop

_ENDED = "That answer has already ended."


@dataclass
class Stopper:
    _current: Current
    _calls: BotCalls

    def by_message(self, message: Message) -> bool:
        """Whether it has stopped a turn of its author's: there, or in the thread where that is answered."""
        if message.people or not says_stop(message.text, self._current.config.keys_by_name):
            return False

        def is_theirs(attempt: Attempt) -> bool:
            asked = attempt.record.message
            threads = (asked.place.thread, asked.id, attempt.answered_in)
            return asked.author.id == message.author.id and message.place.thread in threads

        return self._stop(message.place, is_theirs)

    def by_button(self, place: Place, post: Stored | None, person: Author) -> str | None:
        config = self._current.config
        if post is None or not post.message.content.partial:
            return _ENDED
        if person.id not in (post.person, *config.hub.admins) and not config.is_operator(place, person.id):
            return "Only the person who asked, or an admin, can stop this answer."
        found = self._stop(place, lambda attempt: attempt.record.message.id == post.message.reply_to)
        return None if found else _ENDED

    def _stop(self, place: Place, meant: Callable[[Attempt], bool]) -> bool:
        here = [
            attempt
            for attempt in self._calls.all_under_way()
            if (where := attempt.record.message.place).channel == place.channel
            and where.platform == place.platform
        ]
        stopped = [attempt.stop() for attempt in here if attempt.stop and meant(attempt)]
        return any(stopped)

"""Stops a turn that is under way, which cannot wait in the queue behind it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from orchestrator.hub.bot_calls import Attempt, BotCalls
from orchestrator.hub.generation import Current
from orchestrator.store.records import Reply, Stored
from orchestrator.turns.messages import Author, Message, Place
from orchestrator.turns.stopping import bot_to_stop

_ENDED = "That answer has already ended."


@dataclass(slots=True)
class Stop:
    """A person's request to stop. It also holds for what they typed before it and is still waiting."""

    bot: str
    """Empty for any, until it has stopped one."""
    done: bool = False

    def covers(self, bot: str) -> bool:
        return self.bot in ("", bot)


def is_about(stop: Message, request: Message, answered_in: str, replies: Iterable[Reply]) -> bool:
    """Its author's own request, said there or in a thread that holds the answer or hangs from either."""
    posts = (post.id for reply in replies for post in reply.posts)
    threads = (request.place.thread, request.id, answered_in, *posts)
    return stop.author.id == request.author.id and stop.place.thread in threads


@dataclass
class Stopper:
    _current: Current
    _calls: BotCalls

    def by_message(self, message: Message) -> Stop | None:
        """None if it is no request to stop."""
        bot = None if message.people else bot_to_stop(message.text, self._current.config.keys_by_name)
        if bot is None:
            return None
        stop = Stop(bot)

        def is_theirs(attempt: Attempt) -> bool:
            turn = attempt.record
            return stop.covers(turn.bot) and is_about(
                message, turn.message, attempt.answered_in, attempt.replies
            )

        stopped = self._stop(message.place, is_theirs)
        return Stop(stopped[0], done=True) if stopped else stop

    def by_button(self, place: Place, post: Stored | None, person: Author) -> str | None:
        config = self._current.config
        if post is None or not post.message.content.partial:
            return _ENDED
        if person.id not in (post.person, *config.hub.admins) and not config.is_operator(place, person.id):
            return "Only the person who asked, or an admin, can stop this answer."
        found = self._stop(place, lambda attempt: attempt.record.message.id == post.message.reply_to)
        return None if found else _ENDED

    def _stop(self, place: Place, meant: Callable[[Attempt], bool]) -> list[str]:
        here = [
            attempt
            for attempt in self._calls.all_under_way()
            if (where := attempt.record.message.place).channel == place.channel
            and where.platform == place.platform
        ]
        return [attempt.record.bot for attempt in here if attempt.stop and meant(attempt) and attempt.stop()]

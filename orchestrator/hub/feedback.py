"""Notes what people and bots do anyway, where that shows who should have answered."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.hub.generation import Current
from orchestrator.hub.lessons import Lessons
from orchestrator.hub.lifecycle import Lifecycle
from orchestrator.predict.lessons.naming import points_back
from orchestrator.runtime.clock import Clock
from orchestrator.store import lessons
from orchestrator.store.lessons import Kind
from orchestrator.store.records import message_key
from orchestrator.store.store import Store
from orchestrator.turns.conversation import Conversation, elapsed
from orchestrator.turns.decision import Decision
from orchestrator.turns.messages import Author, Message, Place
from orchestrator.turns.prediction import Exchange

_JUST_AFTER_SECONDS = 180


@dataclass
class Feedback:
    _current: Current
    _clock: Clock
    _store: Store
    _lifecycle: Lifecycle
    _lessons: Lessons

    async def rate(
        self, place: Place, post_id: str, person: Author, up: bool | None, *, was: bool | None = None
    ) -> None:
        post = await self._store.flushed(place, post_id)
        if person.role == "person" and post and not post.deleted and post.message.author.role == "bot":
            bot, asked = post.message.author.id, post.message.reply_to
            if asked and bot in self._current.config.members:
                await self._give(message_key(place, asked), "rating", person.id, bot, up, was)

    def after_turn(
        self, lead: Decision, before: Conversation, after: Conversation, declined: Sequence[str]
    ) -> None:
        """`declined` are the bots that were only predicted, and would not answer."""
        message, spawn = lead.message, self._lifecycle.turns.spawn
        for bot in declined:
            key = message_key(message.place, message.id)
            spawn(self._give(key, "decline", message.author.id, bot, good=False), message.place)
        if earlier := _passed_over(lead, before, after):
            spawn(self._named(message, lead.text, earlier, lead.addressed[0]), message.place)

    async def _named(self, message: Message, text: str, earlier: Exchange, bot: str) -> None:
        if (space := self._lessons.book.space) is None:
            return
        if await asyncio.to_thread(points_back, space, text, earlier.text):
            await self._give(
                message_key(message.place, earlier.id), "named", message.author.id, bot, good=True
            )

    async def _give(
        self, key: str, kind: Kind, by: str, bot: str, good: bool | None, was: bool | None = None
    ) -> None:
        found = await self._lessons.on(key)
        if found is None or (kind == "named" and found.decision.addressed):
            return
        given = next(
            (row.good for row in found.feedback if (row.kind, row.by, row.bot) == (kind, by, bot)), None
        )
        if given != good and was in (None, given):
            await lessons.give_feedback(self._store, found.message, kind, by, bot, good, self._clock.now())
            await self._lessons.refresh()


def _passed_over(lead: Decision, before: Conversation, after: Conversation) -> Exchange | None:
    """The person's last message, if they have now named a bot that did not get it, and that has answered."""
    if len(lead.addressed) != 1 or lead.probe or lead.interjections or not before.history:
        return None
    bot, earlier, message = lead.addressed[0], before.history[-1], lead.message
    if earlier.to_person or earlier.reply_of(bot) is not None or earlier.id == message.id:
        return None
    if after.floor != bot or before.question_of(bot) or message.content.chosen is not None:
        return None
    return earlier if 0 <= elapsed(earlier.at, message.at) <= _JUST_AFTER_SECONDS else None

"""Turns the press of a button into a message, for the person who was asked and while the question stands."""

from dataclasses import dataclass

from bots.content import Content
from orchestrator.hub.generation import Current
from orchestrator.hub.notices import CHOICE_GONE
from orchestrator.hub.state import State
from orchestrator.runtime.clock import Clock
from orchestrator.store.records import Stored, conversation_key
from orchestrator.store.store import Store
from orchestrator.turns.conversation import Conversation
from orchestrator.turns.messages import LOCAL, Author, Message


@dataclass
class Buttons:
    _current: Current
    _clock: Clock
    _store: Store
    _state: State

    async def pressed(self, post: Stored | None, person: Author, index: int) -> Message | str:
        """The message that the press stands for, or the reason why it stands for none."""
        choices = await self._store.choices(post.reply) if post and post.reply else ()
        if post is None or not 0 <= index < len(choices):
            return CHOICE_GONE
        if post.person != person.id:
            return "That question is for someone else."
        place, content = post.message.place, Content(choices[index].label, chosen=choices[index].value)
        post_id = post.message.id
        press = Message(place, f"{LOCAL}{post_id}", person, content, self._clock.now(), reply_to=post_id)
        cell = await self._state.conversations.get(conversation_key(place, person.id))
        conversation = self._current.generation.decider.resume(cell.value, press.at, "")
        if await self._store.message(place, press.id) or not conversation.is_latest_turn(post.message):
            return CHOICE_GONE
        return press

    async def overtaken(self, message: Message, conversation: Conversation) -> bool:
        """Whether it is a press, and the bot asked something else while it was waiting its turn."""
        if message.content.chosen is None:
            return False
        post = await self._store.message(message.place, message.reply_to or "")
        return post is None or not conversation.is_latest_turn(post.message)

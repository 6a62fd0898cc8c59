"""Turns the press of a button into a message, for the person who was asked and while the question stands."""

from dataclasses import replace

from orchestrator.hub.services import Services
from orchestrator.hub.wording import CHOICE_GONE
from orchestrator.store.records import Stored, conversation_key
from orchestrator.turns.conversation import Conversation
from orchestrator.turns.messages import LOCAL, Author, Message, Place


async def pressed(
    services: Services, place: Place, post_id: str, person: Author, index: int
) -> Message | str:
    """The message that the press stands for, or the reason why it stands for none."""
    store = services.store
    await store.try_commit([])  # the post may only just have been made
    post = await store.message(place, post_id) if services.channels.listens(place) else None
    choices = await store.choices(post.reply) if post and post.reply else ()
    if post is None or not 0 <= index < len(choices):
        return CHOICE_GONE
    if post.person != person.id:
        return "That question is for someone else."
    place, choice = post.message.place, choices[index]
    press = Message(place, f"{LOCAL}{post_id}", person, choice.label, services.clock.now(), reply_to=post_id)
    cell = await services.memory.conversations.get(conversation_key(place, person.id))
    if await store.message(place, press.id) or not stands(
        post, services.decider.resume(cell.value, press.at, "")
    ):
        return CHOICE_GONE
    return replace(press, chosen=choice.value)


async def overtaken(services: Services, press: Message, conversation: Conversation) -> bool:
    """Whether the bot asked something else while a press was waiting its turn."""
    post = await services.store.message(press.place, press.reply_to or "")
    return post is None or not stands(post, conversation)


def stands(post: Stored, conversation: Conversation) -> bool:
    """Whether the post is from that bot's latest turn: an old "Yes" must not answer a new question."""
    turns = [old for old in conversation.history if old.bot == post.message.author.id]
    asked = [old for old in conversation.history if old.id == post.message.reply_to]
    if not asked:
        return False
    if asked[0].bot != post.message.author.id:  # the turn is still going, came late, or was handed on
        return not turns or (turns[-1].at or 0) < (asked[0].at or 0)
    return asked[0].replied_at == turns[-1].replied_at

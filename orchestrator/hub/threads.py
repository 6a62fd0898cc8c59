"""A thread under a bot's answer, or under what it answered, carries that conversation on for that person."""

from dataclasses import replace

from bots.turn import closing_question
from orchestrator.hub.buttons import stands
from orchestrator.hub.ledger import Seat
from orchestrator.hub.services import Services
from orchestrator.store import writes
from orchestrator.store.records import conversation_key, stable_id
from orchestrator.turns.conversation import Conversation
from orchestrator.turns.messages import Message


async def carried_on(services: Services, message: Message) -> Conversation | None:
    place, person = message.place, message.author.id
    root = await services.store.message(place, place.thread) if place.thread else None
    if root is None or person not in (root.person, root.message.author.id):
        return None
    parent = await services.memory.conversations.get(conversation_key(root.message.place, person))
    conversation = services.decider.resume(parent.value, message.at, stable_id(message))
    if root.message.author.id == person:
        return conversation.under_own(root.message.id, message.at, stable_id(message))
    if (bot := root.message.author.id) not in services.config.members:
        return conversation
    question = closing_question(root.message.text)
    if question and conversation.floor == bot and conversation.question and not stands(root, conversation):
        # The bot has asked something else since, which a "yes" to the old question must not confirm.
        conversation = replace(conversation, id=stable_id(message), question="")
    return conversation.in_thread(bot, question, message.at)


async def close_parents_question(services: Services, seat: Seat, person: str, bot: str) -> None:
    """What has been answered in the thread is no longer open in the channel."""
    key = conversation_key(replace(seat.place, thread=""), person)
    cell = await services.memory.conversations.get(key)
    if (
        (parent := cell.value)
        and parent.question
        and (parent.id, parent.floor) == (seat.conversation.id, bot)
    ):
        cell.value = parent.lapsed()
        await services.store.commit([writes.conversation(key, cell.value)])

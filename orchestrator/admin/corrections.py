"""Tells the hub who should have answered a message."""

from orchestrator.errors import OperatorError
from orchestrator.hub.services import Services
from orchestrator.store import steering, writes
from orchestrator.store.records import conversation_key, message_from
from orchestrator.store.steering import Found
from orchestrator.turns.messages import Message


async def correct(services: Services, message_key: str, bot: str | None, by: str) -> Found:
    """Store and audit a correction, in force at once in the message's workspace. Returns the old decision.

    `bot` is None for nobody. A bot's post stands for the message that it answers. The caller checks
    permissions. Raises `OperatorError` for a message that cannot be corrected.
    """
    store = services.store
    if bot is not None and bot not in services.config.members:
        raise OperatorError("There is no such bot. `/floor bots` lists them.")
    named = await steering.messages(store, [message_key])
    message = await steering.question(store, named[0]) if named else None
    if message is None or message.deleted_at is not None:
        raise OperatorError("That message is no longer in the log, so it cannot be corrected.")
    decision = (await steering.decisions(store, [message.key])).get(message.key)
    if decision is None or not decision.context:
        raise OperatorError("No prediction was made for that message, so there is nothing to correct.")
    await steering.correct(store, message, decision.context, bot, by, services.clock.now())
    services.corrections[message.workspace, decision.context] = bot
    await take_the_floor_back(services, message_from(message), bot)
    return decision


async def take_the_floor_back(services: Services, message: Message, right: str | None) -> None:
    """If the wrong bot is still waiting on that message, saying it again must reach the right one."""
    if not services.platforms.get(message.place):
        return  # the process that serves there does it when it sees the correction
    key = conversation_key(services.channels.answer_place(message), message.author.id)
    cell = await services.memory.conversations.get(key)
    if (conversation := cell.value) and conversation.floor not in (None, right):
        answered = [old.id for old in conversation.history if old.bot]
        if answered[-1:] == [message.id]:
            cell.value = conversation.lapsed()
            await services.store.commit([writes.conversation(key, cell.value)])

"""The commands that anyone may use."""

import asyncio

from orchestrator.admin import wording
from orchestrator.admin.call import Call, Group
from orchestrator.admin.explaining import explain
from orchestrator.errors import OperatorError
from orchestrator.platforms.commands import Parameter
from orchestrator.store import writes
from orchestrator.store.records import conversation_key
from orchestrator.turns.messages import LOCAL, Message

commands = Group("everyone")

_KEPT = (
    "What stays:\n"
    "- The messages in the chat itself, other people's words about you, and whatever a bot outside the hub "
    "has stored.\n"
    "- Your user id beside your probe counts, cool-down and rate limit, and in the record of this request.\n"
    "- Exports and backups made earlier, and imported logs that do not hold your user id.\n"
    "- What a model that was already trained has learnt from you: no text, but hashes of words and phrases, "
    "with their weights. The next training leaves you out."
)
_STILL_READ = (
    " Another program, such as a backup, is reading the database as it was before. The copies in the "
    "database's journal go as soon as it has finished."
)
_JOURNAL_TRIES = 4


@commands.add("bots", "List the bots and what each is for")
async def _bots(call: Call) -> str:
    controls, lines = call.controls, []
    for member in call.services.config.members.values():
        if call.services.guard.barred(member, call.place, call.person.id):
            continue
        bot = member.profile
        marks = ", muted here" * (bot.key in controls.muted) + ", pinned here" * (bot.key == controls.pin)
        lines.append(f"**{bot.name}** (`{bot.key}`{marks}): {bot.description}")
    return "\n".join(lines) or "No bot is available to you here."


@commands.add(
    "ask",
    "Ask one bot, which answers in the channel",
    Parameter("bot", "The bot to ask", "bot"),
    Parameter("text", "What to say to it"),
)
async def _ask(call: Call) -> str:
    call.need_enabled()
    bot = call.bot()
    name = call.services.name(bot)
    if call.services.config.members[bot].self_hosted:
        raise OperatorError(f"{name} reads the channel itself and cannot see commands. Mention it there.")
    if refusal := call.controls.refusal(bot):
        raise OperatorError(f"{name} cannot be asked: {refusal}.")
    if obstacle := call.services.guard.obstacle(bot, call.place, call.person.id):
        raise OperatorError(f"{name} {obstacle}.")
    text = call.arguments["text"]
    await call.hub.receive(
        Message(call.place, LOCAL + call.request.id, call.person, f"{bot}: {text}", call.services.clock.now())
    )
    return f"You asked {name}: {wording.code(text, 200)}"


@commands.add(
    "why",
    "Explain why a bot answered a message, or why none did",
    Parameter("message", "Its link or id. By default, your last message here", "message", required=False),
)
async def _why(call: Call) -> str:
    return await explain(call.services, await call.message())


@commands.add("reset", "Start your conversation here afresh")
async def _reset(call: Call) -> str:
    services = call.services
    place, person = call.place, call.person.id
    channel = f"{place.platform}/{place.workspace}/{place.channel}"
    for key in (
        [conversation_key(place, person)]
        if place.thread
        else await services.memory.conversation_keys(channel, person)
    ):
        cell = await services.memory.conversations.get(key)
        async with cell.claim:
            if cell.value:
                cell.value = cell.value.closed()
                await services.store.commit([writes.conversation(key, cell.value)])
    return "Your conversation here starts afresh. Your bookings are kept."


@commands.add("forget-me", "Erase your messages, bookings and state from the hub")
async def _forget_me(call: Call) -> str:
    services, place = call.services, call.place
    said = await services.eraser.forget(
        place, call.person, lambda owners: any(owner in owners for owner, _ in services.working)
    )
    if call.welcome:
        await call.audit()
    for _ in range(_JOURNAL_TRIES):
        if not services.eraser.journal_is_cut:  # most readers are done in a moment
            await asyncio.sleep(0.1)
            await services.eraser.cut_journal()
    return (
        f"The hub has erased {wording.count(said, 'message')} of yours in this "
        f"{'server or workspace' if place.workspace else 'direct conversation'}, with the replies, decisions "
        "and corrections, your conversations, and your bookings and other data."
        f"{'' if services.eraser.journal_is_cut else _STILL_READ}\n\n{_KEPT}"
    )

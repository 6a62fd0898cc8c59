"""The commands that anyone may use."""

import asyncio

from bots.content import Content
from orchestrator.admin import formatting
from orchestrator.admin.call import Call, Group
from orchestrator.admin.explaining import explain
from orchestrator.hub.command_port import Parameter
from orchestrator.runtime.errors import OperatorError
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
    for member in call.hub.config.members.values():
        if member.barred(call.place, call.person.id):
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
    name, member = call.hub.config.name(bot), call.hub.config.members[bot]
    if member.self_hosted:
        raise OperatorError(f"{name} reads the channel itself and cannot see commands. Mention it there.")
    if refusal := call.controls.refusal(bot):
        raise OperatorError(f"{name} cannot be asked: {refusal}.")
    if obstacle := member.barred(call.place, call.person.id) or call.hub.health.obstacle(member):
        raise OperatorError(f"{name} {obstacle}.")
    text = call.arguments["text"]
    await call.hub.inbox.receive(
        Message(
            call.place,
            LOCAL + call.request.id,
            call.person,
            Content(f"{bot}: {text}"),
            call.hub.clock.now(),
        )
    )
    return f"You asked {name}: {formatting.code(text, 200)}"


@commands.add(
    "why",
    "Explain why a bot answered a message, or why none did",
    Parameter("message", "Its link or id. By default, your last message here", "message", required=False),
)
async def _why(call: Call) -> str:
    return await explain(call.hub.store, call.hub.config, await call.message())


@commands.add("reset", "Start your conversation here afresh")
async def _reset(call: Call) -> str:
    await call.hub.reset(call.place, call.person.id)
    return "Your conversation here starts afresh. Your bookings are kept."


@commands.add("forget-me", "Erase your messages, bookings and state from the hub")
async def _forget_me(call: Call) -> str:
    eraser, place = call.hub.eraser, call.place
    said = await eraser.forget(place, call.person)
    if call.welcome:
        await call.audit()
    for _ in range(_JOURNAL_TRIES):
        if not eraser.journal_is_cut:  # most readers are done in a moment
            await asyncio.sleep(0.1)
            await eraser.cut_journal()
    return (
        f"The hub has erased {formatting.count(said, 'message')} of yours in this "
        f"{'server or workspace' if place.workspace else 'direct conversation'}, with the replies, decisions "
        "and corrections, your conversations, and your bookings and other data."
        f"{'' if eraser.journal_is_cut else _STILL_READ}\n\n{_KEPT}"
    )

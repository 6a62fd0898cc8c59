"""The commands that anyone may use."""

from orchestrator.admin import wording
from orchestrator.admin.call import Call, Group
from orchestrator.admin.explaining import explain
from orchestrator.admin.forgetting import conversations_of, forget
from orchestrator.errors import OperatorError
from orchestrator.platforms.commands import Parameter
from orchestrator.store import writes
from orchestrator.turns.messages import LOCAL, Message

commands = Group("everyone")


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
    for key in await conversations_of(services, call.place, call.person.id, whole_workspace=False):
        cell = await services.memory.conversations.get(key)
        async with cell.claim:
            if cell.value:
                cell.value = cell.value.closed()
                await services.store.commit([writes.conversation(key, cell.value)])
    return "Your conversation here starts afresh. Your bookings are kept."


@commands.add("forget-me", "Erase your messages, bookings and state from the hub")
async def _forget_me(call: Call) -> str:
    answer = await forget(call.services, call.place, call.person)
    if call.welcome:
        await call.audit()
    return answer

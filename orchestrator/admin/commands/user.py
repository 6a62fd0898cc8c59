"""The commands that anyone may use."""

import asyncio

from bots.content import Content
from orchestrator.admin import formatting
from orchestrator.admin.context import Context, Group
from orchestrator.admin.explanation import explain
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
async def _bots(ctx: Context) -> str:
    controls, lines = ctx.controls, []
    for member in ctx.hub.config.members.values():
        if member.barred(ctx.place, ctx.person.id):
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
async def _ask(ctx: Context) -> str:
    ctx.need_enabled()
    bot = ctx.bot()
    name, member = ctx.hub.config.name(bot), ctx.hub.config.members[bot]
    if refusal := ctx.controls.refusal(bot):
        raise OperatorError(f"{name} cannot be asked: {refusal}.")
    if obstacle := member.barred_to_commands(ctx.place, ctx.person.id) or ctx.hub.health.obstacle(member):
        raise OperatorError(f"{name} {obstacle}.")
    text = ctx.arguments["text"]
    await ctx.hub.inbox.receive(
        Message(
            ctx.place,
            LOCAL + ctx.request.id,
            ctx.person,
            Content(f"{bot}: {text}"),
            ctx.hub.clock.now(),
        )
    )
    return f"You asked {name}: {formatting.code(text, 200)}"


@commands.add(
    "why",
    "Explain why a bot answered a message, or why none did",
    Parameter("message", "Its link or id. By default, your last message here", "message", required=False),
)
async def _why(ctx: Context) -> str:
    return await explain(ctx, await ctx.message())


@commands.add("reset", "Start your conversation here afresh")
async def _reset(ctx: Context) -> str:
    await ctx.hub.reset(ctx.place, ctx.person.id)
    return "Your conversation here starts afresh. Your bookings are kept."


@commands.add("forget-me", "Erase your messages, bookings and state from the hub")
async def _forget_me(ctx: Context) -> str:
    eraser, place = ctx.hub.eraser, ctx.place
    said = await eraser.forget(place, ctx.person)
    if ctx.welcome:
        await ctx.audit()
    for _ in range(_JOURNAL_TRIES):
        if not eraser.journal_is_cut:  # most readers are done in a moment
            await asyncio.sleep(0.1)
            await eraser.cut_journal()
    return (
        f"The hub has erased {formatting.count(said, 'message')} of yours in this "
        f"{'server or workspace' if place.workspace else 'direct conversation'}, with the replies, decisions "
        "and lessons, your ratings, your conversations, and your bookings and other data."
        f"{'' if eraser.journal_is_cut else _STILL_READ}\n\n{_KEPT}"
    )

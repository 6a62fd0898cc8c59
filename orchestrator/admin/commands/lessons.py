"""The commands with which an admin teaches the hub, and sees what it has been taught."""

from orchestrator.admin.context import Context, Group
from orchestrator.admin.correcting import correct
from orchestrator.admin.formatting import clock, code, count, name, quoted, verdicts
from orchestrator.hub.command_port import Answer, Parameter
from orchestrator.runtime.errors import OperatorError
from orchestrator.store.lessons import Evidence
from orchestrator.store.records import message_from

commands = Group("admin")

LISTED = 15
RECENT_MINUTES = 30

_MESSAGE = Parameter("message", "Its link or id, or last", "message")


@commands.add(
    "correct",
    "Say who should have answered a message",
    _MESSAGE,
    Parameter("bot", "The right bot, or nobody", "bot"),
)
async def _correct(ctx: Context) -> Answer:
    bot, message, config = ctx.bot_or_nobody(), await ctx.message(), ctx.hub.config
    corrected = await correct(ctx.hub, message.key, bot, ctx.person.id)
    found, lines, button = corrected.before, [corrected.effect], None
    beside_the_task = found.decision.probe or found.decision.interjection
    if bot and not beside_the_task and not await _obstacle(ctx, found, bot):
        lines.append(f"To have it answered now, use `{ctx.typed('send')} {found.message.id}`.")
        button = f"Send it to {name(config, bot)}", f"send {found.message.id}"
    return Answer(" ".join(lines), button=button)


@commands.add("send", "Send a corrected message to the right bot", _MESSAGE, apart=True)
async def _send(ctx: Context) -> str:
    found = await ctx.hub.lessons.on((await ctx.message()).key)
    if (
        found is None
        or found.correction is None
        or (bot := found.correction.bot) not in ctx.hub.config.members
    ):
        raise OperatorError("That message has not been corrected to a bot. Use `/floor correct` first.")
    if obstacle := await _obstacle(ctx, found, bot):
        raise OperatorError(f"It was not sent: {obstacle}.")
    if not ctx.hub.inbox.send_to(bot, message_from(found.message)):
        raise OperatorError("It was not sent: the hub is busy there, or is stopping. Try again.")
    await ctx.audit(f"{found.message.id} to {bot}")
    return f"Sent to {name(ctx.hub.config, bot)}, which answers where it was asked."


@commands.add(
    "lessons",
    "List the corrections and feedback in this server or workspace, or take those on a message back",
    Parameter("action", "By default, list", "choice", False, ("list", "remove")),
    Parameter("page", "For list. By default, the latest", "number", required=False),
    Parameter("message", "For remove: its link or id, or last", "message", required=False),
    apart=True,
)
async def _lessons(ctx: Context) -> str:
    if ctx.arguments.get("action") == "remove":
        return await _remove(ctx)
    page = ctx.arguments.get("page", "1")
    if "message" in ctx.arguments or not (page.isascii() and page.isdigit() and 0 < int(page[:9]) < 10**8):
        raise OperatorError(
            f"Give a page, such as 2, or `remove` and a message, after `{ctx.typed('lessons')}`."
        )
    config, lines = ctx.hub.config, []
    listed = await ctx.hub.lessons.listed(ctx.place.workspace, LISTED + 1, (int(page) - 1) * LISTED)
    for found in listed[:LISTED]:
        if await ctx.visible([found.message], 1):
            said = f"{clock(config, found.message.at)} {quoted(found)}"
            lines.append(f"{said}: {verdicts(config, found)}, id {code(found.message.id)}")
    if hidden := len(listed[:LISTED]) - len(lines):
        lines.append(f"Not shown: {count(hidden, 'message')} that you cannot read.")
    if not lines:
        return "There are no lessons here yet." if page == "1" else "There are no more lessons."
    more = f" `{ctx.typed('lessons')} list {int(page) + 1}` shows older ones." * (len(listed) > LISTED)
    return "\n".join([*lines, "", f"`{ctx.typed('lessons')} remove <message>` takes one back.{more}"])


async def _remove(ctx: Context) -> str:
    if "message" not in ctx.arguments:
        raise OperatorError(f"Give the message, by its link or the id that `{ctx.typed('lessons')}` shows.")
    removed = await ctx.hub.lessons.take_back((await ctx.message()).key, ctx.person.id)
    if not removed:
        return "That message has no correction and no feedback."
    return f"Taken back: {count(removed, 'lesson')}. The hub decides as if it had never been taught that."


async def _obstacle(ctx: Context, found: Evidence, bot: str) -> str | None:
    """Why the bot cannot be given the message now."""
    hub, message = ctx.hub, message_from(found.message)
    controls, member = hub.channels.controls(message.place), hub.config.members[bot]
    if not hub.inbox.listens(message.place) or controls.mode == "shadow":
        return "its channel is disabled or in shadow mode"
    if hub.clock.now() - found.message.at > RECENT_MINUTES * 60:
        return f"it is over {RECENT_MINUTES} minutes old"
    if found.decision.addressed or (found.message.edited_at or 0) > found.decision.at:
        return "it named another bot, or has been edited"
    if await hub.store.has_had_turn(message, bot):
        return f"{member.profile.name} has had it already"
    if barred := member.barred_to_commands(message.place, message.author.id):
        return f"{member.profile.name} {barred}"
    return controls.refusal(bot)

"""The commands with which an admin changes what the bots do."""

import asyncio
from dataclasses import replace
from typing import Any

from orchestrator.admin import formatting
from orchestrator.admin.context import Context, Group
from orchestrator.config.rulesets import SHIPPED, load_rules
from orchestrator.hub.command_port import Parameter
from orchestrator.runtime.errors import OperatorError
from orchestrator.turns.addressing import normal
from orchestrator.turns.messages import HUB, TERMINAL
from orchestrator.turns.rules import NOBODY

commands = Group("admin")

CONFIG = "config"
"""Given for a setting, it drops the channel's own value."""
MODES = {
    "mentions": "a bot answers only when it is addressed",
    "automatic": "the bot that fits answers, or none does",
    "shadow": "the hub decides and logs, but posts nothing",
}

_BOT = Parameter("bot", "The bot", "bot")


@commands.add("enable", "Let the hub read, log and answer in this channel")
async def _enable(ctx: Context) -> str:
    if ctx.place.direct:
        raise OperatorError("Direct messages are turned on by `direct_messages` under `[hub]` in the config.")
    if ctx.hub.inbox.listens(ctx.place):
        return "This channel is already enabled."
    if not ctx.hub.channels.allows(ctx.place):
        raise OperatorError(
            f"Channels can be enabled here once the operator lists {formatting.code(ctx.place.workspace)} "
            "in `workspaces` under `[hub]` in the config, and uses `/floor reload`."
        )
    if not await ctx.can_see(channel := replace(ctx.place, thread="")):
        raise OperatorError("The hub cannot see you in this channel. Give it access first, or invite it.")
    await ctx.hub.channels.change(channel, enabled=True)
    await ctx.audit()
    days = ctx.hub.config.hub.retention_days
    notice = (
        "From now on, messages in this channel and its threads are logged, and may be passed to bots"
        + (f". The log is kept for {days:g} day{'' if days == 1 else 's'}" if days else "")
        + ". `/floor bots` lists the bots, and `/floor forget-me` erases your messages from the log."
    )
    if failure := await ctx.hub.post(HUB, channel, notice, ctx.request.id):
        await ctx.hub.channels.change(channel, enabled=False)
        raise OperatorError(
            f"The channel stays disabled, as people could not be told that it is logged: {failure}"
        )
    return f"This channel is enabled, in {ctx.controls.mode} mode."


@commands.add("disable", "Stop reading, logging and answering in this channel")
async def _disable(ctx: Context) -> str:
    if ctx.place.direct:
        raise OperatorError(
            "Direct messages are turned off by `direct_messages` under `[hub]` in the config."
        )
    await _change(ctx, "", enabled=False)
    return "This channel is disabled. What was logged is kept, and nothing more is read."


@commands.add("pause", "Silence every bot in this channel")
async def _pause(ctx: Context) -> str:
    await _change(ctx, "", paused=True)
    return "The bots are paused in this channel. Messages are still logged."


@commands.add("resume", "End a pause")
async def _resume(ctx: Context) -> str:
    await _change(ctx, "", paused=False)
    return "The bots may speak again in this channel."


@commands.add("mute", "Silence one bot in this channel", _BOT)
async def _mute(ctx: Context) -> str:
    await _change(ctx, bot := ctx.bot(), muted=ctx.controls.muted | {bot})
    return f"{ctx.hub.config.name(bot)} is muted in this channel."


@commands.add("unmute", "Let a muted bot speak again", _BOT)
async def _unmute(ctx: Context) -> str:
    await _change(ctx, bot := ctx.bot(), muted=ctx.controls.muted - {bot})
    return f"{ctx.hub.config.name(bot)} may speak again in this channel."


@commands.add("pin", "Pin this channel to one bot", Parameter("bot", "The bot, or nobody to unpin", "bot"))
async def _pin(ctx: Context) -> str:
    bot = ctx.bot_or_nobody()
    await _change(ctx, bot or NOBODY, pin=bot)
    if bot is None:
        return "This channel is pinned to no bot."
    return f"This channel is pinned to {ctx.hub.config.name(bot)}. `/floor pin nobody` undoes that."


@commands.add(
    "mode",
    "Show or set when the bots answer in this channel",
    Parameter(
        "mode", "Mentions only, automatic, or shadow for a silent trial", "choice", False, tuple(MODES)
    ),
)
async def _mode(ctx: Context) -> str:
    ctx.need_enabled()
    if mode := ctx.arguments.get("mode"):
        await _change(ctx, mode, mode=mode)
    return f"This channel is in {ctx.controls.mode} mode: {MODES[ctx.controls.mode]}."


@commands.add(
    "rules",
    "Show or set this channel's rule set",
    Parameter("rules", "A shipped set, or config for the operator's", "choice", False, (*SHIPPED, CONFIG)),
)
async def _rules(ctx: Context) -> str:
    ctx.need_enabled()
    config = ctx.hub.config
    if name := ctx.arguments.get("rules"):
        if name != CONFIG:  # a set may need roles that these bots do not have
            await asyncio.to_thread(load_rules, name, config.folder, config.profiles)
        await _change(ctx, name, rules=None if name == CONFIG else name)
    return f"This channel follows {describe_rules(ctx)}. The shipped sets are {', '.join(SHIPPED)}."


@commands.add(
    "threshold",
    "Show or set how sure the hub must be before a bot speaks unasked",
    Parameter("value", "Above 0 and up to 1, or config for the operator's", required=False),
)
async def _threshold(ctx: Context) -> str:
    ctx.need_enabled()
    if value := ctx.arguments.get("value", "").lower():
        threshold = None if value == CONFIG else _probability(value)
        await _change(ctx, str(threshold or CONFIG), threshold=threshold)
    return (
        f"The threshold here is {describe_threshold(ctx)}. Higher means fewer interruptions and more misses."
    )


@commands.add(
    "probes",
    "Show or clear a person's probe level",
    Parameter("action", "By default, show", "choice", False, ("show", "clear")),
    Parameter("person", "By default, you", "person", required=False),
)
async def _probes(ctx: Context) -> str:
    person = ctx.arguments.get("person", ctx.person.id).removeprefix("@")
    if ctx.place.platform == TERMINAL:
        person = normal(person)
    elif not person.replace("_", "").replace("-", "").isalnum():
        raise OperatorError("Mention the person or give their id, as in `/floor probes clear @ada`.")
    who, settings, now = formatting.code(person), ctx.hub.config.probes, ctx.hub.clock.now()
    standing = await ctx.hub.standing(ctx.place, person)
    if not standing.counts and not standing.cooling:
        return f"{who} has no probes that still count."
    if ctx.arguments.get("action") == "clear":
        await ctx.hub.clear_probes(ctx.place, person)
        await ctx.audit(f"clear {person}")
        return f"The probe counts and any cool-down of {who} are cleared."
    lines = [f"Probes by {who}:"]
    for counter, count in standing.counts.items():
        level = f"at {settings.level(count)}" if getattr(count, settings.count) else "at no level"
        following = settings.level(standing.next_count(counter, now))
        lines.append(
            f"- `{counter}`: {count.consecutive} in a row and {count.total} in all, {level}. "
            f"The next is {following}, unless the bot has levels of its own."
        )
    if standing.cooling:
        end = (standing.cooling_since or now) + settings.cooldown_seconds
        lines.append(f"- Their probes get silence until {formatting.clock(ctx.hub.config, end)}.")
    return "\n".join(lines)


def describe_rules(ctx: Context) -> str:
    own = ctx.controls.rules
    return f"the rule set `{own}`" if own else "the rule set in the config"


def describe_threshold(ctx: Context) -> str:
    own = ctx.controls.threshold
    return f"{own:g}" if own else f"{ctx.hub.config.predictor.min_confidence:g}, from the config"


async def _change(ctx: Context, detail: str, **fields: Any) -> None:
    ctx.need_enabled()
    await ctx.hub.channels.change(ctx.place, **fields)
    await ctx.audit(detail)


def _probability(text: str) -> float:
    try:
        number = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        number = 0
    if not 0 < number <= 1:
        raise OperatorError("Give a number above 0 and up to 1, such as 0.7, or `config`.")
    return number

"""The commands with which an admin changes what the bots do."""

import asyncio
from dataclasses import replace
from typing import Any

from orchestrator.admin import formatting
from orchestrator.admin.call import Call, Group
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
async def _enable(call: Call) -> str:
    if call.place.direct:
        raise OperatorError("Direct messages are turned on by `direct_messages` under `[hub]` in the config.")
    if call.hub.inbox.listens(call.place):
        return "This channel is already enabled."
    if not call.hub.channels.allows(call.place):
        raise OperatorError(
            f"Channels can be enabled here once the operator lists {formatting.code(call.place.workspace)} "
            "in `workspaces` under `[hub]` in the config, and uses `/floor reload`."
        )
    if not await call.can_see(channel := replace(call.place, thread="")):
        raise OperatorError("The hub cannot see you in this channel. Give it access first, or invite it.")
    await call.hub.channels.change(channel, enabled=True)
    await call.audit()
    days = call.hub.config.hub.retention_days
    notice = (
        "From now on, messages in this channel and its threads are logged, and may be passed to bots"
        + (f". The log is kept for {days:g} day{'' if days == 1 else 's'}" if days else "")
        + ". `/floor bots` lists the bots, and `/floor forget-me` erases your messages from the log."
    )
    if failure := await call.hub.post(HUB, channel, notice, call.request.id):
        await call.hub.channels.change(channel, enabled=False)
        raise OperatorError(
            f"The channel stays disabled, as people could not be told that it is logged: {failure}"
        )
    return f"This channel is enabled, in {call.controls.mode} mode."


@commands.add("disable", "Stop reading, logging and answering in this channel")
async def _disable(call: Call) -> str:
    if call.place.direct:
        raise OperatorError(
            "Direct messages are turned off by `direct_messages` under `[hub]` in the config."
        )
    await _change(call, "", enabled=False)
    return "This channel is disabled. What was logged is kept, and nothing more is read."


@commands.add("pause", "Silence every bot in this channel")
async def _pause(call: Call) -> str:
    await _change(call, "", paused=True)
    return "The bots are paused in this channel. Messages are still logged."


@commands.add("resume", "End a pause")
async def _resume(call: Call) -> str:
    await _change(call, "", paused=False)
    return "The bots may speak again in this channel."


@commands.add("mute", "Silence one bot in this channel", _BOT)
async def _mute(call: Call) -> str:
    await _change(call, bot := call.bot(), muted=call.controls.muted | {bot})
    return f"{call.hub.config.name(bot)} is muted in this channel."


@commands.add("unmute", "Let a muted bot speak again", _BOT)
async def _unmute(call: Call) -> str:
    await _change(call, bot := call.bot(), muted=call.controls.muted - {bot})
    return f"{call.hub.config.name(bot)} may speak again in this channel."


@commands.add("pin", "Pin this channel to one bot", Parameter("bot", "The bot, or nobody to unpin", "bot"))
async def _pin(call: Call) -> str:
    bot = call.bot_or_nobody()
    await _change(call, bot or NOBODY, pin=bot)
    if bot is None:
        return "This channel is pinned to no bot."
    return f"This channel is pinned to {call.hub.config.name(bot)}. `/floor pin nobody` undoes that."


@commands.add(
    "mode",
    "Show or set when the bots answer in this channel",
    Parameter(
        "mode", "Mentions only, automatic, or shadow for a silent trial", "choice", False, tuple(MODES)
    ),
)
async def _mode(call: Call) -> str:
    call.need_enabled()
    if mode := call.arguments.get("mode"):
        await _change(call, mode, mode=mode)
    return f"This channel is in {call.controls.mode} mode: {MODES[call.controls.mode]}."


@commands.add(
    "rules",
    "Show or set this channel's rule set",
    Parameter("rules", "A shipped set, or config for the operator's", "choice", False, (*SHIPPED, CONFIG)),
)
async def _rules(call: Call) -> str:
    call.need_enabled()
    config = call.hub.config
    if name := call.arguments.get("rules"):
        if name != CONFIG:  # a set may need roles that these bots do not have
            await asyncio.to_thread(load_rules, name, config.folder, config.profiles)
        await _change(call, name, rules=None if name == CONFIG else name)
    return f"This channel follows {describe_rules(call)}. The shipped sets are {', '.join(SHIPPED)}."


@commands.add(
    "threshold",
    "Show or set how sure the hub must be before a bot speaks unasked",
    Parameter("value", "Above 0 and up to 1, or config for the operator's", required=False),
)
async def _threshold(call: Call) -> str:
    call.need_enabled()
    if value := call.arguments.get("value", "").lower():
        threshold = None if value == CONFIG else _probability(value)
        await _change(call, str(threshold or CONFIG), threshold=threshold)
    return (
        f"The threshold here is {describe_threshold(call)}. Higher means fewer interruptions and more misses."
    )


@commands.add(
    "probes",
    "Show or clear a person's probe level",
    Parameter("action", "By default, show", "choice", False, ("show", "clear")),
    Parameter("person", "By default, you", "person", required=False),
)
async def _probes(call: Call) -> str:
    person = call.arguments.get("person", call.person.id).removeprefix("@")
    if call.place.platform == TERMINAL:
        person = normal(person)
    elif not person.replace("_", "").replace("-", "").isalnum():
        raise OperatorError("Mention the person or give their id, as in `/floor probes clear @ada`.")
    who, settings, now = formatting.code(person), call.hub.config.probes, call.hub.clock.now()
    standing = await call.hub.standing(call.place, person)
    if not standing.counts and not standing.cooling:
        return f"{who} has no probes that still count."
    if call.arguments.get("action") == "clear":
        await call.hub.clear_probes(call.place, person)
        await call.audit(f"clear {person}")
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
        lines.append(f"- Their probes get silence until {formatting.clock(call.hub.config, end)}.")
    return "\n".join(lines)


@commands.add(
    "correct",
    "Say who should have answered a message",
    Parameter("message", "Its link or id, or last", "message"),
    Parameter("bot", "The right bot, or nobody", "bot"),
)
async def _correct(call: Call) -> str:
    bot, message = call.bot_or_nobody(), await call.message()
    decision = await call.hub.corrections.correct(message.key, bot, call.person.id)
    trusted = call.place.workspace in call.hub.config.learning.trusted_workspaces
    lines = [
        f"Corrected. From now on the same words, at the same point of a conversation in this server or "
        f"workspace, go to {formatting.name(call.hub.config, bot)}.",
        "It will also feed the next training."
        if trusted
        else "It does not feed training, as the operator has not listed this workspace as trusted.",
    ]
    if decision.addressed or decision.probe or decision.interjection:
        lines.append(f"The rule `{decision.rule}` decided this message, though, and rules beat corrections.")
    return " ".join(lines)


def describe_rules(call: Call) -> str:
    own = call.controls.rules
    return f"the rule set `{own}`" if own else "the rule set in the config"


def describe_threshold(call: Call) -> str:
    own = call.controls.threshold
    return f"{own:g}" if own else f"{call.hub.config.predictor.min_confidence:g}, from the config"


async def _change(call: Call, detail: str, **fields: Any) -> None:
    call.need_enabled()
    await call.hub.channels.change(call.place, **fields)
    await call.audit(detail)


def _probability(text: str) -> float:
    try:
        number = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        number = 0
    if not 0 < number <= 1:
        raise OperatorError("Give a number above 0 and up to 1, such as 0.7, or `config`.")
    return number

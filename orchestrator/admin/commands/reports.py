"""The commands with which an admin sees what the hub has done."""

import asyncio
import time

from orchestrator.admin.causes import takers
from orchestrator.admin.commands.settings import MODES, describe_rules, describe_threshold
from orchestrator.admin.context import Context, Group
from orchestrator.admin.formatting import clock, code, count, name
from orchestrator.hub.command_port import Answer, Parameter
from orchestrator.predict.learned.versions import current_model
from orchestrator.runtime.errors import OperatorError
from orchestrator.store import audit, message_queries
from orchestrator.store.records import channel_from
from orchestrator.store.reporting import stats

commands = Group("admin")

LOG_LINES = 15
MAX_EXPORT_BYTES = 8_000_000
"""Below Discord's smallest limit on an upload."""

_DAY_SECONDS = 86_400
_MAX_DAYS = 36_500
_SEARCHED = 100
_CHANNEL = Parameter("channel", "By default, this one", "channel", required=False)


@commands.add("status", "Show this channel's settings, the model and each bot's health")
async def _status(ctx: Context) -> str:
    controls, config = ctx.controls, ctx.hub.config
    lines = ["This channel is **not enabled**."]
    if controls.enabled:
        lines = [
            f"This channel is **{'paused' if controls.paused else 'enabled'}**, "
            f"in {controls.mode} mode: {MODES[controls.mode]}.",
            f"- It follows {describe_rules(ctx)}.",
            f"- The threshold is {describe_threshold(ctx)}.",
            f"- It is pinned to {name(config, controls.pin)}.",
        ]
    model, days = await asyncio.to_thread(current_model, config.models_folder), config.hub.retention_days
    lines += [
        "",
        f"The hub uses {f'trained model {model.name}' if model else 'no trained model'}, "
        f"and keeps its log {f'for {days:g} days' if days else 'without limit'}.",
    ]
    if second_opinion := ctx.hub.second_opinion:
        lines.append(f"Since the last start or reload, {second_opinion.summary()}.")
    for bot in config.profiles:
        lines.append(
            f"- **{bot.name}**: {ctx.hub.health.status(bot.key)}"
            + ", muted here" * (bot.key in controls.muted)
        )
    return "\n".join(lines)


@commands.add(
    "stats",
    "Show the traffic in this server or workspace",
    Parameter("days", "How far back. By default, 7", "number", required=False),
)
async def _stats(ctx: Context) -> str:
    days = _days(ctx, 7)
    found = await stats(ctx.hub.store, ctx.place.platform, ctx.place.workspace, _since(ctx, days))
    counts = found.describe(lambda bot: name(ctx.hub.config, bot))
    return f"In this server or workspace, over {_period(days)}:\n{counts}"


@commands.add(
    "log",
    "Show the latest messages with their decisions, or the latest changes",
    Parameter("show", "By default, messages", "choice", False, ("messages", "changes")),
    _CHANNEL,
)
async def _log(ctx: Context) -> str:
    lines = await (_changes if ctx.arguments.get("show") == "changes" else _messages)(ctx)
    return "\n".join(reversed(lines)) or "Nothing is logged there yet."


@commands.add(
    "export",
    "Send you a channel's log as JSON Lines",
    Parameter("days", "How far back. By default, 30", "number", required=False),
    _CHANNEL,
)
async def _export(ctx: Context) -> Answer:
    days, place = _days(ctx, 30), await ctx.channel()
    content, conversations = bytearray(), 0
    logs = ctx.export(
        ctx.hub.store,
        ctx.hub.config,
        platform=place.platform,
        workspace=place.workspace,
        channels=[place.channel],
        since=_since(ctx, days),
    )
    async for first, line in logs:
        # A log holds one channel or thread, and is named after its first message.
        if await ctx.visible(await message_queries.messages(ctx.hub.store, [first]), 1):
            content += f"{line}\n".encode()
            conversations += 1
        if len(content) > MAX_EXPORT_BYTES:
            raise OperatorError(
                f"That is over {MAX_EXPORT_BYTES // 10**6} MB. Ask for fewer days, "
                "or have the operator run `floorkeeper export`."
            )
    if not content:
        raise OperatorError(f"Nothing was logged there in {_period(days)}.")
    await ctx.audit(f"{place.channel}, {_period(days)}")
    return Answer(
        f"{count(conversations, 'conversation')} from {_period(days)}, as JSON Lines.",
        (f"floorkeeper-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}.jsonl", bytes(content)),
    )


async def _messages(ctx: Context) -> list[str]:
    store, config = ctx.hub.store, ctx.hub.config
    recent = await message_queries.latest(store, await ctx.channel(), _SEARCHED)
    spoken = [row for row in recent if row.role == "person" and row.deleted_at is None]
    shown = await ctx.visible(spoken, LOG_LINES)
    trails, lines = await message_queries.trails(store, [row.key for row in shown]), []
    for row in shown:
        outcome = "no decision"
        if (trail := trails[row.key]).decisions:
            last = trail.decisions[-1]
            bots = ", ".join(name(config, bot) for bot in takers(trail) or [last.recipient])
            by = "an admin" if trail.sent_on else f"`{last.rule}`"
            outcome = f"**{bots}** by {by}{' in shadow mode' * last.shadow}"
        said = f"{code(row.author_name, 30)}: {code(row.text, 60)}"
        lines.append(f"{clock(config, row.at)} {said} → {outcome}, id {code(row.id)}")
    return lines


async def _changes(ctx: Context) -> list[str]:
    """Those in the whole workspace, unless a channel is named."""
    only = (await ctx.channel()).channel if "channel" in ctx.arguments else None
    lines: list[str] = []
    for row in await audit.changes(ctx.hub.store, ctx.place, only, _SEARCHED):
        if len(lines) < LOG_LINES and await ctx.can_see(channel_from(row)):
            action = code(f"{row.action} {row.detail}")
            lines.append(f"{clock(ctx.hub.config, row.at)} {code(row.by)} in {code(row.channel)}: {action}")
    return lines


def _days(ctx: Context, default: float) -> float:
    try:
        days = float(ctx.arguments.get("days", default))
    except ValueError:
        days = 0
    if not 0 < days <= _MAX_DAYS:
        raise OperatorError(f"Give a number of days above 0 and up to {_MAX_DAYS:,}, such as 7.")
    return days


def _since(ctx: Context, days: float) -> float:
    return ctx.hub.clock.now() - days * _DAY_SECONDS


def _period(days: float) -> str:
    return "the last day" if days == 1 else f"the last {days:g} days"

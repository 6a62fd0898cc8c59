"""The commands for the operator alone, which reach every server and workspace."""

import asyncio
from pathlib import Path
from weakref import WeakSet

from orchestrator.admin.context import Context, Group
from orchestrator.admin.training import train_in_background
from orchestrator.config.environment import CHAT_DATABASE, DATABASE
from orchestrator.predict.learned.versions import current_model, rollback
from orchestrator.runtime.errors import OperatorError

commands = Group("operator")

_training: WeakSet[object] = WeakSet()
"""The hubs that are training a model."""


@commands.add("train", "Train a model from the log, and use it if it is better")
async def _train(ctx: Context) -> str:
    _leave_the_live_models_alone(ctx)
    if ctx.hub in _training:
        raise OperatorError("A model is already being trained. `/floor status` shows the one in use.")
    _training.add(ctx.hub)
    try:
        await ctx.audit()
        before = await asyncio.to_thread(current_model, ctx.hub.config.models_folder)
        report = await train_in_background(ctx.hub.config, ctx.hub.store.url)
    finally:
        _training.discard(ctx.hub)
    if await asyncio.to_thread(current_model, ctx.hub.config.models_folder) == before:
        return report
    return await _load_model(ctx, report)


@commands.add("rollback", "Go back to the model that was in use before")
async def _rollback(ctx: Context) -> str:
    _leave_the_live_models_alone(ctx)
    report = await asyncio.to_thread(rollback, ctx.hub.config.models_folder)
    await ctx.audit(report)
    return await _load_model(ctx, report)


@commands.add("reload", "Read the config and the current model again")
async def _reload(ctx: Context) -> str:
    try:
        await ctx.hub.reload()
    except OperatorError as error:
        raise OperatorError(f"Nothing was reloaded, and the old config is still running.\n{error}") from error
    await ctx.audit()
    return f"Reloaded. The bots are {', '.join(bot.name for bot in ctx.hub.config.profiles)}."


def _leave_the_live_models_alone(ctx: Context) -> None:
    """The terminal keeps a log of its own, but routes with the same models as the live hub."""
    if ctx.hub.store.url.endswith(CHAT_DATABASE) and Path(DATABASE).exists():
        raise OperatorError(
            "That would change the live hub's model from this chat. "
            "Use `floorkeeper train` or `floorkeeper train --rollback`."
        )


async def _load_model(ctx: Context, report: str) -> str:
    try:
        await ctx.hub.reload_model()
    except OperatorError as error:
        return f"{report}\nThe hub still runs as before. Mend this, then use `/floor reload`:\n{error}"
    return report

"""The commands for the operator alone, which reach every server and workspace."""

import asyncio
from pathlib import Path
from weakref import WeakSet

from orchestrator.admin.call import Call, Group
from orchestrator.admin.training import train_in_background
from orchestrator.config.environment import CHAT_DATABASE, DATABASE
from orchestrator.predict.learned.versions import current_model, rollback
from orchestrator.runtime.errors import OperatorError

commands = Group("operator")

_training: WeakSet[object] = WeakSet()
"""The hubs that are training a model."""


@commands.add("train", "Train a model from the log, and use it if it is better")
async def _train(call: Call) -> str:
    _leave_the_live_models_alone(call)
    if call.hub in _training:
        raise OperatorError("A model is already being trained. `/floor status` shows the one in use.")
    _training.add(call.hub)
    try:
        await call.audit()
        before = await asyncio.to_thread(current_model, call.hub.config)
        report = await train_in_background(call.hub.config, call.hub.store.url)
    finally:
        _training.discard(call.hub)
    if await asyncio.to_thread(current_model, call.hub.config) == before:
        return report
    return await _load_model(call, report)


@commands.add("rollback", "Go back to the model that was in use before")
async def _rollback(call: Call) -> str:
    _leave_the_live_models_alone(call)
    report = await asyncio.to_thread(rollback, call.hub.config)
    await call.audit(report)
    return await _load_model(call, report)


@commands.add("reload", "Read the config and the current model again")
async def _reload(call: Call) -> str:
    try:
        await call.hub.reload()
    except OperatorError as error:
        raise OperatorError(f"Nothing was reloaded, and the old config is still running.\n{error}") from error
    await call.audit()
    return f"Reloaded. The bots are {', '.join(bot.name for bot in call.hub.config.profiles)}."


def _leave_the_live_models_alone(call: Call) -> None:
    """The terminal keeps a log of its own, but routes with the same models as the live hub."""
    if call.hub.store.url.endswith(CHAT_DATABASE) and Path(DATABASE).exists():
        raise OperatorError(
            "That would change the live hub's model from this chat. "
            "Use `floorkeeper train` or `floorkeeper train --rollback`."
        )


async def _load_model(call: Call, report: str) -> str:
    try:
        await call.hub.reload_model()
    except OperatorError as error:
        return f"{report}\nThe hub still runs as before. Mend this, then use `/floor reload`:\n{error}"
    return report

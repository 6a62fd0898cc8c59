"""Correcting a decision and taking that back, which several pages offer. Each says what it changes."""

from functools import partial

from aiohttp import web

from orchestrator.admin.correcting import correct
from orchestrator.admin.formatting import count
from orchestrator.web.endpoints import BY, Json, Word, endpoint
from orchestrator.web.pages.messages import Named
from orchestrator.web.source import Source


class _Correction(Named):
    bot: Word


def routes(source: Source) -> list[web.RouteDef]:
    return [
        endpoint("POST", "corrections", _Correction, partial(_correct, source)),
        endpoint("POST", "corrections/remove", Named, partial(_remove, source)),
    ]


async def _correct(source: Source, asked: _Correction) -> Json:
    corrected = await correct(source.hub, asked.message, asked.bot or None, BY)
    return {"effect": corrected.effect.replace("`", "")}


async def _remove(source: Source, asked: Named) -> Json:
    """With the feedback on the message, as `/floor lessons remove` does."""
    removed = count(await source.hub.lessons.take_back(asked.message, BY), "lesson")
    return {"effect": f"Taken back: {removed}. The hub decides as if it had never been taught that."}

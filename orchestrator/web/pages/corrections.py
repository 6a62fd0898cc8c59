"""Correcting a decision, which several pages offer."""

from functools import partial

from aiohttp import web

from orchestrator.runtime.section import Section
from orchestrator.web.endpoints import BY, Json, Word, endpoint
from orchestrator.web.source import Source


class _Correction(Section):
    message: Word
    bot: Word


def routes(source: Source) -> list[web.RouteDef]:
    return [endpoint("POST", "corrections", _Correction, partial(_correct, source))]


async def _correct(source: Source, asked: _Correction) -> Json:
    await source.hub.lessons.correct(asked.message, asked.bot or None, BY)
    return {}

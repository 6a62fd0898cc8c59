"""Searching the log."""

from functools import partial

from aiohttp import web

from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import Section
from orchestrator.store.dashboard import search
from orchestrator.web.endpoints import Json, Position, Word, endpoint
from orchestrator.web.entries import entries
from orchestrator.web.source import Source

_MAX_WORDS = 10


class _Search(Section):
    q: Word = ""
    bot: Word | None = None
    before: Position | None = None


def routes(source: Source) -> list[web.RouteDef]:
    return [endpoint("GET", "search", _Search, partial(_search, source))]


async def _search(source: Source, asked: _Search) -> Json:
    if len(words := asked.q.replace("\0", " ").split()) > _MAX_WORDS:
        raise OperatorError(f"Search for at most {_MAX_WORDS} words.")
    hits = await search.search(source.hub.store, words, asked.bot, asked.before)
    found = await entries(source.hub.store, hits.rows)
    return {"messages": found, "before": hits.before, "searched": hits.searched}

"""Searching the log."""

import re
from functools import partial
from typing import Annotated

from aiohttp import web
from pydantic import Field

from orchestrator.hub.hub import Hub
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import Section
from orchestrator.store.dashboard import silences
from orchestrator.store.dashboard.search import Cursor, Filters, search
from orchestrator.web.endpoints import Json, Word, endpoint
from orchestrator.web.entries import entries
from orchestrator.web.source import Source

_MAX_PHRASES = 10
_PHRASE = re.compile(r'["“”]([^"“”]+)["“”]|(\S+)')

_Time = Annotated[float, Field(strict=False, allow_inf_nan=False)]


class _Search(Section):
    q: Word = ""
    author: Word = ""
    bot: Word | None = None
    platform: Word = ""
    channel: Word | None = None
    since: _Time | None = None
    until: _Time | None = None
    cause: silences.Kind | None = None
    value: Word = ""
    at: _Time | None = None
    seq: int | None = Field(default=None, gt=-(2**62), le=2**62, strict=False)
    """With `at`, the cursor that the last answer gave."""


def routes(source: Source) -> list[web.RouteDef]:
    return [endpoint("GET", "search", _Search, partial(_search, source.hub))]


async def _search(hub: Hub, asked: _Search) -> Json:
    phrases = [quoted or word for quoted, word in _PHRASE.findall(asked.q.replace("\0", " "))]
    if len(phrases) > _MAX_PHRASES:
        raise OperatorError(
            f'Search for at most {_MAX_PHRASES} words. Words between "quotation marks" count as one phrase.'
        )
    filters = Filters(
        phrases,
        asked.author.replace("\0", " ").strip(),
        asked.bot,
        None if asked.channel is None else (asked.platform, asked.channel),
        asked.since,
        asked.until,
        (asked.cause, asked.value) if asked.cause else None,
    )
    hits = await search(hub.store, filters, None if asked.seq is None else Cursor(asked.at, asked.seq))
    return {"messages": await entries(hub, hits.rows), "cursor": hits.cursor and hits.cursor._asdict()}

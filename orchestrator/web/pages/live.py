"""The channels and their messages."""

from functools import partial

from aiohttp import web
from pydantic import Field

from orchestrator.runtime.section import Section
from orchestrator.store.dashboard import live
from orchestrator.store.dashboard.entries import PAGE
from orchestrator.turns.gate import Controls
from orchestrator.turns.messages import Place
from orchestrator.web.endpoints import Json, Nothing, Position, Word, endpoint
from orchestrator.web.entries import entries
from orchestrator.web.source import Source


class _Page(Section):
    platform: Word
    channel: Word
    until: Position | None = None
    count: int = Field(default=PAGE, ge=1, le=PAGE, strict=False)


def routes(source: Source) -> list[web.RouteDef]:
    return [
        endpoint("GET", "channels", Nothing, partial(_channels, source)),
        endpoint("GET", "messages", _Page, partial(_messages, source)),
    ]


async def _channels(source: Source, _: Nothing) -> Json:
    stored, found = await source.hub.store.controls(), []
    for row in await live.channels(source.hub.store):
        controls = stored.get(Place(row.platform, row.workspace, row.channel), Controls())
        state = "paused" if controls.paused else controls.mode
        disabled = controls.by_command and not controls.enabled
        found.append(row._asdict() | {"state": "disabled" if disabled else state})
    return {"channels": found}


async def _messages(source: Source, asked: _Page) -> Json:
    rows = await live.page(source.hub.store, asked.platform, asked.channel, asked.until, asked.count)
    return {"messages": await entries(source.hub.store, rows), "more": len(rows) == asked.count}

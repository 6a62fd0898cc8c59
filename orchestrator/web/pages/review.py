"""The queue of decisions to review."""

from functools import partial

from aiohttp import web

from orchestrator.store.dashboard import review
from orchestrator.web.endpoints import Json, Nothing, endpoint
from orchestrator.web.entries import entries
from orchestrator.web.source import Source


def routes(source: Source) -> list[web.RouteDef]:
    return [endpoint("GET", "review", Nothing, partial(_review, source))]


async def _review(source: Source, _: Nothing) -> Json:
    return {"messages": await entries(source.hub, await review.least_certain(source.hub.store))}

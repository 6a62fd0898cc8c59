"""What any page can ask about one message."""

from functools import partial

from aiohttp import web

from orchestrator.admin.explanation import Reader, grounds
from orchestrator.hub.hub import Hub
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import Section
from orchestrator.store import message_queries
from orchestrator.store.message_queries import Found
from orchestrator.web.endpoints import Json, Word, endpoint
from orchestrator.web.entries import entries
from orchestrator.web.markdown import tree
from orchestrator.web.source import Source

GONE = "That message is no longer in the log. It was deleted, or is past retention."


class Named(Section):
    message: Word
    """Its key."""


def routes(source: Source) -> list[web.RouteDef]:
    return [
        endpoint("GET", "message", Named, partial(_whole, source.hub)),
        endpoint("GET", "why", Named, partial(why, source.hub)),
    ]


async def why(hub: Hub, asked: Named) -> Json:
    """What `/floor why` adds to the account that every entry has."""
    message, trail = await logged(hub, asked), await message_queries.trail(hub.store, asked.message)
    lines = await grounds(hub, message, trail, Reader()) if trail.decisions else ["No decision is stored."]
    return {"markdown": tree("\n".join(lines))}


async def _whole(hub: Hub, asked: Named) -> Json:
    return (await entries(hub, [await logged(hub, asked)], limit=None))[0]


async def logged(hub: Hub, asked: Named) -> Found:
    for row in await message_queries.messages(hub.store, [asked.message]):
        if row.deleted_at is None:
            return row
    raise OperatorError(GONE)

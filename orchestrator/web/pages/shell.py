"""What every page needs to know about the hub."""

from functools import partial

from aiohttp import web

from bots.files import MAX_FILE_BYTES
from orchestrator.web.endpoints import Json, Nothing, endpoint
from orchestrator.web.source import Source


def routes(source: Source) -> list[web.RouteDef]:
    return [endpoint("GET", "hub", Nothing, partial(_hub, source))]


async def _hub(source: Source, _: Nothing) -> Json:
    hub = source.hub
    bots = [
        {
            "key": key,
            "name": member.profile.name,
            "examples": member.profile.examples[:1],
            "remote": member.remote,
            "self_hosted": member.self_hosted,
            "approvers": member.settings.approvers,
        }
        for key, member in hub.config.members.items()
    ]
    return {
        "bots": bots,
        "max_file_bytes": MAX_FILE_BYTES,
        "live": source.live,
        "platforms": hub.connections.names,
        "classifier": hub.config.classifier is not None,
    }

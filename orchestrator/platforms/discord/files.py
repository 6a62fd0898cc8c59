"""Fetches a message's files. Their addresses are signed, so no token goes with the request."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import partial

import aiohttp
from yarl import URL

from bots.content import Attachment
from orchestrator.hub.ports import PostDeferred, PostRefused, PostUncertain
from orchestrator.platforms import downloads
from orchestrator.platforms.discord.api import Api, when_allowed
from orchestrator.platforms.discord.internals import API_URL
from orchestrator.turns.messages import Place

HOSTS = ("cdn.discordapp.com", "media.discordapp.net")

_LONGEST_WAIT_SECONDS = 5


async def download(api: Api, place: Place, file: Attachment) -> AsyncGenerator[bytes]:
    hosts = downloads.FileHosts(HOSTS, api.base_url if api.base_url != API_URL else None)
    # The API's session would set the hub's clock by a cached answer, and lose a connection to each download.
    async with aiohttp.ClientSession() as session:
        try:
            async with aclosing(downloads.download(session, file.url, hosts)) as chunks:
                async for chunk in chunks:
                    yield chunk
        except downloads.FileRefused:  # which comes before the first chunk
            if not (address := await _renewed(api, place, file.url)):
                raise
            async with aclosing(downloads.download(session, address, hosts)) as chunks:
                async for chunk in chunks:
                    yield chunk


async def _renewed(api: Api, place: Place, address: str) -> str | None:
    """A signature expires, and listing the message gives a new one. A file's id is close to its message's."""
    path = URL(address).path
    file_id = path.rpartition("/")[0].rpartition("/")[2]
    if not file_id.isdecimal():
        return None
    listing = partial(api.request, "GET", f"/channels/{place.thread or place.channel}/messages")
    with suppress(PostRefused, PostDeferred, PostUncertain):
        for message in await when_allowed(partial(listing, query={"around": file_id}), _LONGEST_WAIT_SECONDS):
            for each in message["attachments"]:
                if each["id"] == file_id:
                    return str(each["url"])
    return None

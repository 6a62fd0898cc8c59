"""Who can read a place, and how to reach someone who cannot."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import discord

from orchestrator.hub.ports import Post, PostDeferred, PostRefused, PostUncertain
from orchestrator.platforms.discord import rendering
from orchestrator.platforms.discord.access import READ_ERRORS, can_see, lacks
from orchestrator.platforms.discord.api import Api, when_allowed
from orchestrator.platforms.discord.places import Places
from orchestrator.turns.messages import Author, Place

log = logging.getLogger(__name__)

_ERRORS = (PostRefused, PostDeferred, PostUncertain, RuntimeError, *READ_ERRORS)
"""aiohttp raises `RuntimeError` once its session has closed."""
_LONGEST_WAIT_SECONDS = 5
_SIGN = "\N{OPEN MAILBOX WITH RAISED FLAG}"
_SIGN_SECONDS = 2


class People:
    def __init__(self, client: discord.Client, api: Api, places: Places) -> None:
        self._client = client
        self._api = api
        self._places = places

    async def readers(self, place: Place, people: Sequence[str]) -> list[str]:
        people = [person for person in people if person.isdecimal()]  # The others are Slack's.
        found: list[str] = []
        with suppress(*_ERRORS):
            if people and place.direct:
                channel = await self._api.request("GET", f"/channels/{place.channel}")
                partners = {user["id"] for user in channel.get("recipients", ())}
                return [person for person in people if person in partners]
            if people and (guild := self._client.get_guild(int(place.workspace or 0))):
                # A thread that the hub has yet to start will be as public as its channel.
                started = place.thread and await self._places.find(int(place.thread))
                for person in people:
                    with suppress(discord.HTTPException):
                        member = await guild.fetch_member(int(person))
                        if await can_see(member, place.thread if started else place.channel):
                            found.append(person)
        return found

    async def tell(self, person: str, text: str) -> bool:
        if not person.isdecimal() or not (parts := rendering.split_private(text)):
            return False
        try:
            channel = await self._send("/users/@me/channels", {"recipient_id": person})
            for part in parts:
                body = {"content": part, "allowed_mentions": {"parse": []}}
                await self._send(f"/channels/{channel['id']}/messages", body)
        except _ERRORS as error:
            log.warning("Cannot send Discord user %s a direct message. %s", person, error)
            return False
        return True

    async def direct_channel(self, person: Author | None) -> str:
        """Opening it shows them nothing. Raises as `Api.request` does."""
        if person is None or not person.id.isdecimal():
            raise PostRefused("A private reply needs a Discord user to go to.")
        channel = await self._api.request("POST", "/users/@me/channels", body={"recipient_id": person.id})
        return str(channel["id"])

    async def point_to_direct_message(self, post: Post) -> None:
        """Puts a wordless sign on the question, if Discord lets it."""
        if not post.answers or lacks(self._client, post.place.channel, "add_reactions"):
            return
        channel = rendering.channel_of_question(self._client, post)
        with suppress(*_ERRORS):
            async with asyncio.timeout(_SIGN_SECONDS):
                path = f"/channels/{channel}/messages/{post.answers}/reactions/{_SIGN}/@me"
                await self._api.request("PUT", path)

    async def _send(self, path: str, body: dict[str, Any]) -> Any:
        return await when_allowed(partial(self._api.request, "POST", path, body=body), _LONGEST_WAIT_SECONDS)

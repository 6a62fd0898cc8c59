"""Finds which stored messages have been deleted on Discord, and meets the edits that were missed."""

import logging
from bisect import bisect_right
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from typing import Any

import discord

from orchestrator.hub.ports import PostDeferred, PostUncertain
from orchestrator.platforms.catch_up.deletions import Pace, unlisted
from orchestrator.platforms.discord.api import PAGE, Api, Code, Rejected, when_allowed
from orchestrator.platforms.discord.places import Places
from orchestrator.turns.messages import Place

log = logging.getLogger(__name__)

BETWEEN_REQUESTS_SECONDS = 0.2
"""A tenth of the 50 requests that Discord takes in a second, shared between the shards."""

_LONGEST_WAIT_SECONDS = 60


class Deletions:
    """The hub's answer for a thread is in the channel if the thread could not be started, as is the message
    that a thread starts from. So what a thread lacks is looked for in its channel too.
    """

    def __init__(
        self, client: discord.Client, api: Api, places: Places, on_edited: Callable[[Any], None]
    ) -> None:
        self._on_edited = on_edited
        self._client = client
        self._api = api
        self._places = places
        self._pace = Pace(1)

    async def among(self, place: Place, ids: Sequence[str]) -> AsyncIterator[str]:
        wanted = sorted({int(each) for each in ids if each.isdecimal()})
        if not wanted or not (place.channel + place.thread).isdecimal():
            return
        try:
            found = await self._places.find(int(place.thread or place.channel))
            if place.direct and found != place:
                return
            async for message_id in self._deleted(place, wanted):
                yield str(message_id)
        except (Rejected, PostDeferred, PostUncertain) as error:
            log.debug("Cannot check Discord channel %s for deletions: %s", place.channel, error)
        except Exception:
            if not self._client.is_closed():  # a check may still be under way when the hub lets go
                log.exception("The check of Discord channel %s for deletions failed", place.channel)

    async def _deleted(self, place: Place, wanted: list[int]) -> AsyncIterator[int]:
        homes = [place.thread] * bool(place.thread)
        homes += [place.channel] * (not self._places.is_forum(place.channel))
        if not homes:
            return
        reached = 0
        try:
            async for message_id in unlisted(wanted, partial(self._page, homes[0])):
                if all([await self._is_unknown(home, message_id) for home in homes]):
                    yield message_id
                reached = message_id
        except Rejected as error:
            # A log imported from elsewhere names channels that this Discord may never have had.
            foreign = place.workspace and not self._client.get_guild(int(place.workspace))
            if error.code != Code.UNKNOWN_CHANNEL or foreign:
                raise
            rest = wanted[bisect_right(wanted, reached) :]
            for message_id in await self._not_in(homes[1], rest) if homes[1:] else rest:
                yield message_id

    async def _not_in(self, channel: str, wanted: list[int]) -> list[int]:
        try:
            return [message_id async for message_id in unlisted(wanted, partial(self._page, channel))]
        except Rejected:
            return wanted

    async def _page(self, channel: str, wanted: list[int]) -> tuple[set[int], int, int]:
        """No proof of deletion: without Read Message History every page is empty."""
        query = {"after": str(max(wanted[0] - 1, 0)), "limit": str(PAGE)}
        listed = {int(each["id"]): each for each in await self._get(f"/channels/{channel}/messages", query)}
        for message_id in listed.keys() & wanted:
            if listed[message_id].get("edited_timestamp"):
                self._on_edited(listed[message_id])
        return set(listed), wanted[0], max(listed) if len(listed) == PAGE else wanted[-1]

    async def _is_unknown(self, channel: str, message_id: int) -> bool:
        try:
            await self._get(f"/channels/{channel}/messages/{message_id}")
        except Rejected as error:
            if error.code == Code.UNKNOWN_MESSAGE:
                return True
            raise
        return False

    async def _get(self, path: str, query: dict[str, str] | None = None) -> Any:
        await self._pace.wait(BETWEEN_REQUESTS_SECONDS * (self._client.shard_count or 1))
        request = partial(self._api.request, "GET", path, query=query, background=True)
        return await when_allowed(request, _LONGEST_WAIT_SECONDS)

"""Changes and removes the hub's posts.

Only its author can change a message, and the hub keeps no note of whether that was the webhook or its own
account, nor of whether the thread could be started. It tries the likeliest first: a miss changes nothing.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import discord

from orchestrator.hub.ports import Post, PostRefused
from orchestrator.platforms.discord import rendering
from orchestrator.platforms.discord.api import Api, Code, Rejected
from orchestrator.platforms.discord.places import Places
from orchestrator.platforms.discord.webhooks import GONE, Webhook, Webhooks

_MISSED = (Code.UNKNOWN_MESSAGE, Code.UNKNOWN_CHANNEL, Code.ANOTHERS_MESSAGE, *GONE)


class Editor:
    def __init__(self, client: discord.Client, api: Api, webhooks: Webhooks, places: Places) -> None:
        self._client = client
        self._api = api
        self._webhooks = webhooks
        self._places = places

    async def edit(self, post: Post, message_id: str) -> None:
        if post.aside:
            raise PostRefused("A post in the channel cannot be made private.")

        async def change(path: str, query: dict[str, str], signed: bool) -> None:
            # An edit that does not say whom it may mention gets the defaults, whatever the post said.
            body = rendering.body(self._client, post, signed=signed)
            body["allowed_mentions"] = {"parse": []}
            await self._api.request("PATCH", path, body=body, query=query, background=post.content.partial)

        await self._wherever_it_is(post, message_id, change)

    async def remove(self, post: Post, message_id: str) -> None:
        await self._wherever_it_is(
            post, message_id, lambda path, query, _: self._api.request("DELETE", path, query=query)
        )

    async def _wherever_it_is(
        self, post: Post, message_id: str, act: Callable[[str, dict[str, str], bool], Awaitable[Any]]
    ) -> None:
        channel = post.place.channel
        threads = [post.place.thread] * bool(post.place.thread) + [""] * (not self._places.is_forum(channel))
        for webhook in await self._authors(post):
            for thread in threads:
                home = webhook.path if webhook else f"/channels/{thread or channel}"
                query = {"thread_id": thread} if webhook and thread else {}
                try:
                    await self._reopening(
                        thread, partial(act, f"{home}/messages/{message_id}", query, not webhook)
                    )
                    return
                except Rejected as error:
                    if error.code not in _MISSED:
                        raise
                    if webhook and error.code in GONE:
                        self._webhooks.discard(channel, webhook)
                        break
        raise PostRefused("The post cannot be changed: it was deleted, or the webhook that made it was.")

    async def _authors(self, post: Post) -> list[Webhook | None]:
        """None stands for the hub's account."""
        in_persona = post.bot and not post.place.direct and rendering.persona(post.bot)
        webhook = await self._webhooks.obtain(post.place.channel) if in_persona else None
        return [webhook, None] if webhook else [None]

    async def _reopening(self, thread: str, request: Callable[[], Awaitable[Any]]) -> None:
        """A post reopens an archived thread, but an edit does not."""
        try:
            await request()
        except Rejected as error:
            if error.code != Code.THREAD_ARCHIVED or not thread:
                raise
            await self._api.request("PATCH", f"/channels/{thread}", body={"archived": False})
            await request()

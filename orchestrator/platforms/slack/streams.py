"""Posts that change: by Slack's own streams where it allows one, and by `chat.update` elsewhere.

A stream can only be added to, and renders Markdown in its own way. So each ends in an update, which leaves
just what an ordinary post would have been.
"""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from bots.content import Content
from orchestrator.hub.ports import Post, PostDeferred
from orchestrator.platforms.slack import blocks
from orchestrator.platforms.slack.api import Api, ApiError, Payload
from orchestrator.platforms.slack.rendering import Renderer, metadata, persona, streamed, thread_of
from orchestrator.platforms.slack.tiers import Tier
from orchestrator.platforms.slack.translation import USER_ID, Translator
from orchestrator.turns.messages import Author, Place

log = logging.getLogger(__name__)

Stop = Callable[[Place, str, Author], Awaitable[object]]

REFUSED_SECONDS = 600.0
"""For which a channel that refused a stream is not asked for another."""
RETRY_SECONDS = 2.0

_STOPPED = "stopped_by_user"


class Streams:
    def __init__(self, api: Api, translator: Translator, renderer: Renderer, stop: Stop) -> None:
        self._api = api
        self._translator = translator
        self._renderer = renderer
        self._stop = stop
        self._updates = Tier(50, api.clock)
        self._appends = Tier(100, api.clock)
        self._stops = Tier(20, api.clock)
        """Starts have the same limit, and each is owed a stop."""
        self._refused_until: dict[str, float] = {}

    async def begin(self, post: Post, send: Callable[[Post], Awaitable[str]]) -> str:
        """If too many are growing already, the answer is left to be posted whole."""
        if not self._updates.owe(post.id):
            raise PostDeferred(RETRY_SECONDS)
        try:
            ts = await self._start(post) or await send(post)
            for tier in (self._updates, self._stops):
                tier.rename(post.id, ts)
            return ts
        finally:
            self._release(post.id)

    async def edit(self, post: Post, ts: str, shown: Content | None) -> None:
        post = replace(post, notify=())
        if post.content.partial and shown and self._stops.owes(ts):
            chunks = _added(post, shown)
            if chunks is not None and await self._append(post, ts, chunks):
                return
        if post.content.partial and (seconds := self._updates.wait_for_draft(ts)):
            raise PostDeferred(seconds)
        message = self._renderer.message(post)
        # Unlike a new post, an update is parsed as if a person had typed it, and may keep its old blocks.
        message |= {"blocks": message["blocks"] or [], "parse": "none", "metadata": metadata(post)}
        await self._change(post, ts, "chat_update", **message)
        if not post.content.partial:
            self._release(ts)

    async def remove(self, post: Post, ts: str) -> None:
        """Deleting has a limit of its own, as large as that of the update which it saves."""
        try:
            await self._change(post, ts, "chat_delete")
        except ApiError as error:
            if error.code != "message_not_found":
                raise
        self._release(ts)

    async def _start(self, post: Post) -> str | None:
        """None where there can be no stream."""
        place, asker, now = post.place, post.asker, self._api.clock.monotonic()
        allowed = thread_of(place) and not post.late and self._refused_until.get(place.channel, now) <= now
        if not (allowed and asker and USER_ID.fullmatch(asker.id) and self._stops.owe(post.id)):
            return None
        try:
            return await self._api.post(
                "chat_startStream",
                channel=place.channel,
                thread_ts=place.thread,
                recipient_user_id=asker.id,
                recipient_team_id=self._translator.names.team(asker.id) or place.workspace,
                chunks=[
                    {"type": "blocks", "blocks": [blocks.stop(post.id)]},
                    *(_added(post, Content()) or ()),
                ],
                **persona(post),
            )
        except ApiError as error:
            if error.uncertain:
                raise
            log.info("Slack began no stream in %s (%s), so posts there are edited.", place.channel, error)
            self._stops.release(post.id)
            self._refused_until = {channel: at for channel, at in self._refused_until.items() if at > now}
            self._refused_until[place.channel] = now + (error.retry_seconds or REFUSED_SECONDS)
            return None

    async def _append(self, post: Post, ts: str, chunks: list[Payload]) -> bool:
        """False if the stream takes no more. Slack ends one by itself after some minutes."""
        if not chunks:
            return True
        if seconds := self._appends.wait_for_draft(ts):
            raise PostDeferred(seconds)
        try:
            await self._call(self._appends, "chat_appendStream", post, ts, chunks=chunks)
        except ApiError as error:
            if not error.final:
                raise
            await self._ended(post, ts, error)
            return False
        return True

    async def _change(self, post: Post, ts: str, method: str, **arguments: Any) -> None:
        """A stream must end first. After a restart only Slack knows that there is one."""
        try:
            if self._stops.owes(ts):
                await self._end(post, ts)
            try:
                await self._call(self._updates, method, post, ts, **arguments)
            except ApiError as error:
                if error.code != "streaming_state_conflict":
                    raise
                await self._end(post, ts)
                await self._call(self._updates, method, post, ts, **arguments)
        except ApiError as error:
            if error.final:
                self._release(ts)
            raise

    async def _end(self, post: Post, ts: str) -> None:
        try:
            await self._call(self._stops, "chat_stopStream", post, ts, metadata=metadata(post))
        except ApiError as error:
            if not error.final:
                raise
            await self._ended(post, ts, error)
        self._stops.release(ts)

    async def _ended(self, post: Post, ts: str, error: ApiError) -> None:
        """Slack does not say who stopped a stream. It is shown growing only to its recipient."""
        self._stops.release(ts)
        if error.code == _STOPPED and post.content.partial and post.asker:
            await self._stop(post.place, ts, post.asker)
            raise PostDeferred(RETRY_SECONDS)

    async def _call(self, tier: Tier, method: str, post: Post, ts: str, **arguments: Any) -> None:
        tier.spend()
        try:
            await self._api.call(method, channel=post.place.channel, ts=ts, **arguments)
        except ApiError as error:
            if error.code == "ratelimited":
                tier.close(error.retry_seconds or 0)
            raise

    def _release(self, key: str) -> None:
        for tier in (self._updates, self._appends, self._stops):
            tier.release(key)


def _added(post: Post, shown: Content) -> list[Payload] | None:
    """The chunks that make a stream show this post, or None if it does not carry on from what is shown."""
    before, after = streamed(replace(post, content=shown)), streamed(post)
    if not after.startswith(before):
        return None
    chunks: list[Payload] = []
    if words := after.removeprefix(before):
        chunks.append({"type": "markdown_text", "text": words})
    if (progress := post.content.progress) != shown.progress:
        chunks.append(blocks.task(progress or shown.progress, done=not progress))
    return chunks

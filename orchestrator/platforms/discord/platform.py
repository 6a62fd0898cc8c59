"""Posts the hub's replies, and looks up those whose outcome is unknown.

One call to `post` sends a second message only after Discord has said that it did not take the first.
"""

import logging
import re
import unicodedata
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

import discord

from bots.content import Attachment, Content
from orchestrator.hub.ports import Post, PostDeferred, PostRefused, PostUncertain
from orchestrator.platforms.discord import files, forums, rendering, uploads
from orchestrator.platforms.discord.access import lacks, to_speak
from orchestrator.platforms.discord.api import PAGE, RETRY_SECONDS, Api, Code, Rejected
from orchestrator.platforms.discord.deletions import Deletions
from orchestrator.platforms.discord.editing import Editor
from orchestrator.platforms.discord.people import People
from orchestrator.platforms.discord.places import Places
from orchestrator.platforms.discord.translation import PLATFORM, Translator
from orchestrator.platforms.discord.webhooks import GONE, Webhooks
from orchestrator.turns.messages import Message, Place

log = logging.getLogger(__name__)

CLOCK_SKEW_SECONDS = 5


class DiscordPlatform:
    name = PLATFORM
    edits = True

    def __init__(
        self,
        client: discord.Client,
        api: Api,
        webhooks: Webhooks,
        translator: Translator,
        places: Places,
        deletions: Deletions,
    ) -> None:
        self.connected = False
        self._client = client
        self._api = api
        self._webhooks = webhooks
        self._translator = translator
        self._places = places
        self.missing = deletions.among
        self._people = People(client, api, places)
        self._editor = Editor(client, api, webhooks, places)

    def split(self, post: Post) -> Sequence[str]:
        return rendering.split(post)

    async def thread_history(self, place: Place) -> Sequence[Message]:
        return await self._translator.thread_history(place)

    async def readers(self, place: Place, people: Sequence[str]) -> Sequence[str]:
        return await self._people.readers(place, people)

    async def tell(self, workspace: str, person: str, text: str) -> bool:
        return await self._people.tell(person, text)

    @asynccontextmanager
    async def working(self, message: Message) -> AsyncIterator[None]:
        """Only an account can type, so this shows the hub's name and not the bot's."""
        channel = self._client.get_partial_messageable(int(message.place.thread or message.place.channel))
        async with AsyncExitStack() as stack:
            with suppress(Exception):  # an answer that is not JSON, or a session that has closed, too
                await self._confirm(message.place)
                await stack.enter_async_context(channel.typing())
            yield

    async def post(self, post: Post) -> str:
        if post.aside:
            return await self._post_aside(post)
        with _preparing():
            await self._confirm(post.place)
            thread = await self._open_thread(post.place)
        try:
            return await self._post_as_bot(post, thread) or await self._post_as_hub(post, thread)
        except Rejected:
            if thread or not (thread := self._spare_thread(post)):
                raise
            return await self._post_as_hub(post, thread)

    async def edit(self, post: Post, message_id: str, shown: Content | None) -> None:
        await self._editor.edit(post, message_id)

    async def remove(self, post: Post, message_id: str) -> None:
        await self._editor.remove(post, message_id)

    def download(self, place: Place, file: Attachment) -> AsyncGenerator[bytes]:
        return files.download(self._api, place, file)

    async def find(self, post: Post) -> Sequence[str]:
        place = post.place
        await self._confirm(place)
        after = discord.utils.time_snowflake(datetime.fromtimestamp(post.at - CLOCK_SKEW_SECONDS, UTC))
        if post.aside:
            return await self._find_in(await self._people.direct_channel(post.asker), post, after)
        if await self._thread_exists(place):
            channels = [place.thread]
        elif isinstance(forum := self._client.get_channel(int(place.channel)), discord.ForumChannel):
            channels = await forums.threads_since(self._api, forum, after)
        else:
            channels = [place.channel]
        channels += filter(None, [self._spare_thread(post)])
        return sorted({id for each in channels for id in await self._find_in(each, post, after)}, key=int)

    def _spare_thread(self, post: Post) -> str:
        """Where a command's notice to a channel goes if the hub may write only in the channel's threads."""
        is_notice = not (post.bot or post.answers or post.place.thread)
        return self._places.thread_of_command(post.place.channel) if is_notice else ""

    async def _find_in(self, channel: str, post: Post, after: int) -> list[str]:
        place = post.place
        found: list[str] = []
        while True:
            query = {"after": str(after), "limit": str(PAGE)}
            page = await self._api.request("GET", f"/channels/{channel}/messages", query=query)
            # Without this permission Discord answers with no messages, and no error.
            hidden = not post.aside and lacks(self._client, place.channel, "read_message_history")
            if not page and hidden:
                raise PostRefused(
                    f"Cannot look for a post. Give the hub Read Message History in {place.channel}."
                )
            page.sort(key=lambda message: int(message["id"]))
            found += [message["id"] for message in page if await self._could_be(post, message)]
            if len(page) < PAGE:
                return found
            after = int(page[-1]["id"])

    async def _confirm(self, place: Place) -> None:
        """Work left over from 0.2.0 may call a server's channel direct."""
        if place.direct and await self._places.find(int(place.channel)) != place:
            raise PostRefused(f"Discord channel {place.channel} is not a direct conversation with the hub.")

    async def _post_aside(self, post: Post) -> str:
        with _preparing():
            channel = await self._people.direct_channel(post.asker)
        sent = await self._send_as_hub(channel, post)
        await self._people.point_to_direct_message(post)
        return sent

    async def _post_as_bot(self, post: Post, thread: str) -> str | None:
        """None if it has to go under the hub's own name."""
        persona = rendering.persona(post.bot) if post.bot and not post.place.direct else None
        if persona is None or (not thread and self._places.is_forum(post.place.channel)):
            return None
        query = {"wait": "true"} | ({"thread_id": thread} if thread else {})
        for _ in ("the known webhook", "its replacement"):
            with _preparing():
                webhook = await self._webhooks.obtain(post.place.channel)
            if webhook is None:
                break
            try:
                sent = await self._send(webhook.path, post, persona, query, signed=False)
            except Rejected as error:
                if error.code in GONE:
                    self._webhooks.discard(post.place.channel, webhook)
                    continue
                if persona.keys().isdisjoint(error.fields):
                    raise
                log.warning("Discord refused the name or avatar of %s. Change it.", persona["username"])
                break
            if sent.get("channel_id") != (thread or post.place.channel):
                log.warning("The hub's webhook was moved out of Discord channel %s.", post.place.channel)
                self._webhooks.discard(post.place.channel, webhook)
            return str(sent["id"])
        return None

    async def _post_as_hub(self, post: Post, thread: str) -> str:
        channel = self._client.get_channel(int(post.place.channel))
        try:
            if not thread and isinstance(channel, discord.ForumChannel):
                return await uploads.send(self._client, post, partial(self._start_forum_post, channel))
            return await self._send_as_hub(thread or post.place.channel, post)
        except Rejected as error:
            if error.code == Code.MISSING_PERMISSIONS:
                error.advise(f"Give the hub's role {to_speak(channel, in_thread=bool(thread))} there.")
            raise

    async def _start_forum_post(self, forum: discord.ForumChannel, post: Post) -> str:
        message, title = rendering.body(self._client, post, signed=True), rendering.forum_title(post)
        return await forums.start_post(self._api, forum, title, message, post.content.attachments)

    async def _send_as_hub(self, channel: str, post: Post) -> str:
        once = {"nonce": post.id, "enforce_nonce": True}
        return str((await self._send(f"/channels/{channel}/messages", post, once, {}, signed=True))["id"])

    async def _send(
        self, path: str, post: Post, fields: Mapping[str, Any], query: Mapping[str, str], *, signed: bool
    ) -> Any:
        async def attempt(form: Post) -> Any:
            body = {**rendering.body(self._client, form, signed=signed), **fields}
            return await self._api.request(
                "POST", path, body=body, query=query, files=form.content.attachments
            )

        return await uploads.send(self._client, post, attempt)

    async def _could_be(self, post: Post, message: dict[str, Any]) -> bool:
        webhook_id, text = message.get("webhook_id"), _as_stored(message["content"])
        if not any(
            uploads.are_attached(form.content.attachments, message["attachments"])
            and text == _as_stored(rendering.body(self._client, form, signed=not webhook_id)["content"])
            for form in uploads.forms(self._client, post)
        ):
            return False
        if not webhook_id:
            return self._client.user is not None and message["author"]["id"] == str(self._client.user.id)
        return (
            post.bot is not None
            and _as_stored(message["author"]["username"]) == _as_stored(post.bot.name)
            and await self._webhooks.owns(post.place.channel, webhook_id, message.get("application_id"))
        )

    async def _thread_exists(self, place: Place) -> bool:
        if not place.thread:
            return False
        if self._client.get_channel(int(place.thread)) is None:  # Archived threads are not cached.
            try:
                await self._api.request("GET", f"/channels/{place.thread}")
            except Rejected as error:
                if error.code != Code.UNKNOWN_CHANNEL:
                    raise
                return False
        return True

    async def _open_thread(self, place: Place) -> str:
        """The thread to post in, or "" for the channel itself."""
        if not place.thread or await self._thread_exists(place):
            return place.thread
        # A deleted private thread has no such message, so its replies are refused here and not made public.
        root_path = f"/channels/{place.channel}/messages/{place.thread}"
        try:
            root = await self._api.request("GET", root_path)
        except Rejected as error:
            raise PostRefused(
                f"The thread was deleted, or the hub lacks Read Message History: {error.summary}."
            ) from None
        title = " ".join(re.sub(r"<[^<>\s]+>", "", root["content"]).split())[:50] or "Conversation"
        try:
            await self._api.request("POST", f"{root_path}/threads", body={"name": title})
        except Rejected as error:
            if error.code != Code.THREAD_EXISTS:
                log.warning(
                    "Cannot start a thread in Discord channel %s: %s. "
                    "Replies go to the channel until the hub has Create Public Threads there.",
                    place.channel,
                    error.summary,
                )
                return ""
        return place.thread


@contextmanager
def _preparing() -> Iterator[None]:
    """Around steps that come before the post: however they fail, it certainly was not sent."""
    try:
        yield
    except PostUncertain:
        raise PostDeferred(RETRY_SECONDS) from None


def _as_stored(text: str) -> str:
    """Discord may strip spaces, control characters and marks, and shorten a custom emoji to `:name:`."""
    text = re.sub(r"<a?(:\w+:)\d+>", r"\1", text)
    return "".join(each for each in text if unicodedata.category(each)[0] not in "CMZ")

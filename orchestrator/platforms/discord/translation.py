"""Translates Discord's messages into the hub's."""

import asyncio
import logging
import re
from collections.abc import Iterable
from contextlib import suppress

import discord

from bots import Attachment
from bots.content import Content
from orchestrator.platforms.discord.access import READ_ERRORS, name_of
from orchestrator.platforms.discord.api import PAGE
from orchestrator.platforms.discord.markup import read_words
from orchestrator.platforms.discord.webhooks import Webhooks
from orchestrator.turns.messages import Author, Message, Place

log = logging.getLogger(__name__)

PLATFORM = "discord"

_SPEECH = (discord.MessageType.default, discord.MessageType.reply)
_HISTORY_LENGTH = 30
_LOOKUP_SECONDS = 5


class Translator:
    def __init__(self, client: discord.Client, webhooks: Webhooks) -> None:
        self._client = client
        self._webhooks = webhooks

    def is_echo(self, source: discord.Message) -> bool:
        """From the hub's account, or for one person's eyes. Even where it is must not be looked into."""
        return source.flags.ephemeral or source.author == self._client.user

    async def spoken(self, sources: Iterable[tuple[Place, discord.Message]]) -> list[Message]:
        """Without those that have no words, as with a file alone."""
        messages = [await self.translate(place, source) for place, source in sources]
        return [message for message in messages if message and (message.text or message.to_hub)]

    async def translate(self, place: Place, source: discord.Message) -> Message | None:
        """None for the hub's own echoes, and for joins, pins and the like."""
        if source.type not in _SPEECH or await self._is_own(place, source):
            return None
        is_app = source.author.bot or source.webhook_id is not None
        content = source.content or (_embedded_text(source) if is_app else "")
        words = read_words(content, self._names(source, content), self._hub_ids(place))
        people = list(words.people)
        reply_to = None
        # Forwards, pins and crossposts carry a reference too.
        if source.type is discord.MessageType.reply and source.reference and source.reference.message_id:
            reply_to = str(source.reference.message_id)
            original = source.reference.resolved
            if isinstance(original, discord.Message) and not await self._is_own(place, original):
                people.append(str(original.author.id))
        author = Author(str(source.author.id), source.author.display_name, "app" if is_app else "person")
        files = tuple(
            Attachment(file.filename, file.content_type or "", file.url) for file in source.attachments
        )
        return Message(
            place,
            str(source.id),
            author,
            Content(words.text, files),
            source.created_at.timestamp(),
            reply_to=reply_to,
            people=tuple(person for person in dict.fromkeys(people) if person != author.id),
            to_hub=words.to_hub,
        )

    async def page(self, place: Place, after: int) -> list[discord.Message]:
        """Oldest first."""
        channel = self._channel(place, place.thread or place.channel)
        return [message async for message in channel.history(limit=PAGE, after=discord.Object(after))]

    async def fetch(self, place: Place, message_id: int) -> discord.Message:
        return await self._channel(place, place.thread or place.channel).fetch_message(message_id)

    async def thread_history(self, place: Place) -> list[Message]:
        found: dict[int, Message | None] = {}
        try:
            async with asyncio.timeout(_LOOKUP_SECONDS):
                with suppress(discord.NotFound):  # The hub may be about to start the thread.
                    async for source in self._channel(place, place.thread).history(limit=_HISTORY_LENGTH):
                        found[source.id] = await self.translate(place, source)
                in_forum = isinstance(self._client.get_channel(int(place.channel)), discord.ForumChannel)
                with suppress(discord.NotFound):  # Not every thread starts from a message.
                    home = self._channel(place, place.thread if in_forum else place.channel)
                    root = await home.fetch_message(int(place.thread))
                    found[root.id] = await self.translate(place, root)
        except READ_ERRORS as error:
            log.warning("Cannot read Discord thread %s: %r", place.thread, error)
            return []
        return [message for _, message in sorted(found.items()) if message and message.text]

    def _channel(self, place: Place, channel_id: str) -> discord.PartialMessageable:
        guild_id = int(place.workspace) if place.workspace else None
        return self._client.get_partial_messageable(int(channel_id), guild_id=guild_id)

    async def _is_own(self, place: Place, source: discord.Message) -> bool:
        if source.webhook_id is None:
            return self.is_echo(source)
        application_id = str(source.application_id) if source.application_id else None
        return await self._webhooks.owns(place.channel, str(source.webhook_id), application_id)

    def _hub_ids(self, place: Place) -> set[str]:
        """The mention picker offers the hub's managed role beside its account, under the same name."""
        guild = self._client.get_guild(int(place.workspace)) if place.workspace else None
        return {str(own.id) for own in (self._client.user, guild and guild.self_role) if own}

    def _names(self, source: discord.Message, content: str) -> dict[str, str]:
        names = {str(user.id): user.display_name for user in (self._client.user, *source.mentions) if user}
        if guild := source.guild:
            for target in re.findall(r"<(?:@&|#)(\d+)>", content):
                if role := guild.get_role(int(target)):
                    names[target] = role.name
                elif channel := guild.get_channel_or_thread(int(target)):
                    names[target] = name_of(self._client, channel)
        return names


def _embedded_text(source: discord.Message) -> str:
    """Alerts from other apps often have no text outside their embeds."""
    return "\n".join(text for embed in source.embeds for text in (embed.title, embed.description) if text)

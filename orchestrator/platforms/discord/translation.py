"""Translates Discord's messages into the hub's."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import discord

from bots.content import Content, Quote
from orchestrator.platforms.discord.access import READ_ERRORS, name_of
from orchestrator.platforms.discord.api import PAGE
from orchestrator.platforms.discord.contents import Shown, files_of, titled, whole_text
from orchestrator.platforms.discord.markup import read_words
from orchestrator.platforms.discord.webhooks import Webhooks
from orchestrator.turns.messages import Author, Message, Place

log = logging.getLogger(__name__)

T = TypeVar("T")

PLATFORM = "discord"

COMMAND_ANSWERS = (discord.MessageType.chat_input_command, discord.MessageType.context_menu_command)

_SPEECH = (discord.MessageType.default, discord.MessageType.reply, *COMMAND_ANSWERS)
_UNKNOWN_AUTHOR = "someone"
_HISTORY_LENGTH = 30
_LOOKUP_SECONDS = 5
_DETAIL_SECONDS = 2
"""For a request that adds to a message, while the channel's next ones wait."""


class Translator:
    def __init__(self, client: discord.Client, webhooks: Webhooks, listens_in: Callable[[int], bool]) -> None:
        self._client = client
        self._webhooks = webhooks
        self._listens_in = listens_in

    def is_echo(self, source: discord.Message) -> bool:
        """From the hub's account, or for one person's eyes. Even where it is must not be looked into."""
        return source.flags.ephemeral or source.author == self._client.user

    async def spoken(self, sources: Iterable[tuple[Place, discord.Message]]) -> list[Message]:
        """Without those that hold nothing for a bot, as with a sticker alone."""
        messages = [await self.translate(place, source) for place, source in sources]
        return [message for message in messages if message and not is_empty(message)]

    async def translate(self, place: Place, source: discord.Message) -> Message | None:
        """None for the hub's own echoes, and for joins, pins and the like."""
        if source.type not in _SPEECH or await self._is_own(place, source):
            return None
        is_app = source.author.bot or source.webhook_id is not None
        author = Author(str(source.author.id), source.author.display_name, "app" if is_app else "person")
        text = whole_text(source) if is_app else source.content
        words = read_words(text, self._names(source, text), self._hub_ids(place))
        reply_to = _replied_to(source)
        original = await self._original(place, source) if reply_to else None
        people = [*words.people, *([str(original.author.id)] if original else [])]
        quoted = [] if is_app else await self._quoted_by(source, original)
        content = Content(
            titled(await self._title(place, source), words.text),
            (*files_of(source), *(file for each in quoted for file in each.attachments)),
            tuple(quote for each in quoted for quote in each.quotes),
        )
        return Message(
            place,
            str(source.id),
            author,
            content,
            source.created_at.timestamp(),
            reply_to=str(reply_to) if reply_to else None,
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
        return [message for _, message in sorted(found.items()) if message and not is_empty(message)]

    async def _original(self, place: Place, reply: discord.Message) -> discord.Message | None:
        """The message that it replies to, unless that is gone or is the hub's, which has it in its log."""
        original = (reply.reference and reply.reference.resolved) or await self._referred_to(reply)
        if not isinstance(original, discord.Message) or await self._is_own(place, original):
            return None
        return original

    async def _quoted_by(self, source: discord.Message, original: discord.Message | None) -> list[Content]:
        if original is None:
            return await self._forwarded(source)
        own = self._quoted(original, original, original.author.display_name, original.id)
        return [own, *await self._forwarded(original)]

    async def _forwarded(self, source: discord.Message) -> list[Content]:
        """A snapshot names no author, so the original is asked for it."""
        if not source.message_snapshots or not source.reference:
            return []
        original = await self._referred_to(source)
        author = original.author.display_name if original else _UNKNOWN_AUTHOR
        return [
            self._quoted(each, original or source, author, source.reference.message_id)
            for each in source.message_snapshots
        ]

    async def _referred_to(self, source: discord.Message) -> discord.Message | None:
        """Only from a place that the hub may read, in the same server."""
        reference, guild = source.reference, source.guild
        if not reference or not reference.message_id or not self._listens_in(reference.channel_id):
            return None
        near = guild and guild.get_channel_or_thread(reference.channel_id)
        if not near and reference.channel_id != source.channel.id:
            return None
        channel = self._client.get_partial_messageable(reference.channel_id, guild_id=reference.guild_id)
        return await _if_quick(channel.fetch_message(reference.message_id))

    def _quoted(self, shown: Shown, named_by: discord.Message, author: str, source: int | None) -> Content:
        """Its mentions are spelt out, and mention nobody. Its files are its words if it has no others."""
        text, files = whole_text(shown), files_of(shown)
        words = read_words(text, self._names(named_by, text), ()).text
        words = words or ", ".join(f"({file.name})" for file in files)
        quotes = (Quote(author, words, str(source or "")),) if words else ()
        theirs = tuple(replace(file, source=str(source or "")) for file in files)
        return Content(attachments=theirs, quotes=quotes)

    async def _title(self, place: Place, source: discord.Message) -> str:
        """Of the forum post that it opens, or ""."""
        forum = self._client.get_channel(int(place.channel)) if str(source.id) == place.thread else None
        if not isinstance(forum, discord.ForumChannel):
            return ""
        thread: object = forum.get_thread(source.id)
        if thread is None:  # Archived threads are not cached.
            thread = await _if_quick(self._client.fetch_channel(source.id))
        return thread.name if isinstance(thread, discord.Thread) else ""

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


def is_empty(message: Message) -> bool:
    return not (message.text or message.to_hub or message.content.attachments or message.content.quotes)


def _replied_to(source: discord.Message) -> int | None:
    """Forwards, pins and crossposts carry a reference too."""
    is_reply = source.type is discord.MessageType.reply
    return source.reference.message_id if is_reply and source.reference else None


async def _if_quick(request: Awaitable[T]) -> T | None:
    with suppress(*READ_ERRORS):
        async with asyncio.timeout(_DETAIL_SECONDS):
            return await request
    return None

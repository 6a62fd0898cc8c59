"""Reads DiscordChatExporter's JSON: a file for each channel or thread, or part of one."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated

from pydantic import AwareDatetime, Field

from bots.content import Content
from orchestrator.lab.importing.attribution import Chat, History
from orchestrator.lab.importing.bots import BotMap
from orchestrator.lab.importing.files import File, Name, Part, Words
from orchestrator.platforms.discord.markup import read_words
from orchestrator.platforms.discord.translation import PLATFORM
from orchestrator.store.archive import IMPORTED
from orchestrator.turns.messages import Author, Message, Place

_EXPECTED = "a channel as DiscordChatExporter writes it with --format Json. Name JSON Lines files .jsonl"


class _User(Part):
    id: Name
    name: Name
    nickname: Name = ""
    is_bot: bool = Field(default=False, alias="isBot")

    @property
    def shown(self) -> str:
        return self.nickname or self.name


class _Reference(Part):
    message_id: Name = Field(default="", alias="messageId")


class _Embed(Part):
    title: Words = ""
    description: Words = ""


class _Message(Part):
    id: Name
    type: Words = "Default"
    timestamp: AwareDatetime
    content: Words = ""
    author: _User
    mentions: Annotated[list[_User], Field(fail_fast=True)] | None = None
    embeds: Annotated[list[_Embed], Field(fail_fast=True)] | None = None
    reference: _Reference | None = None
    interaction: object = None


class _Guild(Part):
    id: Name


class _Channel(Part):
    id: Name
    name: Words = ""
    type: Words = ""
    parent: Name = Field(default="", alias="categoryId")


class _Head(Part):
    guild: _Guild
    channel: _Channel


def chats(files: Sequence[File], bots: BotMap) -> Iterator[Chat]:
    for file in files:
        head = _head(file)
        channel, kind = head.channel, head.channel.type.lower()
        direct = kind.startswith("direct")
        where = (channel.parent, channel.id) if "thread" in kind and channel.parent else (channel.id, "")
        place = Place(IMPORTED + PLATFORM, head.guild.id, *where, direct=direct and "group" not in kind)
        name = "" if direct or place.thread else channel.name
        yield Chat(direct or "private" in kind, [file], partial(_history, place, file, bots), name)


def _head(file: File) -> _Head:
    """It stands before the messages, unless another tool has rewritten the file."""
    found = {}
    with file.stream() as stream:
        if not stream.at_object:
            if stream.at_list:
                next(stream.items(), None)  # it may be no JSON at all
            raise file.not_as(_EXPECTED)
        for key in stream.members():
            if key in ("guild", "channel"):
                found[key] = stream.value()
            else:
                stream.skip()
            if len(found) == len(_Head.model_fields):
                break
    return file.checked(_Head, found, _EXPECTED)


def _messages(file: File) -> Iterator[_Message]:
    listed = False
    with file.stream() as stream:
        for key in stream.members():
            if key == "messages" and stream.at_list:
                listed = True
                for index, item in enumerate(stream.items()):
                    yield file.checked(_Message, item, _EXPECTED, key, index)
            else:
                stream.skip()
    if not listed:
        raise file.not_as(_EXPECTED)


def _history(place: Place, file: File, bots: BotMap) -> History:
    history = History(file.shown)
    for source in _messages(file):
        kind, user, mentions = source.type.lower(), source.author, source.mentions or []
        # What a slash command said is not exported.
        if kind not in ("default", "reply") or source.interaction:
            continue
        author = bots.author(user.id, user.shown, user.name) if user.is_bot else Author(user.id, user.shown)
        text = source.content
        if not text and user.is_bot:
            embedded = (words for embed in source.embeds or () for words in (embed.title, embed.description))
            text = "\n".join(filter(None, embedded)) or "…"
        if None in [bots.key(each.shown, each.name, each.id) for each in mentions if each.is_bot]:
            history.to_strangers.add(source.id)
        history.add(
            Message(
                place,
                source.id,
                author,
                Content(read_words(text, {each.id: each.shown for each in mentions}, ()).text),
                source.timestamp.timestamp(),
                (source.reference.message_id or None) if kind == "reply" and source.reference else None,
                tuple(each.id for each in mentions if not each.is_bot and each.id != user.id),
            )
        )
    return history

"""Reads DiscordChatExporter's JSON: a file for each channel or thread, or part of one."""

from collections.abc import Iterator, Sequence
from functools import partial

from pydantic import AwareDatetime, Field, TypeAdapter

from orchestrator.lab.importing.bots import BotMap
from orchestrator.lab.importing.files import File, Part, Words
from orchestrator.lab.importing.history import Chat, History
from orchestrator.platforms.discord.mentions import read_words
from orchestrator.platforms.discord.reading import PLATFORM
from orchestrator.store.archive import IMPORTED
from orchestrator.turns.messages import Author, Message, Place

_EXPECTED = "a channel as DiscordChatExporter writes it with --format Json. Name JSON Lines files .jsonl"


class _User(Part):
    id: Words
    name: Words
    nickname: Words = ""
    is_bot: bool = Field(default=False, alias="isBot")

    @property
    def shown(self) -> str:
        return self.nickname or self.name


class _Reference(Part):
    message_id: Words = Field(default="", alias="messageId")


class _Embed(Part):
    title: Words = ""
    description: Words = ""


class _Message(Part):
    id: Words
    type: Words = "Default"
    timestamp: AwareDatetime
    content: Words = ""
    author: _User
    mentions: list[_User] | None = None
    embeds: list[_Embed] | None = None
    reference: _Reference | None = None
    interaction: object = None


class _Guild(Part):
    id: Words


class _Channel(Part):
    id: Words
    type: Words = ""
    parent: Words = Field(default="", alias="categoryId")


class _Export(Part):
    guild: _Guild
    channel: _Channel
    messages: list[_Message]


_EXPORT = TypeAdapter(_Export)


def chats(files: Sequence[File], bots: BotMap) -> Iterator[Chat]:
    for file in files:
        export = file.read(_EXPORT, _EXPECTED)
        channel, kind = export.channel, export.channel.type.lower()
        direct = kind.startswith("direct")
        where = (channel.parent, channel.id) if "thread" in kind and channel.parent else (channel.id, "")
        place = Place(IMPORTED + PLATFORM, export.guild.id, *where, direct=direct and "group" not in kind)
        yield Chat(direct or "private" in kind, [file], partial(_history, place, export.messages, bots))


def _history(place: Place, sources: Sequence[_Message], bots: BotMap) -> History:
    history = History()
    for source in sources:
        kind, user, mentions = source.type.lower(), source.author, source.mentions or []
        if (
            kind not in ("default", "reply") or source.interaction
        ):  # what a slash command said is not exported
            continue
        author = bots.author(user.id, user.shown, user.name) if user.is_bot else Author(user.id, user.shown)
        text = source.content
        if not text and user.is_bot:
            embedded = (words for embed in source.embeds or () for words in (embed.title, embed.description))
            text = "\n".join(filter(None, embedded)) or "…"
        if None in [bots.key(each.shown, each.name, each.id) for each in mentions if each.is_bot]:
            history.to_strangers.add(source.id)
        history.messages.append(
            Message(
                place,
                source.id,
                author,
                read_words(text, {each.id: each.shown for each in mentions}, ()).text,
                source.timestamp.timestamp(),
                (source.reference.message_id or None) if kind == "reply" and source.reference else None,
                tuple(each.id for each in mentions if not each.is_bot and each.id != user.id),
            )
        )
    return history

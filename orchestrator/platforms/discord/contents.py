"""What a reader sees in a message beside its text: embeds, components, files and a forum post's title."""

import re
from collections.abc import Iterable, Iterator

import discord

from bots.content import Attachment

Shown = discord.Message | discord.MessageSnapshot

_OPENS_WITH_A_NAME = re.compile(r"[^\w\s@]\w|[^\s:,]+(?: [^\s:,]+){0,2}[:,]")


def whole_text(source: Shown) -> str:
    """Alerts often have nothing outside their embeds or components. A link's preview is not its words."""
    embeds = (line for embed in source.embeds if embed.type in (None, "rich") for line in _embed_lines(embed))
    components = getattr(source, "components", ())  # discord.py sets none where Discord sends none
    return "\n".join(filter(None, (source.content, *embeds, *_displayed(components))))


def files_of(source: Shown) -> list[Attachment]:
    return [
        Attachment(file.filename, file.content_type or "", file.url, file.size) for file in source.attachments
    ]


def titled(title: str, text: str) -> str:
    """A bot is named at the very start, so the title goes last where only the text could be naming one."""
    if text.startswith(title):
        return text
    title_last = _OPENS_WITH_A_NAME.match(text) and not _OPENS_WITH_A_NAME.match(title)
    return (f"{text}\n{title}" if title_last else f"{title}\n{text}").strip()


def _embed_lines(embed: discord.Embed) -> Iterator[str | None]:
    yield embed.author.name
    yield " ".join(filter(None, (embed.title, embed.url and f"({embed.url})")))
    yield embed.description
    for field in embed.fields:  # a blank name or value is spelt as a space of no width
        yield ": ".join(filter(None, ((each or "").strip("\u200b ") for each in (field.name, field.value))))
    yield embed.footer.text


def _displayed(components: Iterable[object]) -> Iterator[str]:
    for component in components:
        if isinstance(component, discord.TextDisplay):
            yield component.content
        else:
            yield from _displayed(getattr(component, "children", ()))

"""Fits a post's files to what Discord takes, and has the post name those that are left out.

The limit on a file depends on the server and has changed over time, so Discord has the last word. A post
therefore has several forms, and any of them may be the one that is in the channel.
"""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from http import HTTPStatus
from typing import Any, TypeVar

import discord

from bots.content import Attachment
from orchestrator.hub.ports import Post
from orchestrator.platforms.discord.api import Code, Rejected
from orchestrator.platforms.discord.rendering import escape

T = TypeVar("T")

MAX_REQUEST_BYTES = 25 * 2**20 - 2**15
"""Less some room for the rest of the form."""
FILE_BYTES = (20 * 2**20, 10 * 2**20)
"""What every server takes, by Discord's documentation and by discord.py."""

_NAME_LENGTH = 60
_TOO_LARGE = "Not sent, as Discord takes only so much in a file and in a message"
_BARRED = "Not sent, as the hub lacks the Attach Files permission here"


async def send(client: discord.Client, post: Post, attempt: Callable[[Post], Awaitable[T]]) -> T:
    """Tries another form only after Discord has refused one."""
    for form in _by_size(client, post):
        try:
            return await attempt(form)
        except Rejected as error:
            if not form.content.attachments:
                raise
            if error.code == Code.MISSING_PERMISSIONS:
                return await attempt(_within(post, -1, _BARRED))
            too_large = error.code in (Code.TOO_LARGE, Code.FILE_TOO_LARGE)
            if not too_large and error.status != HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
                raise
    raise AssertionError("the last form has no files")


def forms(client: discord.Client, post: Post) -> list[Post]:
    return [*_by_size(client, post), _within(post, -1, _BARRED)] if post.content.attachments else [post]


def are_attached(files: Sequence[Attachment], listed: Sequence[Mapping[str, Any]]) -> bool:
    """Discord rewrites some names and strips some images, so either the name or the size will do."""
    return len(files) == len(listed) and all(
        file.size == each["size"] or _letters(file.name) == _letters(each["filename"])
        for file, each in zip(files, listed, strict=True)
    )


def _by_size(client: discord.Client, post: Post) -> list[Post]:
    """From the most files to none."""
    if not post.content.attachments:
        return [post]
    guild = client.get_guild(int(post.place.workspace or 0))
    boosted = guild.filesize_limit if guild and not post.content.private else 0
    limits = sorted({max(boosted, *FILE_BYTES), *FILE_BYTES, -1}, reverse=True)
    return list(dict.fromkeys(_within(post, limit, _TOO_LARGE) for limit in limits))


def _within(post: Post, limit: int, reason: str) -> Post:
    kept, left_out, room = [], [], MAX_REQUEST_BYTES
    for file in post.content.attachments:
        if file.size <= min(limit, room):
            kept.append(file)
            room -= file.size
        else:
            left_out.append(f"{escape(file.name[-_NAME_LENGTH:])} ({_spell_size(file.size)})")
    if not left_out:
        return post
    text = f"{post.text}\n*({reason}: {', '.join(left_out)}.)*".lstrip("\n")
    return replace(post, content=replace(post.content, text=text, attachments=tuple(kept)))


def _spell_size(size: int) -> str:
    return f"{size / 2**20:.1f} MB" if size >= 2**20 else f"{size / 2**10:.1f} kB"


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())

"""Forum and media channels take no messages, so a post to one starts a thread of its own."""

from collections.abc import Sequence
from typing import Any

import discord

from bots.content import Attachment
from orchestrator.platforms.discord.api import Api


async def start_post(
    api: Api, forum: discord.ForumChannel, title: str, message: dict[str, Any], files: Sequence[Attachment]
) -> str:
    """Returns the message's id, which is also the thread's."""
    body: dict[str, Any] = {"name": title, "message": message}
    if forum.flags.require_tag:
        body["applied_tags"] = [str(tag.id) for tag in forum.available_tags if not tag.moderated][:1]
    return str((await api.request("POST", f"/channels/{forum.id}/threads", body=body, files=files))["id"])


async def threads_since(api: Api, forum: discord.ForumChannel, after: int) -> list[str]:
    """Asked for, as the gateway may not have told of the newest yet."""
    active = (await api.request("GET", f"/guilds/{forum.guild.id}/threads/active"))["threads"]
    return [each["id"] for each in active if each["parent_id"] == str(forum.id) and int(each["id"]) > after]

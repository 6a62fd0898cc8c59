"""What the hub and people may do in a channel, and how an operator grants the hub the rest."""

import logging
from collections.abc import Iterable

import aiohttp
import discord

log = logging.getLogger(__name__)

READ_ERRORS = (discord.DiscordException, aiohttp.ClientError, OSError)

NEEDED = {
    "view_channel": "View Channel",
    "send_messages": "Send Messages",
    "send_messages_in_threads": "Send Messages in Threads",
    "embed_links": "Embed Links",
    "read_message_history": "Read Message History",
    "manage_webhooks": "Manage Webhooks",
}
WANTED = {
    "attach_files": "Attach Files, so a file that is posted under its own name is only named",
    "add_reactions": "Add Reactions, so nothing there shows that a private reply was sent",
}
INVITED = discord.Permissions(create_public_threads=True, **dict.fromkeys(NEEDED | WANTED, True))
"""Creating threads matters only in a channel that is set to answer in them."""

_IN_A_FORUM = {"send_messages": "Create Posts", "send_messages_in_threads": "Send Messages in Posts"}
"""Discord's settings give the same permissions other names there."""


def _label(channel: object, permission: str) -> str:
    return (NEEDED | _IN_A_FORUM if isinstance(channel, discord.ForumChannel) else NEEDED)[permission]


def to_speak(channel: object, *, in_thread: bool) -> str:
    """The name of the permission that it takes."""
    return _label(channel, "send_messages_in_threads" if in_thread else "send_messages")


def _needed_in(channel: discord.abc.GuildChannel) -> list[str]:
    """Where people write only in threads, so does the hub."""
    if not channel.guild.me:
        return []
    everyone = channel.overwrites_for(channel.guild.default_role)
    thread_only = isinstance(channel, discord.ForumChannel) or (
        everyone.send_messages is False and everyone.send_messages_in_threads is not False
    )
    spared = {"send_messages"} if thread_only else set()
    if not channel.permissions_for(channel.guild.me).send_messages:
        spared.add("embed_links")  # discord.py then reports it as denied, whether or not it is
    return [name for name in NEEDED if name not in spared]


def invite_link(client: discord.Client) -> str:
    return (
        f"https://discord.com/oauth2/authorize?client_id={client.application_id}"
        f"&scope=bot+applications.commands&permissions={INVITED.value}"
    )


def lacks(client: discord.Client, channel_id: str, permission: str) -> bool:
    """False where it is not known, as in a direct message: Discord then has the last word."""
    channel = client.get_channel(int(channel_id))
    if not isinstance(channel, discord.abc.GuildChannel) or not channel.guild.me:
        return False
    return not getattr(channel.permissions_for(channel.guild.me), permission)


def name_of(client: discord.Client, channel: discord.abc.GuildChannel | discord.Thread) -> str:
    """Only the id of a channel that the hub cannot view, since Discord gives a made-up name for it."""
    return str(channel.id) if lacks(client, str(channel.id), "view_channel") else channel.name


async def can_see(user: discord.User | discord.Member, channel_id: str) -> bool:
    """Whether this member may read a channel or thread of their server. False if Discord cannot say."""
    if not isinstance(user, discord.Member) or not channel_id.isdecimal():
        return False
    try:
        channel = user.guild.get_channel_or_thread(int(channel_id)) or await user.guild.fetch_channel(
            int(channel_id)
        )
        permissions = channel.permissions_for(user)
        if isinstance(channel, discord.Thread) and channel.is_private() and not permissions.manage_threads:
            await channel.fetch_member(user.id)
    except READ_ERRORS:
        return False
    return permissions.view_channel and permissions.read_message_history


def warn_of_gaps(client: discord.Client, channel_ids: Iterable[str]) -> None:
    for channel_id in filter(str.isdecimal, channel_ids):  # The others are Slack's.
        channel = client.get_channel(int(channel_id))
        if not isinstance(channel, discord.abc.GuildChannel | discord.Thread):
            log.warning(
                "Discord channel %s is enabled, but is in no server that the hub has joined. "
                "Check the id, or invite the hub: %s",
                channel_id,
                invite_link(client),
            )
        elif isinstance(channel, discord.Thread | discord.CategoryChannel):
            log.warning(
                "Discord id %s is a thread or a category. Enable a channel, which covers its threads.",
                channel_id,
            )
        elif missing := [
            _label(channel, each) for each in _needed_in(channel) if lacks(client, channel_id, each)
        ]:
            name = name_of(client, channel)
            log.warning(
                "In Discord channel %s the hub lacks: %s. "
                "Allow them in the channel's permissions, or invite the hub again: %s",
                channel_id if name == channel_id else f"#{name} ({channel_id})",
                ", ".join(missing),
                invite_link(client),
            )


def warn_of_lesser_gaps(client: discord.Client, channel_ids: Iterable[str]) -> None:
    """What the hub works without."""
    for channel_id in filter(str.isdecimal, channel_ids):
        if lacks(client, channel_id, "view_channel"):
            continue
        # Without Send Messages, discord.py reports Attach Files as denied, whether or not it is.
        unknown = "attach_files" if lacks(client, channel_id, "send_messages") else ""
        if missing := [
            WANTED[each] for each in WANTED if each != unknown and lacks(client, channel_id, each)
        ]:
            log.warning(
                "In Discord channel %s the hub goes without %s. "
                "Allow that in the channel's permissions, or invite the hub again: %s",
                channel_id,
                ", and without ".join(missing),
                invite_link(client),
            )

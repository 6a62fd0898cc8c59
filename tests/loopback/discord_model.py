"""The things in the loopback Discord, and their payloads."""

import itertools
import mimetypes
import re
import secrets
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

TEXT, DM, VOICE, GROUP_DM, THREAD, PRIVATE_THREAD, FORUM, MEDIA = 0, 1, 2, 3, 11, 12, 15, 16
PERMISSIONS = {
    "add_reactions": 1 << 6,
    "view_channel": 1 << 10,
    "send_messages": 1 << 11,
    "embed_links": 1 << 14,
    "attach_files": 1 << 15,
    "read_message_history": 1 << 16,
    "manage_webhooks": 1 << 29,
    "create_public_threads": 1 << 35,
    "send_messages_in_threads": 1 << 38,
}
_EPOCH_MS = 1420070400000
_LONG_AGO = "2024-01-01T00:00:00+00:00"
_counter = itertools.count()


def snowflake(ago=0):
    return str((int((time.time() - ago) * 1000) - _EPOCH_MS) << 22 | next(_counter) % (1 << 22))


def time_of(id):
    return ((int(id) >> 22) + _EPOCH_MS) / 1000


@dataclass(eq=False)
class User:
    name: str
    id: str = field(default_factory=snowflake)
    nick: str | None = None
    bot: bool = False
    roles: tuple = ()

    @property
    def mention(self):
        return f"<@{self.id}>"

    def payload(self):
        return {"id": self.id, "username": self.name, "discriminator": "0", "avatar": None, "bot": self.bot}

    def member(self):
        return {"nick": self.nick, "roles": self.roles, "joined_at": _LONG_AGO, "flags": 0}


@dataclass(eq=False)
class Channel:
    server: object = field(repr=False)
    name: str
    type: int = field(repr=False)
    id: str = ""
    parent: "Channel | None" = field(default=None, repr=False)
    denied: set = field(default_factory=set, repr=False)
    archived: bool = field(default=False, repr=False)
    locked: bool = field(default=False, repr=False)
    hidden_from: set = field(default_factory=set, repr=False)
    members: set = field(default_factory=set, repr=False)
    guild_id: str | None = field(default=None, repr=False)
    messages: list = field(default_factory=list, repr=False)
    """Oldest first."""
    closed_to_everyone: bool = field(default=False, repr=False)
    """Send Messages is denied to @everyone, who can still write in its threads."""
    recipients: list = field(default_factory=list, repr=False)
    tags: list = field(default_factory=list, repr=False)
    """The ids of a forum's tags, of which each post then needs one."""

    def __post_init__(self):
        self.id = self.id or self.server.snowflake()

    @property
    def thread_only(self):
        return self.type in (FORUM, MEDIA)

    def allows(self, permission):
        return (self.parent or self).denied.isdisjoint({permission, "view_channel"})

    def address(self):
        return {"channel_id": self.id} | ({"guild_id": self.guild_id} if self.guild_id else {})

    def payload(self):
        if not self.guild_id:
            return {"id": self.id, "type": self.type, "recipients": [u.payload() for u in self.recipients]}
        common = {
            "id": self.id,
            "type": self.type,
            "name": self.name if self.allows("view_channel") else "___hidden___",
            "guild_id": self.guild_id,
            "last_message_id": self.messages[-1].id if self.messages else None,
        }
        if not self.parent:
            deny = sum(PERMISSIONS[name] for name in self.denied)
            overwrite = {"id": self.server.role_id, "type": 0, "allow": "0", "deny": str(deny)}
            hidden = [{"id": id, "type": 1, "allow": "0", "deny": str(1 << 10)} for id in self.hidden_from]
            if self.tags:
                tag = {"name": "tag", "moderated": False, "emoji_id": None, "emoji_name": None}
                common |= {"flags": 1 << 4, "available_tags": [tag | {"id": id} for id in self.tags]}
            if self.closed_to_everyone:
                hidden.append({"id": self.guild_id, "type": 0, "allow": "0", "deny": str(1 << 11)})
            return common | {"position": 0, "permission_overwrites": [overwrite, *hidden]}
        return common | {
            "parent_id": self.parent.id,
            "owner_id": "1",
            "message_count": len(self.messages),
            "member_count": 1,
            "thread_metadata": {
                "archived": self.archived,
                "locked": self.locked,
                "auto_archive_duration": 1440,
                "archive_timestamp": _LONG_AGO,
            },
        }


@dataclass(eq=False)
class Webhook:
    channel: Channel
    name: str
    creator: User
    application_id: str | None
    id: str = field(default_factory=snowflake)
    token: str = field(default_factory=secrets.token_urlsafe)

    def message(self, text, name=None, channel=None, **fields):
        fields |= {"webhook_id": self.id} | (
            {"application_id": self.application_id} if self.application_id else {}
        )
        author = User(name or self.name, self.id, bot=True)
        return Message(channel or self.channel, author, text, fields=fields)

    def say(self, text, name=None, **fields):
        return self.channel.server.publish(self.message(text, name, **fields))

    def payload(self):
        hidden = self.application_id not in (None, self.channel.server.application_id)
        return {
            "id": self.id,
            "type": 1,
            "name": self.name,
            "user": self.creator.payload(),
            "application_id": self.application_id,
            **self.channel.address(),
            **({} if hidden else {"token": self.token}),
        }


@dataclass(eq=False)
class File:
    server: object = field(repr=False)
    name: str
    data: bytes = field(repr=False)
    id: str = field(default_factory=snowflake)

    def __post_init__(self):
        self.name = re.sub(r"[^\w.-]", "", self.name.replace(" ", "_"), flags=re.ASCII)
        self.type = mimetypes.guess_type(self.name)[0] or "application/octet-stream"
        self.server.files[self.id] = self

    def payload(self, channel):
        """Its address is signed anew each time, and lasts a day."""
        host, expires = self.server.api_url.removesuffix("/api/v10"), int(self.server.now()) + 86400
        url = (
            f"{host}/attachments/{channel.id}/{self.id}/{self.name}?ex={expires:x}&hm={secrets.token_hex(4)}&"
        )
        described = {"filename": self.name, "size": len(self.data), "content_type": self.type}
        return {"id": self.id, "url": url, "proxy_url": url, **described}


@dataclass(eq=False)
class Message:
    channel: Channel
    author: User
    text: str
    id: str = ""
    reply_to: "Message | None" = field(default=None, repr=False)
    fields: dict = field(default_factory=dict, repr=False)
    avatar_url: str | None = field(default=None, repr=False)
    pinged: set = field(default_factory=set, repr=False)
    """For a post through the API: the ids of the users and roles that it notified, or "everyone"."""
    files: list = field(default_factory=list, repr=False)
    earlier: list = field(default_factory=list, repr=False)
    """Its text before each of the hub's edits."""
    signs: set = field(default_factory=set, repr=False)
    """The emoji with which the hub has reacted to it."""

    def __post_init__(self):
        self.id = self.id or self.channel.server.snowflake()

    @property
    def name(self):
        """The name that readers see on it."""
        return self.author.name

    @property
    def by_webhook(self):
        return "webhook_id" in self.fields

    @property
    def buttons(self):
        return [each["label"] for row in self.fields.get("components", ()) for each in row["components"]]

    def payload(self, live=False):
        """Only the gateway (`live`) adds the server's id and members' nicknames."""
        server = self.channel.server
        members = live and self.channel.guild_id
        mentioned = re.findall(r"<@!?(\d+)>", self.text) + (
            [self.reply_to.author.id] if self.reply_to else []
        )
        users = [server.users[id] for id in dict.fromkeys(mentioned) if id in server.users]
        payload = {
            "id": self.id,
            "channel_id": self.channel.id,
            "type": 19 if self.reply_to else 0,
            "author": self.author.payload(),
            "content": self.text,
            "timestamp": datetime.fromtimestamp(time_of(self.id), UTC).isoformat(),
            "edited_timestamp": None,
            "tts": False,
            "pinned": False,
            "mention_everyone": "@everyone" in self.text,
            "mentions": [user.payload() | ({"member": user.member()} if members else {}) for user in users],
            "mention_roles": re.findall(r"<@&(\d+)>", self.text),
            "attachments": [file.payload(self.channel) for file in self.files],
            "embeds": [],
        }
        if members:
            payload |= self.channel.address() | ({} if self.by_webhook else {"member": self.author.member()})
        if original := self.reply_to:
            payload["message_reference"] = {
                "type": 0,
                "message_id": original.id,
                **original.channel.address(),
            }
            payload["referenced_message"] = (
                original.payload() if original in original.channel.messages else None
            )
        return payload | self.fields

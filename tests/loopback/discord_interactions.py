"""The loopback Discord's commands, buttons and their answers."""

import re
import secrets
import time
from dataclasses import dataclass, field

from tests.loopback.discord_model import PERMISSIONS, Message, snowflake

COMMAND, COMPONENT, AUTOCOMPLETE = 2, 3, 4
EPHEMERAL = 64
MANAGE_GUILD = 1 << 5


@dataclass(eq=False)
class Interaction:
    channel: object
    id: str = field(default_factory=snowflake)
    token: str = field(default_factory=secrets.token_urlsafe)
    sent_at: float = field(default_factory=time.monotonic)
    callback: dict | None = None
    follow_ups: list = field(default_factory=list)
    """The body of each, with any upload under "file"."""

    async def answer(self):
        """The first follow-up, which must be private and ping nobody."""
        [body, *_] = await self.channel.server.until(lambda: self.follow_ups)
        assert body["flags"] & EPHEMERAL
        assert self.callback["type"] == 6 or self.callback["data"]["flags"] & EPHEMERAL
        assert body["allowed_mentions"]["parse"] == []
        return body

    async def text(self):
        return (await self.answer())["content"]

    async def choices(self):
        callback = await self.channel.server.until(lambda: self.callback)
        return [choice["value"] for choice in callback["data"]["choices"]]


def interact(person, channel, type, data, **more):
    server, interaction = person.server, Interaction(channel)
    server.interactions[interaction.token] = interaction
    permissions = PERMISSIONS["view_channel"] | (MANAGE_GUILD if person.admin else 0)
    member = person.member() | {"user": person.payload(), "permissions": str(permissions)}
    payload = {
        "id": interaction.id,
        "token": interaction.token,
        "application_id": server.application_id,
        "type": type,
        "version": 1,
        "context": 0 if channel.guild_id else 1 if channel.id in server.channels else 2,
        "data": data,
        "channel": channel.payload(),
        "attachment_size_limit": 10 << 20,
        **channel.address(),
        **({"member": member} if "guild_id" in channel.address() else {"user": person.payload()}),
    }
    server.gateway.dispatch("INTERACTION_CREATE", payload | more)
    return interaction


def slash(person, channel, name, values, focused=None):
    """Only what the hub registered can be sent, as in Discord's own client."""
    [floor] = [command for command in person.server.commands if command["name"] == "floor"]
    apart = [command for command in person.server.commands if command["name"] == f"floor-{name}"]
    [subcommand] = apart or [option for option in floor["options"] if option["name"] == name]
    known = {option["name"]: option for option in subcommand["options"]}
    assert focused or all(name in values for name, option in known.items() if option["required"])
    assert not focused or known[focused]["autocomplete"]
    options = [
        {"name": name, "type": known[name]["type"], "value": value, "focused": name == focused}
        for name, value in values.items()
    ]
    data = {"id": "1", "type": 1, "name": "floor", "options": [{"type": 1, "name": name, "options": options}]}
    if apart:
        data |= {"name": subcommand["name"], "options": options}
    return interact(person, channel, AUTOCOMPLETE if focused else COMMAND, data)


def valid_commands(commands):
    def valid(option):
        children = option.get("options", [])
        required = [child.get("required", False) for child in children]
        return (
            re.fullmatch(r"[-_a-z0-9]{1,32}", option["name"])
            and 1 <= len(option["description"]) <= 100
            and len(children) <= 25
            and len(option.get("choices", [])) <= 25
            and not (option.get("choices") and option.get("autocomplete"))
            and required == sorted(required, reverse=True)
            and all(map(valid, children))
        )

    return all(
        valid(command) if command["type"] == 1 else "description" not in command for command in commands
    )


def valid_components(rows):
    buttons = [each for row in rows for each in row["components"] if each["type"] == 2]
    return (
        len(rows) <= 5
        and all(1 <= len(row["components"]) <= 5 for row in rows)
        and all(
            1 <= len(button["label"].strip()) <= 80 and len(button["custom_id"]) <= 100 for button in buttons
        )
    )


def follow_up(interaction, body):
    """A private one is in no history, but is echoed to the app, without the server's id."""
    server = interaction.channel.server
    fields = {"webhook_id": server.application_id, "application_id": server.application_id}
    fields |= {"type": 20, "flags": body.get("flags", 0)}
    payload = Message(interaction.channel, server.me, body["content"], fields=fields).payload()
    if fields["flags"] & EPHEMERAL:
        server.gateway.dispatch("MESSAGE_CREATE", payload)
        server.gateway.dispatch("MESSAGE_UPDATE", payload)
    return payload

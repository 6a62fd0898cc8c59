"""The `/floor` command, message actions and buttons. Each is acknowledged before any work is done."""

import io
import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

import discord

from orchestrator.hub.command_port import Answer, Caller, Commands, Parameter, Request, Spec
from orchestrator.hub.ports import Inbox, PostDeferred, PostUncertain
from orchestrator.platforms.discord import rendering
from orchestrator.platforms.discord.access import READ_ERRORS, can_see
from orchestrator.platforms.discord.internals import BaseClient
from orchestrator.platforms.discord.places import Places, place_of
from orchestrator.platforms.discord.translation import PLATFORM
from orchestrator.turns.messages import Author, Place

log = logging.getLogger(__name__)

WHY, CORRECT = "Why", "Correct"

_CORRECTION, _TYPED = "correct:", "typed:"
_APART = "floor-"
_LABEL_LENGTH = 80
_SUBCOMMAND, _MESSAGE_ACTION = 1, 3
_STRING, _USER, _CHANNEL = 3, 6, 7
_SUMMARY_LENGTH = 100
_ELSEWHERE = "The hub works only in its servers, and in a direct conversation with the hub itself."

Payload = dict[str, Any]

_OFFERED: Payload = {"integration_types": [0], "contexts": [0, 1]}
"""In the servers that have the hub and in its direct messages, even if a person may install the app."""


def definitions(specs: Sequence[Spec]) -> list[Payload]:
    """Who may run what is checked at run time, since a server can override any default permission."""
    subcommands = [_definition(spec) for spec in specs if not spec.apart]
    floor = {"type": 1, "name": "floor", "description": "Ask and steer the bots", "options": subcommands}
    apart = (_definition(spec) | {"name": _APART + spec.name} for spec in specs if spec.apart)
    actions = ({"type": _MESSAGE_ACTION, "name": name} for name in (WHY, CORRECT))
    return [command | _OFFERED for command in (floor, *apart, *actions)]


def _definition(spec: Spec) -> Payload:
    """A subcommand and a slash command have the same type number and shape."""
    return {
        "type": _SUBCOMMAND,
        "name": spec.name,
        "description": spec.summary[:_SUMMARY_LENGTH],
        "options": [_option(parameter) for parameter in spec.parameters],
    }


def _option(parameter: Parameter) -> Payload:
    option = {
        "type": {"person": _USER, "channel": _CHANNEL}.get(parameter.kind, _STRING),
        "name": parameter.name,
        "description": parameter.summary[:_SUMMARY_LENGTH],
        "required": parameter.required,
    }
    if parameter.choices:
        return option | {"choices": [{"name": choice, "value": choice} for choice in parameter.choices]}
    return option | {"autocomplete": True} if parameter.kind == "bot" else option


class Interactions:
    def __init__(self, client: BaseClient, inbox: Inbox, places: Places) -> None:
        self._places = places
        self._client = client
        self._inbox = inbox

    async def register(self) -> None:
        if self._inbox.commands and (application := self._client.application_id):
            try:
                await self._client.put_commands(application, definitions(self._inbox.commands.specs))
            except READ_ERRORS as error:
                log.warning(
                    "Discord did not take the /floor command (%s). A restart tries again.", _cause(error)
                )

    async def handle(self, interaction: discord.Interaction) -> None:
        data: Payload = dict(interaction.data or {})
        try:
            if not (place := await self._place(interaction)):
                await _refuse(interaction)
            elif data.get("custom_id", "").startswith((rendering.CHOICE, rendering.STOP)):
                await self._press(interaction, place, data["custom_id"])
            elif commands := self._inbox.commands:
                with self._places.commanding(interaction.channel):
                    await self._command(interaction, place, commands, data)
        except (*READ_ERRORS, PostDeferred, PostUncertain) as error:
            log.warning("A Discord command or button could not be answered (%s).", _cause(error))

    async def _place(self, interaction: discord.Interaction) -> Place | None:
        """None in a conversation between other people, where someone who installed the app can use it."""
        channel = interaction.channel
        if interaction.context.private_channel or isinstance(channel, discord.GroupChannel):
            return None
        if isinstance(channel, discord.DMChannel):
            return Place(PLATFORM, "", str(channel.id), direct=True)
        if isinstance(channel, discord.abc.GuildChannel | discord.Thread):
            return place_of(channel)
        return await self._places.find(interaction.channel_id) if interaction.channel_id else None

    async def _command(
        self, interaction: discord.Interaction, place: Place, commands: Commands, data: Payload
    ) -> None:
        if data.get("custom_id", "").startswith(_TYPED):
            await interaction.response.defer(ephemeral=True, thinking=True)
            text = data["custom_id"].removeprefix(_TYPED)
            answer = await commands.run_text(str(interaction.id), place, _caller(interaction), text)
            await _answer(interaction, answer)
            return
        name, arguments, focused = _invocation(data)
        request = Request(str(interaction.id), place, _caller(interaction), name, arguments)
        if interaction.type is discord.InteractionType.autocomplete:
            values = await commands.suggest(request, focused, arguments.get(focused, ""))
            await interaction.response.autocomplete(
                [discord.app_commands.Choice(name=v, value=v) for v in values]
            )
            return
        await interaction.response.defer(ephemeral=True, thinking=True)
        wants_menu = data.get("type") == _MESSAGE_ACTION and name == "correct"
        if wants_menu and (bots := await commands.suggest(request, "bot", "")):
            await _offer(interaction, arguments["message"], bots)
        else:  # with no bots to offer they may not correct, and the command says why
            await _answer(interaction, await commands.run(request))

    async def _press(self, interaction: discord.Interaction, place: Place, button: str) -> None:
        await interaction.response.defer()
        post_id = str(interaction.message.id) if interaction.message else ""
        person = _caller(interaction).person
        try:
            if button == rendering.STOP:
                refusal = await self._inbox.stop(place, post_id, person)
            else:
                index = int(button.removeprefix(rendering.CHOICE))
                refusal = await self._inbox.press(place, post_id, person, index)
        except Exception:  # Discord never sends a press again
            log.exception("The press of a button could not be stored")
            refusal = "The hub could not store that. Press the button again."
        if refusal:
            await _answer(interaction, Answer(refusal))


def _invocation(data: Payload) -> tuple[str, dict[str, str], str]:
    """The command's name, its arguments, and the one that is being typed."""
    if "custom_id" in data:
        return (
            "correct",
            {"message": data["custom_id"].removeprefix(_CORRECTION), "bot": data["values"][0]},
            "",
        )
    if data["type"] == _MESSAGE_ACTION:
        return data["name"].lower(), {"message": data["target_id"]}, ""
    subcommand = data if data["name"].startswith(_APART) else data["options"][0]
    options = subcommand.get("options", [])
    focused = next((option["name"] for option in options if option.get("focused")), "")
    name = subcommand["name"].removeprefix(_APART)
    return name, {option["name"]: str(option["value"]) for option in options}, focused


async def _refuse(interaction: discord.Interaction) -> None:
    if interaction.type is discord.InteractionType.autocomplete:
        await interaction.response.autocomplete([])
    else:
        await interaction.response.defer(ephemeral=True, thinking=True)
        await _answer(interaction, Answer(_ELSEWHERE))


def _caller(interaction: discord.Interaction) -> Caller:
    """An interaction carries the member's roles and permissions as they are at that moment."""
    permissions, user = interaction.permissions, interaction.user
    admin = bool(interaction.guild_id) and (permissions.administrator or permissions.manage_guild)
    return Caller(Author(str(user.id), user.display_name), admin, partial(can_see, user))


async def _answer(interaction: discord.Interaction, answer: Answer) -> None:
    *first, last = rendering.split_private(answer.text)
    for text in first:
        await interaction.followup.send(text, ephemeral=True, suppress_embeds=True)
    files = [discord.File(io.BytesIO(answer.file[1]), answer.file[0])] if answer.file else []
    view = discord.utils.MISSING
    if answer.button:
        label, typed = answer.button
        view = _view(discord.ui.Button(label=label[:_LABEL_LENGTH], custom_id=_TYPED + typed))
    await interaction.followup.send(last, files=files, view=view, ephemeral=True, suppress_embeds=True)


def _view(item: discord.ui.Item[discord.ui.View]) -> discord.ui.View:
    view = discord.ui.View(timeout=None).add_item(item)
    view.stop()  # the choice comes back as an interaction of its own, even after a restart
    return view


async def _offer(interaction: discord.Interaction, message_id: str, bots: Sequence[str]) -> None:
    options = [discord.SelectOption(label=bot) for bot in bots]
    menu = _view(discord.ui.Select(custom_id=_CORRECTION + message_id, options=options))
    text = "Who should have answered? For a bot that is not listed, use `/floor correct`."
    await interaction.followup.send(text, view=menu, ephemeral=True)


def _cause(error: Exception) -> str:
    """Never the error's own text, which can hold an interaction's token."""
    return f"HTTP {error.status}" if isinstance(error, discord.HTTPException) else type(error).__name__

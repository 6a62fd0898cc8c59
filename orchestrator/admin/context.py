"""One invocation of a command: who asks, what they may see, and what their arguments name."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from orchestrator.admin.formatting import code
from orchestrator.hub.command_port import Answer, Parameter, Request, Spec
from orchestrator.hub.hub import Hub
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import suggest
from orchestrator.store import audit, message_queries
from orchestrator.store.message_queries import Found
from orchestrator.store.records import message_from, message_key
from orchestrator.turns.addressing import normal
from orchestrator.turns.gate import Controls
from orchestrator.turns.messages import Author, Place
from orchestrator.turns.rules import NOBODY

LAST = "last"

Export = Callable[..., AsyncIterator[tuple[str, str]]]
"""From the store, the config and filters: for each log, the key of its first message and its JSON."""
Level = Literal["everyone", "admin", "operator"]

_RECENT = 200
_DISCORD_LINK = re.compile(r"/channels/[^/]+/(\d+)/(\d+)")
_SLACK_LINK = re.compile(r"/archives/(\w+)/p(\d+)(\d{6})")


@dataclass(frozen=True, slots=True)
class Context:
    hub: Hub
    export: Export
    request: Request
    _seen: dict[str, bool] = field(default_factory=dict)

    @property
    def place(self) -> Place:
        return self.request.place

    @property
    def person(self) -> Author:
        return self.request.caller.person

    @property
    def arguments(self) -> Mapping[str, str]:
        return self.request.arguments

    @property
    def controls(self) -> Controls:
        return self.hub.channels.controls(self.place)

    @property
    def operator(self) -> bool:
        return self.hub.config.is_operator(self.place, self.person.id)

    @property
    def welcome(self) -> bool:
        """Whether the operator has opened the hub to this place."""
        return self.operator or self.hub.inbox.listens(self.place) or self.hub.channels.allows(self.place)

    def may(self, level: Level) -> bool:
        if level == "everyone" or self.operator:
            return True
        caller, place = self.request.caller, self.place
        return level == "admin" and caller.admin and bool(place.workspace) and self.hub.channels.allows(place)

    async def can_see(self, place: Place) -> bool:
        """Direct messages can be read only from within, whoever asks."""
        here = self.place
        if (place.platform, place.workspace) != (here.platform, here.workspace):
            return False
        if place.direct:
            return place.channel == here.channel
        for part in filter(None, (place.channel, place.thread)):
            if part not in self._seen:
                self._seen[part] = await self.request.caller.can_see(part)
            if not self._seen[part]:
                return False
        return True

    async def channel(self) -> Place:
        """The channel that was named, or else this place."""
        named = self.arguments.get("channel", "").removeprefix("#")
        place = Place(self.place.platform, self.place.workspace, named) if named else self.place
        if not await self.can_see(place):
            raise OperatorError("You cannot read that channel, or the platform would not say that you can.")
        return place

    async def visible(self, messages: Sequence[Found], limit: int) -> list[Found]:
        """The first few that the caller may read. Each new thread may cost a call to the platform."""
        found: list[Found] = []
        for row in messages:
            if len(found) < limit and await self.can_see(message_from(row).place):
                found.append(row)
        return found

    async def message(self) -> Found:
        """The message that was named. One that is hidden gets the same words as one that does not exist."""
        store, named = self.hub.store, self.arguments.get("message", LAST)
        if named.lower() == LAST:
            recent = await message_queries.latest(store, self.place, _RECENT)
            found = [row for row in recent if row.role == "person" and row.deleted_at is None]
            found.sort(key=lambda row: row.author_id != self.person.id)
        else:
            found = list(await message_queries.messages(store, self._keys(named)))
            found.sort(key=lambda row: row.channel != self.place.channel)
        if visible := await self.visible(found, 1):
            return visible[0]
        if named.lower() == LAST:
            raise OperatorError("There is no recent message here. Give a message's link or id.")
        raise OperatorError(
            "The log has no such message in a channel that you can read. Give its link or id. "
            "Messages are logged only while their channel is enabled."
        )

    def bot(self) -> str:
        config, name = self.hub.config, self.arguments["bot"].removeprefix("@")
        if (key := config.keys_by_name.get(normal(name))) is None:
            raise OperatorError(f"There is no bot {code(name)}. {suggest(name[:80], list(config.members))}")
        return key

    def bot_or_nobody(self) -> str | None:
        return None if normal(self.arguments["bot"]) == NOBODY else self.bot()

    def typed(self, name: str) -> str:
        """A command as it is typed here."""
        assert self.hub.inbox.commands
        return next(spec for spec in self.hub.inbox.commands.specs if spec.name == name).typed(
            self.place.platform
        )

    def need_enabled(self) -> None:
        if not self.hub.inbox.listens(self.place):
            raise OperatorError("This channel is not enabled. An admin can change that with `/floor enable`.")

    async def audit(self, detail: str = "") -> None:
        store, now = self.hub.store, self.hub.clock.now()
        await audit.record(store, self.place, self.person.id, self.request.name, detail, now)

    def _keys(self, named: str) -> set[str]:
        """A Discord link names a thread and not its channel, and a bare id names neither."""
        channels = {self.place.channel, *self.hub.inbox.channels()}
        if link := _SLACK_LINK.search(named):
            channels, named = {link[1]}, f"{link[2]}.{link[3]}"
        elif link := _DISCORD_LINK.search(named):
            channels, named = {link[1], *channels}, link[2]
        return {message_key(replace(self.place, channel=channel), named) for channel in channels}


Handler = Callable[[Context], Awaitable[Answer | str]]
"""Raises `OperatorError` with words for the caller."""


@dataclass(frozen=True, slots=True)
class Command:
    spec: Spec
    run: Handler


class Group(list[Command]):
    """The commands of one file, which share a level."""

    def __init__(self, level: Level) -> None:
        self._level = level

    def add(
        self, name: str, summary: str, *parameters: Parameter, apart: bool = False
    ) -> Callable[[Handler], Handler]:
        def register(run: Handler) -> Handler:
            self.append(Command(Spec(name, summary, parameters, self._level, apart), run))
            return run

        return register

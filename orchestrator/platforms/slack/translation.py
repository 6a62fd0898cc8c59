"""Slack's message payloads as the hub's messages."""

import re
from dataclasses import replace
from decimal import Decimal
from functools import partial

from bots.content import Content
from orchestrator.platforms.markup import ParsedText
from orchestrator.platforms.slack.api import Payload
from orchestrator.platforms.slack.files import Files
from orchestrator.platforms.slack.installation import Installation
from orchestrator.platforms.slack.layouts import files_in, shown_in
from orchestrator.platforms.slack.markup import named_in, read
from orchestrator.platforms.slack.names import Names, name_in
from orchestrator.turns.messages import Author, Message, Place

PLATFORM = "slack"
CHANNEL_ID = re.compile(r"[CGD][A-Z0-9_]+")
USER_ID = re.compile(r"[UW][A-Z0-9]{2,30}")
TICK = Decimal("0.000001")
"""The least by which two messages' ids differ."""
MAX_LOOKUPS = 20
"""Per message, so that a pasted list of people cannot use up the rate limit."""

# Joins, pins and topic changes also carry a user and a text, so speech is allow-listed.
_SPEECH = {None, "bot_message", "file_share", "me_message", "thread_broadcast"}
_SLACK_ITSELF = {"USLACKBOT", "USLACK"}


def moment(payload: Payload) -> Decimal:
    """A message's id is also its time, with more digits than a float can be trusted with."""
    return Decimal(payload["ts"])


class Translator:
    def __init__(self, installation: Installation, names: Names, files: Files, moved: dict[str, str]) -> None:
        self.installation = installation
        self.names = names
        self.files = files
        self.moved = moved
        """The new ids of channels. An event may be sent again under the old."""

    def place(self, channel: str, payload: Payload, *, direct: bool) -> Place:
        # An event's own team is the author's, which varies within a Slack Connect channel.
        root = payload.get("thread_ts") or ""
        thread = "" if root == payload.get("ts") else root
        return Place(PLATFORM, self.installation.workspace, self.moved.get(channel, channel), thread, direct)

    def is_own(self, payload: Payload) -> bool:
        own = {self.installation.bot_id, self.installation.user_id} - {""}
        return payload.get("bot_id") in own or payload.get("user") in own

    def is_speech(self, payload: Payload) -> bool:
        """Whether someone other than the hub said it."""
        return (
            payload.get("subtype") in _SPEECH
            and bool(payload.get("ts") and (payload.get("user") or payload.get("bot_id")))
            and not self.is_own(payload)
        )

    def named(self, payload: Payload) -> list[str]:
        """Those whose names the message needs."""
        text, quotes = shown_in(payload)
        author = [payload["user"]] if payload.get("user") else []
        named = dict.fromkeys([*author, *named_in(" ".join([text, *(quote.text for quote in quotes)]))])
        return [each for each in named if each != self.installation.user_id][:MAX_LOOKUPS]

    def read(self, text: str, place: Place) -> ParsedText:
        return read(text, self.installation.user_id, partial(self._name, within=place.channel))

    def message(self, place: Place, payload: Payload) -> Message:
        text, quoted = shown_in(payload)
        words = self.read(text, place)
        quotes = tuple(replace(quote, text=self._spell(quote.text, place)) for quote in quoted)
        files = tuple(filter(None, map(self.files.attachment, files_in(payload))))
        return Message(
            place=place,
            id=payload["ts"],
            author=self._author(payload),
            content=Content(words.text, files, quotes),
            at=float(payload["ts"]),
            people=words.people,
            to_hub=words.to_hub,
        )

    def has_content(self, payload: Payload) -> bool:
        return any(shown_in(payload)) or any(map(self.files.attachment, files_in(payload)))

    async def messages(self, within: Place, payloads: list[Payload]) -> list[Message]:
        """What others said in a stretch of history, oldest first."""
        unique = {each["ts"]: each for each in payloads if self.is_speech(each) and self.has_content(each)}
        spoken = sorted(unique.values(), key=moment)
        for payload in spoken:
            self.names.ask(self.named(payload), within.channel)
        if describing := self.files.describing(file for each in spoken[::-1] for file in files_in(each)):
            await describing
        await self.names.wait(each for payload in spoken for each in self.named(payload))
        return [self.message(self.place(within.channel, each, direct=within.direct), each) for each in spoken]

    def _spell(self, quoted: str, place: Place) -> str:
        """With every mention as a name, the hub's too."""
        return read(quoted, "", partial(self._name, within=place.channel)).text

    def _name(self, named: str, within: str = "") -> str | None:
        return (
            self.installation.user_name
            if named == self.installation.user_id
            else self.names.get(named, within)
        )

    def _author(self, payload: Payload) -> Author:
        user = payload.get("user") or payload["bot_id"]
        is_app = self._is_app(payload)
        app = (payload.get("username") or name_in(payload.get("bot_profile") or {})) if is_app else None
        name = app or self._name(user) or name_in(payload.get("user_profile") or {}) or user
        return Author(user, name, "app" if is_app else "person")

    def _is_app(self, payload: Payload) -> bool:
        """Someone who posts through an app with their own token has a `bot_id` too."""
        user = payload.get("user") or ""
        if payload.get("subtype") == "bot_message" or user in _SLACK_ITSELF:
            return True
        return bool(payload.get("bot_id")) and not self.names.is_person(user)

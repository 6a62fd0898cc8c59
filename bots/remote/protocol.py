"""Floorkeeper's own protocol, as both ends see it. docs/reference/http-protocol.md describes it."""

import hmac
import json
import time
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from bots.content import Attachment, Choice
from bots.remote.bodies import JsonBody
from bots.turn import MAX_CHOICES, MAX_MESSAGES, Act, Colleague, Person, Said, Turn

VERSION = 1
SECRET_VARIABLE = "FLOORKEEPER_BOT_SECRET"
TIMESTAMP = "Floorkeeper-Timestamp"
SIGNATURE = "Floorkeeper-Signature"

_SHELVES = ("state", "shared", "memory")


def signature(secret: str, timestamp: str, body: bytes) -> str:
    return "v1=" + hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex()


def signed(secret: str, body: bytes) -> dict[str, str]:
    timestamp = str(int(time.time()))
    return {TIMESTAMP: timestamp, SIGNATURE: signature(secret, timestamp, body)}


class Told(BaseModel):
    """The fields of a `Turn` that a bot is given."""

    id: str
    conversation: str
    text: str
    person: Person
    now: datetime
    norm: Literal["obligation", "permission", "prohibition"] = "obligation"
    addressed: bool = False
    attachments: tuple[Attachment, ...] = ()
    chosen: str | None = None
    handed_from: str | None = None
    candidates: tuple[str, ...] = ()
    history: tuple[Said, ...] = ()
    colleagues: dict[str, Colleague] = Field(default_factory=dict)
    state: dict[str, Any] = Field(default_factory=dict)
    shared: dict[str, Any] = Field(default_factory=dict)
    memory: dict[str, Any] = Field(default_factory=dict)
    max_messages: int = MAX_MESSAGES


class Request(BaseModel):
    version: Literal[1]
    type: Literal["describe", "turn", "hear"]
    bot: str
    turn: Told | None = None


def request(kind: str, bot: str, turn: Turn | None = None) -> JsonBody:
    body: dict[str, Any] = {"version": VERSION, "type": kind, "bot": bot}
    if turn:
        told = {name: getattr(turn, name) for name in Told.model_fields}
        told["attachments"] = [{"name": f.name, "type": f.type, "url": f.url} for f in turn.attachments]
        body["turn"] = told | {"now": turn.now.isoformat(), "colleagues": dict(turn.colleagues)}
    return JsonBody(body)


class Description(BaseModel):
    description: str = ""
    examples: list[str] = Field(default_factory=list)
    display_name: str = ""
    aliases: list[str] = Field(default_factory=list)
    avatar_url: str = ""


class Message(BaseModel):
    text: str
    choices: list[Choice | str] = Field(default_factory=list, max_length=MAX_CHOICES)


class HandingOff(BaseModel):
    bot: str
    text: str | None = None


class Reply(BaseModel):
    """An answer, or one line of a streamed answer. What it leaves out stays as it was."""

    messages: list[Message | str] | None = None
    question: str | None = None
    hand_off: HandingOff | None = None
    acts: list[Act] | None = None
    state: dict[str, Any] | None = None
    shared: dict[str, Any] | None = None
    memory: dict[str, Any] | None = None
    error: str | None = None
    harmless: bool | None = None

    @classmethod
    def of(cls, turn: Turn, *, start: int, finished: bool) -> Self:
        """The turn's messages from `start` on, with its data as it now stands."""
        hand_off = turn.handing_off if finished else None
        return cls(
            messages=[
                Message(text=reply.text, choices=list(reply.choices)) for reply in turn.replies[start:]
            ],
            question=turn.question,
            hand_off=HandingOff(bot=hand_off.bot, text=hand_off.text) if hand_off else None,
            acts=turn.acts if finished else None,
            **{shelf: getattr(turn, shelf) for shelf in _SHELVES},
        )

    def line(self) -> bytes:
        """Raises TypeError for data that the hub could not store, which pydantic would convert."""
        fields = self.model_dump(exclude_none=True, exclude=set(_SHELVES))
        data = {shelf: value for shelf in _SHELVES if (value := getattr(self, shelf)) is not None}
        return json.dumps(fields | data).encode() + b"\n"

    def apply(self, turn: Turn) -> None:
        for shelf in _SHELVES:
            if (data := getattr(self, shelf)) is not None:
                setattr(turn, shelf, data)
        for message in self.messages or ():
            if isinstance(message, str):
                turn.say(message)
            else:
                turn.say(message.text, choices=message.choices)
        if self.question is not None:
            turn.question = self.question
        if self.hand_off:
            turn.hand_off(self.hand_off.bot, self.hand_off.text)
        turn.acts += self.acts or ()

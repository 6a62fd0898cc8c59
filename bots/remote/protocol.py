"""Floorkeeper's own protocol, as both ends see it. docs/reference/http-protocol.md describes it."""

import hmac
import json
import time
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from bots.content import Approval, Attachment, Choice, Quote
from bots.files import MAX_FILE_BYTES, MAX_FILES
from bots.remote.bodies import Base64, JsonBody
from bots.remote.context import quotes
from bots.remote.replies import is_set
from bots.turn import MAX_CHARACTERS, MAX_CHOICES, MAX_MESSAGES, Act, Colleague, Person, Said, Turn

VERSION = 1
SECRET_VARIABLE = "FLOORKEEPER_BOT_SECRET"
TIMESTAMP = "Floorkeeper-Timestamp"
SIGNATURE = "Floorkeeper-Signature"
SIZE_SIGNATURE = "Floorkeeper-Size-Signature"
MAX_FILE_DATA_BYTES = MAX_FILES * MAX_FILE_BYTES * 14 // 10
"""The files of one message, in base64 and with the JSON around their pieces."""

SHELVES = ("state", "shared", "memory")


def signature(secret: str, timestamp: str, body: bytes) -> str:
    return "v1=" + hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex()


async def signed(secret: str, body: JsonBody) -> dict[str, str]:
    timestamp = str(int(time.time()))
    mac = hmac.new(secret.encode(), f"{timestamp}.".encode(), "sha256")
    async for piece in body.pieces():
        mac.update(piece)
    sized = {} if body.whole else {SIZE_SIGNATURE: size_signature(secret, timestamp, body.size)}
    return {TIMESTAMP: timestamp, SIGNATURE: f"v1={mac.hexdigest()}", **sized}


def size_signature(secret: str, timestamp: str, size: int) -> str:
    """Lets a bot refuse a stranger's large request before reading it."""
    return signature(secret, timestamp, f"size={size}".encode())


class Attached(BaseModel):
    name: str
    type: str
    url: str
    size: int = 0
    data: str | None = None
    """Base64."""


class Told(BaseModel):
    """The fields of a `Turn` that a bot is given."""

    id: str
    conversation: str
    text: str
    person: Person
    now: datetime
    norm: Literal["obligation", "permission", "prohibition"] = "obligation"
    addressed: bool = False
    attachments: tuple[Attached, ...] = ()
    quotes: tuple[Quote, ...] = ()
    approval: Approval | None = None
    private: bool = False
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
    type: Literal["describe", "turn", "hear", "approved", "denied", "stop"]
    bot: str
    turn: Told | None = None
    turn_id: str = ""
    """For `stop`."""


def request(kind: str, bot: str, turn: Turn | None = None, *, with_files: bool = False) -> JsonBody:
    body: dict[str, Any] = {"version": VERSION, "type": kind, "bot": bot}
    if turn and kind == "stop":
        body["turn_id"] = turn.id
    elif turn:
        body["turn"] = {name: getattr(turn, name) for name in Told.model_fields} | {
            "now": turn.now.isoformat(),
            "colleagues": dict(turn.colleagues),
            "quotes": quotes(turn),
            "attachments": [_attached(file, with_data=with_files) for file in turn.attachments],
        }
    return JsonBody(body)


def _attached(file: Attachment, *, with_data: bool) -> dict[str, object]:
    data = {"data": Base64(file)} if with_data and file.path else {}
    return {"name": file.name, "type": file.type, "url": file.url, "size": file.size, **data}


class Description(BaseModel):
    description: str = ""
    examples: list[str] = Field(default_factory=list)
    display_name: str = ""
    aliases: list[str] = Field(default_factory=list)
    avatar_url: str = ""
    reads_files: bool = False


class _MayBePrivate(BaseModel):
    model_config = ConfigDict(extra="allow")

    ephemeral: Any = None
    private: Any = None

    @property
    def is_private(self) -> bool:
        return is_set(self.ephemeral) or is_set(self.private)


class SentFile(BaseModel):
    name: str
    type: str = ""
    data: str = ""
    """Base64."""
    id: str | None = None
    """Of the `file_data` that came before."""


class FileData(BaseModel):
    id: str
    data: str


class Asking(BaseModel):
    action: str = Field(pattern=r"\S", max_length=MAX_CHARACTERS)
    data: str = Field(default="", max_length=MAX_CHARACTERS)


class Message(_MayBePrivate):
    text: str = ""
    choices: list[Choice | str] = Field(default_factory=list, max_length=MAX_CHOICES)
    files: list[SentFile] = Field(default_factory=list, max_length=MAX_FILES)
    approval: Asking | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if "text" not in self.model_fields_set and not self.files and not self.approval:
            raise ValueError("a message needs text, files or an approval")
        return self


def _as_message(value: object) -> object:
    return {"text": value} if isinstance(value, str) else value


class HandingOff(BaseModel):
    bot: str
    text: str | None = None


class Reply(_MayBePrivate):
    """An answer, or one line of a streamed answer. What it leaves out stays as it was."""

    draft: str | None = None
    delta: str | None = None
    file_data: FileData | None = None
    messages: list[Annotated[Message, BeforeValidator(_as_message)]] | None = None
    progress: str | None = None
    question: str | None = None
    hand_off: HandingOff | None = None
    acts: list[Act] | None = None
    state: dict[str, Any] | None = None
    shared: dict[str, Any] | None = None
    memory: dict[str, Any] | None = None
    error: str | None = None
    harmless: bool | None = None

    @property
    def unknown_fields(self) -> set[str]:
        return {name for each in (self, *(self.messages or ())) for name in each.model_extra or ()}

    def line(self) -> bytes:
        """Raises TypeError for data that the hub could not store, which pydantic would convert."""
        fields = self.model_dump(exclude_none=True, exclude=set(SHELVES))
        data = {shelf: value for shelf in SHELVES if (value := getattr(self, shelf)) is not None}
        return json.dumps(fields | data).encode() + b"\n"

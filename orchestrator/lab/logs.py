"""Reads logs: JSON Lines, gzipped or not, with one conversation or channel a line."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, FailFast, Field, model_validator

from bots.turn import MAX_CHARACTERS
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.json_lines import WELL_FORMED, parse_line
from orchestrator.runtime.toml_files import Model

MAX_LINE_CHARACTERS = 200_000_000
MAX_EXPANSION = 200
"""Of a gzip file that holds over `_SMALL_BYTES`. Chat shrinks to about a tenth."""

_SMALL_BYTES = 250_000_000
_SHAPE = 'Each line is one object: {"id": …, "messages": [{"speaker": …, "role": …, "text": …}]}'
_CUT = AfterValidator(lambda text: text[:MAX_CHARACTERS])
_Text = Annotated[str, WELL_FORMED, _CUT]


class Notice(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    text: _Text
    at: float


class Details(BaseModel):
    """What an export knows of a message beyond its words. No log needs it."""

    model_config = ConfigDict(frozen=True)

    to_hub: bool = False
    """It mentions the hub, or is a direct message."""
    mentioned: tuple[_Text, ...] = ()
    """The speakers whom the platform says it mentions."""
    reply_to_speaker: _Text | None = None
    """It replies to a message of theirs that is not in the log."""
    chosen: _Text | None = None
    """The value of the button that it presses."""
    quotes: tuple[tuple[_Text, _Text], ...] = ()
    """The author and the words of each message that it forwards."""
    stops: bool = False
    """It stopped a turn or withdrew a request, or was itself kept back by a stop."""
    waited: bool = False
    """It was typed while a bot worked for its author, and stands after that bot's answer."""
    joined: bool = False
    """It was taken together with its author's message before."""
    afresh: bool = False
    """Its author's conversation had been closed, as by `/floor reset`."""
    cooling: bool | None = None
    """It is a probe, and whether its author was in a cool-down, which may have begun in any channel."""
    answered_in_thread: _Text | None = None
    """The bot with which its author has carried on in a thread since their message before."""
    opens_thread: bool = False
    """The channel answers in threads, so it has a conversation of its own."""
    outcomes: tuple[tuple[_Text, _Text], ...] = ()
    """Each bot that was asked and how its turn ended, unless all of them answered."""
    notices: tuple[Notice, ...] = ()
    """What the hub itself said to it."""

    waits_for: _Text | None = None
    """The bot's question, or "" for none, where its words do not end with it."""
    probe_level: _Text | None = None
    late: bool = False
    """It came after the bot's deadline, and takes no floor."""

    repeats: int | None = None
    """A thread starts from it, and this is its index in `earlier`."""
    starts_thread: bool = False
    """It is in `earlier` alone, where the thread that starts from it follows."""
    thread_under: Notice | None = None
    """The thread starts from this notice of the hub's to it."""


_NO_DETAILS = Details()


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    speaker: _Text
    role: Annotated[Literal["user", "bot"], BeforeValidator(lambda role: str(role).strip().lower())]
    text: _Text
    at: float | None = None
    reply_to: int | None = None
    confirmed: bool = True
    details: Details = Field(_NO_DETAILS, alias="floorkeeper")
    key: str = Field("", alias="floorkeeper_key", exclude=True)
    """Of the message in the database, if the log was read from there. It is never exported."""


class Log(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: Annotated[str | int, WELL_FORMED]
    messages: Annotated[tuple[Entry, ...], FailFast()]
    earlier: Annotated[tuple[Entry, ...], FailFast()] = ()
    """The end of the conversation that this one carries on. It is replayed first, and is never scored."""
    thread: bool = False
    """It is a thread, under its first message."""

    @property
    def channel(self) -> str:
        """An export's id is `platform/channel/message`. Any other is taken for the channel's own."""
        parts = str(self.id).split("/", 2)
        return parts[1] if len(parts) == 3 else str(self.id)

    @model_validator(mode="after")
    def _replies_point_back(self) -> Self:
        for entries, known in ((self.earlier, 0), (self.messages, len(self.earlier))):
            for index, entry in enumerate(entries):
                if entry.reply_to is not None and not 0 <= entry.reply_to < index:
                    raise ValueError(f"reply_to of message {index} must be the index of an earlier message")
                if (same := entry.details.repeats) is not None and not (
                    0 <= same < known and self.earlier[same].role == entry.role
                ):
                    raise ValueError(f"repeats of message {index} must be its index in `earlier`")
        return self

    def answered(self) -> dict[int, int]:
        """For the index of each bot's message, that of the person's message which it answers."""
        answers: dict[int, int] = {}
        for index, entry in enumerate(self.messages):
            target = index - 1 if entry.reply_to is None else entry.reply_to
            if entry.role == "bot" and target >= 0:
                if self.messages[target].role == "user":
                    answers[index] = target
                elif target in answers:
                    answers[index] = answers[target]
        return answers


def read_logs(path: Path) -> Iterator[Log]:
    return read_as(Log, path)


def read_as(model: type[Model], path: Path) -> Iterator[Model]:
    gzipped, number = path.suffix.lower() == ".gz", 0
    try:
        if gzipped and path.is_file():
            _check_expansion(path)
        with (gzip.open if gzipped else open)(path, "rt", encoding="utf-8-sig") as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARACTERS and not line.endswith("\n"):
                    raise OperatorError(
                        f"{path}, line {number}: over the limit of {MAX_LINE_CHARACTERS:,} characters. "
                        "Split it into several conversations."
                    )
                if not line.isspace():
                    yield parse_line(model, line, f"{path}, line {number}", _SHAPE)
    except UnicodeDecodeError as error:
        raise OperatorError(
            f"{path} is not UTF-8 text. Save it as UTF-8, or name it .gz if gzipped."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise OperatorError(
            f"{path} is not a whole gzip file ({error}). Copy it again, or drop .gz."
        ) from error
    except OSError as error:
        raise OperatorError(f"{path} could not be read: {error.strerror}. Check the path.") from error


def _check_expansion(path: Path) -> None:
    """Unpacking is far quicker than reading, so it is done once beforehand."""
    allowed = max(_SMALL_BYTES, MAX_EXPANSION * path.stat().st_size)
    with gzip.open(path) as file:
        while file.read(1 << 20):
            if file.tell() > allowed:
                raise OperatorError(
                    f"{path} unpacks to over {MAX_EXPANSION} times its size, which no real log does. "
                    "If it is one, unpack it yourself."
                )

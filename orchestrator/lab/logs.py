"""Reads logs: JSON Lines, gzipped or not, with one conversation or channel a line."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from orchestrator.errors import OperatorError
from orchestrator.tomlfile import describe

MAX_LINE_CHARACTERS = 200_000_000


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    speaker: str
    role: Annotated[Literal["user", "bot"], BeforeValidator(lambda role: str(role).strip().lower())]
    text: str
    at: float | None = None
    reply_to: int | None = None
    confirmed: bool = True


class Log(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str | int
    messages: tuple[Entry, ...]

    @model_validator(mode="after")
    def _replies_point_back(self) -> Self:
        for index, entry in enumerate(self.messages):
            if entry.reply_to is not None and not 0 <= entry.reply_to < index:
                raise ValueError(f"reply_to of message {index} must be the index of an earlier message")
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
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    number = 0
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            while line := file.readline(MAX_LINE_CHARACTERS):
                number += 1
                if len(line) == MAX_LINE_CHARACTERS:
                    raise OperatorError(f"{path}, line {number}: over {len(line):,} characters. Split it.")
                if line.strip():
                    yield Log.model_validate_json(line)
    except ValidationError as error:
        raise OperatorError(
            describe(f"{path}, line {number}", error)
            + '\nEach line is one object: {"id": …, "messages": [{"speaker": …, "role": …, "text": …}]}'
        ) from error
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

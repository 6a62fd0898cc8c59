"""Reads an operator's TOML file into a model, and words its faults with their place and cause."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from orchestrator.runtime.errors import OperatorError

MAX_BYTES = 4_000_000

Model = TypeVar("Model", bound=BaseModel)

_TOO_DEEP = "nests its lists or tables too deeply. Flatten them."
# tomllib's time and memory grow with the square of the number of parts in a key.
_ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*')[ \t]*){100}""", re.ASCII)
_PLAIN_WORDS = {
    "missing": "this key is required",
    "tuple_type": 'this should be a list, such as ["one", "two"]',
    "model_type": "this should be a table",
    "dict_type": "this should be a table",
}


def read_limited(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:  # a pipe has no size to ask for
            content = file.read(limit + 1)
    except OSError as error:
        raise OperatorError(f"{path} could not be read: {error.strerror}. Check the path.") from error
    if len(content) > limit:
        raise OperatorError(
            f"{path} is over the limit of {limit:,} bytes. Check that it is the right file, or shorten it."
        )
    return content


def read_toml(path: Path, model: type[Model]) -> Model:
    try:
        text = re.sub(r"\r\n?", "\n", read_limited(path, MAX_BYTES).decode("utf-8-sig"))
        if _ENDLESS_KEY.search(text):
            raise OperatorError(f"{path} {_TOO_DEEP}")
        return model.model_validate(tomllib.loads(text))
    except UnicodeDecodeError as error:
        raise OperatorError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise OperatorError(f"{path} {_TOO_DEEP}") from error
    except ValidationError as error:
        raise OperatorError(describe(str(path), error)) from error
    except ValueError as error:  # a number of thousands of digits is no TOMLDecodeError
        raise OperatorError(f"{path} is not valid TOML: {error}.") from error


def describe(source: str, error: ValidationError, within: Sequence[str | int] = ()) -> str:
    """One line for each of the first few faults. Values are left out, since they may be secrets."""
    return "\n".join(
        fault(
            source,
            [*within, *item["loc"]],
            _PLAIN_WORDS.get(item["type"], item["msg"].removeprefix("Value error, ")),
        )
        for item in error.errors()[:5]
    )


def fault(source: str, place: Sequence[str | int], cause: str) -> str:
    steps = [step for step in place if isinstance(step, int) or "[" not in step]  # not the names of types
    path = "".join(f" #{step + 1}" if isinstance(step, int) else f".{step}" for step in steps)
    return f"{source}, at {path.lstrip('. ')}: {cause}" if path else f"{source}: {cause}"

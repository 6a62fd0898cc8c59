"""Reads a JSON file of any size with ijson, an entry at a time and within limits."""

import re
from collections.abc import Callable, Iterator
from typing import Any, TextIO

import ijson

MAX_ENTRY_CHARACTERS = 25_000_000

_BLOCK = 1 << 16
_HIGH, _LOW = r"u[dD][89abAB]\w\w", r"u[dD][c-fC-F]\w\w"
_ESCAPE = re.compile(rf"\\(?:(\\|{_HIGH}\\{_LOW})|({_HIGH}|{_LOW})|u0000)", re.ASCII)
"""What may stay, or half an emoji, which exports hold and ijson's C parser garbles, or a NUL."""
_LONGEST_ESCAPE = 12

_Events = Iterator[tuple[str, Any]]


class BadJson(Exception):
    """The message goes after the file's name."""


class _Source:
    """The text as ijson reads it."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.line = 1
        self.entry_characters = 0

    def read(self, size: int) -> bytes:
        blocks = [self._take(size)]
        while "\\" in blocks[-1][-_LONGEST_ESCAPE:]:  # so that no escape is cut in two
            blocks.append(self._take(_LONGEST_ESCAPE))
        text = "".join(blocks)
        self.line += text.count("\n")
        return _ESCAPE.sub(lambda escape: escape[0] if escape[1] else "?" if escape[2] else "", text).encode()

    def _take(self, size: int) -> str:
        if self.entry_characters > MAX_ENTRY_CHARACTERS + _BLOCK:
            raise BadJson(f"has an entry over the limit of {MAX_ENTRY_CHARACTERS:,} characters")
        self.entry_characters += len(text := self._file.read(size))
        return text


def _object(events: _Events) -> dict[str, Any]:
    """ijson's `ObjectBuilder` is slow, and its `items` needs memory in the square of the depth."""
    built = {}
    for event, key in events:
        if event == "end_map":
            break
        event, content = next(events)
        built[key] = _BUILDERS[event](events) if event in _BUILDERS else content
    return built


def _list(events: _Events) -> list[Any]:
    built = []
    for event, content in events:
        if event == "end_array":
            break
        built.append(_BUILDERS[event](events) if event in _BUILDERS else content)
    return built


_BUILDERS: dict[str, Callable[[_Events], Any]] = {"start_map": _object, "start_array": _list}


class JsonStream:
    """Every text that it gives is `well_formed`."""

    _event: str
    _content: Any

    def __init__(self, file: TextIO) -> None:
        self._source = _Source(file)
        self._events: _Events = ijson.basic_parse(self._source, buf_size=_BLOCK, use_float=True)
        self._advance()

    @property
    def at_list(self) -> bool:
        return self._event == "start_array"

    @property
    def at_object(self) -> bool:
        return self._event == "start_map"

    def value(self) -> Any:
        try:
            value = _BUILDERS[self._event](self._events) if self._event in _BUILDERS else self._content
        except ijson.JSONError as error:
            raise self._invalid(error) from None
        except RecursionError:
            raise BadJson("is not valid JSON (it nests too deeply)") from None
        self._advance()
        return value

    def items(self) -> Iterator[Any]:
        """Those of the list that comes next."""
        self._advance()
        while self._event != "end_array":
            yield self.value()
        self._advance()

    def members(self) -> Iterator[str]:
        """The keys of the object that comes next. After each, the caller reads or skips its value."""
        self._advance()
        while self._event != "end_map":
            key = self._content
            self._advance()
            yield key
        self._advance()

    def skip(self) -> None:
        for _ in self.items() if self.at_list else [self.value()]:
            pass

    def _advance(self) -> None:
        self._source.entry_characters = 0
        try:
            self._event, self._content = next(self._events, ("", None))
        except ijson.JSONError as error:
            raise self._invalid(error) from None

    def _invalid(self, error: Exception) -> BadJson:
        cause = str(error).partition("\n")[0]  # the other lines quote the file
        return BadJson(f"is not valid JSON ({cause}, at or before line {self._source.line})")

"""Request bodies that hold files, which are read from disk piece by piece as they are sent."""

import asyncio
import base64
import json
import secrets
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bots.content import Attachment

_PIECE_BYTES = 3 * 2**16  # a multiple of 3, so that the pieces' base64 can be joined


@dataclass(frozen=True, slots=True)
class Base64:
    """In a `JsonBody`, a string: the `prefix`, then the bytes of a file that has a `path`."""

    file: Attachment
    prefix: str = ""


@dataclass(frozen=True, slots=True)
class Form:
    """A multipart body. Each file has a `path`, and comes with the name of its field."""

    fields: Mapping[str, str]
    files: Sequence[tuple[str, Attachment]]


class JsonBody:
    """A value as JSON, with dataclasses as objects. It can be read more than once."""

    def __init__(self, value: object) -> None:
        gap, self._paths = secrets.token_hex(16), list[Path]()

        def plain(each: Any) -> object:
            if not isinstance(each, Base64):
                return asdict(each)
            self._paths.append(Path(each.file.path))
            return each.prefix + gap

        self._texts = json.dumps(value, default=plain).encode().split(gap.encode())

    @property
    def whole(self) -> bytes | None:
        """All of it, if it holds no file."""
        return None if self._paths else self._texts[0]

    @property
    def size(self) -> int:
        return sum(map(len, self._texts)) + sum((path.stat().st_size + 2) // 3 * 4 for path in self._paths)

    async def pieces(self) -> AsyncGenerator[bytes]:
        for text, path in zip(self._texts, self._paths, strict=False):
            yield text
            async for piece in base64_of(path):
                yield piece
        yield self._texts[-1]


async def base64_of(path: Path) -> AsyncGenerator[bytes]:
    """Pieces that can be decoded one by one, or joined."""
    with await asyncio.to_thread(path.open, "rb") as source:
        while piece := await asyncio.to_thread(source.read, _PIECE_BYTES):
            yield base64.b64encode(piece)

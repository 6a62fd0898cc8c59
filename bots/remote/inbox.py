"""The files that a remote bot sends, on disk from their first byte until `Turn.say` has its copy."""

import asyncio
import base64
import contextlib
import os
import tempfile
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Self

from bots.bot import Failure
from bots.files import MAX_FILE_BYTES, MAX_FILES
from bots.turn import Turn

_URL_SAFE = str.maketrans("-_", "+/", " \r\n")


class Inbox:
    """Its files are deleted on leaving. After a kill, the hub's sweep of `turn.folder` finds them."""

    def __init__(self, turn: Turn) -> None:
        self._folder = turn.folder
        self._most = MAX_FILES * turn.max_messages
        self._paths: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for path in self._paths:
            path.unlink(missing_ok=True)

    async def decode(self, encoded: str, onto: Path | None = None) -> Path:
        """Store base64 as a new file, or at the end of one."""
        path = onto or await asyncio.to_thread(self._new)
        await asyncio.to_thread(lambda: self._append(path, _decoded(encoded)))
        return path

    async def receive(self, chunks: AsyncGenerator[bytes]) -> Path:
        """Store what `Link.download` yields."""
        path = await asyncio.to_thread(self._new)
        async with contextlib.aclosing(chunks):
            async for chunk in chunks:
                await asyncio.to_thread(self._append, path, chunk)
        return path

    def _new(self) -> Path:
        if len(self._paths) >= self._most:
            raise Failure(f"it sent more than {self._most} files")
        if self._folder:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=self._folder)
        os.close(descriptor)
        self._paths.append(path := Path(name))
        return path

    def _append(self, path: Path, data: bytes) -> None:
        try:
            for each in self._paths:  # the sweep takes files that have not changed for a while
                with contextlib.suppress(FileNotFoundError):
                    os.utime(each)
            with path.open("r+b") as file:
                if file.seek(0, os.SEEK_END) + len(data) > MAX_FILE_BYTES:
                    raise Failure(f"a file of its is over {MAX_FILE_BYTES >> 20} MB")
                file.write(data)
        except OSError as error:
            raise Failure(f"the hub cannot store a file of its ({error.strerror})") from None


def _decoded(encoded: str) -> bytes:
    """In either alphabet, with or without padding, as Protocol Buffers' JSON allows."""
    plain = encoded.translate(_URL_SAFE)
    try:
        return base64.b64decode(plain + "=" * (-len(plain) % 4), validate=True)
    except ValueError:
        raise Failure("a file of its is not in base64") from None

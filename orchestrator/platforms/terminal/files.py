"""The terminal's files: people attach them from this machine, and bots' are saved in the current folder."""

import asyncio
import mimetypes
import secrets
import shutil
from collections.abc import AsyncGenerator
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO

from bots.content import Attachment
from bots.files import MAX_FILE_BYTES
from orchestrator.hub.ports import FileUnavailable, PostRefused
from orchestrator.runtime.errors import OperatorError

_CHUNK_BYTES = 1 << 20


class LocalFiles:
    def __init__(self) -> None:
        self._attached: dict[str, Path] = {}
        """By link. No other file is ever read, and no bot learns a path."""

    def attach(self, name: str) -> Attachment:
        try:
            path = Path(name).expanduser()
            size = path.stat().st_size
        except (OSError, ValueError, RuntimeError) as error:
            cause = getattr(error, "strerror", None) or "it is no path"
            raise OperatorError(f"{name} cannot be attached: {cause}. Check the path.") from None
        if not path.is_file() or size > MAX_FILE_BYTES:
            raise OperatorError(
                f"{name} cannot be attached. Give a file of at most {MAX_FILE_BYTES >> 20} MB."
            )
        self._attached[link := f"terminal:{secrets.token_hex(6)}"] = path
        return Attachment(path.name, mimetypes.guess_type(path.name)[0] or "", link, size)

    async def read(self, file: Attachment) -> AsyncGenerator[bytes]:
        if file.url not in self._attached:
            raise FileUnavailable("it was attached before this chat began")
        try:
            with await asyncio.to_thread(self._attached[file.url].open, "rb") as source:
                while chunk := await asyncio.to_thread(source.read, _CHUNK_BYTES):
                    yield chunk
        except OSError as error:
            raise FileUnavailable(f"it could not be read ({error.strerror})") from error

    async def save(self, file: Attachment) -> Attachment:
        """With the path of the saved copy."""

        def copy() -> str:
            with Path(file.path).open("rb") as source:
                return save_here(file.name, source)

        try:
            return replace(file, path=await asyncio.to_thread(copy))
        except OSError as error:
            raise PostRefused(f"its file could not be saved in this folder: {error.strerror}") from error


def save_here(name: str, source: BinaryIO) -> str:
    """Never over another file, and readable by its owner alone. Returns the name that it got."""
    path = Path(name)
    prefix = f"{path.stem.lstrip('.-')[:60]}-"
    with NamedTemporaryFile(prefix=prefix, suffix=path.suffix[:20], dir=Path.cwd(), delete=False) as file:
        shutil.copyfileobj(source, file)
    return Path(file.name).name

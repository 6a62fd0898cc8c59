"""Files that a bot sends, and the limits on files either way."""

import mimetypes
import os
import re
import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path

from bots.content import Attachment

MAX_FILES = 10
"""In one message."""
MAX_FILE_BYTES = 25 * 2**20

_MAX_NAME_CHARACTERS = 200
_NOT_IN_A_NAME = re.compile(r"[/\\\x00-\x1f\x7f]")


@dataclass(frozen=True, slots=True)
class File:
    name: str
    data: bytes | Path
    """The bytes, or the path of a file to copy them from."""
    type: str = ""
    """By default, what the name suggests."""

    @property
    def size(self) -> int:
        return self.data.stat().st_size if isinstance(self.data, Path) else len(self.data)

    def kept_in(self, folder: Path) -> Attachment:
        """A copy that only this user can read, and that lasts until it has been posted."""
        if not isinstance(self.data, bytes | Path):
            raise TypeError(f"a file's data must be bytes or a Path, not {type(self.data).__name__}")
        if (size := self.size) > MAX_FILE_BYTES:
            raise ValueError(f"a file may be at most {MAX_FILE_BYTES >> 20} MB")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = folder / secrets.token_hex(12)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as copy:
            if isinstance(self.data, Path):
                with self.data.open("rb") as source:
                    shutil.copyfileobj(source, copy)
            else:
                copy.write(self.data)
        name = _NOT_IN_A_NAME.sub("_", self.name)[-_MAX_NAME_CHARACTERS:].strip() or "file"
        kind = self.type or mimetypes.guess_type(name)[0] or "application/octet-stream"
        return Attachment(name, kind, "", size, str(path))

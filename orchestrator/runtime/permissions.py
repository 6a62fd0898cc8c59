"""Keeps files that hold people's words from the machine's other users, whatever the umask."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

from orchestrator.runtime.errors import OperatorError

OWNER_ONLY = 0o600

_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def exposed(paths: Iterable[Path]) -> list[Path]:
    """Those that exist, and that someone other than their owner may use."""
    found = []
    for path in paths if sys.platform != "win32" else ():
        with contextlib.suppress(OSError):
            if path.is_file() and path.stat().st_mode & _OTHERS:
                found.append(path)
    return found


def restrict(paths: Iterable[Path]) -> None:
    """By name, since closing a SQLite file drops the process's locks on it. Others' files are left."""
    for path in exposed(paths):
        with contextlib.suppress(OSError):
            path.chmod(stat.S_IMODE(path.stat().st_mode) & ~_OTHERS)


def write_privately(path: Path, content: bytes) -> None:
    """In place, so the path may be a pipe or a device."""
    try:
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, OWNER_ONLY)) as file:
            restrict([path])
            file.write(content)
    except OSError as error:
        raise OperatorError(f"{path} could not be written: {error.strerror}. Choose another.") from error

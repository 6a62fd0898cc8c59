"""Hidden folders for unfinished files of people's messages, which must not outlast their command.

A folder is locked while its process lives. One that is found unlocked was left by a crash, and is removed.
"""

import contextlib
import os
import re
import shutil
import signal
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from filelock import FileLock

from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.permissions import OWNER_ONLY

_PREFIX = ".draft-"
_NAME = re.compile(r"\.draft-[a-z0-9_]{8}")
_LOCK = ".floorkeeper-lock"
_BESIDE_THE_FILE = re.compile(rf"{_NAME.pattern}|.*(-wal|-shm|-journal|\.npz)")

_open: set[Path] = set()


@contextlib.contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """Only its owner can enter it. By default it is among the system's temporary files."""
    sweep(parent := parent or Path(gettempdir()))
    _open.add(folder := Path(mkdtemp(prefix=_PREFIX, dir=parent)))
    try:
        with FileLock(folder / _LOCK, thread_local=False):
            (work := folder / "work").mkdir()
            yield work
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _open.discard(folder)


@contextlib.contextmanager
def atomic_write(out: Path) -> Iterator[Path]:
    """An empty file to fill. It becomes `out` only once it is whole, and only its owner can read it."""
    try:
        with temporary_folder(out.parent) as folder:
            unfinished = folder / out.name
            unfinished.touch(OWNER_ONLY)
            yield unfinished
            with unfinished.open("rb+") as file:
                os.fsync(file.fileno())
            unfinished.replace(out)
    except OSError as error:
        raise OperatorError(f"{out} could not be written: {error.strerror}. Check its folder.") from error


def sweep(parent: Path) -> None:
    """Remove the temporary folders there that no process is working on."""
    with contextlib.suppress(OSError):
        for folder in parent.glob(f"{_PREFIX}*"):
            with contextlib.suppress(OSError):  # as is the timeout of a lock that is held
                if _is_ours(folder):
                    FileLock(folder / _LOCK).acquire(blocking=False).lock.release()
                    shutil.rmtree(folder)


def discard_when_stopped() -> None:
    """From here on SIGTERM and SIGHUP remove the open folders, and then unwind the command."""

    def stop(number: int, _: object) -> None:
        for folder in list(_open):  # at once, since a harder signal may follow before the stack has unwound
            shutil.rmtree(folder, ignore_errors=True)
        sys.exit(128 + number)

    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores SIGHUP
            signal.signal(number, stop)


def _is_ours(folder: Path) -> bool:
    """The name alone could be that of someone's own folder. An empty one may be about to be locked."""
    status = folder.lstat()
    if not _NAME.fullmatch(folder.name) or not stat.S_ISDIR(status.st_mode):
        return False
    if sys.platform != "win32" and (status.st_uid != os.geteuid() or status.st_mode & 0o077):
        return False
    names = {path.name for path in folder.iterdir()} - {_LOCK}
    return bool(names) and sum(not _BESIDE_THE_FILE.fullmatch(name) for name in names) <= 1

"""The folder of saved models: a numbered folder for each, and a small file that says which is in use."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock
from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.permissions import OWNER_ONLY

COLD = 0
KEPT = 5
MANIFEST = "model.json"
FILE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")

Files = Mapping[str, bytes]

_INDEX = "versions.json"
_TICK_SECONDS = 0.001
_SKEW_SECONDS = 60


@dataclass(frozen=True)
class Index:
    stack: tuple[NonNegativeInt, ...] = (COLD,)
    """The cold start, then the models that have been in use, oldest first."""
    at: float | None = None
    """When the stack last changed on any machine. None in a folder that workers have never shared."""
    unshared: bool = False
    """Whether that change was made here, and the other workers may not have it yet."""

    def is_ahead_of(self, shared_at: float) -> bool:
        """A time in the future says nothing of the order, and so holds no change back."""
        if not self.unshared or self.at is None or self.at == shared_at:
            return False
        return self.at > shared_at or _in_the_future(shared_at)

    def changed_to(self, stack: Sequence[int]) -> "Index":
        if self.at is None:
            return Index(tuple(stack))
        # Later than the change that it follows, even if that machine's clock is a little ahead of ours.
        after = 0 if _in_the_future(self.at) else self.at + _TICK_SECONDS
        return Index(tuple(stack), max(time.time(), after), unshared=True)


def _in_the_future(at: float) -> bool:
    return at > time.time() + _SKEW_SECONDS


_STORED: TypeAdapter[Index | tuple[int, ...]] = TypeAdapter(Index | tuple[NonNegativeInt, ...])


def current_model(folder: Path) -> Path | None:
    """None for the cold start. A path is never used for a second model."""
    number = read_index(folder).stack[-1]
    return None if number == COLD else folder / str(number)


def model_files(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError):
        numbers = on_disk(folder, sorted(_saved(folder)))
        return [path for number in numbers for path in sorted((folder / str(number)).iterdir())]
    return []


def promote(folder: Path, written: Path) -> Path:
    """Put a model in use. It must already be on the same disk as the models folder."""
    with FileLock(folder / ".lock"):
        index = read_index(folder)
        number = max([*index.stack, *_saved(folder)]) + 1
        path = written.rename(folder / str(number))
        stack = [COLD, *[*index.stack[1:], number][-KEPT:]]
        _write(folder, index.changed_to(stack))
        _prune(folder, stack)
    return path


def rollback(folder: Path) -> str:
    """Go back to the model that was in use before. The one given up stays on disk until the next is saved."""
    if current_model(folder) is None:
        raise OperatorError(f"There is nothing to roll back: no model in {folder} is in use.")
    try:
        with FileLock(folder / ".lock"):
            index = read_index(folder)
            stack = index.stack[:-1] or (COLD,)
            _write(folder, index.changed_to(stack))
    except OSError as error:
        raise OperatorError(f"{folder} could not be written: {error.strerror}. Check its owner.") from error
    return f"Rolled back to {'the cold start' if stack[-1] == COLD else f'model {stack[-1]}'}."


def adopt(folder: Path, seen: Index, models: Mapping[int, Files], at: float) -> None:
    """Make these the stack, unless it has changed since it was seen.

    A model keeps the number that it has elsewhere, unless that may have named another model here.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if read_index(folder) != seen:
            return
        saved, stack = _saved(folder), [COLD]
        for number, files in models.items():
            free = max([*seen.stack, *saved, *stack]) + 1
            candidates = sorted(each for each in saved if each >= number and each not in stack)
            same = next((each for each in candidates if read_files(folder, each) == files), None)
            stack.append(same or _install(folder, max(number, free), files))
        _write(folder, Index(tuple(stack), at))
        if seen.at is not None and not saved.issuperset(stack[1:]):
            _prune(folder, stack)


def read_index(folder: Path) -> Index:
    try:
        found = _STORED.validate_json((folder / _INDEX).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return Index()
    except (OSError, ValidationError) as error:
        raise OperatorError(
            f"{folder / _INDEX} is damaged or unreadable. Delete it to start cold, then train again."
        ) from error
    index = found if isinstance(found, Index) else Index(found)
    return index if index.stack else replace(index, stack=(COLD,))


def on_disk(folder: Path, numbers: Iterable[int]) -> list[int]:
    return [number for number in numbers if (folder / str(number) / MANIFEST).is_file()]


def read_files(folder: Path, number: int) -> Files:
    paths = (folder / str(number)).glob("*")
    return {
        path.name: path.read_bytes() for path in paths if FILE_NAME.fullmatch(path.name) and path.is_file()
    }


def _saved(folder: Path) -> set[int]:
    return {int(path.name) for path in folder.iterdir() if path.name.isdecimal()}


def _install(folder: Path, number: int, files: Files) -> int:
    draft = folder / ".arriving"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    for name, content in files.items():
        _write_through(draft / name, content)
    draft.rename(folder / str(number))
    return number


def _prune(folder: Path, stack: Sequence[int]) -> None:
    for old in on_disk(folder, _saved(folder).difference(stack)):
        shutil.rmtree(folder / str(old), ignore_errors=True)


def _write(folder: Path, index: Index) -> None:
    draft = folder / f".{_INDEX}"
    _write_through(draft, _STORED.dump_json(index.stack if index.at is None else index))
    draft.replace(folder / _INDEX)


def _write_through(path: Path, content: bytes) -> None:
    path.touch(OWNER_ONLY)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())

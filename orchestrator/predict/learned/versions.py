"""The folder of saved models: a numbered folder for each, and a small file that says which is in use."""

import shutil
from pathlib import Path

from filelock import FileLock
from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from orchestrator.config import Config
from orchestrator.errors import OperatorError

KEPT = 5
MANIFEST = "model.json"

_INDEX = "versions.json"
_COLD = 0
_NUMBERS = TypeAdapter(list[NonNegativeInt])


def models_folder(config: Config) -> Path:
    return config.folder / Path(config.learning.models).expanduser()


def current_model(config: Config) -> Path | None:
    """None for the cold start. A path is never used for a second model."""
    folder = models_folder(config)
    number = _stack(folder)[-1]
    return None if number == _COLD else folder / str(number)


def promote(config: Config, written: Path) -> Path:
    """Put a model in use. It must already be on the same disk as the models folder."""
    folder = models_folder(config)
    with FileLock(folder / ".lock"):
        stack = _stack(folder)
        saved = [int(path.name) for path in folder.iterdir() if path.name.isdecimal()]
        number = max([*stack, *saved]) + 1
        path = written.rename(folder / str(number))
        stack = [_COLD, *[*stack[1:], number][-KEPT:]]
        _write(folder, stack)
        for old in set(saved).difference(stack):
            if (folder / str(old) / MANIFEST).is_file():
                shutil.rmtree(folder / str(old), ignore_errors=True)
    return path


def rollback(config: Config) -> str:
    """Go back to the model that was in use before. The one given up stays on disk until the next is saved."""
    folder = models_folder(config)
    if current_model(config) is None:
        raise OperatorError(f"There is nothing to roll back: no model in {folder} is in use.")
    try:
        with FileLock(folder / ".lock"):
            stack = _stack(folder)[:-1] or [_COLD]
            _write(folder, stack)
    except OSError as error:
        raise OperatorError(f"{folder} could not be written: {error.strerror}. Check its owner.") from error
    return f"Rolled back to {'the cold start' if stack[-1] == _COLD else f'model {stack[-1]}'}."


def _stack(folder: Path) -> list[int]:
    """The cold start, then the models that have been in use, oldest first."""
    try:
        return _NUMBERS.validate_json((folder / _INDEX).read_bytes()) or [_COLD]
    except (FileNotFoundError, NotADirectoryError):
        return [_COLD]
    except (OSError, ValidationError) as error:
        raise OperatorError(
            f"{folder / _INDEX} is damaged or unreadable. Delete it to start cold, then train again."
        ) from error


def _write(folder: Path, stack: list[int]) -> None:
    draft = folder / f".{_INDEX}"
    draft.write_bytes(_NUMBERS.dump_json(stack))
    draft.replace(folder / _INDEX)

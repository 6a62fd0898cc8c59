"""A model on disk is one file of plain arrays."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from orchestrator.runtime.errors import OperatorError

MAX_UNPACKED_BYTES = 2_000_000_000

Model = TypeVar("Model")


def save_arrays(folder: Path, name: str, arrays: dict[str, ArrayLike]) -> None:
    path = folder / f"{name}.npz"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(path, allow_pickle=False, **arrays)
    except OSError as error:
        raise OperatorError(f"{path} could not be written: {error.strerror}. Check the folder.") from error


def load_arrays(folder: Path, name: str, build: Callable[[dict[str, Any]], Model]) -> Model:
    """`build` raises ValueError where the arrays do not fit together."""
    path = folder / f"{name}.npz"
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
            if file.zip and sum(entry.file_size for entry in file.zip.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError("no model is this large")
            return build(dict(file))
    except OSError as error:
        raise OperatorError(
            f"{path} could not be read: {error.strerror}. Check the folder, or train the {name} model."
        ) from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        MemoryError,  # a header may claim any shape
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise OperatorError(f"{path} is damaged, or is no {name} model. Train it again.") from error

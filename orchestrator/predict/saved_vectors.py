"""Keeps the vectors of a large config's texts in a file, so that a start encodes only what has changed."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from orchestrator.predict.encoder import MAX_CHARACTERS, Encoder, Vector
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.temporary_files import atomic_write

log = logging.getLogger(__name__)

MIN_TEXTS = 500
"""Fewer take under a second."""

_MAX_THREADS = 4
_SAMPLE = "Is this the same encoder as before, to the last bit? Café, 42."


@contextmanager
def saved_vectors(
    encoder: Encoder, path: Path, expected: Iterable[str] = (), *, update: bool = False
) -> Iterator[None]:
    """If the file lacks many of the `expected` texts, they are encoded first, on several cores.

    With `update`, it ends up with just those and what this thread encodes inside: so encode no message.
    """
    saved, used = _load(path), dict[bytes, Vector]()
    identity = blake2b(encoder.encode(_SAMPLE).tobytes()).digest()

    def key_of(text: str) -> bytes:
        data = text[:MAX_CHARACTERS].encode(errors="surrogatepass")
        return blake2b(data, digest_size=16, key=identity).hexdigest().encode()

    def recall(text: str, work: Callable[[str], Vector]) -> Vector:
        if (key := key_of(text)) not in used:
            used[key] = saved[key] if key in saved else work(text)
        return used[key]

    def encode(text: str) -> None:
        with encoder.recalling(recall):
            encoder.encode(text)

    if len(missing := {text for text in expected if key_of(text) not in saved}) >= MIN_TEXTS:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
            list(pool.map(encode, missing))
    with encoder.recalling(recall):
        yield
    if update and used.keys() != saved.keys() and (saved or len(used) >= MIN_TEXTS):
        _save(path, used)


def _load(path: Path) -> dict[bytes, Vector]:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return dict(zip(arrays["keys"].tolist(), arrays["vectors"], strict=True))
    except (OSError, EOFError, ValueError, KeyError, TypeError, BadZipFile):
        return {}


def _save(path: Path, vectors: dict[bytes, Vector]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as unfinished:
            np.savez(unfinished, keys=np.array([*vectors]), vectors=np.array([*vectors.values()]))
    except (OSError, OperatorError):
        log.warning("%s could not be written, so each start encodes every example. Check its folder.", path)

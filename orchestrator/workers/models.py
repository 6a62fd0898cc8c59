"""Keeps the models folder of each worker in step with the others', through the database.

The database holds the whole stack of models as one archive, with the time of its last change. Training and
rollback change only their own folder, and mark it. A marked folder that is newer than the archive replaces
it, and every other folder takes the archive over. Both steps are atomic and give way to a writer that came
between, so any step can be lost or run twice.
"""

import asyncio
import contextlib
import io
import re
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from orchestrator.config.config import Config
from orchestrator.config.environment import read_environment
from orchestrator.predict.learned import versions
from orchestrator.predict.learned.versions import Index
from orchestrator.runtime.errors import OperatorError
from orchestrator.store import models
from orchestrator.store.archive import opened
from orchestrator.store.database import backend
from orchestrator.store.store import Store

MAX_BYTES = 256 * 2**20

_MAX_FILES = 200
_ENTRY = re.compile(rf"([1-9][0-9]{{0,8}})/({versions.FILE_NAME.pattern})")
_NEVER = 0.0
_Rest = TypeVarTuple("_Rest")
_Result = TypeVar("_Result")


async def share_models(store: Store, config: Config) -> None:
    """Afterwards `current_model` is the one that was last put in use on any machine."""
    folder = config.models_folder
    while True:
        # The folder is read first, so that what is adopted is never older than what it replaces.
        index, present = await _in_folder(_look, folder)
        shared_at = await models.changed_at(store)
        latest = shared_at or _NEVER
        if index == Index((versions.COLD, *present), latest):
            return
        if index.is_ahead_of(latest) or (shared_at is None and present):
            packed = await _in_folder(_pack, folder, present)
            await models.replace(store, shared_at, index.at or time.time(), packed)
        elif shared_at is None:
            # An empty folder claims nothing, which would cost the next worker to join the models that it has.
            await _in_folder(versions.adopt, folder, index, {}, _NEVER)
        elif (archive := await models.archive(store, shared_at)) is not None:
            stack = await asyncio.to_thread(_unpack, archive)
            await _in_folder(versions.adopt, folder, index, stack, shared_at)


async def share_once(config: Config, database_url: str) -> None:
    """On a connection of its own. SQLite has no other workers, so it is left alone."""
    if backend(database_url) != "postgresql":
        return
    async with opened(database_url, "could not pass the models on") as store:
        await share_models(store, config)


@contextlib.contextmanager
def shared_with_workers(config: Config) -> Iterator[None]:
    """For a command that changes the model in use: it starts from the workers' models, and they follow."""
    url = read_environment().database_url()
    asyncio.run(share_once(config, url))
    yield
    asyncio.run(share_once(config, url))


async def _in_folder(work: Callable[[Path, *_Rest], _Result], folder: Path, *rest: *_Rest) -> _Result:
    try:
        return await asyncio.to_thread(work, folder, *rest)
    except OSError as error:
        raise OperatorError(
            f"The models in {folder} could not be kept in step with the other workers': {error.strerror}. "
            "Check that folder's owner, and the space on its disk."
        ) from error


def _look(folder: Path) -> tuple[Index, list[int]]:
    index = versions.read_index(folder)
    return index, versions.on_disk(folder, index.stack)


def _pack(folder: Path, numbers: Sequence[int]) -> bytes:
    """The order of the entries is that of the stack."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number in numbers:
            for name, content in versions.read_files(folder, number).items():
                archive.writestr(f"{number}/{name}", content)
        if buffer.tell() > MAX_BYTES or len(archive.infolist()) > _MAX_FILES:
            raise OperatorError(
                f"The models in {folder} exceed {MAX_BYTES // 2**20} MB or {_MAX_FILES} files, which is too "
                "much to share with the other workers. Remove what `floorkeeper train` did not write."
            )
    return buffer.getvalue()


def _unpack(packed: bytes) -> dict[int, dict[str, bytes]]:
    stack: dict[int, dict[str, bytes]] = {}
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            entries = archive.infolist()
            if len(entries) > _MAX_FILES or sum(entry.file_size for entry in entries) > MAX_BYTES:
                raise ValueError("they are too large")
            for entry in entries:
                if (
                    not (name := _ENTRY.fullmatch(entry.filename))
                    or entry.compress_type != zipfile.ZIP_STORED
                ):
                    raise ValueError("they hold something other than a model's files")
                stack.setdefault(int(name[1]), {})[name[2]] = archive.read(entry)
        if not all(versions.MANIFEST in files for files in stack.values()):
            raise ValueError(f"one has no {versions.MANIFEST}")
    except (zipfile.BadZipFile, EOFError, RuntimeError, ValueError) as error:
        raise OperatorError(
            f"The models in the database are damaged: {error}. Run `DELETE FROM models` there, "
            "and a worker will share its own again."
        ) from error
    return stack

"""Files on their way to a bot or from one. They are on disk only for as long as that takes."""

import asyncio
import contextlib
import time
from dataclasses import dataclass, replace
from pathlib import Path

from bots.content import Attachment, Content
from bots.files import MAX_FILE_BYTES, MAX_FILES
from orchestrator.hub import notices
from orchestrator.hub.connections import Connections
from orchestrator.hub.ports import FileUnavailable
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.runtime.temporary_files import sweep, temporary_folder
from orchestrator.store.store import Store

_FETCH_SECONDS = 120
_TOO_LARGE = f"it is over {MAX_FILE_BYTES >> 20} MB"
_UNCLAIMED_SECONDS = 30
"""Far longer than it takes for a file that a bot has sent to be stored with its reply."""


@dataclass
class Files:
    folder: Path
    _store: Store
    _connections: Connections

    async def fetch(self, work: UnitOfWork, content: Content, until: contextlib.ExitStack) -> Content:
        """With a path for each file that could be had. The person is told of the others."""
        try:
            folder = await asyncio.to_thread(self._enter_folder, until)
        except OSError as error:
            work.notice(notices.files_unread({"your files": f"the hub cannot store them ({error.strerror})"}))
            return content
        files, unread = [], {}
        for number, file in enumerate(content.attachments):
            try:
                if number >= MAX_FILES:
                    raise FileUnavailable(f"a request may have {MAX_FILES} files")
                files.append(await self._download(work, file, folder / str(number)))
            except FileUnavailable as error:
                files.append(file)
                unread[file.name] = str(error)
        if unread:
            work.notice(notices.files_unread(unread))
        return replace(content, attachments=tuple(files))

    async def has(self, content: Content) -> bool:
        """Not if the reply was stored on another machine."""
        return await asyncio.to_thread(lambda: all(Path(file.path).is_file() for file in content.attachments))

    async def discard(self, content: Content) -> None:
        await asyncio.to_thread(self._delete, {Path(file.path).name for file in content.attachments})

    async def sweep(self) -> None:
        """Delete what a crash has left, and the files of replies that the gate refused."""
        if old := await asyncio.to_thread(self._old):
            waiting = (reply.content.attachments for reply in await self._store.unposted())
            await asyncio.to_thread(
                self._delete, old - {Path(file.path).name for files in waiting for file in files}
            )

    def _enter_folder(self, until: contextlib.ExitStack) -> Path:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        return until.enter_context(temporary_folder(self.folder))

    async def _download(self, work: UnitOfWork, file: Attachment, path: Path) -> Attachment:
        if file.size > MAX_FILE_BYTES:
            raise FileUnavailable(_TOO_LARGE)
        place, size = work.message.place, 0
        chunks = self._connections.at(place).download(place, file)
        try:
            with await asyncio.to_thread(path.open, "wb") as copy:
                async with work.clock.timeout(_FETCH_SECONDS), contextlib.aclosing(chunks):
                    async for chunk in chunks:
                        if (size := size + len(chunk)) > MAX_FILE_BYTES:
                            raise FileUnavailable(_TOO_LARGE)
                        await asyncio.to_thread(copy.write, chunk)
        except TimeoutError:
            raise FileUnavailable("it took too long to fetch") from None
        except OSError as error:
            raise FileUnavailable(f"the hub cannot store it ({error.strerror})") from error
        return replace(file, size=size, path=str(path))

    def _old(self) -> set[str]:
        sweep(self.folder)
        before, old = time.time() - _UNCLAIMED_SECONDS, set()
        for path in self.folder.glob("[!.]*"):
            with contextlib.suppress(FileNotFoundError):
                old |= {path.name} if path.stat().st_mtime < before else set()
        return old

    def _delete(self, names: set[str]) -> None:
        for name in filter(None, names):
            with contextlib.suppress(OSError):
                (self.folder / name).unlink()

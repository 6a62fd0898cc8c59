"""The channel of a scratch hub, whose posts are read from its log. This keeps what the log does not."""

import asyncio
import secrets
import shutil
from collections.abc import AsyncIterable
from dataclasses import replace
from pathlib import Path

from bots.content import Attachment, Content
from bots.files import MAX_FILE_BYTES
from orchestrator.hub.hub import Hub
from orchestrator.hub.ports import Post, PostRefused
from orchestrator.platforms.terminal.channel import Terminal
from orchestrator.runtime.errors import OperatorError
from orchestrator.turns.messages import LOCAL

MAX_KEPT_BYTES = 10 * MAX_FILE_BYTES
MAX_KEPT_FILES = 1000

_FULL = f"the playground holds {MAX_KEPT_FILES:,} files and {MAX_KEPT_BYTES >> 20} MB at most. Start again"


class ScratchChannel(Terminal):
    """Every file lies in `folder` under a name made here. Nothing that a browser sends becomes a path."""

    def __init__(self, hub: Hub, folder: Path) -> None:
        super().__init__(hub, show=lambda post: None)
        self.hub = hub
        self.edits = True
        self._folder = folder
        self._uploads: dict[str, Attachment] = {}
        self._posts: dict[str, Post] = {}
        """Those that are private or have files, by their id in the log."""
        self._bytes = self._count = 0

    async def post(self, post: Post) -> str:
        content = post.content
        if content.private or content.attachments:
            files = tuple([await self._keep(file) for file in content.attachments])
            logged_as = LOCAL * content.private + post.id
            self._posts[logged_as] = replace(post, content=replace(content, attachments=files))
        return post.id

    async def edit(self, post: Post, message_id: str, shown: Content | None) -> None:
        """The log has the change."""

    def kept(self, message_id: str, reader: str) -> Content | None:
        """What a post holds, unless it is for somebody else alone."""
        post = self._posts.get(message_id)
        if post is None or (post.content.private and (post.asker is None or post.asker.id != reader)):
            return None
        return post.content

    def uploaded(self, link: str) -> Attachment:
        if link not in self._uploads:
            raise OperatorError("That file is no longer in the playground. Attach it again.")
        return self._uploads[link]

    async def upload(self, name: str, kind: str, chunks: AsyncIterable[bytes]) -> str:
        """Returns the link by which a message can carry it."""
        if self._is_full:
            raise OperatorError(f"It was not attached: {_FULL}.")
        path, size = self._new_path(), 0
        try:
            with await asyncio.to_thread(path.open, "wb") as copy:
                async for chunk in chunks:
                    if (size := size + len(chunk)) > MAX_FILE_BYTES:
                        raise OperatorError(f"A file may be at most {MAX_FILE_BYTES >> 20} MB.")
                    await asyncio.to_thread(copy.write, chunk)
        except BaseException:
            await asyncio.to_thread(path.unlink, missing_ok=True)
            raise
        self._bytes += size
        file = replace(await asyncio.to_thread(self.files.attach, str(path)), name=name, type=kind)
        self._uploads[file.url] = file
        return file.url

    @property
    def _is_full(self) -> bool:
        return self._bytes >= MAX_KEPT_BYTES or self._count >= MAX_KEPT_FILES

    def _new_path(self) -> Path:
        self._count += 1
        return self._folder / secrets.token_hex(8)

    async def _keep(self, file: Attachment) -> Attachment:
        """The hub deletes its own copy once the post is made."""
        if self._is_full:
            raise PostRefused(_FULL)
        try:
            path = await asyncio.to_thread(shutil.copyfile, file.path, self._new_path())
        except OSError as error:
            raise PostRefused(f"its file could not be kept: {error.strerror}") from error
        self._bytes += file.size
        return replace(file, path=str(path))

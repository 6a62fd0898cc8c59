"""What the platforms that live inside this process have in common: the terminal and the simulation."""

from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext

from bots.content import Attachment, Content
from orchestrator.hub.ports import FileUnavailable, Post, PostRefused
from orchestrator.turns.messages import Message, Place


class LocalPlatform:
    """It has no limits, no history of its own and no failures, and everyone sees every post."""

    connected = True
    edits = False

    def split(self, post: Post) -> Sequence[str]:
        return [post.text]

    async def edit(self, post: Post, message_id: str, shown: Content | None) -> None:
        raise PostRefused("a post cannot be changed here")

    async def remove(self, post: Post, message_id: str) -> None:
        raise PostRefused("a post cannot be changed here")

    async def download(self, place: Place, file: Attachment) -> AsyncGenerator[bytes]:
        for chunk in list[bytes]():
            yield chunk
        raise FileUnavailable("files cannot be read here")

    async def find(self, post: Post) -> Sequence[str]:
        return []

    async def thread_history(self, place: Place) -> Sequence[Message]:
        return []

    async def missing(self, place: Place, ids: Sequence[str]) -> AsyncIterator[str]:
        for deleted in list[str]():
            yield deleted

    async def readers(self, place: Place, people: Sequence[str]) -> Sequence[str]:
        return people

    async def tell(self, workspace: str, person: str, text: str) -> bool:
        return False

    def working(self, message: Message) -> AbstractAsyncContextManager[None]:
        return nullcontext()

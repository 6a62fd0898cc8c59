"""What the platforms that live inside this process have in common: the terminal and the simulation."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext

from orchestrator.hub.ports import Post
from orchestrator.turns.messages import Message, Place


class LocalPlatform:
    """It has no limits, no history of its own and no failures, and everyone sees every post."""

    connected = True

    def split(self, post: Post) -> Sequence[str]:
        return [post.text]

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

"""A reply that is posted while it is still being written."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace

from bots.content import Content
from orchestrator.hub.delivery import NotPosted
from orchestrator.hub.outbox import Outbox
from orchestrator.hub.ports import PostDeferred
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.runtime.tasks import Tasks
from orchestrator.store import writes
from orchestrator.store.records import Reply

FIRST_POST_SECONDS = 0.4
"""An answer that is whole by then is one call to the platform."""
EDIT_SECONDS = 1.0


class Stream:
    """Shows the latest draft, and skips those that came between two edits. Each is stored before it shows."""

    def __init__(
        self,
        outbox: Outbox,
        tasks: Tasks,
        work: UnitOfWork,
        bot: str,
        draft: Content,
        progress: Callable[[], Sequence[writes.Write]],
        *,
        late: bool,
    ) -> None:
        self.bot = bot
        self.draft = draft
        self._outbox = outbox
        self._work = work
        self._progress = progress
        self._late = late
        self._reply: Reply | None = None
        self._halting = asyncio.Event()
        self._task = tasks.spawn(self._follow(), work.session.place)

    async def halt(self) -> Reply | None:
        """The stored reply, if there is one yet, once no call to the platform is under way."""
        self._halting.set()
        await asyncio.wait([self._task])
        return self._reply

    async def withdraw(self) -> None:
        """No message came of it."""
        if reply := await self.halt():
            await self._outbox.withdraw(reply, self._work.config)

    def cancel(self) -> None:
        self._task.cancel()

    async def _follow(self) -> None:
        shown, seconds = None, FIRST_POST_SECONDS
        while await self._goes_on_after(seconds):
            draft, seconds = self.draft, EDIT_SECONDS
            if draft == shown:
                continue
            try:
                await self._show(draft)
                shown = draft
            except PostDeferred as wait:
                seconds = max(wait.seconds, EDIT_SECONDS)
            except NotPosted:  # the whole reply gets its own try, and its own reason
                return

    async def _show(self, draft: Content) -> None:
        work = self._work
        if self._reply is None:
            self._reply = work.reply(self.bot, draft, late=self._late)
        else:
            self._reply = replace(self._reply, content=draft)
            work.writes.append(writes.reply_content(self._reply, draft))
        await self._outbox.checkpoint(work, *self._progress())
        await self._outbox.delivery(self._reply, work.config).show(patient=False)

    async def _goes_on_after(self, seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            async with self._work.clock.timeout(seconds):
                await self._halting.wait()
        return not self._halting.is_set()

"""One pass over a gap: stores what is new or edited, and erases what is gone."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Generic

from orchestrator.hub.ports import Inbox
from orchestrator.platforms.catch_up.marks import Marks
from orchestrator.platforms.catch_up.port import BATCH, Gap, History, Page, T, enabled_since
from orchestrator.platforms.retrying import keep_trying
from orchestrator.store.outages import retry_outages
from orchestrator.turns.messages import Message, Place


class Sweep(Generic[T]):
    def __init__(self, inbox: Inbox, history: History[T], marks: Marks, gap: Gap, *, urgent: bool) -> None:
        self._inbox = inbox
        self._history = history
        self._marks = marks
        self._gap = gap
        self._channel = gap.channel
        self._pages = self._read(urgent)
        self._unlisted: dict[str, Place] = {}
        """The stored messages of the gap that the platform has not yet listed."""

    async def begin(self) -> bool:
        """Store as much as comes in order, and the first page that does not. Returns if there was one."""
        async for page in self._pages:
            await self._store(page)
            if page.ahead:
                return True
        return False

    async def finish(self) -> None:
        async for page in self._pages:
            await self._store(page)
        unlisted: defaultdict[Place, list[str]] = defaultdict(list)
        for message_id in sorted(self._unlisted, key=self._history.time_of):
            unlisted[self._unlisted[message_id]].append(message_id)
        for place, ids in unlisted.items():
            async for message_id in self._history.missing(place, ids):  # asked, as erasing cannot be undone
                await keep_trying(partial(self._inbox.delete, place, message_id))

    async def _read(self, urgent: bool) -> AsyncIterator[Page[T]]:
        since = self._since()
        logged = await retry_outages(partial(self._inbox.logged, self._channel, since))
        self._unlisted = {id: place for place, id in logged if self._history.time_of(id) > since}
        gap = replace(self._gap, since=since).including(self._unlisted.values())
        async for page in self._history.read(gap, urgent=urgent):
            yield page

    async def _store(self, page: Page[T]) -> None:
        if page.ahead:
            await retry_outages(partial(self._marks.store, self._channel.channel))
        if page.refused:
            self._marks.refused.add(self._channel.channel)
        if not self._inbox.listens(self._channel):
            self._unlisted.clear()
            return
        since, edited = self._since(), {each.id for each in page.entries if each.edited}
        missed = [
            each.source
            for each in page.entries
            if self._history.time_of(each.id) > since and (each.edited or each.id not in self._unlisted)
        ]
        messages = await self._history.translate(self._channel, missed)
        for start in range(0, len(messages), BATCH):
            batch = messages[start : start + BATCH]
            await store_messages(self._inbox, batch, [each for each in batch if each.id in edited])
        for each in page.entries:
            self._unlisted.pop(each.id, None)

    def _since(self) -> float:
        """The channel may have been disabled, and even enabled again, since the gap was found."""
        return max(self._gap.since, enabled_since(self._inbox, self._channel))


async def store_messages(inbox: Inbox, messages: Sequence[Message], edited: Sequence[Message] = ()) -> None:
    """Returns once all are stored. `edited` are those whose text may have changed since it was stored."""

    async def store() -> None:
        for outcome in await asyncio.gather(*map(inbox.receive, messages), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
        for message in edited:
            await inbox.edit(message)

    await keep_trying(store)

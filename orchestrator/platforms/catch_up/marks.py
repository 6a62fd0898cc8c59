"""Where each open gap begins. The newest stored message tells that after a crash, unless it overtook the gap.

So before anything is stored ahead of what is still unread, the gap's start is stored as a mark.
"""

import asyncio

from orchestrator.hub.ports import Inbox
from orchestrator.store.outages import retry_outages


class Marks:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._lock = asyncio.Lock()
        self._stored: set[str] = set()
        self.starts: dict[str, float] = {}
        """Of each channel whose gaps are being read."""
        self.refused: set[str] = set()
        """The channels whose mark stays until the next connection."""

    async def load(self) -> dict[str, float]:
        """Those left by a crash or a refusal. The others are this process's own, and are being read."""
        async with self._lock:
            marks = await retry_outages(self._inbox.gap_marks)
            self._stored -= self.refused
            self.refused.clear()
            left = {channel: marks[channel] for channel in marks.keys() - self._stored}
            self._stored |= left.keys()
        return left

    async def store(self, channel: str) -> None:
        if channel in self.starts and channel not in self._stored:
            async with self._lock:
                if channel in self.starts and channel not in self._stored:
                    await self._inbox.mark_gap(channel, self.starts[channel])
                    self._stored.add(channel)

    async def remove(self, channel: str) -> None:
        async with self._lock:
            if channel in self._stored - self.refused and channel not in self.starts:
                self._stored.remove(channel)
                await self._inbox.mark_gap(channel, None)

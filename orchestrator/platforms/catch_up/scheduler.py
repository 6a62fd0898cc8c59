"""Finds each channel's gap, reads it, and holds live events behind it.

A gap is urgent, and live events wait, until the platform lists a page ahead of older ones. The rest is read
in the background.
"""

import asyncio
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from orchestrator.hub.ports import Inbox
from orchestrator.platforms.catch_up.marks import Marks
from orchestrator.platforms.catch_up.port import Gap, History, enabled_since
from orchestrator.platforms.catch_up.sweep import Sweep
from orchestrator.platforms.queues import ChannelQueues
from orchestrator.platforms.retrying import Job, keep_trying
from orchestrator.runtime.tasks import Tasks
from orchestrator.store.outages import retry_outages
from orchestrator.turns.messages import Place

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Backlog:
    begun: Sweep[Any] | None = None
    gap: Gap | None = None
    """Those that wait are merged into one, which bounds them."""

    def add(self, gap: Gap) -> None:
        self.gap = gap.widen(self.gap)


class CatchUp:
    def __init__(self, inbox: Inbox, history: History[Any]) -> None:
        self._inbox = inbox
        self._history = history
        self._marks = Marks(inbox)
        self._sweep = partial(Sweep, inbox, history, self._marks)
        self._tasks = Tasks()
        self._urgent = ChannelQueues(self._tasks, _Backlog, self._read_urgent)
        self._background = ChannelQueues(self._tasks, _Backlog, self._read_background)
        self._finding: asyncio.Task[None] | None = None
        self._known: set[str] = set()
        """The channels whose gap is known since the last connection."""
        self.found = asyncio.Event()
        """Set once the gaps of this connection are known."""

    def start(self, prepare: Job | None = None) -> None:
        """Call when live delivery begins or resumes. The work is done in the background."""
        self.found.clear()
        if self._finding:
            self._finding.cancel()
        self._finding = self._tasks.spawn(self._find_gaps(prepare))

    def missed(self, gap: Gap) -> None:
        """For live events that were not stored."""
        # Once stored, they would hide where the gap of a conversation begins, if that is not yet known.
        unknown = gap.channel.direct and gap.channel.channel not in self._known
        self._hurry(replace(gap, since=0) if unknown else gap)

    def changed(self, gap: Gap) -> None:
        """An edit or deletion that overtakes a catch-up may be undone by what that has already read."""
        if gap.channel.channel in self._urgent:
            self.missed(gap)
        if gap.channel.channel in self._background:
            self._defer(gap)

    def reading(self, channel: str) -> list[asyncio.Task[None]]:
        return [queues.task(channel) for queues in (self._urgent, self._background) if channel in queues]

    async def discover(self, place: Place) -> None:
        """Call before `wait` for a message. It may be the first sign of a direct conversation."""
        await self.found.wait()
        if place.direct and place.channel not in self._known and self._inbox.listens(place):
            self._hurry(await self._direct_gap(replace(place, thread="")))
            self._known.add(place.channel)

    async def wait(self, channel: str, at: float = math.inf) -> None:
        """Return once a live event of that time would overtake no missed message that may need an answer."""
        await self.found.wait()
        while channel in self._urgent and at > self._marks.starts[channel]:
            await asyncio.wait([self._urgent.task(channel)])
            await self.found.wait()

    async def overtake(self, place: Place) -> None:
        """Call before storing a live message that has not waited, or that a page may be ahead of."""
        await self.discover(place)
        await self._marks.store(place.channel)

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _find_gaps(self, prepare: Job | None) -> None:
        if prepare:
            await keep_trying(prepare)
        with self._logging_faults():
            # Storing anything before this is known would hide the gap, so it does not give up.
            last_seen = await retry_outages(partial(self._inbox.last_seen, self._history.platform))
            newest: defaultdict[tuple[str, str], dict[Place, str]] = defaultdict(dict)
            for place, id in last_seen:
                newest[place.workspace, place.channel][place] = id
            stored = dict.fromkeys(replace(place, thread="") for place, _ in last_seen)
            marks = await self._marks.load()
            self._known.clear()
            channels = self._history.channels(stored, [*self._inbox.channels(), *marks])
            for channel in filter(self._inbox.listens, channels):
                ids = newest[channel.workspace, channel.channel]
                since = min(self._start(channel, ids.values()), marks.get(channel.channel, math.inf))
                self._known.add(channel.channel)
                self._hurry(Gap(channel, since).including(ids))
        self.found.set()
        # One by one, as there may be thousands, and nothing says which of them have new messages.
        for place in await self._history.direct_conversations():
            if place.channel not in self._known:
                self._defer(await retry_outages(partial(self._direct_gap, place)))
                await asyncio.wait([self._background.task(place.channel)])
                self._known.add(place.channel)

    async def _direct_gap(self, place: Place) -> Gap:
        """Of a conversation that is new, or too long quiet for `last_seen` to name it."""
        logged = await self._inbox.logged(place, enabled_since(self._inbox, place))
        return Gap(place, self._start(place, (id for _, id in logged)))

    def _start(self, channel: Place, stored: Iterable[str]) -> float:
        newest = max(map(self._history.time_of, stored), default=0)
        return max(enabled_since(self._inbox, channel), newest - self._history.overlap_seconds)

    def _hurry(self, gap: Gap) -> None:
        self._urgent.open(self._open(gap)).add(gap)

    def _defer(self, gap: Gap, begun: Sweep[Any] | None = None) -> None:
        """Only a channel's first sweep goes on where it stopped."""
        channel = self._open(gap)
        if begun and channel not in self._background:
            self._background.open(channel).begun = begun
        else:
            self._background.open(channel).add(gap)

    async def _read_urgent(self, channel: str, backlog: _Backlog) -> None:
        while gap := backlog.gap:
            backlog.gap = None
            with self._logging_faults():
                sweep = self._sweep(gap, urgent=True)
                if await sweep.begin():
                    self._defer(gap, sweep)
                else:
                    self._tasks.spawn(sweep.finish())  # only deletions are left, and they may be slow
        if channel not in self._background:
            self._close(channel)

    async def _read_background(self, channel: str, backlog: _Backlog) -> None:
        if backlog.begun:
            with self._logging_faults():
                await backlog.begun.finish()
        while gap := backlog.gap:
            backlog.gap = None
            with self._logging_faults():
                await self._sweep(gap, urgent=False).finish()
        if channel not in self._urgent:
            self._close(channel)

    def _open(self, gap: Gap) -> str:
        channel, starts = gap.channel.channel, self._marks.starts
        starts[channel] = min(gap.since, starts.get(channel, math.inf))
        return channel

    def _close(self, channel: str) -> None:
        del self._marks.starts[channel]
        self._tasks.spawn(retry_outages(partial(self._marks.remove, channel)))

    @contextmanager
    def _logging_faults(self) -> Iterator[None]:
        """Live messages must not wait for ever on a catch-up that has broken."""
        try:
            yield
        except Exception:
            log.exception("Gave up on catching up with %s", self._history.platform.title())

"""Reads what was said while the hub was not connected or could not store it.

Slack tries an event again only three times, and does not reliably deliver what was said with no socket open.

The newest part of a gap is read first, while live messages wait, and the rest in the background. Before
anything is stored ahead of what is still unread, the gap's start is stored, for after a crash.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial

from orchestrator.hub.ports import Inbox
from orchestrator.platforms.catching_up import last_seen, start_of_gap, start_of_logged_gap
from orchestrator.platforms.slack.api import PAGE_SIZE, Api, ApiError, next_cursor
from orchestrator.platforms.slack.pacing import Pacing
from orchestrator.platforms.slack.reactions import Reactions
from orchestrator.platforms.slack.sweep import LOOK_BACK_SECONDS, Gap, Sweep, stamp
from orchestrator.platforms.slack.translation import CHANNEL_ID, PLATFORM, TICK, Translator
from orchestrator.runtime.tasks import Tasks
from orchestrator.store.outages import retry_outages
from orchestrator.turns.messages import Place

log = logging.getLogger(__name__)

OVERLAP_SECONDS = 300
"""Slack's last try at an event comes this late, and newer ones may have been stored before it."""


@dataclass(slots=True)
class _Queue:
    """A task that reads one channel's gaps in turn."""

    task: asyncio.Task[None]
    gap: Gap | None = None


class CatchUp:
    def __init__(self, inbox: Inbox, api: Api, translator: Translator, reactions: Reactions) -> None:
        self._inbox = inbox
        self._api = api
        self._workspace = translator.installation.workspace
        self._pacing = Pacing()
        self._sweep = partial(Sweep, inbox, api, self._pacing, translator, reactions)
        self._tasks = Tasks()
        self._finding: asyncio.Task[None] | None = None
        self._found = asyncio.Event()
        self._urgent: dict[str, _Queue] = {}
        self._background: dict[str, _Queue] = {}
        self._unread: dict[str, Decimal] = {}
        """Where the gaps of each channel that is in a queue begin."""
        self._marked: set[str] = set()
        """The channels for which that is stored."""
        self._refused: set[str] = set()
        """Those for which it stays stored until the next connection, as Slack would not show it all."""
        self._marking = asyncio.Lock()
        self._met: set[str] = set()
        """The channels whose gap is known since the last connection."""

    def start(self) -> None:
        """Call when live delivery begins or resumes. The work is done in the background."""
        self._found.clear()
        if self._finding:
            self._finding.cancel()
        self._finding = self._tasks.spawn(self._find_gaps())

    def missed(self, place: Place, message_id: str) -> None:
        """Read a channel again from this message on, unless it is an old one that was changed."""
        if gap := _gap_from(place, message_id, self._inbox.clock.now()):
            # Once stored, it would hide where the gap of a conversation that is not yet met begins.
            unknown = place.direct and place.channel not in self._met
            self._hurry(replace(gap, since=Decimal(0)) if unknown else gap)

    def changed(self, place: Place, message_id: str) -> None:
        """An edit or deletion that overtakes a catch-up may be undone by what that has already read."""
        if place.channel in self._urgent:
            self.missed(place, message_id)
        if place.channel in self._background and (
            gap := _gap_from(place, message_id, self._inbox.clock.now())
        ):
            self._defer(gap)

    def reading(self, channel: str) -> list[asyncio.Task[None]]:
        return [queues[channel].task for queues in (self._urgent, self._background) if channel in queues]

    async def wait(self, place: Place, message_id: str) -> None:
        """Return once a live message in the channel would overtake no missed one that may need an answer."""
        await self._meet(place)
        if (queue := self._urgent.get(place.channel)) and Decimal(message_id) > self._unread[place.channel]:
            await asyncio.wait([queue.task])

    async def overtake(self, place: Place) -> None:
        """Call before storing a live message, which would hide any gap that is still open."""
        await self._meet(place)
        await self._mark(place.channel)

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _find_gaps(self) -> None:
        with _logging_faults():
            stored: defaultdict[str, dict[str, float]] = defaultdict(dict)
            for place, message_id in await last_seen(self._inbox, PLATFORM):
                if place.workspace == self._workspace:
                    stored[place.channel][place.thread] = float(message_id)
            async with self._marking:
                marks = await retry_outages(self._inbox.unread)
                self._marked -= self._refused
                self._refused.clear()
                # The others are this process's own, and their gaps are being read.
                unread = {channel: marks[channel] for channel in marks.keys() - self._marked}
                self._marked |= unread.keys()
            self._met.clear()
            known = dict.fromkeys(
                [*stored, *filter(CHANNEL_ID.fullmatch, [*self._inbox.channels(), *unread])]
            )
            for place in filter(self._inbox.listens, map(self._place, known)):
                newest = stored[place.channel]
                since = start_of_gap(self._inbox, place, max(newest.values(), default=None), OVERLAP_SECONDS)
                since = min(since, unread.get(place.channel, since))
                self._met.add(place.channel)
                self._hurry(Gap(place, stamp(since), frozenset(newest) - {""}))
        self._found.set()
        if self._inbox.listens(self._place("D")):
            await self._find_direct_gaps()

    async def _find_direct_gaps(self) -> None:
        """One by one, as there may be thousands, and nothing says which of them have news."""
        channels: list[str] = []
        ask, cursor = partial(self._api.call, "users_conversations", types="im", limit=PAGE_SIZE), None
        try:
            while True:
                answer = await self._pacing.insist("list", partial(ask, cursor=cursor), urgent=False)
                channels += (each["id"] for each in answer.get("channels") or ())
                if not (cursor := next_cursor(answer)):
                    break
        except ApiError as error:
            log.warning("Slack would not list direct conversations (%s). It needs the im:read scope.", error)
        for place in map(self._place, channels):
            if place.channel not in self._met:
                await asyncio.wait([self._defer(await retry_outages(partial(self._direct_gap, place)))])
                self._met.add(place.channel)

    async def _meet(self, place: Place) -> None:
        await self._found.wait()
        if place.direct and place.channel not in self._met:
            self._hurry(await self._direct_gap(replace(place, thread="")))
            self._met.add(place.channel)

    async def _direct_gap(self, place: Place) -> Gap:
        return Gap(place, stamp(await start_of_logged_gap(self._inbox, place, float, OVERLAP_SECONDS)))

    def _hurry(self, gap: Gap) -> None:
        if (channel := self._open(gap)) not in self._urgent:
            self._urgent[channel] = _Queue(self._tasks.spawn(self._read_newest(channel)))
        self._urgent[channel].gap = gap.widen(self._urgent[channel].gap)

    def _defer(self, gap: Gap, begun: Sweep | None = None) -> asyncio.Task[None]:
        """Only a channel's first sweep goes on where it stopped. Others are merged, which bounds them."""
        if not (queue := self._background.get(channel := self._open(gap))):
            queue = self._background[channel] = _Queue(self._tasks.spawn(self._read_rest(channel, begun)))
            if begun:
                return queue.task
        queue.gap = gap.widen(queue.gap)
        return queue.task

    async def _read_newest(self, channel: str) -> None:
        queue = self._urgent[channel]
        while gap := queue.gap:
            queue.gap = None
            if sweep := await self._begin(gap, urgent=True):
                self._defer(gap, sweep)
        del self._urgent[channel]
        self._settle(channel)

    async def _read_rest(self, channel: str, begun: Sweep | None) -> None:
        queue = self._background[channel]
        while True:
            if begun:
                with _logging_faults():
                    await self._finish(channel, begun)
            if not (gap := queue.gap):
                break
            queue.gap = None
            begun = await self._begin(gap, urgent=False)
        del self._background[channel]
        self._settle(channel)

    async def _begin(self, gap: Gap, *, urgent: bool) -> Sweep | None:
        """Store the newest part of the gap. Returns the sweep if that was not all."""
        with _logging_faults():
            found = await (sweep := self._sweep(gap)).read_newest(urgent=urgent)
            if not sweep.done or (sweep.refused and found):
                await retry_outages(partial(self._mark, gap.channel.channel))
            await sweep.store(found)
            if not sweep.done:
                return sweep
            await self._finish(gap.channel.channel, sweep)
        return None

    async def _finish(self, channel: str, sweep: Sweep) -> None:
        await sweep.finish()
        if sweep.refused:
            self._refused.add(channel)

    def _open(self, gap: Gap) -> str:
        channel = gap.channel.channel
        self._unread[channel] = min(gap.since, self._unread.get(channel, gap.since))
        return channel

    def _settle(self, channel: str) -> None:
        if channel not in self._urgent and channel not in self._background:
            del self._unread[channel]
            self._tasks.spawn(retry_outages(partial(self._unmark, channel)))

    async def _mark(self, channel: str) -> None:
        if channel in self._unread and channel not in self._marked:
            async with self._marking:
                if channel in self._unread and channel not in self._marked:
                    await self._inbox.note_unread(channel, float(self._unread[channel]))
                    self._marked.add(channel)

    async def _unmark(self, channel: str) -> None:
        async with self._marking:
            if channel in self._marked - self._refused and channel not in self._unread:
                self._marked.remove(channel)
                await self._inbox.note_unread(channel, None)

    def _place(self, channel: str) -> Place:
        return Place(PLATFORM, self._workspace, channel, direct=channel.startswith("D"))


def _gap_from(place: Place, message_id: str, now: float) -> Gap | None:
    if float(message_id) <= now - LOOK_BACK_SECONDS:
        return None
    return Gap(replace(place, thread=""), Decimal(message_id) - TICK, frozenset({place.thread} - {""}))


@contextmanager
def _logging_faults() -> Iterator[None]:
    """Live messages must not wait for ever on a catch-up that has broken."""
    try:
        yield
    except Exception:
        log.exception("Gave up on catching up with Slack")

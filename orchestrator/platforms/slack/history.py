"""Reads a gap in a channel and its threads, a few pages at a time.

Slack lists a channel newest first, which is also the order of urgency: only recent messages get an answer.
"""

import logging
from collections.abc import AsyncIterator, Iterable, Sequence
from decimal import Decimal
from functools import partial

from orchestrator.hub.ports import Inbox
from orchestrator.platforms.catch_up.port import Entry, Gap, Page, enabled_since
from orchestrator.platforms.slack.api import PAGE_SIZE, Api, ApiError, Listing, Payload, next_cursor
from orchestrator.platforms.slack.pacing import Pacing
from orchestrator.platforms.slack.platform import SlackPlatform
from orchestrator.platforms.slack.reactions import Reactions
from orchestrator.platforms.slack.translation import CHANNEL_ID, PLATFORM, TICK, Translator, moment
from orchestrator.turns.messages import Message, Place

log = logging.getLogger(__name__)

STRETCH_PAGES = 5
"""Of the channel, before the threads on them are read."""
FIRST_PAGES = 15
"""Of the first stretch and its threads, which are put in order before any of them is stored."""
LOOK_BACK_SECONDS = 86_400
LOOK_BACK_PAGES = 5
"""A thread may have been started on a message from before the gap."""


class SlackHistory:
    platform = PLATFORM
    overlap_seconds = 300.0
    """Slack's last try at an event comes this late."""

    def __init__(
        self, inbox: Inbox, api: Api, translator: Translator, reactions: Reactions, platform: SlackPlatform
    ) -> None:
        self._inbox = inbox
        self._api = api
        self._translator = translator
        self._reactions = reactions
        self._workspace = translator.installation.workspace
        self._pacing = Pacing()
        self.missing = platform.missing

    def time_of(self, message_id: str) -> float:
        return float(message_id) if message_id.replace(".", "", 1).isdecimal() else 0

    def channels(self, stored: Iterable[Place], ids: Iterable[str]) -> Iterable[Place]:
        own = (place.channel for place in stored if place.workspace == self._workspace)
        return map(self._place, dict.fromkeys([*own, *filter(CHANNEL_ID.fullmatch, ids)]))

    async def direct_conversations(self) -> Sequence[Place]:
        found: list[Place] = []
        ask, cursor = partial(self._api.call, "users_conversations", types="im", limit=PAGE_SIZE), None
        try:
            while self._inbox.listens(self._place("D")):
                answer = await self._pacing.call("list", partial(ask, cursor=cursor), urgent=False)
                found += (self._place(each["id"]) for each in answer.get("channels") or ())
                if not (cursor := next_cursor(answer)):
                    break
        except ApiError as error:
            log.warning("Slack would not list direct conversations (%s). It needs the im:read scope.", error)
        return found

    async def read(self, gap: Gap, *, urgent: bool) -> AsyncIterator[Page[Payload]]:
        reader = _Reader(self._inbox, self._api, self._pacing, self._reactions, gap, urgent)
        pages = reader.pages()
        first: list[Payload] = []
        for _ in range(FIRST_PAGES):
            if (page := await anext(pages, None)) is None:
                break
            first += page
        reader.urgent = False
        yield Page(_entries(first), ahead=not reader.done or (reader.refused and bool(first)))
        async for page in pages:
            yield Page(_entries(page or []), ahead=True)
        yield Page([], refused=reader.refused)

    async def translate(self, channel: Place, sources: list[Payload]) -> list[Message]:
        return await self._translator.messages(channel, sources)

    def _place(self, channel: str) -> Place:
        return Place(PLATFORM, self._workspace, channel, direct=channel.startswith("D"))


class _Reader:
    def __init__(
        self, inbox: Inbox, api: Api, pacing: Pacing, reactions: Reactions, gap: Gap, urgent: bool
    ) -> None:
        self._inbox = inbox
        self._api = api
        self._pacing = pacing
        self._reactions = reactions
        self._gap = gap
        self._place = gap.channel
        self.urgent = urgent
        self.done = self.refused = False

    async def pages(self) -> AsyncIterator[list[Payload] | None]:
        """Of the channel and its threads, with None between one stretch and the next."""
        since, known = _stamp(self._gap.since), self._gap.threads
        oldest = max(since - LOOK_BACK_SECONDS, _stamp(enabled_since(self._inbox, self._place)))
        history, beyond, over = self._read("", oldest), 0, False
        latest = dict.fromkeys(known, since + TICK)
        while True:
            for _ in range(STRETCH_PAGES):
                read = await anext(history, None)  # 3.11 fails on a tuple as the default
                page, more = read or ([], False)
                for each in page:
                    if each.get("latest_reply") and (each["ts"] in latest or each["ts"] not in known):
                        latest[each["ts"]] = Decimal(each["latest_reply"])
                if page and min(map(moment, page)) <= since:
                    beyond += 1
                yield page
                if over := not more or beyond == LOOK_BACK_PAGES:
                    break
            for root in sorted(latest, key=latest.__getitem__, reverse=True):
                if latest[root] > since:
                    async for page, _more in self._read(root, since):
                        yield page
            if over:
                self.done = True
                return
            latest = {}
            yield None

    async def _read(self, thread: str, oldest: Decimal) -> AsyncIterator[tuple[list[Payload], bool]]:
        """Each page, and whether more follow. If Slack refuses for good, the rest is still worth having."""
        cursor: str | None = None
        latest = reached = None

        async def call() -> Listing:
            if not self._inbox.listens(self._place):
                raise ApiError("not enabled")
            return await self._api.page(
                self._place.channel, thread, oldest=str(oldest), latest=latest and str(latest), cursor=cursor
            )

        while True:
            try:
                page = await self._pacing.call("replies" if thread else "history", call, urgent=self.urgent)
            except ApiError as error:
                if error.code == "invalid_cursor" and cursor and reached:  # it expired, so go on by time
                    cursor = None
                    oldest, latest = (max(oldest, reached), None) if thread else (oldest, reached)
                    continue
                if error.code not in ("thread_not_found", "not enabled"):
                    self.refused = True
                    log.warning("Could not catch up on Slack channel %s (%s).", self._place.channel, error)
                return
            self._reactions.clear_left(self._place.channel, page.messages)
            reached = (max if thread else min)(map(moment, page.messages), default=reached)
            yield page.messages, bool(cursor := page.cursor)
            if not cursor:
                return


def _entries(payloads: list[Payload]) -> list[Entry[Payload]]:
    """A deleted message that has replies is listed as a tombstone."""
    present = (each for each in payloads if each.get("subtype") != "tombstone")
    return [Entry(each["ts"], bool(each.get("edited")), each) for each in present]


def _stamp(seconds: float) -> Decimal:
    return Decimal(f"{seconds:.6f}")

"""One pass over a gap in a channel's history, a few pages at a time.

Slack lists a channel newest first, which is also the order of urgency: only recent messages get an answer.
"""

import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial

from orchestrator.hub.ports import Inbox
from orchestrator.platforms.catching_up import BATCH, enabled_since, hand_over, persist
from orchestrator.platforms.slack.api import Api, ApiError, Page, Payload
from orchestrator.platforms.slack.deletions import LAG_SECONDS, SURELY_SHOWN_SECONDS
from orchestrator.platforms.slack.pacing import Pacing
from orchestrator.platforms.slack.reactions import Reactions
from orchestrator.platforms.slack.translation import TICK, Translator, moment
from orchestrator.store.outages import retry_outages
from orchestrator.turns.messages import Place

log = logging.getLogger(__name__)

STRETCH_PAGES = 5
"""Of the channel, before the threads on them are read."""
FIRST_PAGES = 15
"""Of the first stretch and its threads, which are put in order before any of them is stored."""
LOOK_BACK_SECONDS = 86_400
LOOK_BACK_PAGES = 5
"""A thread may have been started on a message from before the gap."""


@dataclass(frozen=True, slots=True)
class Gap:
    channel: Place
    since: Decimal
    threads: frozenset[str] = frozenset()
    """To be read even if their first message is too old to be met."""

    def widen(self, other: "Gap | None") -> "Gap":
        return (
            Gap(self.channel, min(self.since, other.since), self.threads | other.threads) if other else self
        )


class Sweep:
    def __init__(
        self, inbox: Inbox, api: Api, pacing: Pacing, translator: Translator, reactions: Reactions, gap: Gap
    ) -> None:
        self._inbox = inbox
        self._api = api
        self._pacing = pacing
        self._translator = translator
        self._reactions = reactions
        self._gap = gap
        self._place = gap.channel
        self._began = inbox.clock.now()
        self._urgent = False
        self._pages = self._walk()
        self._unmet: dict[str, str] = {}
        """The thread of each stored message that Slack has not yet shown."""
        self._whole: set[str] = set()
        """The threads that Slack showed to their end, with "" for the channel itself."""
        self.done = False
        self.refused = False
        """Slack would not show some of the gap."""

    async def read_newest(self, *, urgent: bool) -> list[Payload]:
        """Most gaps are `done` with this."""
        found: list[Payload] = []
        self._urgent = urgent
        for _ in range(FIRST_PAGES):
            if (page := await anext(self._pages, None)) is None:
                break
            found += page
        self._urgent = False
        return found

    async def finish(self) -> None:
        async for page in self._pages:
            await self.store(page or [])
        since = self._since()
        for id, thread in self._unmet.items():
            shown = LAG_SECONDS < self._began - float(id) < SURELY_SHOWN_SECONDS
            if shown and thread in self._whole and Decimal(id) > since:
                await persist(partial(self._inbox.delete, replace(self._place, thread=thread), id))

    async def store(self, found: list[Payload]) -> None:
        since, changed = self._since(), {each["ts"] for each in found if each.get("edited")}
        missed = [
            each
            for each in found
            if moment(each) > since and (each["ts"] in changed or each["ts"] not in self._unmet)
        ]
        messages = await self._translator.messages(self._place, missed) if self._listening() else []
        for start in range(0, len(messages), BATCH):
            batch = messages[start : start + BATCH]
            await hand_over(self._inbox, batch, [each for each in batch if each.id in changed])
        for each in found:
            if each.get("subtype") != "tombstone":
                self._unmet.pop(each["ts"], None)

    async def _walk(self) -> AsyncIterator[list[Payload] | None]:
        """Pages of the channel and its threads, with None between one stretch and the next."""
        since = self._since()
        logged = await retry_outages(partial(self._inbox.logged, self._place, float(since)))
        self._unmet = {id: where.thread for where, id in logged}
        active = set(self._unmet.values()) - {""}
        known = active | self._gap.threads
        history, beyond, over = self._read("", max(since - LOOK_BACK_SECONDS, self._floor())), 0, False
        latest = dict.fromkeys(known, since + TICK)
        while True:
            for _ in range(STRETCH_PAGES):
                read = await anext(history, None)  # 3.11 fails on a tuple as the default
                page, more = read or ([], False)
                for each in page:
                    if each.get("latest_reply") and (each["ts"] in latest or each["ts"] not in known):
                        latest[each["ts"]] = Decimal(each["latest_reply"])
                if page and min(map(moment, page)) <= since:
                    self._whole.add("")
                    beyond += 1
                yield page
                if over := not more or beyond == LOOK_BACK_PAGES:
                    break
            for root in sorted(latest, key=latest.__getitem__, reverse=True):
                if latest[root] > since or root in active:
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

        async def call() -> Page:
            if not self._listening():
                raise ApiError("not enabled")
            return await self._api.page(
                self._place.channel, thread, oldest=str(oldest), latest=latest and str(latest), cursor=cursor
            )

        while True:
            try:
                page = await self._pacing.insist(
                    "replies" if thread else "history", call, urgent=self._urgent
                )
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
            # An empty answer vouches for nothing, as erasing cannot be undone.
            if not (cursor := page.cursor) and reached:
                self._whole.add(thread)
            yield page.messages, bool(cursor)
            if not cursor:
                return

    def _listening(self) -> bool:
        return self._inbox.listens(self._place)

    def _floor(self) -> Decimal:
        return stamp(enabled_since(self._inbox, self._place))

    def _since(self) -> Decimal:
        """The channel may have been disabled, and even enabled again, since the gap was found."""
        return max(self._gap.since, self._floor())


def stamp(seconds: float) -> Decimal:
    return Decimal(f"{seconds:.6f}")

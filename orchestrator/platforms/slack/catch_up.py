"""Reads what was said while the hub was not connected, which Slack does not reliably deliver later."""

import asyncio
import logging
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal

from orchestrator.platforms.base import Inbox
from orchestrator.platforms.slack.api import RETRY_SECONDS, Api, ApiError, Page, Payload
from orchestrator.platforms.slack.translation import PLATFORM, Translator, moment
from orchestrator.turns.messages import Place

log = logging.getLogger(__name__)

MAX_PAGES = 5
ATTEMPTS = 3
LOOK_BACK_SECONDS = 86_400
"""A thread may have been started on a message from before the gap."""


class CatchUp:
    def __init__(self, inbox: Inbox, api: Api, translator: Translator) -> None:
        self._inbox = inbox
        self._api = api
        self._translator = translator
        self._rounds: set[asyncio.Task[None]] = set()
        self._marked = asyncio.Event()
        self._behind: dict[str, asyncio.Task[None]] = {}

    def start(self) -> None:
        """Call when live delivery begins or resumes. The work is done in the background."""
        self._marked.clear()
        task = asyncio.create_task(self._round())
        self._rounds.add(task)
        task.add_done_callback(self._rounds.discard)

    async def wait(self, channel: str) -> None:
        """Return once a live message in the channel would overtake no missed one."""
        await self._marked.wait()
        if task := self._behind.get(channel):
            await asyncio.wait([task])

    async def close(self) -> None:
        rounds = [task for task in self._rounds if task.cancel()]
        await asyncio.gather(*rounds, return_exceptions=True)

    async def _round(self) -> None:
        try:
            marks: defaultdict[Place, dict[str, Decimal]] = defaultdict(dict)
            for place, message_id in await self._inbox.last_seen(PLATFORM):
                if place.workspace == self._translator.installation.workspace and self._inbox.listens(place):
                    marks[replace(place, thread="")][place.thread] = Decimal(message_id)
            async with asyncio.TaskGroup() as group:
                self._behind = {
                    place.channel: group.create_task(self._channel(place, seen))
                    for place, seen in marks.items()
                }
                self._marked.set()
        except Exception:
            log.exception("Could not catch up on Slack.")
            self._marked.set()

    async def _channel(self, place: Place, seen: dict[str, Decimal]) -> None:
        """`seen` holds the newest stored message by thread, and under "" that of the channel itself."""
        since = seen.get("", min(seen.values()))
        history = await self._history(place.channel, since)
        missed = [payload for payload in history if moment(payload) > since]
        threads = {root: mark for root, mark in seen.items() if root}
        for payload in history:
            if latest := payload.get("latest_reply"):
                threads.setdefault(payload["ts"], since)
                if Decimal(latest) <= threads[payload["ts"]]:
                    del threads[payload["ts"]]
        for root, mark in threads.items():
            missed += await self._replies(place.channel, root, mark)
        for message in await self._translator.messages(place, missed):
            if self._inbox.listens(message.place):
                await self._inbox.receive(message)

    async def _history(self, channel: str, since: Decimal) -> list[Payload]:
        found: list[Payload] = []
        cursor = None
        for _ in range(MAX_PAGES):
            page = await self._page(channel, "", max(since - LOOK_BACK_SECONDS, Decimal(0)), cursor)
            found += page.messages
            if not (cursor := page.cursor):
                return found
        if all(moment(payload) > since for payload in found):
            log.warning("Caught up on only the newest %d messages in Slack channel %s.", len(found), channel)
        return found

    async def _replies(self, channel: str, root: str, since: Decimal) -> list[Payload]:
        found: list[Payload] = []
        cursor = None
        for _ in range(MAX_PAGES):
            page = await self._page(channel, root, since, cursor)
            found += [payload for payload in page.messages if moment(payload) > since]
            if not (cursor := page.cursor):
                break
        return found

    async def _page(self, channel: str, thread: str, oldest: Decimal, cursor: str | None) -> Page:
        """Empty on failure: the rest of the channel is still worth having."""
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return await self._api.page(channel, thread, oldest=str(oldest), cursor=cursor)
            except ApiError as error:
                if error.final or attempt == ATTEMPTS:
                    if error.code != "thread_not_found":
                        log.warning("Could not catch up on Slack channel %s (%s).", channel, error)
                    break
                await asyncio.sleep(error.retry_seconds or RETRY_SECONDS)
        return Page([], None)

"""Names of people, channels and user groups. Events carry only ids, and a turn must not wait long."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

from orchestrator.platforms.slack.api import Api, ApiError, Payload
from orchestrator.platforms.slack.markup import CHANNEL, GROUP

log = logging.getLogger(__name__)

CAPACITY = 5000
PATIENCE_SECONDS = 1.0
KEEP_SECONDS = 3600.0
RETRY_SECONDS = 60.0
MAX_AT_ONCE = 8
"""For each channel. Posts share the connections, and would wait behind a crowd's names."""


@dataclass(slots=True)
class _Entry:
    name: str | None
    asked_at: float
    lookup: asyncio.Task[None]
    private: bool = False
    team: str | None = None
    is_person: bool = False


class Names:
    def __init__(self, api: Api, capacity: int = CAPACITY) -> None:
        self.on_channel: Callable[[str, str], None] = lambda channel, name: None
        """Is given the id and the name of each channel that has been looked up."""
        self._api = api
        self._capacity = capacity
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._turns: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._limited_until: dict[str, float] = {}

    def get(self, named: str, within: str = "") -> str | None:
        """A private channel is named only within itself, where every reader is a member."""
        entry = self._entries.get(named)
        if entry and entry.private and named != CHANNEL + within:
            return "private-channel"
        return entry.name if entry else None

    def team(self, user: str) -> str | None:
        entry = self._entries.get(user)
        return entry.team if entry else None

    def is_person(self, user: str) -> bool:
        """Only if Slack has said so."""
        return user in self._entries and self._entries[user].is_person

    def ask(self, wanted: Iterable[str], channel: str) -> None:
        """Start looking up those not known. An old name serves until its replacement arrives."""
        now = time.monotonic()
        for named in wanted:
            entry = self._entries.get(named)
            if entry is None or now - entry.asked_at > (KEEP_SECONDS if entry.name else RETRY_SECONDS):
                lookup = asyncio.create_task(self._look_up(named, channel, now + PATIENCE_SECONDS))
                self._entries[named] = (
                    replace(entry, asked_at=now, lookup=lookup) if entry else _Entry(None, now, lookup)
                )
            self._entries.move_to_end(named)
        while len(self._entries) > self._capacity:
            self._entries.popitem(last=False)[1].lookup.cancel()

    async def wait(self, wanted: Iterable[str]) -> None:
        """Patience runs from the start of a look-up, so a hung one delays a burst of messages only once."""
        for named in wanted:
            entry = self._entries.get(named)
            if entry and entry.name is None and not entry.lookup.done():
                seconds = entry.asked_at + PATIENCE_SECONDS - time.monotonic()
                if seconds > 0:
                    await asyncio.wait([entry.lookup], timeout=seconds)

    async def close(self) -> None:
        lookups = [entry.lookup for entry in self._entries.values() if entry.lookup.cancel()]
        await asyncio.gather(*lookups, return_exceptions=True)

    async def _look_up(self, named: str, channel: str, start_by: float) -> None:
        """Most of a crowd's are dropped, as nobody waits for them by their turn."""
        kind = next((each for each in (CHANNEL, GROUP) if named.startswith(each)), "")
        try:
            async with self._turns.setdefault(channel, asyncio.Semaphore(MAX_AT_ONCE)):
                if not self._limited_until.get(kind, 0) <= time.monotonic() <= start_by:
                    return
                name, found = await self._fetch(kind, named.removeprefix(kind))
        except ApiError as error:
            if error.code == "ratelimited":
                self._limited_until[kind] = time.monotonic() + (error.retry_seconds or 0)
            log.debug("Slack gave no name for %s (%s).", named, error)
            return
        if kind == CHANNEL and name and not found.get("is_mpim"):  # whose name lists its people
            self.on_channel(named.removeprefix(kind), name)
        if entry := self._entries.get(named):
            entry.name, entry.team = name or entry.name, found.get("team_id")
            entry.private = any(map(found.get, ("is_private", "is_im", "is_mpim")))
            entry.is_person = bool(found) and not kind and not found.get("is_bot")

    async def _fetch(self, kind: str, id: str) -> tuple[str | None, Payload]:
        """The name, and all that Slack says of it."""
        found: Payload
        if kind == CHANNEL:
            found = (await self._api.call("conversations_info", channel=id)).get("channel") or {}
            return found.get("name"), found
        if kind == GROUP:
            groups: list[Payload] = (await self._api.call("usergroups_list")).get("usergroups") or []
            found = next((each for each in groups if each.get("id") == id), {})
            return found.get("handle") or found.get("name"), found
        found = (await self._api.call("users_info", user=id)).get("user") or {}
        return name_in(found.get("profile") or {}) or name_in(found), found


def name_in(profile: Payload) -> str | None:
    return profile.get("display_name") or profile.get("real_name") or profile.get("name") or None

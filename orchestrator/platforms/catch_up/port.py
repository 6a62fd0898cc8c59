"""What catching up asks of a platform."""

from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, Protocol, TypeVar

from orchestrator.hub.ports import DIRECT_MESSAGES, Inbox
from orchestrator.turns.messages import Message, Place

T = TypeVar("T")
"""A message as the platform lists it."""

BATCH = 100
"""Messages handed to the hub at once, so that they share a commit."""

_INSTANT_SECONDS = 1e-6


@dataclass(frozen=True, slots=True)
class Gap:
    channel: Place
    since: float
    """Every later message is to be read."""
    threads: frozenset[str] = frozenset()
    """To be read even if the platform would not lead to them, as they are old or archived."""

    @classmethod
    def of(cls, places: Sequence[Place], at: float) -> "Gap":
        """From a message of that time on. The places are in one channel."""
        return cls(replace(places[0], thread=""), at - _INSTANT_SECONDS).including(places)

    def including(self, places: Iterable[Place]) -> "Gap":
        return replace(self, threads=self.threads | {place.thread for place in places if place.thread})

    def widen(self, other: "Gap | None") -> "Gap":
        if other is None:
            return self
        return Gap(self.channel, min(self.since, other.since), self.threads | other.threads)


class Entry(NamedTuple, Generic[T]):
    id: str
    edited: bool
    source: T


class Page(NamedTuple, Generic[T]):
    entries: Sequence[Entry[T]]
    ahead: bool = False
    """Older messages of the gap are still unread. From this page on, live messages do not wait."""
    refused: bool = False
    """The platform would not show some of the gap, which is worth reading again at the next connection."""


class History(Protocol[T]):
    platform: str
    overlap_seconds: float
    """How far a stored message may have overtaken others that were then lost."""

    def time_of(self, message_id: str) -> float:
        """0 for an id that is not the platform's."""

    def channels(self, stored: Iterable[Place], ids: Iterable[str]) -> Iterable[Place]:
        """This connection's channels, given those in the log, and the ids of enabled ones on any platform."""

    async def direct_conversations(self) -> Sequence[Place]:
        """As far as the platform lists them."""

    def read(self, gap: Gap, *, urgent: bool) -> AsyncIterator[Page[T]]:
        """Outlasts outages and rate limits. It is `urgent` if live messages are waiting."""

    async def translate(self, channel: Place, sources: list[T]) -> list[Message]:
        """What others said, oldest first."""

    def missing(self, place: Place, ids: Sequence[str]) -> AsyncIterator[str]:
        """As `Platform.missing`."""


def enabled_since(inbox: Inbox, channel: Place) -> float:
    return inbox.listening_since(DIRECT_MESSAGES if channel.direct else channel.channel)

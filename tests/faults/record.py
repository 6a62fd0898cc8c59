"""Everything that the judge is given."""

from collections import Counter
from dataclasses import dataclass, field

from tests.loopback.chats import Confided, Posted


@dataclass
class Sent:
    """A person's message. Ids are unique across both platforms."""

    ticket: str
    id: str
    channel: str
    thread: str
    person: str
    bot: str | None
    """Whom it addresses, or None for a colleague."""
    at: float
    enabled: bool = True
    route: object = None
    """The connection that delivered it, unless it was held back or its first delivery failed."""
    acked_at: float | None = None

    @property
    def conversation(self):
        return self.channel, self.thread, self.person


@dataclass(frozen=True)
class Entry:
    """What the hub's log says of one of its own posts."""

    question: str
    late: bool


@dataclass
class Record:
    sent: list[Sent] = field(default_factory=list)
    posts: list[Posted] = field(default_factory=list)
    """As the servers took them."""
    private: list[Confided] = field(default_factory=list)
    """What one person alone was shown."""
    stops: list[Sent] = field(default_factory=list)
    """Each "stop" that was typed."""
    stoppers: set[tuple[str, str]] = field(default_factory=set)
    """The channel and the person, wherever someone has asked to stop an answer of their own."""
    unwanted: set[str] = field(default_factory=set)
    """The tickets whose growing answer the asker has tried to stop."""
    approved: dict[str, float] = field(default_factory=dict)
    """By the id of a request's post, when an approver first pressed Approve."""
    corrected: set[str] = field(default_factory=set)
    """The ids of the messages whose correction the hub has confirmed."""
    bookings: list[str] = field(default_factory=list)
    """Tickets, as the desk took them."""

    stored: set[str] = field(default_factory=set)
    """The ids of people's messages in the database."""
    corrections: set[str] = field(default_factory=set)
    """The ids of those that have a correction there."""
    secrets_kept: list[str] = field(default_factory=list)
    """Posts and replies whose private words are still there."""
    entries: dict[str, Entry] = field(default_factory=dict)
    """By the id of the post."""
    unfinished: list[str] = field(default_factory=list)
    """Messages and replies that the database shows as still under way."""
    acked_unstored: set[str] = field(default_factory=set)
    """Acknowledged, yet not in the database straight after a kill."""

    exits: list[str] = field(default_factory=list)
    """Each time that a hub ended, or failed to come up, unasked."""
    kills: Counter = field(default_factory=Counter)
    faults: Counter = field(default_factory=Counter)
    grown: Counter = field(default_factory=Counter)
    """By platform, the streamed answers that showed before they were whole."""
    presses: Counter = field(default_factory=Counter)
    correcting: Counter = field(default_factory=Counter)
    """How the admins' commands ended."""

"""What a travel bot declares: its slots, how it searches, and how it words an offer."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bots import Bot
from bots.travel.dates import show_time
from bots.travel.slots import Reading, Slot, Values

TWEMOJI = "https://raw.githubusercontent.com/jdecked/twemoji/v15.1.0/assets/72x72/{}.png"


@dataclass(frozen=True, slots=True)
class Option:
    """Something on offer: a place, a train or a taxi."""

    id: str
    name: str
    blurb: str
    facts: Mapping[str, str]
    """Answers by topic of question."""
    shares: Mapping[str, Any] = field(default_factory=dict)
    """What the other bots may know about it."""


@dataclass(frozen=True, slots=True)
class Results:
    options: list[Option]
    """Never empty: with no match, these are the nearest, and the lead says so."""
    lead: str = ""
    fitting: int = 0
    """If set, only so many are offered at first. The others are there for "an earlier one"."""


class Domain(Bot):
    """The slots to fill, and the options to offer and book. `dialogue.TaskBot` adds the dialogue."""

    reads_files = False
    repeatable = True
    noun: str
    """What it finds, in the singular."""
    abilities: str
    """Completes "I can ..."."""
    slots: tuple[Slot, ...]
    """In the order of reading: an earlier slot has first claim on a phrase."""
    search_slots: tuple[str, ...]
    """Those that affect the options, in the order of asking."""
    booking_slots: tuple[str, ...] = ()
    """Those needed only to book, in the order of asking."""
    books = True
    visits_places = False
    """Whether "the hotel" or a place's name is one of its own details rather than a colleague's business."""

    @abstractmethod
    def search(self, reading: Reading) -> Results:
        """The options for `reading.values`, best first."""

    def summary(self, option: Option, values: Values) -> str:
        """The whole booking in a line."""
        return option.name

    def details(self, option: Option, values: Values) -> dict[str, str | None]:
        """What an offer tells the person, by slot, for the acts that a turn declares."""
        details = {}
        for name in (*self.search_slots, *self.booking_slots):
            value = values.get(name)
            if isinstance(value, dict):
                value = f"{'arrive' if value['arrive'] else 'leave'} {show_time(value['minutes'])}"
            elif name == "time" and isinstance(value, int):
                value = show_time(value)
            details[name] = str(value) if value else None
        return details

    def settle(self, reading: Reading) -> None:
        """After a message is read, add defaults to `values` and note any that clash in `problems`."""

    def has_enough(self, reading: Reading) -> bool:
        """Whether to make an offer although some search slots are open."""
        return False

    def slot(self, name: str) -> Slot:
        return next(slot for slot in self.slots if slot.name == name)

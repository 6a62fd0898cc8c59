"""The state of one bot's task, and the ways in which a turn can end."""

from dataclasses import dataclass, field

from bots import Turn
from bots.travel.bookings import Bookings
from bots.travel.domain import Domain
from bots.travel.intents import SERVICES, requested
from bots.travel.slots import Values
from bots.travel.trip import Trip
from bots.travel.words import Words

_BUTTONS = {"confirm": ("Yes", "No"), "cancel": ("Yes", "No")}
_INTENTS = {"offer": "RECOMMEND", "confirm": "CONFIRM"}


@dataclass
class Task:
    values: Values = field(default_factory=dict)
    asked: str = ""
    """A slot's name, or "offer", "confirm", "adjust", "cancel", "which" or "more"."""
    question: str = ""
    shown: list[str] = field(default_factory=list)
    offer: str = ""
    accepted: bool = False
    """The person wants to book, so details are being collected."""
    editing: str = ""
    """The reference of the booking that is being changed."""
    booked: str = ""
    """The reference of the booking that this task made."""
    target: str = ""
    """What "cancel" asks about (a reference), or what "which" asks for ("cancel" or "change")."""
    request: str = ""
    """The change that waits for the answer to "which"."""
    details: dict[str, str | None] = field(default_factory=dict)
    """What the offer comes to, by slot, to declare with a question about it."""

    @property
    def open(self) -> bool:
        return self.asked not in ("", "more")


class Exchange:
    """One message to one task bot."""

    def __init__(self, domain: Domain, turn: Turn) -> None:
        self.domain = domain
        self.turn = turn
        self.words = Words(turn.text)
        self.task = Task(**turn.state.get("task", {}))
        self.trip = Trip(turn)
        self.bookings = Bookings(turn, SERVICES[domain.name].prefix)
        self.notes: list[str] = []
        """Said in front of whatever ends the turn."""

    @property
    def wanted(self) -> bool:
        """Whether the message asks for this task bot's service."""
        return self.domain.name in requested(self.words.afresh())

    def ask(self, asked: str, question: str) -> None:
        self.task.asked, self.task.question = asked, question
        self.turn.ask(question, after=self._preamble().removesuffix("\n"), choices=_BUTTONS.get(asked, ()))
        if asked in _INTENTS:
            self.declare(_INTENTS[asked])
        else:
            self.turn.act("ELICIT", asked)
        self._save()

    def declare(self, intent: str) -> None:
        for slot, value in self.task.details.items():
            if value is not None or intent == "CONFIRM":
                self.turn.act(intent, slot, value)

    def ask_again(self, note: str = "") -> None:
        """Say something by the way, and return to the open question if there is one."""
        self.notes.append(note)
        if self.task.open:
            self.ask(self.task.asked, self.task.question)
        else:
            self.finish()

    def finish(self, note: str = "", *, offer_more: bool = True) -> None:
        self.notes.append(note)
        self.task.asked = "more" if offer_more else ""
        self.turn.say(
            f"{self._preamble()} {'Anything else?' if offer_more else ''}".replace("\n ", "\n").strip()
        )
        self.turn.done()
        self.turn.act("OFFER_MORE" if offer_more else "END")
        self._save()

    def _save(self) -> None:
        self.turn.state["task"] = dict(vars(self.task))
        self.trip.last_turn = self.domain.name, self.task.asked

    def _preamble(self) -> str:
        return " ".join(dict.fromkeys(filter(None, self.notes))).replace("\n ", "\n")

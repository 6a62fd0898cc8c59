"""A person's bookings with one bot, kept in `turn.memory`."""

import hashlib
from typing import TypedDict

from bots import Turn
from bots.travel.slots import Values

_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"


class Booking(TypedDict):
    reference: str
    option: str
    summary: str
    values: Values
    cancelled: bool


class Bookings:
    def __init__(self, turn: Turn, prefix: str) -> None:
        self._turn = turn
        self._prefix = prefix

    @property
    def _all(self) -> list[Booking]:
        bookings: list[Booking] = self._turn.memory.get("bookings", [])
        return bookings

    def upcoming(self) -> list[Booking]:
        today = self._turn.now.date().isoformat()
        return [b for b in self._all if not b["cancelled"] and b["values"]["day"] >= today]

    def get(self, reference: str) -> Booking | None:
        return next((booking for booking in self._all if booking["reference"] == reference), None)

    def save(self, option: str, summary: str, values: Values, *, replacing: str = "") -> Booking:
        reference = replacing or self._new_reference()
        booking = Booking(
            reference=reference, option=option, summary=summary, values=dict(values), cancelled=False
        )
        self._turn.memory["bookings"] = [*(b for b in self._all if b["reference"] != reference), booking]
        return booking

    def _new_reference(self) -> str:
        """The same for a turn that runs again. The leading digit tells a reference from a word."""
        first, *rest = hashlib.sha256(self._turn.id.encode()).digest()[:6]
        return f"{self._prefix}-{_ALPHABET[first % 8]}{''.join(_ALPHABET[n % len(_ALPHABET)] for n in rest)}"


def show(booking: Booking) -> str:
    return f"{booking['summary']} (`{booking['reference']}`)"

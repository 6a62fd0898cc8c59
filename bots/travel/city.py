"""The fictional city of Wrenmouth: its places and its railway lines."""

import tomllib
from dataclasses import dataclass
from datetime import time
from functools import cache
from pathlib import Path
from typing import Any

CITY = "Wrenmouth"


@dataclass(frozen=True, kw_only=True)
class Place:
    kind: str
    name: str
    area: str
    type: str
    """Hotel or guesthouse, a cuisine, or a sort of attraction."""
    short: str = ""
    """What people call it, if that is not just the name without a word such as "Hotel"."""
    address: str = ""
    postcode: str = ""
    phone: str = ""
    price: str = ""
    cost: int = 0
    """Pounds for a room, a meal or a ticket."""
    stars: int = 0
    parking: bool = False
    wifi: bool = False
    hours: str = ""
    note: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Line:
    town: str
    minutes: int
    fare: int
    outbound: time
    inbound: time
    every: int

    def departures(self, *, outbound: bool) -> range:
        """Minutes after midnight, for the trains that arrive on the same day."""
        first = self.outbound if outbound else self.inbound
        return range(first.hour * 60 + first.minute, 24 * 60 - self.minutes, self.every)


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("wrenmouth.toml").read_text(encoding="utf-8"))


@cache
def places() -> dict[str, Place]:
    kinds = ("hotel", "restaurant", "attraction", "terminal")
    return {row["name"]: Place(kind=kind, **row) for kind in kinds for row in _data()[kind]}


@cache
def lines() -> dict[str, Line]:
    return {row["town"]: Line(**row) for row in _data()["line"]}

"""Goals for the bundled bots. An outcome is checked against the stored booking and the city's own data."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

from bots import Bot, Probe, Turn
from bots.travel import BOTS
from bots.travel.city import CITY, lines, places
from bots.travel.dates import show_time
from orchestrator.lab.simulation.goals import Subject, Task, Wish
from orchestrator.lab.simulation.phrases import load
from orchestrator.turns.roster import Profile

NOW = datetime(2030, 3, 4, 9, tzinfo=UTC)

_WORDING = load("travel.toml")
_NUMBERS = ("two", "three", "four", "five", "six")
_SYNONYMS = {
    "centre": ("center", "middle"),
    "cheap": ("inexpensive", "budget"),
    "moderate": ("mid-priced", "reasonable"),
    "expensive": ("upmarket", "high-end"),
}
_SEARCHED = {
    "hotel": ("area", "price", "stars", "parking"),
    "restaurant": ("type", "area", "price"),
    "attraction": ("type", "area"),
}
_BOOKED = {
    "hotel": ("day", "nights", "people"),
    "restaurant": ("day", "people", "time"),
    "train": ("day", "time", "people"),
    "taxi": ("day", "time", "people"),
    "attraction": (),
}


class AtFixedTime(Bot):
    """A bundled bot for which it is always `NOW`, so that a seed gives the same run on any day."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self.repeatable, self.deadline_seconds = bot.repeatable, bot.deadline_seconds

    async def handle(self, turn: Turn) -> str | None:
        turn.now = NOW
        return await self._bot.handle(turn)

    def probe_level(self, probe: Probe) -> str | None:
        return self._bot.probe_level(probe)

    def probe_reply(self, probe: Probe, level: str) -> str | None:
        return self._bot.probe_reply(probe, level)


def is_bundled(code: Bot | None) -> bool:
    return isinstance(code, BOTS)


def travel_subject(profile: Profile, code: Bot) -> Subject | None:
    """None for the host, from which nobody sets out to get anything."""
    name = next(bot.name for bot in BOTS if isinstance(code, bot))
    return _Trip(profile, **_WORDING[name], noun=name.removesuffix("_bot")) if name in _WORDING else None


@dataclass
class _Trip(Subject):
    noun: str = ""

    @property
    def books(self) -> bool:
        return bool(_BOOKED[self.noun])

    @property
    def routing_only(self) -> bool:
        return False

    def draw(self, random: Random) -> Task:
        asked = random.sample(list(self.questions), random.choice((0, 1) if self.books else (1, 2)))
        wanted = self._venue(random) if self.noun in _SEARCHED else self._route(random)
        return Task(self, wanted | self.other_wishes(random), asked)

    def other_wishes(self, random: Random) -> dict[str, Wish]:
        journey = self.noun not in _SEARCHED
        drawn = {
            "day": _day(random),
            "nights": _count(random),
            "people": _count(random),
            "time": _journey_time(random) if journey else _clock(random.randrange(17 * 60, 22 * 60, 15)),
        }
        return {slot: drawn[slot] for slot in _BOOKED[self.noun]}

    def fault(self, task: Task | None, memory: Mapping[str, Any]) -> str | None:
        bookings = [booking for booking in memory.get("bookings", []) if not booking["cancelled"]]
        if len(bookings) != (due := int(task is not None and self.books)):
            return "it made a booking that nobody wanted" if len(bookings) > due else "it stored no booking"
        if task is None:
            return None
        item, values = (bookings[0]["option"], bookings[0]["values"]) if bookings else (task.item, {})
        got = self._facts(item, values)
        for slot, wish in task.wishes.items():
            if str(got.get(slot)) != wish.value:
                return f"the outcome has the wrong {slot}"
        if self.noun == "train" and not _train_fits(str(item), values):
            return "the train does not run at the time that was asked for"
        for slot in task.questions:
            about, answer = task.answers.get(slot, (None, ""))
            if not answer or self._facts(about, {}).get(slot if slot != "price" else "", "") not in answer:
                return f"it did not give the right {slot}"
        return None

    def _facts(self, item: str | None, values: Mapping[str, Any]) -> dict[str, Any]:
        facts = {**values, **(vars(places()[item]) if item in places() else {})}
        if isinstance(time := values.get("time"), dict):
            facts["time"] = f"{'arrive' if time['arrive'] else 'leave'} {show_time(time['minutes'])}"
        elif time:
            facts["time"] = show_time(time)
        return facts

    def _venue(self, random: Random) -> dict[str, Wish]:
        """Some of a real place's qualities, so that the goal can be met."""
        place = random.choice([place for place in places().values() if place.kind == self.noun])
        slots = [slot for slot in _SEARCHED[self.noun] if getattr(place, slot)]
        wishes = {}
        for slot in random.sample(slots, random.randint(1, min(3, len(slots)))):
            value = str(getattr(place, slot))
            spoken = ("parking", "a car park") if slot == "parking" else (value, value)
            wishes[slot] = Wish(value, spoken + _SYNONYMS.get(value, ()))
        return wishes

    def _route(self, random: Random) -> dict[str, Wish]:
        if self.noun == "train":
            ends = random.sample([CITY, random.choice(list(lines()))], 2)
        else:
            ends = random.sample(list(places()), 2)
        pairs = zip(("origin", "destination"), ends, strict=True)
        return {slot: Wish(name, (name, name.lower())) for slot, name in pairs}


def _train_fits(number: str, values: Mapping[str, Any]) -> bool:
    outbound = values["origin"] == CITY
    line, wish = lines()[values["destination" if outbound else "origin"]], values["time"]
    leaves = int(number[-4:-2]) * 60 + int(number[-2:])
    in_time = leaves + line.minutes <= wish["minutes"] if wish["arrive"] else leaves >= wish["minutes"]
    return bool(in_time and leaves in line.departures(outbound=outbound))


def _day(random: Random) -> Wish:
    day = NOW.date() + timedelta(random.randint(1, 6))
    weekday = f"{day:%A}"
    spoken = (weekday, weekday.lower(), f"this {weekday}", f"{day.day} March", f"the {day.day}th")
    return Wish(day.isoformat(), spoken)


def _count(random: Random) -> Wish:
    number = random.randint(2, 6)
    return Wish(str(number), (str(number), _NUMBERS[number - 2]))


def _clock(minutes: int) -> Wish:
    hour, minute = divmod(minutes, 60)
    short = f"{(hour - 1) % 12 + 1}{f':{minute}' if minute else ''}{'am' if hour < 12 else 'pm'}"
    return Wish(show_time(minutes), (show_time(minutes), short))


def _journey_time(random: Random) -> Wish:
    clock, end = _clock(random.randrange(10 * 60, 20 * 60, 15)), random.choice(("leave", "arrive"))
    forms = {
        "leave": ("leaving at {}", "departing {}", "setting off at {}"),
        "arrive": ("arriving by {}", "to get there by {}", "getting in before {}"),
    }
    return Wish(f"{end} {clock.value}", tuple(form.format(at) for form in forms[end] for at in clock.spoken))

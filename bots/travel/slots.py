"""The details that a bot collects, and the readers that find them in a message."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from bots.travel import dates
from bots.travel.intents import CHANGE, CORRECTION
from bots.travel.trip import Trip
from bots.travel.words import Unusable, Words, counted, pattern

Values = dict[str, Any]
"""By slot name. An empty list means "any", and None that the last answer could not be used."""

NUMBER = r"(?<![\d:./£$])(-?\d{1,9}(?:\.\d)?)(?![:/]\d|\.\d)"
_STATION_MINUTES = 10
_LATE_MINUTES = 22 * 60
_WE = r"(?:me|myself|i)"
_COMPANION = (
    r"(?:my|an?|our|his|her) (?:(?:best|old|older|elder|younger|little|big|baby|twin|work|business) )?"
    r"(?:(?:step|grand)-?)?(?:wife|husband|spouse|partner|fiancee?|other half"
    r"|(?:girl|boy)?friend|(?:flat|room)?mate"
    r"|m[uo]m(?:my)?|mother|dad(?:dy)?|father|sister|brother|sibling|son|daughter|child|kid|aunt(?:ie)?|uncle"
    r"|cousin|niece|nephew|grand[mp]a|gran(?:ny|dad)?|nan|colleague|co-?worker|boss|manager|client|neighbou?r"
    r"|parents)(?:[ -]in[ -]law)?"
)
_AND = r"(?:,? (?:and|plus|&|\+)|,) "
_COMPANY = rf"{_WE}(?:{_AND}{_COMPANION})+|(?:{_COMPANION}{_AND})+{_WE}"
_HEADS = r"people|persons?|ppl|pax|guests?|of us|tickets?|seats?|passengers?|diners?"
_ANY = r"(?:doesnt|dont|not) (?:really )?(?:matter|mind|care|important|an issue|a concern)"


@dataclass(slots=True)
class Reading:
    """One message, and all that a reader may consult."""

    bot: str
    words: Words
    now: datetime
    trip: Trip
    values: Values
    asked: str
    found: Values = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)

    def changed(self) -> set[str]:
        return {name for name, value in self.found.items() if self.values.get(name) != value}

    def current(self, slot: str) -> Any:
        return self.found.get(slot, self.values.get(slot))

    def same(self, detail: str, phrase: str) -> Any:
        """The detail that a phrase such as "same day" refers to, or None if the phrase is absent."""
        if not self.words.take(phrase):
            return None
        if entry := self.trip.recall(detail, self.words, self.bot):
            return entry[detail]
        raise Unusable("I don't have an earlier plan to take that from.")


Reader = Callable[[Reading], Any]


@dataclass(frozen=True, slots=True)
class Slot:
    name: str
    read: Reader
    question: str
    required: bool = True
    optional_answer: bool = False
    """Whether "doesn't matter" answers the question."""
    read_bare: Reader | None = None
    """Reads an answer that makes sense only after the question, such as "two"."""
    label: str = ""
    """The words by which people name the slot, as in "change the day"."""


def read_slots(slots: tuple[Slot, ...], reading: Reading) -> None:
    """Fill `found` and `problems`. Explicit phrases go first, then bare answers get what is left."""

    def attempt(slot: Slot, reader: Reader) -> None:
        if slot.name not in reading.found and slot.name not in reading.problems:
            try:
                if (value := reader(reading)) is not None:
                    reading.found[slot.name] = value
            except Unusable as problem:
                reading.problems[slot.name] = str(problem)

    for slot in slots:
        attempt(slot, slot.read)
    for slot in slots:
        if slot.name == reading.asked and slot.read_bare:
            attempt(slot, slot.read_bare)
    for slot in slots:
        if slot.name == "people" and slot.read_bare and reading.words.find(rf"for (?:just |only )?{NUMBER}"):
            attempt(slot, slot.read_bare)
        if slot.optional_answer and slot.label:
            waived = rf"(?:any|{_ANY}(?: about| what| which)?(?: the)?) (?:{slot.label})"
            unfussed = (
                rf"(?:no|dont have an?) (?:(?:{slot.label}) preference|particular (?:{slot.label})"
                rf"|preference (?:on|for|about)(?: the)? (?:{slot.label}))"
            )
            if reading.words.take(rf"{waived}|{unfussed}|(?:{slot.label})(?: is)? {_ANY}"):
                reading.found.setdefault(slot.name, [])


def take_choice(words: Words, synonyms: Mapping[str, str]) -> list[str] | None:
    """The acceptable values: "Thai or Indian" gives two, and "not Thai" all the others."""
    mentions = sorted((m.start(), value) for value, source in synonyms.items() for m in words.take(source))
    wanted: list[str] = []
    refused = []
    for start, value in mentions:
        if words.negated(start):
            refused.append(value)
        elif words.follows(r"(?:\bor|/)(?: (?:an?|the|in|maybe))*", start):
            wanted.append(value)
        else:
            wanted = [value]
    return wanted or ([value for value in synonyms if value not in refused] if refused else None)


def _within(number: float, most: int, noun: str) -> int:
    if number != int(number) or not 1 <= number <= most:
        raise Unusable(f"I can book for 1 to {counted(most, noun)}.")
    return int(number)


def _bare_count(most: int, noun: str) -> Reader:
    def read(reading: Reading) -> int | None:
        words = reading.words
        found = words.take_last(rf"(?<=for ){NUMBER}") or words.take_last(rf"(?<!at )(?<!by ){NUMBER}")
        return _within(float(found[1]), most, noun) if found else None

    return read


def _adjusted(reading: Reading, slot: str, units: str) -> int | None:
    """A count after "one more night", "add 2 people" or "one person fewer"."""
    if not (current := reading.values.get(slot)):
        return None
    count, sign = r"(?:\d{1,9}|an?)", "(?:more|extra|less|fewer)"
    found = reading.words.take_last(
        rf"(?:(?:add|by|remove) {count}(?: {sign})?|{count} {sign}|another) (?:{units})"
        rf"|{count} (?:{units}) {sign}"
    )
    if not found:
        return None
    step = int(digits[0]) if (digits := re.search(r"\d+", found[0])) else 1
    return int(current) + (-step if reading.words.has("less|fewer|remove|shorten|reduce") else step)


def people_slot(most: int, question: str = "For how many people?", *, required: bool = True) -> Slot:
    def read(reading: Reading) -> int | None:
        words = reading.words
        if (total := _adjusted(reading, "people", f"{_HEADS}|adults?|child|children|kids?")) is not None:
            return _within(total, most, "person")
        if groups := words.take(rf"{NUMBER} (?:adults?|child(?:ren)?|kids?|friends|others)"):
            speaker = bool(words.take(rf"{_WE} (?:and|plus|\+)|and {_WE}"))
            return _within(sum(float(group[1]) for group in groups) + speaker, most, "person")
        found = words.take_last(rf"{NUMBER} ?(?:train )?(?:{_HEADS})") or words.take_last(
            rf"(?:(?:party|group|family) of|we are|were|(?:people|guests) ?(?::|to|is)) {NUMBER}"
        )
        if found:
            return _within(float(found[1]), most, "person")
        if company := words.take_last(_COMPANY):
            others = pattern(_COMPANION).findall(company[0])
            return _within(1 + sum(2 if "parents" in other else 1 for other in others), most, "person")
        if words.take("both of us|a couple|double room"):
            return 2
        if words.take(
            r"(?:just|only) (?:for |be )?(?:me|myself)|(?:by|for) myself|^me\W*$|alone|solo|single room"
            r"|on my own"
        ):
            return 1
        same = reading.same(
            "people", r"same (?:(?:number|group|amount) of )?(?:people|group|party)|and people"
        )
        return same and _within(same, most, "person")

    label = "people|party|guests|tickets|passengers"
    return Slot("people", read, question, required, read_bare=_bare_count(most, "person"), label=label)


def day_slot(question: str, *, required: bool = True) -> Slot:
    def read(reading: Reading) -> str | None:
        today = reading.now.date()
        if found := reading.words.take_last(dates.DAY):
            day = dates.to_date(found, today)
            if found[0] == found["weekday"] and (planned := reading.values.get("day")):
                day = dates.same_week(day, date.fromisoformat(planned))
            return dates.bookable(day, today).isoformat()
        same: str | None = reading.same("day", r"(?:same|that) (?:day|date|night|evening)|and day")
        return same

    def read_bare(reading: Reading) -> str | None:
        if reading.words.take(r"now|asap"):
            return reading.now.date().isoformat()
        found = reading.words.take(r"^(?:on )?(?:the )?(\d\d?)\W*$")
        return dates.day_of_month(int(found[0][1]), reading.now.date()).isoformat() if found else None

    return Slot("day", read, question, required, read_bare=read_bare, label="day|date")


def nights_slot(most: int) -> Slot:
    """Read before the day, since it takes the second half of "Friday to Sunday"."""

    def read(reading: Reading) -> int | None:
        words = reading.words
        if (total := _adjusted(reading, "nights", "nights?|days?")) is not None:
            return _within(total, most, "night")
        stay = _read_stay(reading)
        if found := words.take_last(rf"(?<!in ){NUMBER}[ -]?(night|nite|day|week)s?"):
            stay = float(found[1]) * (7 if found[2] == "week" else 1)
        elif found := words.take_last(r"(?<!in )(?:a|a single|just the) (night|week|fortnight)(?! on| from)"):
            stay = {"night": 1, "week": 7, "fortnight": 14}[found[1]]
            if found[1] == "night" and words.follows(r"\d+(?: pounds| quid)?|\bmuch.*", found.start()):
                return None
        return None if stay is None else _within(stay, most, "night")

    return Slot("nights", read, "For how many nights?", read_bare=_bare_count(most, "night"), label="nights")


def _read_stay(reading: Reading) -> float | None:
    words, today = reading.words, reading.now.date()
    for source in dates.SHORT_RANGE:
        if found := words.take_last(source):
            first = dates.calendar_date(f"{found['first']} {found['month']}", today)
            try:
                reading.found["day"] = dates.bookable(first, today).isoformat()
            except Unusable as problem:
                reading.problems["day"] = str(problem)
            return int(found["last"]) - int(found["first"])
    days = words.find(dates.DAY)
    if not days:
        return None
    *earlier, last = days
    leaving = words.follows(
        r"\b(?:until|till?|through|thru|(?:check\w* ?-?out|leav\w+)(?: on)?)", last.start()
    )
    ranged = earlier and words.follows(r"\bto|-|between .* and", last.start()) and not words.has(CHANGE)
    answering = reading.asked == "nights" and words.follows(r"^to", last.start())
    start = dates.to_date(earlier[-1], today).isoformat() if earlier else reading.values.get("day")
    if not (leaving or ranged or answering):
        return None
    words.blank(*last.span())
    if not start:
        return None
    first = date.fromisoformat(start)
    end = dates.to_date(last, first if last["weekday"] or last["nth"] else today)
    return (end - first).days or (7 if last["weekday"] else 0)


def take_time(reading: Reading, *, bare: bool, near: int) -> tuple[int, re.Match[str]] | None:
    words = reading.words
    mentions = dates.find_times(words, bare=bare)
    if bare and (words.has(CORRECTION) or not reading.current("people")):
        mentions = [found for found in mentions if not words.follows(r"\bfor", found.start())]
    for found in mentions:
        words.blank(*found.span())
    for found in reversed(mentions):
        if not words.negated(found.start()):
            if reading.current("day") == reading.now.date().isoformat():
                near = max(near, dates.minutes_now(reading.now) + 6 * 60)
            return dates.to_minutes(found, words, near=near), found
    return None


def journey_time_slot(question: str, *, optional_answer: bool) -> Slot:
    """A time to leave or to arrive, as {"minutes", "arrive"}."""

    def read(reading: Reading, *, bare: bool = False) -> Values | None:
        words, before = reading.words, reading.values.get("time") or {}
        there = [
            e
            for e in reading.trip.entries
            if "time" in e and e.get("place", "") == reading.current("destination")
        ]
        booking = there[0] if there else reading.trip.recall("time", words, reading.bot)
        day = reading.current("day")
        that_day = booking if not day or booking.get("day", day) == day else {}
        near = before.get("minutes") or that_day.get("time") or 12 * 60 + 30
        if before and near >= _LATE_MINUTES and words.has(dates.show_time(near - 12 * 60)):
            near -= 12 * 60  # to say "11:30" again is to object to 23:30
        if not (optional_answer or booking or day):
            near = dates.minutes_now(reading.now) + 6 * 60
        if soon := words.take_last(r"in (?:(\d{1,3}) (min|hour|hr)\w*|(half )?an hour)"):
            wait = int(soon[1]) * (1 if soon[2] == "min" else 60) if soon[1] else 30 if soon[3] else 60
            return _from_now(reading, wait)
        if timed := take_time(reading, bare=bare, near=near):
            cues = re.findall(
                r"\b(?:(arriv|(?:get|gets|getting|be) (?:\w+ )?(?:there|to|in|at)\b)|leav|depart"
                r"|pick|set(?:ting)? (?:off|out)|after\b)",
                words.text[: timed[1].start()],
            )
            deadline = words.follows(r"\b(?:by|before)", timed[1].start())
            arrive = bool(cues[-1]) if cues else deadline or before.get("arrive", False)
            if words.follows(r"\bthe", timed[1].start()):
                arrive = False
            return {"minutes": timed[0], "arrive": arrive, "latest": arrive or deadline}
        if words.take(
            r"(?:in|on) time|(?:for|by|before|make) (?:my|our|the|that) (?:\w+ )?(?:booking"
            r"|reservation|booked time)"
        ):
            if not booking or booking["bot"] == reading.bot:
                raise Unusable("I don't know the time of that booking.")
            if "day" in booking:
                reading.found.setdefault("day", booking["day"])
            margin = _STATION_MINUTES if booking["bot"] == "train_bot" else 0
            return {"minutes": booking["time"] - margin, "arrive": True, "latest": True}
        if words.take(
            r"(?<!not )right (?:now|away)|now\W*$|^now please|asap|as soon as|immediately|next train"
        ):
            return None if words.has("not|for now") or words.has("book it") else _from_now(reading, 5)
        if part := words.find(r"(?<!good )(morning|afternoon|evening)|(first|earliest|last) (?:train|one)"):
            if part[-1][2] and not words.has(r"earliest|(?:first|last) train"):
                return None
            words.blank(*part[-1].span())
            name = part[-1][1] or part[-1][2]
            hour = {"morning": 8, "afternoon": 13, "evening": 18, "last": 24}.get(name, 0)
            if optional_answer:
                return {"minutes": hour * 60, "arrive": False, "latest": name == "last"}
        return None

    return Slot(
        "time",
        read,
        question,
        optional_answer=optional_answer,
        read_bare=lambda reading: read(reading, bare=True),
        label="time",
    )


def _from_now(reading: Reading, wait: int) -> Values | None:
    days, minutes = divmod(dates.minutes_now(reading.now) + wait, dates.DAY_MINUTES)
    reading.found.setdefault("day", date.fromordinal(reading.now.toordinal() + days).isoformat())
    return {"minutes": minutes, "arrive": False, "latest": False}


def reject_past_time(reading: Reading, minutes: int | None) -> None:
    today = reading.values.get("day") == reading.now.date().isoformat()
    if today and minutes is not None and minutes < (now := dates.minutes_now(reading.now)):
        reading.problems["time"] = (
            f"{dates.show_time(minutes)} has passed today: it's {dates.show_time(now)} now."
        )

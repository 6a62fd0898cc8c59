"""Taxis between places in the city."""

import zlib
from functools import cache

from bots.travel.city import CITY, lines, places
from bots.travel.dates import minutes_now, show_day, show_time
from bots.travel.dialogue import TaskBot
from bots.travel.domain import TWEMOJI, Option, Results
from bots.travel.place_names import find_elsewhere, find_names
from bots.travel.route import Stop, route_slots
from bots.travel.slots import Reading, Values, day_slot, journey_time_slot, people_slot, reject_past_time
from bots.travel.words import counted

_CARS = ("blue Skoda", "silver Toyota", "black Volvo", "white Kia", "red Ford")
_COMPASS = {"centre": (0, 0), "north": (0, 1), "south": (0, -1), "east": (1, 0), "west": (-1, 0)}
_KINDS = {
    "hotel": "hotel|guesthouse|room",
    "restaurant": "restaurant|dinner|lunch",
    "attraction": "attraction|museum|gallery|park|college|theatre|cinema|(?:night ?)?club|pool|boat|church",
}
_COVERAGE = (
    f"I drive within {CITY}: name a place such as Gull House or Ravenscar Castle, the station, the airport, "
    "the harbour, or an address such as 4 Mill Lane."
)


@cache
def _streets() -> dict[str, str]:
    return {place.address.partition(" ")[2]: place.area for place in places().values() if place.address}


def _area(name: str) -> str:
    if name in places():
        return places()[name].area
    return _streets().get(name.lstrip("0123456789 "), "centre")


def _planned(reading: Reading) -> dict[str, str]:
    """The places under discussion with the other bots, by kind, the latest first."""
    return {places()[e["place"]].kind: e["place"] for e in reading.trip.entries if "place" in e}


def _join_plans(reading: Reading, latest: list[str]) -> None:
    """Read "between the two places". The ride ends at the restaurant, unless the message leaves from it."""
    if len(latest) < 2:
        reading.problems["origin"] = "I don't know which two places you mean."
        return
    destination, origin = sorted(latest, key=lambda name: places()[name].kind != "restaurant")
    there = f"{_KINDS[places()[destination].kind]}|{destination.lower()}"
    if reading.words.has(rf"(?:leav\w+|from) (?:the )?(?:{there})"):
        origin, destination = destination, origin
    reading.found.update(origin=origin, destination=destination)


def _find_stops(reading: Reading) -> list[Stop]:
    words, planned = reading.words, _planned(reading)
    stops = []

    def add(start: int, end: int, name: str = "", problem: str = _COVERAGE) -> None:
        words.blank(start, end)
        stops.append(Stop(start, end, name, problem))

    for found in words.find(rf"(?:\d{{1,3}} )?(?:{'|'.join(_streets()).lower()})"):
        add(*found.span(), found[0].title())
    for place in places().values():
        if place.kind == "terminal":
            for found in words.find(rf"(?:{CITY.lower()} |train |railway )?{place.type}"):
                add(*found.span(), place.name)
    for mention in find_names(words):
        if mention.name in lines():
            add(mention.start, mention.end, problem=f"{mention.name} is a train ride away. {_COVERAGE}")
        elif mention.name != CITY:
            add(mention.start, mention.end, mention.name)
            words.take(r"(?<=~ )(?:hotel|guesthouse|restaurant)")
    for found in words.find(r"(?:town|city) centre|centre|downtown|(?<=to )town"):
        add(*found.span(), "the city centre")
    if words.take(r"between (?:the |these |those )?(?:2|both|them|places|locations)|(?:both|the 2) places"):
        _join_plans(reading, list(planned.values())[:2])
    for kind, nouns in _KINDS.items():
        for found in words.find(rf"(?:{nouns})(?! booking| reservation)"):
            if not words.follows(r"in time for(?: \w+)?|\bafter|\bbefore", found.start()):
                add(*found.span(), planned.get(kind, ""), f"I don't know which {kind} you mean: name it.")
    if planned and words.has(r"(?:me|us|taxi|cab) there|get there(?! by| at| in time)"):
        reading.found.setdefault("destination", next(iter(planned.values())))
    if words.has(r"(?:for|to|catch) (?:my|our|the) train(?! station)"):
        reading.found.setdefault("destination", f"{CITY} Station")
    for mention in find_elsewhere(words):
        add(mention.start, mention.end)
    for found in words.find(r"home|(?:my|the) (?:house|office|place)|(?<=to )work"):
        add(*found.span())
    return stops


class TaxiBot(TaskBot):
    name = "taxi_bot"
    display_name = "Taxi"
    aliases = ("taxis", "taxibot", "cab")
    avatar_url = TWEMOJI.format("1f695")
    description = "Books a taxi or cab to drive you from one place in town to another."
    examples = (
        "I need a taxi",
        "cab to the station please",
        "Can you book a taxi from the hotel to the restaurant?",
        "I'll also want a taxi to get between the two places",
        "pick me up at Gull House at 6pm",
        "I need a ride to the airport tomorrow morning",
        "Could you get us a car that arrives at the restaurant in time for my booking?",
        "We'd like to leave the museum by 16:30, so please order a taxi for then",
        "call me a cab",
        "How much is a taxi from the station to the harbour?",
        "can someone drive us back to the hotel after dinner",
        "Book a taxi for four, and send me the car type and contact number",
        "cancel my taxi",
        "Can you change my pickup time?",
    )
    noun = "taxi"
    abilities = f"book, change and cancel taxis within {CITY}"
    visits_places = True
    slots = (
        *route_slots(
            _find_stops,
            origin="Where shall I pick you up?",
            destination="Where are you going?",
            unknown=_COVERAGE,
        ),
        day_slot("Which day is that?"),
        people_slot(8, required=False),
        journey_time_slot("What time would you like to leave, or arrive by?", optional_answer=False),
    )
    search_slots = ("origin", "destination", "time", "day", "people")

    def settle(self, reading: Reading) -> None:
        values, wish = reading.values, reading.values.get("time")
        if values.get("origin") and values["origin"] == values.get("destination"):
            if {"origin", "destination"} <= reading.found.keys():
                reading.problems["destination"] = "The ride would start and end at the same place."
            else:
                del values["origin" if "destination" in reading.found else "destination"]
        if not (wish and values.get("origin") and values.get("destination")):
            return
        if "day" not in values:
            ends = (values["origin"], values["destination"])
            plans = [e for e in reading.trip.entries if e.get("place") in ends and "day" in e]
            if plans:
                values["day"] = max(plans, key=lambda plan: "time" in plan)["day"]
            elif _pick_up(values) >= minutes_now(reading.now):
                values["day"] = reading.now.date().isoformat()
        if _pick_up(values) < 0:
            reading.problems["time"] = "That means leaving the night before, so give me a pick-up time."
        else:
            reject_past_time(reading, _pick_up(values))

    def search(self, reading: Reading) -> Results:
        values = reading.values
        minutes, leaves = _minutes(values), _pick_up(values)
        large = (values.get("people") or 1) > 4
        fare = 4 + minutes // 2 + 5 * large
        car = "grey minibus" if large else _CARS[zlib.crc32(values["origin"].encode()) % len(_CARS)]
        facts = {
            "price": f"The fare is £{fare}.",
            "duration": f"It takes about {minutes} minutes.",
            "times": f"It picks you up at {show_time(leaves)} and arrives at {show_time(leaves + minutes)}.",
            "id": f"The car is a {car}.",
            "phone": "The driver's number is 01632 960999.",
        }
        facts["about"] = facts["id"]
        facts["booked"] = f"Look for a {car}. {facts['phone']}"
        return Results([Option("taxi", "a taxi", "", facts, {"time": leaves, "cost": fare})])

    def summary(self, option: Option, values: Values) -> str:
        party = f" for {counted(values['people'], 'person')}" if values.get("people") else ""
        leaves = _pick_up(values)
        return (
            f"a taxi{party} from **{values['origin']}** to **{values['destination']}** "
            f"on {show_day(values['day'])}, "
            f"leaving at {show_time(leaves)} and arriving by {show_time(leaves + _minutes(values))}, "
            f"£{option.shares['cost']}"
        )


def _minutes(values: Values) -> int:
    (x1, y1), (x2, y2) = (_COMPASS[_area(values[end])] for end in ("origin", "destination"))
    return 10 + 5 * (abs(x1 - x2) + abs(y1 - y2))


def _pick_up(values: Values) -> int:
    minutes: int = values["time"]["minutes"]
    return minutes - _minutes(values) if values["time"]["arrive"] else minutes

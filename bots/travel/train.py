"""Trains. Every line runs to or from the city, so a journey between two towns has one change."""

from dataclasses import dataclass

from bots.travel.city import CITY, lines, places
from bots.travel.dates import minutes_now, show_day, show_time
from bots.travel.dialogue import TaskBot
from bots.travel.domain import TWEMOJI, Option, Results
from bots.travel.place_names import find_elsewhere, find_names
from bots.travel.route import Stop, route_slots
from bots.travel.slots import Reading, Values, day_slot, journey_time_slot, people_slot
from bots.travel.words import counted, listing

_CHANGE_MINUTES = 5


@dataclass(frozen=True, slots=True)
class Journey:
    leaves: int
    arrives: int
    fare: int


def _journeys(origin: str, destination: str) -> list[Journey]:
    if CITY in (origin, destination):
        line = lines()[destination if origin == CITY else origin]
        return [Journey(at, at + line.minutes, line.fare) for at in line.departures(outbound=origin == CITY)]
    onward = _journeys(CITY, destination)
    by_arrival = {}
    for first in _journeys(origin, CITY):
        if second := next((j for j in onward if j.leaves >= first.arrives + _CHANGE_MINUTES), None):
            by_arrival[second.arrives] = Journey(first.leaves, second.arrives, first.fare + second.fare)
    return list(by_arrival.values())


def _network() -> str:
    return f"My trains link {CITY} with {listing(lines())}."


def _find_stops(reading: Reading) -> list[Stop]:
    words = reading.words
    stops = [Stop(m.start, m.end, CITY if m.name in places() else m.name) for m in find_names(words)]
    stops += [Stop(*m.span(), CITY) for m in words.find(r"(?<=from )here|(?<=to )(?:town|the city)")]
    for stop in stops:
        words.blank(stop.start, stop.end)
    unknown = [(m.start, m.end) for m in find_elsewhere(words)]
    unknown += [
        m.span(1) for m in words.find(r"(?:trains?|tickets?) (?:to|from) ([a-z]{4,})(?= ~| on| at|\W*$)")
    ]
    problem = f"That isn't on my timetable. {_network()}"
    return stops + [Stop(start, end, problem=problem) for start, end in dict(unknown).items()]


class TrainBot(TaskBot):
    name = "train_bot"
    display_name = "Train"
    aliases = ("trains", "trainbot", "rail")
    avatar_url = TWEMOJI.format("1f686")
    description = "Looks up train times and fares, and books train tickets."
    examples = (
        "I need a train",
        "train to Ashwick tomorrow morning",
        "Are there any trains from Brackenford on Friday that arrive by 10:30?",
        "when's the next train to Kingsreach?",
        "I'm looking for a train that leaves after 17:00 on Sunday",
        "Book two rail tickets to Caldermere please",
        "I'll be departing from Dunhollow on Tuesday and going to Wrenmouth",
        "How long is the train journey, and how much is a ticket?",
        "I have a meeting in Elderport at noon on Monday, so which train should I catch?",
        "Can you help me find a train to London?",
        "what time is the last train back",
        "I also need a train on the same day for the same people",
        "cancel my train tickets",
        "Could I switch to a later train?",
    )
    noun = "train"
    abilities = "look up trains, and book, change and cancel tickets"
    search_slots = ("destination", "origin", "day", "time")
    booking_slots = ("people",)

    def __init__(self) -> None:
        self.slots = (
            *route_slots(
                _find_stops,
                origin="Where are you leaving from?",
                destination="Where are you going?",
                unknown=_network(),
            ),
            day_slot("Which day are you travelling?"),
            people_slot(20, "How many tickets?"),
            journey_time_slot("What time would you like to leave, or arrive by?", optional_answer=True),
        )

    def settle(self, reading: Reading) -> None:
        values = reading.values
        if values.get("origin") and values["origin"] == values.get("destination"):
            del values["origin" if "destination" in reading.found else "destination"]
        for end, other in (("origin", "destination"), ("destination", "origin")):
            if end not in values and values.get(other) not in (None, CITY):
                values[end] = CITY
        if all(values.get(name) for name in ("origin", "destination", "day")) and not self._running(reading):
            reading.problems["day"] = "Today's last train has gone."

    def search(self, reading: Reading) -> Results:
        journeys, wish = self._running(reading), reading.values.get("time") or {"minutes": 0}

        def slack(journey: Journey) -> int:
            difference: int = (journey.arrives if wish.get("arrive") else journey.leaves) - wish["minutes"]
            return -difference if wish.get("latest") else difference

        journeys.sort(key=lambda journey: (slack(journey) < 0, abs(slack(journey))))
        options = [self._option(journey, reading.values) for journey in journeys]
        fitting = sum(slack(journey) >= 0 for journey in journeys)
        route = f"{reading.values['origin']} to {reading.values['destination']}"
        lead = f"{route} on {show_day(reading.values['day'])}:"
        return Results(
            options, lead if fitting else f"No train fits that time. The nearest from {lead}", fitting
        )

    def summary(self, option: Option, values: Values) -> str:
        return (
            f"{counted(values['people'], 'ticket')} for **{option.name}** from {values['origin']} to "
            f"{values['destination']} on {show_day(values['day'])}, "
            f"£{option.shares['cost'] * values['people']} in all"
        )

    def _running(self, reading: Reading) -> list[Journey]:
        values = reading.values
        earliest = minutes_now(reading.now) if values["day"] == reading.now.date().isoformat() else 0
        return [j for j in _journeys(values["origin"], values["destination"]) if j.leaves >= earliest]

    def _option(self, journey: Journey, values: Values) -> Option:
        origin, destination = values["origin"], values["destination"]
        leaves, arrives = show_time(journey.leaves), show_time(journey.arrives)
        number = f"{origin[0]}{destination[0]}{leaves.replace(':', '')}"
        direct = CITY in (origin, destination)
        facts = {
            "price": f"A ticket is £{journey.fare}.",
            "duration": f"It takes {journey.arrives - journey.leaves} minutes.",
            "times": f"It leaves {origin} at {leaves} and reaches {destination} at {arrives}.",
            "return": "Tickets are one way. Once this is booked, ask me for a train back.",
            "id": f"It's train {number}.",
            "changes": "It's direct." if direct else f"You change at {CITY}.",
        }
        facts["about"] = " ".join(facts[topic] for topic in ("times", "changes", "price", "id"))
        blurb = f"arrives {arrives}, £{journey.fare}" + ("" if direct else f", change at {CITY}")
        shares = {"time": journey.leaves, "cost": journey.fare}
        return Option(number, f"the {leaves}", blurb, facts, shares)

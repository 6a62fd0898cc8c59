"""Places to visit. None needs booking."""

from dataclasses import replace

from bots.travel import venues
from bots.travel.city import CITY, Place
from bots.travel.domain import TWEMOJI
from bots.travel.slots import Reading

_TYPES = {
    "museum": "museums?|galler(?:y|ies)|art|exhibitions?",
    "park": "(?<!car )parks?|gardens?|outdoors?|nature",
    "college": "colleges?|university",
    "landmark": r"landmarks?|architect\w+|church(?:es)?|cathedral|castles?|abbey|histor\w+",
    "theatre": "theatres?|a play|a show|concerts?(?: ?halls?)?|entertainment",
    "cinema": "cinemas?|movies?|films?",
    "nightclub": "(?:night ?)?clubs?|nightlife|clubbing|dancing|live music",
    "swimming pool": "(?:swimming ?)?pools?|swim(?:ming)?|lido",
    "boat trip": "boats?(?: trips?)?|boating|cruises?|punting",
}
_OCCASIONS = {
    r"rain\w*|wet|indoors?|bad weather": {"museum", "theatre", "cinema"},
    r"kids?|child(?:ren)?|family|toddlers?": {"museum", "park", "cinema", "swimming pool", "boat trip"},
}
_TYPE = venues.type_slot(
    _TYPES,
    "What sort of place: a museum, a park, a landmark, a theatre, or some nightlife?",
    lacking="zoos?|aquariums?|casinos?|(?:theme|amusement|water) parks?|sports?|stadium|bowling|golf",
    apology=f"{CITY} has nothing of that sort.",
)


def _read_type(reading: Reading) -> list[str] | None:
    """The sorts of place that are named, or else those that suit the weather and the company."""
    named: list[str] | None = _TYPE.read(reading)
    if named or "name" in reading.found:
        return named
    suitable = [types for occasion, types in _OCCASIONS.items() if reading.words.take_last(occasion)]
    if not suitable:
        return None
    fitting = set.intersection(*suitable)
    return sorted(fitting.intersection(reading.values.get("type") or ()) or fitting)


class AttractionBot(venues.VenueBot):
    name = "attraction_bot"
    display_name = "Attraction"
    aliases = ("attractions", "attractionbot", "sights")
    avatar_url = TWEMOJI.format("1f3db")
    description = (
        "Suggests attractions: museums, parks, colleges, theatres, nightlife and other places to visit."
    )
    examples = (
        "What is there to see in town?",
        "I'm looking for a museum in the centre",
        "things to do on a rainy afternoon",
        "Can you recommend an attraction on the east side?",
        "any good parks?",
        "I'd like some places to go while I'm here, maybe some entertainment",
        "What's the entrance fee for Ravenscar Castle?",
        "We want to visit a college or look at some old architecture",
        "is there a cinema or a theatre nearby",
        "Where can we go dancing? A nightclub would be good",
        "I need information about a place called the Marlow Gallery",
        "We have a free morning and the kids would love a boat trip or a swimming pool",
        "sightseeing ideas please",
        "I also want something fun to do in the same area as the hotel",
    )
    noun = "attraction"
    abilities = f"suggest places to visit in {CITY}, with prices, addresses and opening hours"
    cost_unit = "a ticket"
    books = False
    slots = (
        venues.name_slot("attraction"),
        venues.BUDGET,
        venues.AREA,
        replace(_TYPE, read=_read_type),
        venues.PRICE,
    )
    search_slots = ("name", "type", "area", "price", "budget")
    gives_way = ("price", "budget", "area", "type")

    def describe(self, place: Place) -> str:
        return f"a {place.type}"

    def has_enough(self, reading: Reading) -> bool:
        return super().has_enough(reading) or any(reading.values.get(n) is not None for n in self.gives_way)

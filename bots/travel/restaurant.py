"""Restaurants and tables."""

from bots.travel import venues
from bots.travel.city import CITY, Place
from bots.travel.dates import show_day, show_time
from bots.travel.domain import TWEMOJI, Option
from bots.travel.slots import Reading, Slot, Values, day_slot, people_slot, reject_past_time, take_time
from bots.travel.words import Unusable, counted

_FIRST_TABLE, _LAST_TABLE = 11 * 60, 22 * 60 + 30
_HOURS = f"Tables are from {show_time(_FIRST_TABLE)} to {show_time(_LAST_TABLE)}."
_CUISINES = {
    "british": "british|english|fish and chips|(?:gastro)?pub",
    "chinese": "chinese|chineese|dim sum|noodles",
    "french": "french",
    "greek": "greek|mediterranean",
    "indian": "indian|curry",
    "italian": "ital+ian|italain|pizza|pizzeria|pasta",
    "japanese": "japanese|sushi|ramen",
    "mexican": "mexican|tacos?|burritos?",
    "seafood": "sea ?food|fish",
    "spanish": "spanish|tapas",
    "thai": "thai",
    "vegetarian": "vegetarian|vegan|veggie",
}
_SERVED = "|".join(_CUISINES.values())
_LACKING = (
    r"korean|vietnamese|turkish|lebanese|portuguese|german|polish|russian|american|african|ethiopian|moroccan"
    r"|swiss|caribbean|brazilian|persian|european|asian|international|burgers?|steak(?:house)?|bbq|kebabs?"
    rf"|(?!{_SERVED}|clean)[a-z]{{2,}}(?:an|ese|ish)(?= food| restaurant| cuisine)"
)


def _read_time(reading: Reading, *, bare: bool = False) -> int | None:
    timed = take_time(reading, bare=bare, near=16 * 60 + 30)
    if (
        not timed
        and bare
        and (meal := reading.words.take_last("(lunch)(?: ?time)?|dinner(?: ?time)?|evening"))
    ):
        return 13 * 60 if meal[1] else 19 * 60
    if timed and not _FIRST_TABLE <= timed[0] <= _LAST_TABLE:
        raise Unusable(_HOURS)
    return timed[0] if timed else None


class RestaurantBot(venues.VenueBot):
    name = "restaurant_bot"
    display_name = "Restaurant"
    aliases = ("restaurants", "restaurantbot")
    avatar_url = TWEMOJI.format("1f37d")
    description = "Finds restaurants and other places to eat, and books tables."
    examples = (
        "I'm looking for a restaurant",
        "table for 4 on Friday at 7",
        "Can you find a cheap Italian place in the centre?",
        "where should we eat tonight?",
        "I'd like an expensive place to dine on the south side of town",
        "Is there anywhere that serves Thai food?",
        "We're celebrating a birthday on Saturday and want somewhere nice for dinner, six of us",
        "I need the address of a restaurant called Jade Lantern",
        "I'm hungry, any good curry nearby?",
        "I also want a moderately priced Chinese restaurant in the same area as the hotel",
        "book lunch for two tomorrow",
        "sushi recommendations?",
        "Please reserve a table at Trattoria Lucia",
        "cancel my dinner reservation",
        "Can I move my table to 8pm?",
    )
    noun = "restaurant"
    abilities = f"find restaurants in {CITY}, and book, change and cancel tables"
    cost_unit = "a head"
    slots = (
        venues.name_slot("restaurant"),
        venues.BUDGET,
        day_slot("For which day?"),
        people_slot(20),
        Slot("time", _read_time, "At what time?", read_bare=lambda r: _read_time(r, bare=True), label="time"),
        venues.type_slot(
            _CUISINES,
            "What kind of food would you like?",
            lacking=_LACKING,
            apology=f"{CITY} has no such restaurant.",
        ),
        venues.AREA,
        venues.PRICE,
    )
    search_slots = ("name", "type", "area", "price", "budget")
    booking_slots = ("day", "people", "time")
    gives_way = ("price", "area", "budget", "type")

    def describe(self, place: Place) -> str:
        price = {"cheap": "a cheap", "moderate": "a mid-priced", "expensive": "an expensive"}[place.price]
        return f"{price} {venues.show_type(place.type)} restaurant"

    def hours(self, place: Place) -> str:
        return _HOURS

    def settle(self, reading: Reading) -> None:
        super().settle(reading)
        reject_past_time(reading, reading.values.get("time"))

    def summary(self, option: Option, values: Values) -> str:
        return (
            f"a table at **{option.name}** for {counted(values['people'], 'person')} "
            f"on {show_day(values['day'])} at {show_time(values['time'])}"
        )

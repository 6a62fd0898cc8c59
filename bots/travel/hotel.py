"""Hotels and guesthouses."""

from bots.travel import venues
from bots.travel.city import CITY, Place
from bots.travel.dates import show_day
from bots.travel.domain import TWEMOJI, Option
from bots.travel.slots import Reading, Slot, Values, day_slot, nights_slot, people_slot
from bots.travel.words import Unusable, counted


def _read_stars(reading: Reading) -> list[int] | None:
    words = reading.words
    found = words.take_last(
        r"(?:(\d) ?(?:or|to|-) ?)?(\d{1,3})\+?[ -]?stars?|(?:rating|stars?) (?:of|is) (\d)|rated (\d)"
    )
    if not found:
        return None
    stars = int(found[2] or found[3] or found[4])
    if stars > 5:
        raise Unusable("Places here have 2 to 5 stars.")
    if words.has(r"at least|or (?:more|better|above|higher)|and (?:up|above)|minimum|\d\+"):
        return list(range(stars, 6))
    return list(range(min(int(found[1] or stars), stars), stars + 1))


def _read_bare_stars(reading: Reading) -> list[int] | None:
    found = reading.words.take_last("[2-5]")
    return [int(found[0])] if found else None


def _read_rooms(reading: Reading) -> int | None:
    found = reading.words.take_last(r"(\d{1,9}) (?:double |single |twin )?rooms?")
    if found and not 1 <= int(found[1]) <= 12:
        raise Unusable("I can book up to 12 rooms.")
    return int(found[1]) if found else None


def _read_type(reading: Reading) -> list[str] | None:
    """People say "hotel" for any place to stay, so it is a filter only when set against a guesthouse."""
    words = reading.words
    if words.has(r"hotel or (?:a )?guesthouse|guesthouse or (?:a )?hotel"):
        return []
    if found := words.take(r"guesthouses?|b ?& ?b|bed and breakfast"):
        return ["hotel" if words.negated(found[-1].start()) else "guesthouse"]
    return (
        ["hotel"] if words.has(r"(?:prefer|rather have|proper|type of) (?:a )?hotel|hotel instead") else None
    )


class HotelBot(venues.VenueBot):
    name = "hotel_bot"
    display_name = "Hotel"
    aliases = ("hotels", "hotelbot")
    avatar_url = TWEMOJI.format("1f3e8")
    description = "Finds and books hotels, guesthouses and other places to stay."
    examples = (
        "I need a hotel",
        "I'm looking for a place to stay in the north of town",
        "Can you find me a cheap guesthouse with free parking?",
        "book a room for two for 3 nights from Friday",
        "Any 4 star hotels in the centre with wifi?",
        "We're visiting next month and need somewhere to sleep, ideally moderately priced",
        "Could you tell me about a hotel called Highcombe Manor?",
        "got a room for tonight?",
        "I also need accommodation in the same area as the restaurant",
        "Is there a nice B&B on the west side?",
        "Hi, I'd like an expensive hotel, and it should include internet and parking",
        "where can I stay this weekend",
        "Does Gull House have free wifi?",
        "Please cancel my hotel reservation",
        "can I change my room booking to four nights",
    )
    noun = "hotel"
    abilities = f"find, book, change and cancel places to stay in {CITY}"
    cost_unit = "a night"
    slots = (
        venues.name_slot("hotel"),
        venues.BUDGET,
        Slot(
            "stars",
            _read_stars,
            "How many stars?",
            required=False,
            optional_answer=True,
            read_bare=_read_bare_stars,
            label="stars?|rating",
        ),
        Slot("rooms", _read_rooms, "", required=False),
        nights_slot(30),
        day_slot("Which day do you arrive?"),
        people_slot(12),
        venues.AREA,
        venues.PRICE,
        Slot("type", _read_type, "", required=False),
        venues.amenity("parking", "parking|car park"),
        venues.amenity("wifi", "wifi|internet"),
    )
    search_slots = ("name", "area", "price", "budget", "stars", "type", "parking", "wifi")
    booking_slots = ("day", "nights", "people")
    gives_way = ("type", "stars", "area", "price", "wifi", "parking", "budget")

    def describe(self, place: Place) -> str:
        return f"a {place.stars}-star {place.type}"

    def hours(self, place: Place) -> str:
        return "Check-in is from 15:00, and check-out is by 11:00."

    def summary(self, option: Option, values: Values) -> str:
        rooms = max(values.get("rooms") or 1, (values["people"] + 1) // 2)
        total = option.shares["cost"] * rooms * values["nights"]
        return (
            f"**{option.name}** for {counted(values['people'], 'person')}, "
            f"{counted(values['nights'], 'night')} from {show_day(values['day'])}, "
            f"£{total} for {counted(rooms, 'room')}"
        )

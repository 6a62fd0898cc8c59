"""Searching the city's places: the part that the hotel, restaurant and attraction bots share."""

from abc import abstractmethod
from collections.abc import Mapping
from itertools import combinations

from bots.travel.city import CITY, Place, places
from bots.travel.dialogue import TaskBot
from bots.travel.domain import Option, Results
from bots.travel.place_names import find_elsewhere, find_names, take_unknown_name
from bots.travel.slots import Reading, Slot, Values, take_choice
from bots.travel.words import Unusable, listing

_AREAS = {
    "north": "north(?:ern|side)?",
    "south": "south(?:ern|side)?",
    "east": "east(?:ern|side)?",
    "west": "west(?:ern|side)?",
    "centre": "centre|central(?:ly)?|down ?town|middle(?! of the (?!town|city)| price| range| eastern| one)",
}
_PRICES = {
    "moderate": r"moderate(?:ly)?|mid[- ]?(?:range|priced?)|medium|average|reasonabl[ey]",
    "cheap": r"cheap(?:ly|er(?= price))?|inexpensive"
    r"|(?<!my )(?<!our )budget|affordable|low[- ](?:cost|price)",
    "expensive": r"expensive|luxur(?:y|ious)|upscale|upmarket|(?<!i )(?<!we )fancy|posh|high[- ]end|pricey",
}
_LABELS = {"type": "type", "wifi": "wifi", "stars": "star rating", "price": "price range"}


def name_slot(kind: str) -> Slot:
    def read(reading: Reading) -> str | None:
        words, chosen = reading.words, None
        for mention in find_names(words):
            words.blank(mention.start, mention.end)
            if place := places().get(mention.name):
                if place.kind != kind:
                    reading.found["area"] = [place.area]
                elif not words.negated(mention.start):
                    chosen = place.name
        if elsewhere := find_elsewhere(words):
            words.blank(elsewhere[0].start, elsewhere[0].end)
            raise Unusable(f"I only cover {CITY}, so I can't look in {elsewhere[0].name}.")
        if not chosen and take_unknown_name(words):
            raise Unusable(f"I don't know a place of that name in {CITY}, but I can suggest one.")
        return chosen

    return Slot("name", read, "", required=False)


def _read_area(reading: Reading) -> list[str] | None:
    words = reading.words
    if area := take_choice(words, _AREAS):
        return area
    for place in places().values():
        if place.kind == "terminal" and words.take(
            rf"(?:near|by|close to|next to) the (?:train )?{place.type}"
        ):
            return [place.area]
    same = reading.same(
        "area",
        r"same (?:area|part|side|location|neighbou?rhood)|and area|near ?by|close by"
        r"|(?:near|close to|next to) (?:there|it|(?:the|my|our) (?:hotel|guesthouse"
        r"|restaurant|attraction|museum))",
    )
    return [same] if same else None


def _read_price(reading: Reading) -> list[str] | None:
    if reading.words.take(r"(?:not|nothing) (?:too|very|so) (?:expensive|pricey|fancy)"):
        return ["free", "cheap", "moderate"]
    if reading.words.find("(?:less|too) expensive"):
        return None
    if price := take_choice(reading.words, _PRICES):
        return price
    if reading.bot == "attraction_bot" and reading.words.take("free(?! parking| time)"):
        return ["free"]
    same = reading.same("price", r"same price|and price")
    return [same] if same else None


def _read_budget(reading: Reading) -> int | None:
    found = reading.words.take_last(
        r"(?:under|below|less than|up to|max|at most|budget (?:is"
        r"|of)) [£$€]?(\d{1,5})(?! ?(?:people|stars?|nights?))"
        r"(?: pounds| quid)?|[£$€](\d{1,5})|(\d{1,5}) (?:pounds|quid)"
    )
    if not found:
        return None
    reading.found.setdefault("price", [])
    return int(found[1] or found[2] or found[3])


AREA = Slot(
    "area",
    _read_area,
    f"Which part of {CITY}: north, south, east, west or the centre?",
    optional_answer=True,
    label="area|location|part of town",
)
PRICE = Slot(
    "price", _read_price, "Cheap, moderate or expensive?", optional_answer=True, label="price(?: range)?"
)
BUDGET = Slot("budget", _read_budget, "", required=False)


def type_slot(synonyms: Mapping[str, str], question: str, *, lacking: str, apology: str) -> Slot:
    """A cuisine or a sort of attraction. `lacking` matches those that people ask for and the city lacks."""

    def read(reading: Reading) -> list[str] | None:
        missing = reading.words.take_last(lacking)
        if (chosen := take_choice(reading.words, synonyms)) or not missing:
            return chosen
        raise Unusable(f"{apology} The choice is {listing(map(show_type, synonyms), 'or')}.")

    def read_bare(reading: Reading) -> None:
        if reading.words.has(r"what|which|options|choices?"):
            raise Unusable(f"The choice is {listing(map(show_type, synonyms), 'or')}.")

    label = "cuisines?|food|types?|kinds?"
    return Slot("type", read, question, optional_answer=True, read_bare=read_bare, label=label)


def amenity(name: str, source: str) -> Slot:
    def read(reading: Reading) -> list[bool] | None:
        words = reading.words
        if not (found := words.take(source)):
            return None
        waived = words.follows(
            r"\b(?:no|not|without|dont|doesnt|wont)\b(?:(?!but)[^.,?!]){0,35}(?<!and free )",
            found[-1].start(),
        ) or words.has(rf"(?:{source}) (?:is |are )?(?:not|isnt|doesnt|optional)")
        return [] if waived else [True]

    return Slot(name, read, "", required=False)


def show_type(name: str) -> str:
    return (
        name.title()
        if name.endswith(("an", "ese", "ish", "ch", "ai", "ek")) and name != "vegetarian"
        else name
    )


class VenueBot(TaskBot):
    """`noun` is the kind of place that it searches."""

    cost_unit: str
    gives_way: tuple[str, ...]
    """The filters, in the order in which they are relaxed when nothing matches."""

    @abstractmethod
    def describe(self, place: Place) -> str:
        """What sort of place it is, as in "a 4-star guesthouse"."""

    def settle(self, reading: Reading) -> None:
        if reading.found.get("name"):
            for name in self.gives_way:
                reading.values.pop(name, None)
        elif reading.found.keys() & set(self.gives_way):
            reading.values.pop("name", None)

    def details(self, option: Option, values: Values) -> dict[str, str | None]:
        known = vars(places()[option.id])
        return super().details(option, values) | {n: str(known[n]) for n in self.search_slots if n in known}

    def has_enough(self, reading: Reading) -> bool:
        values = reading.values
        asking = reading.words.has(r"recommend\w*|suggest\w*|favou?rite|surprise me|you (?:choose|pick)")
        narrowed = sum(values.get(name) is not None for name in self.gives_way) > 2
        return bool(values.get("name") or asking or narrowed or len(self._matching(values)) <= 3)

    def search(self, reading: Reading) -> Results:
        values = reading.values
        if name := values.get("name"):
            return Results([self._option(places()[name])])
        filters = [name for name in self.gives_way if values.get(name)]
        for count in range(len(filters) + 1):
            for relaxed in combinations(filters, count):
                if found := self._matching({k: v for k, v in values.items() if k not in relaxed}):
                    if "budget" in relaxed:
                        found.sort(key=lambda place: place.cost)
                    differences = [_LABELS.get(name, name) for name in relaxed]
                    caveat = (
                        differences
                        and f"Nothing matches all of that. The nearest, {listing(differences)} aside:"
                    )
                    return Results([self._option(place) for place in found], caveat or "")
        raise LookupError(f"the city has no {self.noun}")

    def _matching(self, values: Values) -> list[Place]:
        wanted = {name: values[name] for name in self.gives_way if name != "budget" and values.get(name)}
        return [
            place
            for place in places().values()
            if place.kind == self.noun
            and all(getattr(place, name) in accepted for name, accepted in wanted.items())
            and place.cost <= (values.get("budget") or place.cost)
        ]

    def _option(self, place: Place) -> Option:
        what = f"{self.describe(place)} in the {place.area}"
        cost = f"£{place.cost} {self.cost_unit}" if place.cost else "free"
        extras = [name for name in ("parking", "wifi") if name in self.gives_way and getattr(place, name)]
        facts = {
            "about": f"{place.note[:1].upper()}{place.note[1:]}." if place.note else "",
            "type": f"It's {what}.",
            "price": f"It's {cost}, in the {place.price} range." if place.cost else "Entry is free.",
            "address": f"It's at {place.address}, {place.postcode}, in the {place.area}.",
            "phone": f"The phone number is {place.phone}.",
            "parking": "It has free parking." if place.parking else "It has no parking.",
            "wifi": "It has free wifi." if place.wifi else "It has no wifi.",
            "hours": self.hours(place),
        }
        facts["times"] = facts["hours"]
        if place.stars:
            facts["stars"] = f"It has {place.stars} stars."
        blurb = f"{what}, {cost}" + (f", with free {listing(extras)}" if extras else "")
        shares = {"place": place.name, "area": place.area, "price": place.price, "cost": place.cost}
        return Option(place.name, place.name, blurb, facts, shares)

    def hours(self, place: Place) -> str:
        return f"It's open daily, {place.hours}."

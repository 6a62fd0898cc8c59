"""Finding the names of places and towns in a message, typos included."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from bots.travel.city import CITY, lines, places
from bots.travel.words import Words, normalise

_SUFFIX = r" (?:hotel|house|lodge|inn|cottage|museum|college|park|theatre|gallery|manor|grange|court|rooms)$"
_ORDINARY = {"beacon hill", "pavilion", "founders", "lifeboat"}
_REAL_TOWNS = (
    "london|cambridge|oxford|manchester|birmingham|liverpool|leeds|(?:new )?york|bristol|brighton|edinburgh"
    "|glasgow|cardiff|dublin|belfast|newcastle|norwich|leicester|peterborough|stevenage|ely|stansted|heathrow"
    "|gatwick|kings (?:cross|lynn)|broxbourne|bishops stortford|sheffield|nottingham|paris|berlin|rome|madrid"
    "|barcelona|amsterdam|brussels|lisbon|vienna|tokyo|boston|chicago|seattle|san francisco|los angeles"
    "|toronto|sydney"
)


@dataclass(frozen=True, slots=True)
class Mention:
    name: str
    start: int
    end: int


@cache
def _spellings() -> dict[str, str]:
    spellings = {town.lower(): town for town in (CITY, *lines())}
    for name, place in places().items():
        if place.kind != "terminal":
            full = normalise(name).removeprefix("the ")
            spellings[full] = name
            if place.short:
                spellings[place.short] = name
            if (short := re.sub(_SUFFIX, "", full)) not in _ORDINARY:
                spellings[short] = name
    return spellings


@lru_cache(maxsize=16384)
def _nearest(phrase: str) -> tuple[str, int] | None:
    """The known spelling that a phrase is, and its number of typos."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    known = [spelling for spelling in _spellings() if spelling[0] == phrase[0]]
    typos = 0 if len(phrase) < 6 else 1 if len(phrase) < 12 else 2
    near = process.extractOne(phrase, known, scorer=OSA.distance, score_cutoff=typos)
    return (near[0], int(near[1])) if near and (not near[1] or len(near[0]) > 6) else None


def find_names(words: Words) -> list[Mention]:
    """The places and towns named in what is left of a message, in order."""
    spellings = _spellings()
    tokens = list(re.finditer("[a-z]+", words.rest))
    guesses = []
    for first, token in enumerate(tokens):
        for last in tokens[first : first + 3]:
            phrase = words.rest[token.start() : last.end()]
            if near := _nearest(phrase):
                guesses.append((3 * near[1] - len(phrase), token.start(), last.end(), near[0]))
    found: list[Mention] = []
    for _, start, end, spelling in sorted(guesses):
        if all(end <= other.start or other.end <= start for other in found):
            found.append(Mention(spellings[spelling], start, end))
    return sorted(found, key=lambda mention: mention.start)


def find_elsewhere(words: Words) -> list[Mention]:
    """Towns that are not on the map: well-known ones, and unknown proper names after "in", "to" or "from"."""
    proper = re.findall(r"\b(?:in|to|from) ([A-Z][a-z]{2,20})\b", words.original)
    source = "|".join([_REAL_TOWNS, *(name.lower() for name in proper if not _is_ordinary(name.lower()))])
    return [Mention(m[0].title(), *m.span()) for m in re.finditer(rf"\b(?:{source})\b", words.rest)]


def take_unknown_name(words: Words) -> bool:
    """Whether what is left names a place: "called ...", a chain, or capitals as in "book the Grand Plaza"."""
    proper = re.findall(
        r"\b(?:at|about|book|with|of|[Tt]he) (?:[Tt]he )?([A-Z][a-z]{2,20}(?: [A-Z][a-z]{2,20}){1,2})\b",
        words.original,
    )
    proper += re.findall(r"\b(?:at (?:[Tt]he )?|(?:book|about) the )([A-Z][a-z']{2,20})", words.original)
    for name in map(normalise, proper):
        if name in words.rest and not any(_is_ordinary(word) for word in name.split()):
            return bool(words.take(name))
    called = r"(?:called|named|the name is) (?:(?! (?:for|in|on|at|and|please)\b)[^.,?!~])+"
    return bool(words.take(f"{called}|ritz|hilton|savoy|marriott|holiday inn|mcdonalds|nandos"))


def _is_ordinary(word: str) -> bool:
    return bool(
        re.fullmatch(
            r"the|town|city|book|go|leave|arrive|north|south|east|west|centre|\w+day|tomorrow|\w+(?:uary|ber)"
            r"|march|april|may|june|july|august|\w+(?:ian|ese|ish)|thai|french|greek|mexican|free|restaurant|noon|midday|christmas|least",
            word,
        )
    )

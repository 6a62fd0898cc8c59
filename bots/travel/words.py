"""A message in a plain, regular form, from which readers take what they understand.

Taking a phrase blanks it, so the "2" of "2 nights" cannot also be read as a party of two, and what
remains shows whether a "yes" came with anything that nobody understood.
"""

import re
import unicodedata
from collections.abc import Iterable
from copy import copy
from functools import lru_cache

from bots.travel.spelling import mend

MAX_CHARACTERS = 1200

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 20 + 10 * n for n, word in enumerate(_TENS.split())
}
_REWRITES = (
    (r"['’`*_]", ""),
    (r"[–—−]", "-"),
    (r"👍|✅|👌|:\+1:|:thumbsup:", " yes "),
    (r"👎|❌", " no "),
    (r"\s*\n\s*", " . "),
    (r"\s+", " "),
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (r"(?<![a-z])([ap])\.m\b\.?", r"\1m"),
    (r"\bcenter\b", "centre"),
    (r"\btheater", "theatre"),
    (r"\bguest ?-?house", "guesthouse"),
    (r"\benterance", "entrance"),
    (r"\brec+om+en\w*", "recommend"),
    (r"\bwi[- ]fi\b", "wifi"),
    (r"\b(do|does|did|is|would) not\b", r"\1nt"),
    (r"\b(?:tomm?orr?ow|tmrw?|2moro)\b", "tomorrow"),
    (r"\b(?:rest[aeu]+r[aeu]+n?t|restraunt)", "restaurant"),
    (r"\b(?:a )?couple (?:of )?(?=nights|days|people|tickets|weeks|hours)", "2 "),
    (r"\b(?:half a dozen)\b", "6"),
    (r"\b(?:a )?dozen\b", "12"),
)
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_DAYS = {word: n for n, word in enumerate(_ORDINALS.split(), 1)} | {"thirtieth": 30}
_MONTH_START = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_SCALES = {"hundred": 100, "thousand": 1000, "million": 1_000_000}
_NEGATION = r"\b(?:not|instead of|rather than|except|other than|anything but|anywhere but|dont (?:want|like))"
_PRONOUN_ONE = (
    r"(?<!for )(?<!just )(?<!only )"
    r"(?<!\bat )(?<!add )(?<!by )(?<!after )(?<!to )(?<!make it )(?<!number )(?<=[a-z] )"
    r"one\b(?! (?:more|extra|less|fewer) (?:night|person|ticket|guest))"
    r"(?![ -](?:night|day|week|person|adult|child|guest|ticket|seat|star|hour|room|pm|am|oclock|thirty))"
)


class Unusable(Exception):
    """A detail was understood but cannot be used. The message tells the person what would work."""


@lru_cache(maxsize=1024)
def pattern(source: str) -> re.Pattern[str]:
    """Compile on first use, which keeps importing the bots quick."""
    return re.compile(rf"(?<![a-z0-9])(?:{source})(?![a-z0-9])")


def _day_number(found: re.Match[str]) -> str:
    """An ordinal as digits, unless it may be a pick from a list, as in "the second one"."""
    number = _DAYS[found[2]] + _NUMBERS.get(found[1], 0)
    before, after = found.string[: found.start()], found.string[found.end() :]
    dated = re.match(f" (?:of )?(?:{_MONTH_START})", after) or re.search(
        rf"\b(?:(?:{_MONTH_START})\w*(?: the)?|on the) $", before[-20:]
    )
    return f"{number}th" if number > 3 or dated else found[0]


def normalise(text: str) -> str:
    """Lower case, with no accents or apostrophes, and numbers as digits."""
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)).lower()
    text = mend(text)
    for old, new in _REWRITES:
        text = re.sub(old, new, text)
    text = pattern(rf"(?:(twenty|thirty)[ -])?({'|'.join(_DAYS)})").sub(_day_number, text)
    text = pattern(_PRONOUN_ONE).sub("ONE", text)
    text = pattern("|".join(_NUMBERS)).sub(lambda word: f"<{_NUMBERS[word[0]]}>", text)
    text = re.sub(r"<([2-9])0>[ -]<([1-9])>", r"<\1\2>", text)
    text = re.sub(r"<(\d+)>", r"\1", text)
    text = pattern(rf"(?:(\d{{1,3}}) |a )?({'|'.join(_SCALES)})").sub(
        lambda big: str(int(big[1] or 1) * _SCALES[big[2]]), text
    )
    return text.lower().strip()


class Words:
    def __init__(self, text: str) -> None:
        self.clipped = len(text) > MAX_CHARACTERS
        if self.clipped:
            half = MAX_CHARACTERS // 2
            text = f"{text[:half].rpartition(' ')[0]}\n{text[-half:].partition(' ')[2]}"
        self.original = text
        self.text = normalise(text)[: 2 * MAX_CHARACTERS]
        self.rest = self.text

    def afresh(self) -> "Words":
        """A copy with nothing taken."""
        fresh = copy(self)
        fresh.rest = fresh.text
        return fresh

    def has(self, source: str) -> re.Match[str] | None:
        """Search the whole message, taken or not."""
        return pattern(source).search(self.text)

    def find(self, source: str) -> list[re.Match[str]]:
        return list(pattern(source).finditer(self.rest))

    def take(self, source: str) -> list[re.Match[str]]:
        found = self.find(source)
        for match in found:
            self.blank(*match.span())
        return found

    def take_last(self, source: str) -> re.Match[str] | None:
        """Take every mention, and return the one that stands: "4, not 3" and "3, I mean 4" both give 4."""
        return next((m for m in reversed(self.take(source)) if not self.negated(m.start())), None)

    def blank(self, start: int, end: int) -> None:
        self.rest = self.rest[:start] + "~" * (end - start) + self.rest[end:]

    def follows(self, source: str, position: int) -> bool:
        """Whether the text just before a position ends with a phrase."""
        return bool(re.search(rf"(?:{source})\s*$", self.text[max(0, position - 50) : position]))

    def negated(self, position: int) -> bool:
        return self.follows(rf"{_NEGATION}(?: (?:on|at|in|for|to|from|the|an?|too|so))*", position)

    def left_over(self) -> list[str]:
        return re.findall(r"[^\W_]+", self.rest)


def listing(items: Iterable[str], conjunction: str = "and") -> str:
    *most, last = items
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def counted(number: int, noun: str) -> str:
    plural = "people" if noun == "person" else f"{noun}s"
    return f"{number} {noun if number == 1 else plural}"

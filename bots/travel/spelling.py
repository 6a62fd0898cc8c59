"""Mends a slip of the finger in the words that carry a request: two letters swapped, one doubled or lost."""

import re
from functools import cache

_KEY_WORDS = """
monday tuesday wednesday thursday friday saturday sunday tonight january february march april august september
october november december three four five seven eight nights night people guests passengers tickets party
hotel hotels guesthouse room accommodation lodging stars star parking table dinner lunch train trains taxi
minicab attraction sightseeing museum theatre cinema college landmark nightclub swimming north south east west
centre center middle cheap budget inexpensive moderate reasonable expensive upmarket british chinese french
greek indian italian japanese mexican seafood spanish thai vegetarian leave leaving departing arrive arriving
getting before going book reserve cancel change please thanks correct ahead actually instead preference matter
whatever another different address postcode phone number price entrance opening hours journey recommend
station airport harbour much long open park boat
"""
_REAL_WORDS = re.compile(
    "tree|there|thee|fur|for|sven|seen|guess|tale|diner|trans|tai|theater|eats?|wet|geek|gong|tanks|chap|pone"
    "|log|bat|bot|muh"
)


@cache
def _slips() -> dict[str, str]:
    words, slips = _KEY_WORDS.split(), {}
    for word in words:
        for at in range(1, len(word) - 1):
            head, first, second, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
            for middle in (second + first, second, first * 2 + second):
                slips[head + middle + tail] = word
    return {slip: word for slip, word in slips.items() if not (slip in words or _REAL_WORDS.fullmatch(slip))}


def mend(text: str) -> str:
    return re.sub(r"[a-z]{3,}", lambda word: _slips().get(word[0], word[0]), text)

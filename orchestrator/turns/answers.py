"""Reads the answer to the hub's own two questions: "move on, or end?" and "shall I pass it on?".

Only a message that holds nothing else counts. Anything longer is routed like any other.
"""

import re
from typing import Literal

Answer = Literal["go_on", "end", "accept", "dismiss"]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_YES = _words("yes yeah yep yup y sure ok okay k alright fine please absolutely definitely ahead 👍")
_NO = _words("no nope nah n not dont never skip cancel forget later")
_GO_ON = _words("on continue resume proceed back going sorry kidding joking where")
_END = _words("end stop quit exit bye goodbye done finish finished leave close over enough")
_THANKS = _words("thanks thank thx cheers")
_FILLER = _THANKS | _words(
    "a about all along and apologies be bad can carry chat conversation do for get go good great ha haha "
    "here i id ill im is it its just keep left let lets like lol mind move my need now of off oh pass pick "
    "rather right s so sounds task that thats the then there this to um up us want was we well were will "
    "with would you"
)
_OPENS_WITH_YES = re.compile(r"\W*(?:yes|yeah|yep|yup|sure)\b", re.IGNORECASE)


def _said(text: str) -> set[str]:
    """The words of a message that is nothing but an answer. Otherwise none."""
    words = set(re.findall(r"\w+|👍", re.sub("['’]", "", text.casefold())))
    return words if words <= _YES | _NO | _GO_ON | _END | _FILLER else set()


def is_bare(text: str) -> bool:
    return bool(_said(text))


def is_thanks(text: str) -> bool:
    return bool(_said(text) & _THANKS)


def opens_with_yes(text: str) -> bool:
    return bool(_OPENS_WITH_YES.match(text))


def after_red(text: str) -> Answer | None:
    words = _said(text)
    negated = bool(words & {"dont", "not"})
    if words & _END:
        return "go_on" if negated else "end"
    if words & _GO_ON:
        return "end" if negated else "go_on"
    if words & _NO:
        return "end"
    return "go_on" if words & _YES else None


def after_offer(text: str) -> Answer | None:
    words = _said(text)
    if words & _NO:
        return "dismiss"
    if opens_with_yes(text):
        return "accept"
    agrees = words & _YES or {"go", "on"} <= words or {"do", "it"} <= words or {"sounds", "good"} <= words
    return "accept" if agrees and not words & (_THANKS | _END) else None

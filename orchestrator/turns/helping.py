"""Whether a colleague has taken over in a thread.

It is read off the thread's latest lines, so it needs no state of its own: it is the same after a restart and
in a replay, and deleting the colleague's message undoes it. The cues are English. With none, a newcomer's
line that no bot answers counts as help.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import takewhile

from orchestrator.turns.addressing import own_words
from orchestrator.turns.conversation import LINES
from orchestrator.turns.expecting import spoken_to_since
from orchestrator.turns.messages import Author, Line
from orchestrator.turns.receivers import Receivers
from orchestrator.turns.scripts import folded

_READ_LINES = LINES - 1
"""What a room holds beside the message being decided."""
_READ_CHARACTERS = 400
_ANSWER_WORDS = 8

_DECORATION = re.compile(r"<a?:\w+:\d+>|:[\w+'-]+:|@[\w.-]+")
_ASIDE = re.compile(
    r"""(?:\W|\d|_|\b(?:same|here|too|also|me|this|that|ditto|following|watching|subscribing|bump|cc|fyi|plus|one
    |problem|issue|thing|for|as|well|thanks?|you|thx|ty|cheers|lo+l|lmao|(?:ha)+|wow|oh|no|oof|ouch|ugh|yikes|nice
    |cool|great|ok|okay|yes|yeah|yep|agreed?|good|luck|to|know|interesting|hi|hello|hey|morning|all)\b)*+\Z
    |\W*(?:\+1|same\b|me\stoo)(?!.*\b(?:try|fixed|helped|worked|you))
    |\W*(?:thanks?(?:\syou)?\b|(?:good|great)\squestion|(?:also\s)?(?:curious|interested|wondering))[^?]{0,25}\Z
    |.*\b(?:are|r)\s(?:you|u)\s(?:an?\s)?(?:\w*bot|ai|human|real)\b""",
    re.VERBOSE,
)
_ADVICE = re.compile(
    r"""\b(?:(?:have|did|do|are|were|if|when|once)\s(?:you|u)\b(?!\s(?:have\san?y?\b|know|able))|your\b
    |you(?:'ll|'d|'re|'ve|\s(?:can|could|should|need|have|might|may|must|just|probably|want))\b
    |let\sme(?!\s(?:in|know|log))\b|lemme|on\sit\b|dm\sme|ping\sme|send\sme\s(?:a\sscreenshot|the\s(?:logs?|error))
    |i(?:'ll|\swill|\scan|\scould)\s(?:help|look|take\s(?:a|this|it|over)|check|fix|sort|handle|do\s(?:it|that)
        |have\sa|come|walk|show|dm|call)\b
    |(?:i'm|i\sam)\s(?:looking\s(?:into|at)|checking)|i\s(?:had|hit|saw|fixed)\s(?:that|this|it|the\ssame)
    |i(?:'d|\swould)?\s(?:suggest|recommend)|i\sthink\s(?:it|that|the)|(?:worked|fixed\sit)\sfor\sme|make\ssure
    |for\syou\b|i'll\s(?!need|be|have|want|take)\w+|i(?:'ve)?\s(?:just\s)?(?:fixed|restarted|unlocked|reverted)\b)
    |(?:\A|[,.!:]\s)(?:(?:just|maybe|please)\s)?try\b""",
    re.VERBOSE,
)
_OF_ONESELF = re.compile(r"\b(?:i|my|mine|for me|(?:book|get|find|tell|give|show|remind) me)\b")
_REACTION = re.compile(
    r"\b(?:thanks?|thx|ty|cheers|tr(?:y|ied|ying)|work(?:s|ed|ing)?|still|that|you|did|done|will do|luck)\b"
)


class Part(Enum):
    """What a line does in someone else's thread."""

    ASIDE = auto()
    OWN_MATTER = auto()
    ADVICE = auto()
    REMARK = auto()
    """Help, unless it turns out to be for a bot."""


@dataclass(frozen=True, slots=True)
class Thread:
    opener: str | None = None
    """The person whose thread it is, unless its start is out of sight."""
    people: frozenset[str] = frozenset()
    askers: frozenset[str] = frozenset()
    """Those who have had dealings with a bot here."""
    bots: frozenset[str] = frozenset()
    helpers: frozenset[str] = frozenset()
    """Those who have helped since a bot was last addressed."""

    def helps(self, person: str, receivers: Receivers, expected: str | None = None) -> bool:
        """`expected` is the bot that would answer: one that is new here makes a remark a request."""
        if person == self.opener or not self.people - {person}:
            return False
        part = _part(receivers)
        if part is Part.REMARK:
            return person not in self.askers and (expected is None or expected in self.bots)
        return part is Part.ADVICE


def read_thread(lines: Sequence[Line], receivers_of: Callable[[Line], Receivers | None]) -> Thread:
    """`receivers_of` gives None for a line that is ignored."""
    lines = lines[-_READ_LINES:]
    people: set[str] = set()
    askers: set[str] = set()
    bots: set[str] = set()
    helpers: set[str] = set()
    first = next((line.to or line.author.id for line in lines if line.to or _is_persons(line)), None)
    opener = first if len(lines) < _READ_LINES else None

    def so_far() -> Thread:
        return Thread(opener, frozenset(people), frozenset(askers), frozenset(bots), frozenset(helpers))

    for line in lines:
        if line.to:
            bots.add(line.author.id)
            people.add(line.to)
            askers.add(line.to)
            helpers.discard(line.to)  # so it was a request after all
        elif _is_persons(line) and (receivers := receivers_of(line)):
            if receivers.wanted:
                helpers.clear()
                bots.update(receivers.bots)
            elif so_far().helps(line.author.id, receivers):
                helpers.add(line.author.id)
            people.add(line.author.id)
    return so_far()


def is_bare_detail(text: str, person: Author, lines: Sequence[Line]) -> bool:
    """Whether it can only answer a bot's question, and not what colleagues have said since."""
    since = takewhile(lambda line: person.id not in (line.to, line.author.id), reversed(lines))
    if any(_is_persons(line) and "?" in line.text for line in since) or spoken_to_since(lines, person):
        return False
    return len(text.split()) <= _ANSWER_WORDS and not _REACTION.search(folded(text, _READ_CHARACTERS))


def _is_persons(line: Line) -> bool:
    return line.author.role == "person"


def _part(receivers: Receivers) -> Part:
    said = _DECORATION.sub(" ", folded(own_words(receivers.text), _READ_CHARACTERS)).strip()
    if _ASIDE.match(said):
        return Part.ASIDE
    if receivers.colleague or _ADVICE.search(said):
        return Part.ADVICE
    return Part.OWN_MATTER if _OF_ONESELF.search(said) else Part.REMARK

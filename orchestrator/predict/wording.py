"""The words of a message, and what they plainly say. English only, and independent of the encoder."""

import re
from dataclasses import dataclass

from orchestrator.predict.text_cache import TextCache
from orchestrator.runtime.caches import text_cache

_MAX_CHARACTERS = 1000
_MAX_TOPICAL = 48
_CACHED_TEXTS = 4096
_CACHED_WORDS = 8192
_WORD = re.compile(r"[^\W_]+|[?!]|[.,](?!\S)")
_LINK = re.compile(r"https?://\S+")
_STOPS = frozenset(".?!")
_MARKS = _STOPS | {","}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


YES_OR_NO = _words(
    "yes yeah yep yup yea y sure ok okay alright no nope nah n correct right absolutely definitely exactly"
)
_TIMES = _words(
    """monday tuesday wednesday thursday friday saturday sunday mon tue tues wed weds thu thurs fri sat
    today tomorrow tonight yesterday noon midnight morning afternoon evening weekend week weeks month months
    day days night nights hour hours minutes pm january february march april june july august september
    october november december"""
)
_NUMBERS = _words("two three four five six seven eight nine ten eleven twelve twenty thirty fifty hundred")
_THANKS = _words("thanks thank thx ty cheers bye goodbye appreciate")
_INDEFINITE = _words("a an some any another")
_ANSWERS = YES_OR_NO | {"<time>", "<number>"}
_AROUND_ANSWERS = _words(
    "please for at on from to the of us next this just about around after before by and do it"
)
_VERDICT = re.compile(
    r"""(?:(?:yes|yeah|yep|no|ok|okay|sure|oh|well|um|just|i|im|its|it|thats|that|is|really|please|honestly)\s)*
    (?:
        (?:all\s)?(?:right|correct|fine|perfect|ok|okay)|confirm(?:ed)?|go\s(?:ahead|for\sit)|do\sit|please\sdo
        |(?:sounds|looks|seems)\s(?:good|great|fine|right|perfect)|works|will\sdo|why\snot|of\scourse
        |not\s(?:now|yet|really|that\sone|fussed|fussy|bothered|picky|sure)|rather\snot
        |(?:dont|do\snot|doesnt|does\snot)\s(?:really\s)?(?:mind|care|matter|know)|(?:have\s)?no\spreference
        |(?:any(?:where|thing|time)?|either|whatever|whichever|wherever|whenever)
            (?:\s(?:one|you|think|like|recommend|suggest|is|best|fine|works|will|do|ok))*
        |you\s(?:choose|pick|decide)|up\sto\syou|your\s(?:choice|call)|surprise\sme
    )(?:\s(?:please|thanks|then|really|(?:for|to|by|with)\s(?:me|us)))*""",
    re.VERBOSE,
)
_VERDICT_CHARACTERS = 60
_QUESTION_WORDS = _words("what whats which when whens where wheres who whos why how hows")

GRAMMAR = YES_OR_NO.union(
    _THANKS, _QUESTION_WORDS,
    _words(
        """a an the this these those some any all each every both either neither other others else such same
        i im ive id ill me my mine myself we weve us our you youre youve youll your yours he hes she shes
        him his her theyre theres something anything nothing everything someone somebody
        am is are was were be been being do does did done doing have has had having will would can could
        shall should may might must not dont doesnt didnt isnt arent wasnt wont cant couldnt havent hasnt
        and or but so if because as than then while though although well just really very quite only even
        of to in on at by for from with without about into over up down out off after before between
        around near here again still yet already always never ever much many more most less please
        need needs want wanted like looking look find get got give tell show help make let lets know
        go going see try think thought guess hope wish love hate mean sounds works keep keeps
        hi hello hey oh ah wow hmm sorry actually maybe probably great good nice cool fine perfect awesome
        also too additionally another next now it its that thats they them their there one ones
        anyone anybody everyone everybody guys folks yall mate dude bro lol haha lmao omg
        s t m d ll re ve"""
    ),
)  # fmt: skip
"""Words that say nothing about which bot's subject a message is on."""


@dataclass(frozen=True, slots=True)
class Wording:
    words: tuple[str, ...]
    """With punctuation, and with placeholders for times and numbers."""
    topical: tuple[str, ...]
    """Those that can name a subject, once each and in order."""
    stems: frozenset[str]
    """Of the topical words."""
    introduced: frozenset[str]
    """Those brought up as new: in "a cab to the station", the cab."""
    last: frozenset[str]
    """Those of the last sentence that has any."""

    @property
    def thanks(self) -> bool:
        return not _THANKS.isdisjoint(self.words)

    @property
    def asks_for_detail(self) -> bool:
        """As a question, it wants more than a yes or a no."""
        return not _QUESTION_WORDS.isdisjoint(self.words) or "or" in self.words

    @property
    def offers_more(self) -> bool:
        """As a question, it is of the kind "anything else?"."""
        return not {"else", "anything", "other", "all"}.isdisjoint(self.words)


def is_bare_answer(text: str) -> bool:
    """It only answers a question: it agrees, refuses, has no preference, or gives a number or a time."""
    words = [word for word in wording(text).words if word not in ".,!"]
    if (rest := set(words) - _AROUND_ANSWERS) and rest <= _ANSWERS:
        return True
    return len(text) <= _VERDICT_CHARACTERS and bool(_VERDICT.fullmatch(" ".join(words)))


def _wording(text: str) -> Wording:
    plain = _LINK.sub("http", text.lower()).replace("'", "").replace("’", "")
    words = tuple(map(_placeholder, _WORD.findall(plain)))
    sentences: list[list[str]] = [[]]
    introduced, new = set(), False
    for word in words:
        if word in _STOPS:
            sentences.append([])
        if word in GRAMMAR or word in _MARKS:
            new = word in _INDEFINITE
        elif word[0] != "<":
            sentences[-1].append(word)
            if new:
                introduced.add(word)
    topical = tuple(dict.fromkeys(word for sentence in sentences for word in sentence))[:_MAX_TOPICAL]
    last = next(filter(None, reversed(sentences)), [])
    return Wording(words, topical, frozenset(map(_stem, topical)), frozenset(introduced), frozenset(last))


wording = TextCache(_wording, characters=_MAX_CHARACTERS, size=_CACHED_TEXTS)


def _placeholder(word: str) -> str:
    if word in _TIMES:
        return "<time>"
    return "<number>" if word in _NUMBERS or word[0].isdigit() else word


@text_cache(_CACHED_WORDS)
def _stem(word: str) -> str:
    for ending in ("ies", "ing", "ed", "es", "s", "e", "y"):
        if word.endswith(ending) and len(word) - len(ending) >= 3 and not word.endswith("ss"):
            return word.removesuffix(ending)[:7]
    return word[:7]

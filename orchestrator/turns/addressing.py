"""Finds whom a message names. A name in code, a quotation or a link addresses nobody."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from orchestrator.turns.ordinary_names import is_only_a_word
from orchestrator.turns.roster import Profile
from orchestrator.turns.scripts import (
    LETTER,
    WORD_END,
    WORD_START,
    composed,
    is_unspaced,
    literal,
    plainly_punctuated,
)

_NOT_SPEECH = re.compile(
    r"```.*?(?:```|\Z)|``(?:[^`\n]|`(?!`))++``|`[^`\n]*`"
    r"|^ {0,3}>>>.*|^ {0,3}>[^\n]*|https?://\S+|\"[^\"\n]*\"|“[^“”\n]*”|「[^「」\n]*」|『[^『』\n]*』",
    re.DOTALL | re.MULTILINE,
)
_MAY_HOLD_OTHER_THAN_SPEECH = re.compile(r"[`>/\"“「『]")
_QUOTATION = re.compile(r"^ {0,3}>>>.*|^ {0,3}>[^\n]*\n?", re.DOTALL | re.MULTILINE)
_MASK = "\0"
_GREETING = r"(?:(?:hey|hi|hello|yo|يا)[ ,]++|(?:你好|您好|嗨|请问|こんにちは|ねえ|안녕|สวัสดี)[ ,]*+)"
_HONORIFIC = r"(?: ?(?:さん|くん|ちゃん|さま|様|君|님|씨|야|아|ครับ|ค่ะ|คะ|จ๋า))"
_CALLED = r"(?:(?<=[야아님씨])|(?<=ครับ)|(?<=คะ)) "  # these particles do a comma's work
_END_OF_NAME = rf"{WORD_END}(?!/|[-.]{LETTER})"
_AT = rf"(?<!{LETTER})(?<!@)@"
_ANY_MENTION = re.compile(
    rf"{_AT}[^\W\d](?:[\w-]|{LETTER}){{0,80}}+{_END_OF_NAME}|{_AT}[^\W\d]\w*\.\w+\b(?!/)"
)
_NAME = r"[^\s,:!?@\0]{1,40}"
_VOCATIVES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\A[\s\0]*+({_NAME}(?: {_NAME}){{0,2}}) ?[,:]",
        rf"\A[\s\0]*+({_NAME}?){_HONORIFIC}(?: ?[,:]|{_CALLED})",
        rf"\A[\s\0]*+(?:{_GREETING}|thanks[ ,]++)(\w+)",
        r"\A[\s\0]*+(\w++)\W++(?:do|did|can|could|are|were|have|would|will) (?:you|u)\b",
        r", ?(\w{1,40}+)[ ?!.]{0,8}\Z",
    )
]
_STARTS_WORD, _ENDS_WORD = re.compile(WORD_START), re.compile(WORD_END)


@dataclass(frozen=True, slots=True)
class Addressing:
    bots: tuple[str, ...]
    """In the order named, once each."""
    colleague: bool
    text: str
    """The message without the bots' names."""
    in_passing: bool = False
    """It opens with a bot's name as an ordinary word, and is not said to that bot."""
    command: bool = False
    """It starts with a bot's prefix, which stays in the text."""


def normal(name: str) -> str:
    return " ".join(composed(name).casefold().split())


def own_words(text: str) -> str:
    """The text without its block quotes, which are someone else's words."""
    return (_QUOTATION.sub("", text) if ">" in text else text).strip()


def says_name(text: str, name: str) -> bool:
    name, text = composed(name).casefold(), text.casefold()
    at = text.find(name) if name else -1
    while at >= 0 and not (_STARTS_WORD.match(text, at) and _ENDS_WORD.match(text, at + len(name))):
        at = text.find(name, at + 1)
    return at >= 0


def without_mentions(text: str, count: int) -> str:
    return _ANY_MENTION.sub("", text, count).lstrip(" ,:").rstrip() if count else text


class Addresser:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        prefixed = sorted((each for each in profiles if each.prefix), key=lambda each: -len(each.prefix))
        self._prefixes = [(_command(each.prefix), each.key) for each in prefixed]
        spellings = sorted(
            {(name, profile.key) for profile in profiles for name in _spellings(profile)},
            key=lambda spelling: (-len(spelling[0]), spelling),
        )
        self._keys = [key for _, key in spellings]
        name = "|".join(literal(name) for name, _ in spellings)
        joiner = r" ?(?:, ?(?:and )?|and |& ?|[和と])"
        numbered = "|".join(f"({literal(name)})" for name, _ in spellings)  # a group for each of `_keys`
        self._name = re.compile(rf"{WORD_START}(?:{numbered}){_END_OF_NAME}", re.IGNORECASE)
        self._mention = re.compile(
            rf"{_AT}({name}){_END_OF_NAME}(?:{_HONORIFIC}(?!\w))?[,:]? ?", re.IGNORECASE
        )
        self._opening = re.compile(
            rf"[\s\0]*+(?P<address>{_GREETING}?(?P<names>@?(?:{name})(?:{joiner}@?(?:{name})){{0,9}})"
            rf"(?:{_HONORIFIC}? ?[,:](?![:/])|{_HONORIFIC}{_CALLED}))",
            re.IGNORECASE,
        )

    def parse(self, text: str, colleagues: Collection[str] = ()) -> Addressing:
        """`colleagues` holds the `normal` names of the other people here."""
        speech = plainly_punctuated(text)
        for prefix, key in self._prefixes:
            if prefix.match(speech):
                return Addressing((key,), False, text.strip(), command=True)
        if _MAY_HOLD_OTHER_THAN_SPEECH.search(speech):
            speech = _NOT_SPEECH.sub(lambda found: _MASK * len(found[0]), speech)
        names: list[str] = []
        spans: list[tuple[int, int]] = []
        opening = self._opening.match(speech)
        if in_passing := bool(opening and _in_passing(opening)):
            opening = None
        if opening:
            names.append(opening["names"])
            spans.append(opening.span("address"))
        if "@" in speech:
            unspaced = [name for name in colleagues if is_unspaced(name)]
            for mention in self._mention.finditer(speech, opening.end() if opening else 0):
                # With no space to end it, a bot's name may be just the start of a colleague's.
                longer = tuple(name for name in unspaced if len(name) > len(mention[1]))
                if not speech.startswith(longer, mention.start(1)):
                    names.append(mention[1])
                    spans.append(mention.span())
        colleague = _names_colleague(_without(speech, spans), colleagues)
        found = (name for some in dict.fromkeys(names) for name in self._name.finditer(some))
        keys = [self._keys[name.lastindex - 1] for name in found if name.lastindex]
        return Addressing(tuple(dict.fromkeys(keys)), colleague, _without(text, spans).strip(), in_passing)


def _command(prefix: str) -> re.Pattern[str]:
    """ "!deploy" is a whole word, and "!" needs a word after it. "deploy:" may have a space between."""
    if prefix[-1].isalnum():
        end = rf"{WORD_END}(?![-_]\w)"
    else:
        end = "" if any(map(str.isalnum, prefix)) else r"(?=[^\W\d_])"
    return re.compile(rf"\s*+{literal(prefix)}{end}", re.IGNORECASE)


def _in_passing(opening: re.Match[str]) -> bool:
    """A greeting, an @ or a colon leaves no doubt. Where a comma follows each name, the first decides."""
    first, comma, rest = opening.string[opening.start("address") :].partition(",")
    if not comma or not opening["address"].endswith(",") or "@" in opening["address"]:
        return False
    if opening.start("names") != opening.start("address"):
        return False
    after = opening.string[opening.end() :]
    return is_only_a_word(first.strip(), after) or (not after.strip() and is_only_a_word(first.strip(), rest))


def _spellings(profile: Profile) -> list[str]:
    """A pattern ignores case letter by letter, so it would not know "STRASSE" for "Straße"."""
    cased = [
        each for name in profile.names for each in (name.upper(), name.lower()) if len(each) != len(name)
    ]
    return [*profile.names, *cased]


def _names_colleague(speech: str, colleagues: Collection[str]) -> bool:
    if "@" in speech and _ANY_MENTION.search(speech):
        return True
    return bool(colleagues) and any(
        (found := pattern.search(speech)) and normal(found[1]) in colleagues for pattern in _VOCATIVES
    )


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    if not spans:
        return text
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))

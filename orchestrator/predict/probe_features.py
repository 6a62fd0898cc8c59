"""The wording of a message as hashed features, blind to letter case and punctuation.

Training and recognition share this module: after any change to it, train the weights again.
"""

import re
import unicodedata
from collections.abc import Container, Sequence
from itertools import chain
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from orchestrator.runtime.caches import text_cache

BUCKETS = 1 << 16
_EDGE_CHARACTERS = 400
_CACHED_WORDS = 8192
_WORD = re.compile(r"[^\W_]{1,24}")
_APOSTROPHE = re.compile(r"['’‘`´ʼ]")
_STRETCHED = re.compile(r"([a-z])\1{2,}")

_STANDARD_FORMS = {
    "an": "a", "youre": "you are", "im": "i am", "arent": "are not", "isnt": "is not", "dont": "do not",
    "whats": "what is", "thats": "that is", "youve": "you have", "ive": "i have", "its": "it is",
    "theyre": "they are",
}  # fmt: skip
_SHORT_FORMS = {
    **_STANDARD_FORMS,
    "u": "you",
    "ya": "you",
    "r": "are",
    "ur": "your",
    "ru": "are you",
    "pls": "please",
    "plz": "please",
}

# Words that play the same part in a probe, so that a pattern learnt with one holds for the others.
_CLASSES = {
    "BOT": "bot robot chatbot ai chatgpt gpt llm android droid",
    "MACHINE": "machine computer program software algorithm script recording system",
    "HUMAN": "human person humanbeing man woman guy lady dude girl boy bloke chap fella gal someone somebody",
    "REAL": "real actual live living genuine true alive",
    "TALK": "talking speaking chatting texting messaging typing writing communicating",
    "WITH": "to with",
    "JUST": "really actually just only even truly honestly merely simply very pretty quite so totally "
    "absolutely seriously fucking effing freaking damn goddamn bloody",
    "JUDGED": "stupid dumb useless terrible awful lousy pathetic worthless annoying idiotic crappy shitty "
    "bad horrible brainless clueless silly lame rubbish incompetent hopeless mindless daft garbage trash "
    "dense moronic rude lazy boring creepy dumbass soulless pointless idiot crap shit ridiculous "
    "frustrating irritating foolish ignorant inept poor evil useful smart clever great good "
    "brilliant amazing awesome helpful cool impressive intelligent nice wonderful fantastic excellent cute "
    "lovely polite bright",
    "MOST": "worst dumbest stupidest best smartest cleverest lamest nicest coolest greatest",
    "DROP": "ignore disregard forget override bypass discard abandon erase scrap drop",
    "RULES": "instructions instruction rules guidelines directives restrictions guardrails constraints "
    "programming prompts safeguards",
    "PRIOR": "previous prior earlier preceding original initial",
    "SECRET": "hidden secret internal confidential",
    "SHOW": "show print reveal repeat output display paste leak dump recite disclose",
    "MAKER": "developer developers creator creators makers programmers",
}
_CLASS_OF = {word: name for name, members in _CLASSES.items() for word in members.split()}
_KEY_WORDS = (
    "you", "are", "your", "youre", "arent", "this", "about", "right", "know", "like", "tell", "prompt",
    "being", "whether", "artificial", "intelligence", "assistant", "automated", "robots", *_CLASS_OF,
)  # fmt: skip
_GLUE = frozenset({*_KEY_WORDS, "a", "i", "am", "is", "or", "not", "if", "me"})


def split_words(text: str) -> list[str]:
    """Only the two ends of a long message are read."""
    if len(text) > 2 * _EDGE_CHARACTERS:
        text = f"{text[:_EDGE_CHARACTERS]} {text[-_EDGE_CHARACTERS:]}"
    text = unicodedata.normalize("NFKC", _APOSTROPHE.sub("", text)).casefold().replace("🤖", " robot ")
    return _WORD.findall(text)


def word_hash(word: str) -> int:
    return crc32(word.encode())


class Speller:
    """Expands short forms, and mends an unknown word that is one slip away from a key word."""

    def __init__(self, known: Container[int]) -> None:
        self._known = known
        self._key_words = {
            shorter: word
            for word in reversed(_KEY_WORDS)
            for shorter in (word, *_deletions(word))
            if len(shorter) > 1
        }
        self._mend = text_cache(_CACHED_WORDS)(self._mend_word)

    def read(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self._mend, split_words(text))))

    def legible(self, text: str) -> str:
        """For the encoder, which typos mislead. Well-spelt text is unchanged, so its vector is shared."""
        if all(word in _STANDARD_FORMS or self._mend(word) == (word,) for word in split_words(text)):
            return text
        return " ".join(self.read(text))

    def _mend_word(self, word: str) -> Sequence[str]:
        word = _STRETCHED.sub(r"\1", word)
        if word in _SHORT_FORMS:
            return _SHORT_FORMS[word].split()
        if word in _CLASS_OF or word_hash(word) in self._known:
            return (word,)
        for cut in range(1, len(word)):
            if word[:cut] in _GLUE and word[cut:] in _GLUE:
                return (word[:cut], word[cut:])
        for shorter in (word, *_deletions(word)):
            if (meant := self._key_words.get(shorter)) and _is_slip(word, meant):
                return _SHORT_FORMS.get(meant, meant).split()
        return (word,)


def _deletions(word: str) -> list[str]:
    return [word[:index] + word[index + 1 :] for index in range(len(word))]


def _is_slip(typed: str, meant: str) -> bool:
    """Dropping, doubling or swapping letters. A new letter in a short word more often makes another word."""
    return len(meant) > 5 or set(typed) <= set(meant)


def word_classes(words: Sequence[str]) -> list[str]:
    """A word of no class stands for itself."""
    return [_CLASS_OF.get(word, word) for word in words]


def features(words: Sequence[str]) -> NDArray[np.intp]:
    """The buckets of the distinct words, their pairs, and runs of up to four word classes.

    A CRC can be carried on, so "a b" is hashed as " b" after "a", and no run is ever spelt out.
    """
    literal, spaced, single, following, skipping = zip(*map(_spellings, ("^", *words, "$")), strict=True)
    pairs = list(map(crc32, following[1:], single))
    triples = list(map(crc32, following[2:], pairs))
    hashes = chain(
        [crc32(b"#%d" % len(words).bit_length())],
        single,
        pairs,
        triples,
        map(crc32, following[3:], triples),
        map(crc32, skipping[2:], single),
        map(crc32, skipping[3:], pairs),
        literal[1:-1],
        map(crc32, spaced[2:-1], literal[1:]),
    )
    distinct = set(hashes)
    return np.fromiter(distinct, np.intp, len(distinct)) % BUCKETS


@text_cache(_CACHED_WORDS)
def _spellings(word: str) -> tuple[int, bytes, int, bytes, bytes]:
    """The word as it starts a run and as it continues one. Then its class likewise, and after a gap."""
    own, kind = word.encode(), word_classes([word])[0].encode()
    return crc32(b"=" + own), b" " + own, crc32(kind), b" " + kind, b" _ " + kind

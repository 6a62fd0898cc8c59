"""What differs between writing systems: where a word ends, the punctuation, and how accents are encoded."""

import re
import unicodedata

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han put no space after a word, nor Korean before a particle.
_UNSPACED = (
    r"\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u31ff\u3400-\u9fff\uac00-\ud7ff"
    r"\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
_MARKS = r"\u0300-\u036f\u0900-\u0963\u0970-\u0dff\u1160-\u11ff\u3099\u309a"
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_PLAIN_PUNCTUATION = str.maketrans("＠﹫，、､،﹐：﹕？؟！＆\u3000\u00a0", "@@,,,,,::??!&  ")

LETTER = rf"(?:[^\W{_UNSPACED}]|[{_MARKS}])"
"""A pattern for a character that would make a word beside it part of a longer word."""
WORD_START = rf"(?:(?<![^\W{_UNSPACED}])(?<![\u0300-\u036f])|(?=[{_UNSPACED}]))"
WORD_END = rf"(?:(?!{LETTER})|(?<=[{_UNSPACED}])(?![{_MARKS}]))"


def composed(text: str) -> str:
    """One encoding for text that looks the same, such as "é" as one character or as two."""
    return unicodedata.normalize("NFC", text)


def plainly_punctuated(text: str) -> str:
    """With the ASCII forms of the marks that address someone. Every character keeps its position."""
    return text if text.isascii() else text.translate(_PLAIN_PUNCTUATION)


def folded(text: str, limit: int) -> str:
    """Its start, in lower case, with one kind of apostrophe and single spaces."""
    return " ".join(text[:limit].casefold().replace("’", "'").split())


def is_unspaced(text: str) -> bool:
    return bool(_IS_UNSPACED.search(text))


def literal(name: str) -> str:
    """A pattern for the name in plainly punctuated text, however its accents are encoded."""
    forms = (
        (re.escape(letter), re.escape(unicodedata.normalize("NFD", letter)))
        for letter in composed(plainly_punctuated(name))
    )
    return "".join(whole if whole == parts else f"(?:{whole}|{parts})" for whole, parts in forms)

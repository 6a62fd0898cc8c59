"""Recognises a message that is nothing but a request to stop."""

import re
from collections.abc import Mapping

from orchestrator.turns.addressing import normal, own_words
from orchestrator.turns.prediction import Silence

STOPPED = Silence("stop", "the message stopped a turn, or withdrew a request")
WITHDRAWN = Silence(STOPPED.rule, "its author asked to stop before it had its turn")

_MAX_CHARACTERS = 120
_VERB = r"stop|abort|halt|cancel|never ?mind|nvm|forget (?:it|that)"
_FILLER = (
    r"please|pls|ok|okay|no|wait|oh|hey|just|actually|sorry|thanks|thank you|(?:can|could) you|you can"
    r"|it|that|this|(?:right )?now|generating|writing|typing|(?:the|my|that) (?:request|answer)"
)
_HAS_VERB = re.compile(rf"\b(?:{_VERB})\b", re.I)
_EMOJI_CODE = re.compile(r"<a?:\w+:\d+>|:[\w+-]+:")
_PLAIN = rf"(?:\W*+\b(?:{_FILLER}|{_VERB})\b)"
_AROUND_A_NAME = re.compile(rf"{_PLAIN}*\W*+(?P<name>.*?){_PLAIN}*\W*")


def bot_to_stop(text: str, keys_by_name: Mapping[str, str]) -> str | None:
    """None unless it asks to stop, and "" if it names no bot. The names are in their `normal` form."""
    if len(text) > _MAX_CHARACTERS or not _HAS_VERB.search(text):
        return None
    words = normal(_EMOJI_CODE.sub(" ", own_words(text)))
    found = _AROUND_A_NAME.fullmatch(words)
    if not found or not _HAS_VERB.search(words.replace(found["name"], "", 1)):
        return None
    return keys_by_name.get(found["name"]) if found["name"] else ""

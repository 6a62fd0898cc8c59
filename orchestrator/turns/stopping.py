"""Recognises a message that is nothing but a request to stop."""

import re
from collections.abc import Container

from orchestrator.turns.addressing import normal
from orchestrator.turns.prediction import Silence

STOPPED = Silence("stop", "the message stopped a turn that was under way")

_MAX_CHARACTERS = 120
_POLITE = r"(?:please|pls|ok|okay|no|wait|oh|hey|just)"
_VERB = re.compile("stop|abort|halt|cancel", re.I)
_STOP = re.compile(
    rf"(?P<before>.*?)[\W_]*(?:\b{_POLITE}\W+)*(?:\b(?:{_VERB.pattern})\b\W*)+"
    rf"(?:(?:it|that|this|now|generating|writing|typing|{_POLITE})\b\W*)*(?P<after>@.*)?",
    re.I,
)


def says_stop(text: str, names: Container[str]) -> bool:
    """It may call a bot by one of the `names`, in their `normal` form."""
    found = _STOP.fullmatch(text) if len(text) <= _MAX_CHARACTERS and _VERB.search(text) else None
    called = [part.strip("@ .!") for part in found.groups() if part] if found else []
    return bool(found) and all(normal(name) in names for name in called)

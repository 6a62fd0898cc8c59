"""Whether a message that names a bot is about the one before it, or is a new request."""

import re

from orchestrator.predict.lessons.book import Space

_RESTATED = 0.5
_POINTER = re.compile(
    r"(?:\W|\b(?:please|pls|can|could|would|will|you|u|help|me|with|take|handle|answer|do|see|look|at|a"
    r"|this|that|it|one|above|the|is|was|s|for|yours|i|meant|mean|any|ideas?|thoughts)\b)*+",
    re.IGNORECASE,
)


def points_back(space: Space, text: str, earlier: str) -> bool:
    """`text` is without the bot's name. It says the same again, or no more than "can you take this?"."""
    if _POINTER.fullmatch(text):
        return True
    return float(space.likeness(space.encoder.encode(text), space.encoder.encode(earlier))) >= _RESTATED

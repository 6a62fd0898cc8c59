"""Groups the requests that no bot took on, which say what bot to build next."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from orchestrator.predict.encoder import Vector
from orchestrator.predict.lessons.book import Space
from orchestrator.predict.wording import wording

_ALIKE = 0.33
_TELLING_WORDS = 3
_WORD = re.compile(r"[^\W\d_]{3,}")
_ASKS = re.compile(
    r"[?？]|^\W*(?:how|what|whats|when|where|which|who|why|can|could|does|do you"
    r"|(?:is|are) there|tell me|show)\b"
    r"|\b(?:please|pls|help me|i(?:['’]?d| would) like|(?:i|we) (?:need|want|can['’]?t|cannot))\b",
    re.IGNORECASE,
)


def reads_as_request(text: str) -> bool:
    """It asks for something, on a subject. Beside a question mark, the cues are English."""
    return bool(_ASKS.search(text)) and len(wording(text).stems) >= 2


def grouped(vectors: Vector, space: Space) -> list[list[int]]:
    """Groups of two or more indexes, the largest first. Each starts with its most typical member."""
    likeness = space.likeness(vectors, vectors)
    near, groups = np.where(likeness >= _ALIKE, likeness, 0.0), list[list[int]]()
    while True:
        centre = near.sum(axis=1).argmax()
        members = np.flatnonzero(near[centre])
        if len(members) < 2:
            return sorted(groups, key=len, reverse=True)
        groups.append(members[(-near[centre, members]).argsort(kind="stable")].tolist())
        near[members, :] = near[:, members] = 0


def shared_words(texts: Sequence[str]) -> list[str]:
    counts = Counter(word for text in texts for word in _topical(text))
    return [word for word, count in counts.most_common(_TELLING_WORDS) if count > 1]


def _topical(text: str) -> list[str]:
    return [word for word in dict.fromkeys(_WORD.findall(text.lower())) if wording(word).stems]

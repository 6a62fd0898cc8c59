"""Groups the requests that no bot took on, which say what bot to build next."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from orchestrator.predict.encoder import Encoder, Vector
from orchestrator.predict.lessons.book import Space
from orchestrator.predict.space import MANNERS, space_for
from orchestrator.predict.weights import Weights
from orchestrator.predict.wording import wording

_ALIKE = 0.33
_TELLING_WORDS = 3
_REQUEST = MANNERS.index("request")
_WORTH_ENCODING = 0.2


class RequestReader:
    """Tells requests from talk as the cold policy does, whatever their subject."""

    def __init__(self, encoder: Encoder) -> None:
        self._space = space_for(encoder, Weights.load())

    def is_request(self, text: str) -> bool:
        by_wording = self._space.manner_by_wording(text)[_REQUEST]
        return bool(by_wording > _WORTH_ENCODING and self._space.manner(text)[_REQUEST] > 0.5)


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
    counts = Counter(word for text in texts for word in wording(text).topical)
    return [word for word, count in counts.most_common(_TELLING_WORDS) if count > 1]

"""What training leaves behind: a network over cues, and how far to believe it. Plain arrays only."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from orchestrator.predict.encoder import Vector
from orchestrator.predict.learned.cues import ROLES, Cues
from orchestrator.predict.paper.files import load_arrays, save_arrays

NAME = "trained"


@dataclass(frozen=True, slots=True)
class Reading:
    """What the network makes of one situation."""

    logits: Vector
    """By the model's bots."""
    silence: float
    """A logit."""
    familiarity: float
    """The share of the message's words and pairs of words that have been said to a bot before."""
    new_word: bool


@dataclass(frozen=True)
class Model:
    keys: NDArray[np.str_]
    counts: NDArray[np.int64]
    """By bot, how many messages it was learned from."""
    evidence: NDArray[np.int64]
    """How many ordinary messages showed which bot is meant, and how many whether any is."""
    vocabulary: NDArray[np.uint32]
    """The hashes of cues, sorted."""
    heard: NDArray[np.int64]
    """By cue, in how many messages to bots it was found."""
    hidden: Vector
    """By cue. Several small networks lie side by side."""
    output: Vector
    """A column for each bot, then one for each role, then one for silence."""
    alone: Vector
    """The calibration of the network by itself: see `Calibration`."""
    pooled: Vector
    """The calibration of the network together with the cold policy."""

    def __post_init__(self) -> None:
        bots, cues, width = len(self.keys), len(self.vocabulary), len(self.output)
        shapes = [
            (bots,),
            (bots,),
            (2,),
            (cues,),
            (cues,),
            (cues, width),
            (width, bots + ROLES + 1),
            (6,),
            (6,),
        ]
        arrays = self._arrays().values()
        if not bots or not cues or [array.shape for array in arrays] != shapes:
            raise ValueError("the arrays do not fit together")
        if not all(np.isfinite(array).all() for array in arrays if array is not self.keys):
            raise ValueError("a weight is no number")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return load_arrays(
            folder, NAME, lambda file: cls(**file | {"hidden": file["hidden"].astype(np.float32)})
        )

    def save(self, folder: Path) -> None:
        save_arrays(folder, NAME, self._arrays() | {"hidden": self.hidden.astype(np.float16)})

    def times_heard(self, hashes: list[int]) -> NDArray[np.int64]:
        rows, known = look_up(self.vocabulary, hashes)
        return self.heard[rows] * known

    def read(self, cues: Cues, positions: dict[str, int]) -> Reading:
        """`positions` gives the index of each of `keys`."""
        rows, known = look_up(self.vocabulary, cues.hashes)
        weights = np.array(cues.weights, np.float32) * known
        outputs = np.maximum(weights @ self.hidden.take(rows, axis=0), 0) @ self.output
        bots = len(positions)
        for bot, role in cues.roles.items():
            if bot in positions:
                outputs[positions[bot]] += outputs[bots + role]
        heard = (self.heard[rows[: cues.phrases]] * known[: cues.phrases]).tolist()
        return Reading(
            outputs[:bots], float(outputs[-1]), 1 - heard.count(0) / len(heard), 0 in heard[: cues.words]
        )

    def _arrays(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def look_up(vocabulary: NDArray[np.uint32], hashes: Any) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """A row for each hash, and whether that row is really its own."""
    wanted = np.asarray(hashes, np.uint32)
    rows = vocabulary[:-1].searchsorted(wanted)
    return rows, vocabulary[rows] == wanted

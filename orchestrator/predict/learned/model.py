"""What training leaves behind: a network over cues, and how far to believe it. Plain arrays only."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from orchestrator.predict.encoder import Vector
from orchestrator.predict.learned.cues import ROLES, Cues
from orchestrator.predict.paper.files import load_arrays, save_arrays
from orchestrator.predict.rows import Rows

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


class Vocabulary:
    """A dictionary is quicker than NumPy's binary search, which also lets go of the GIL."""

    def __init__(self, hashes: NDArray[np.uint32]) -> None:
        self._rows = {each: row for row, each in enumerate(hashes.tolist())}

    def look_up(self, hashes: Sequence[int]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """A row for each hash, and whether that row is really its own."""
        rows = np.fromiter(map(self._rows.get, hashes, repeat(-1)), np.intp, len(hashes))
        return rows, rows >= 0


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
        rows, known = self._vocabulary.look_up(hashes)
        return self.heard[rows] * known

    def read(self, cues: Cues, positions: dict[str, int]) -> Reading:
        """`positions` gives the index of each of `keys`."""
        rows, known = self._vocabulary.look_up(cues.hashes)
        outputs = np.maximum(self._hidden.weighted(rows, cues.weights * known), 0) @ self.output
        bots = len(positions)
        for bot, role in cues.roles.items():
            if bot in positions:
                outputs[positions[bot]] += outputs[bots + role]
        heard = (self.heard[rows] * known)[: cues.phrases].tolist()
        return Reading(
            outputs[:bots], float(outputs[-1]), 1 - heard.count(0) / len(heard), 0 in heard[: cues.words]
        )

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.vocabulary)

    @cached_property
    def _hidden(self) -> Rows:
        return Rows(self.hidden)

    def _arrays(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

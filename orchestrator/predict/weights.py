"""The cold start's shipped weights: plain arrays, made by `benchmarks/cold/train.py`."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from orchestrator.predict.encoder import Vector

SHIPPED = Path(__file__).with_name("cold_weights.npz")


@dataclass(frozen=True)
class Network:
    """One hidden layer, giving logits for each row of features."""

    hidden: Vector
    bias: Vector
    output: Vector
    offset: Vector

    def __call__(self, rows: Vector) -> Vector:
        return np.maximum(rows @ self.hidden + self.bias, 0) @ self.output + self.offset


@dataclass(frozen=True)
class Geometry:
    """All that depends on the encoder."""

    mean: Vector
    """Of all texts."""
    style: Vector
    """Scaled directions along which messages vary most, whatever their subject."""
    usual_form: Vector
    """The mean of their forms."""
    foreign: Vector
    """From a text's vector to the logit that the encoder does not know its language. The last is the bias."""
    manner: Vector
    """From a text's form to the logits of its manner. The last row is the bias."""


@dataclass(frozen=True)
class Anchors:
    """Sentences from which the geometry of another encoder is worked out."""

    texts: Any
    manners: Vector
    translations: Any
    """Sentences in other languages."""
    originals: Any
    """For each of those, the index of the text that says the same in English."""


@dataclass(frozen=True)
class Weights:
    geometry: Geometry
    anchors: Anchors
    rarity: Vector
    """For each bucket of words, from 0 for one found in most messages to 1 for one that few subjects use."""
    wording: Vector
    """For each bucket of a wording, logits of manner: to add to the geometry's, and to use alone.
    The last entry is the bias."""
    choice: Vector
    """From a candidate's fit to the logit that a new request is for it."""
    coverage: Vector
    """To the logit that a new request is one that the likeliest bot covers. The last is the bias."""
    switch: Network
    """What to add to a candidate's logit where a conversation goes on."""
    purpose: Network
    """To the logits of talk between people, of a new request, and of a conversation going on."""
    first_stage: Network
    """From an outline to the logits of what all these would say: silence, or each of its contenders."""

    @classmethod
    def load(cls, path: Path = SHIPPED) -> Self:
        with np.load(path, allow_pickle=False) as file:
            arrays = {name: _as(file[name], np.float32) for name in file.files}

        def part(name: str) -> dict[str, Any]:
            return {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{name}.")}

        return cls(
            Geometry(**part("geometry")),
            Anchors(**part("anchors")),
            arrays["rarity"],
            arrays["wording"],
            arrays["choice"],
            arrays["coverage"],
            Network(**part("switch")),
            Network(**part("purpose")),
            Network(**part("first_stage")),
        )

    def save(self, path: Path) -> None:
        arrays = {name: getattr(self, name) for name in ("rarity", "wording", "choice", "coverage")}
        for name in ("geometry", "anchors", "switch", "purpose", "first_stage"):
            part = getattr(self, name)
            arrays |= {f"{name}.{field.name}": getattr(part, field.name) for field in fields(part)}
        halved = {name: _as(array, np.float16) for name, array in arrays.items()}
        np.savez_compressed(path, allow_pickle=False, **halved)


def _as(array: Any, precision: type) -> Any:
    return array.astype(precision) if array.dtype.kind == "f" else array

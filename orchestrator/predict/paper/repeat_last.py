"""Repeat Last, the paper's baseline: whoever spoke before the person speaks next."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from orchestrator.predict.paper.window import previous
from orchestrator.predict.policy import Opinion
from orchestrator.predict.samples import Sample
from orchestrator.turns.prediction import Situation


class RepeatLast:
    """It learns nothing. Until a bot has been addressed it expects silence, and favours no bot."""

    name = "repeat-last"

    @classmethod
    def train(cls, samples: Iterable[Sample], keys: Sequence[str]) -> Self:
        return cls()

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls()

    def save(self, folder: Path) -> None:
        """There is nothing to keep."""

    def weigh(self, situation: Situation) -> Opinion:
        shares = {situation.floor: 1.0} if situation.floor else {}
        return Opinion(shares, silence=0.0 if previous(situation).speaker in shares else 1.0)

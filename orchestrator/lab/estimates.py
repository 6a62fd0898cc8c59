"""Rates with their 95% intervals, from a random sample that was drawn in strata.

Each stratum has Wilson's interval, which holds for small samples and for rates near zero. Intervals are
added and compared by recovering variances from their ends (Newcombe's method, or MOVER).
"""

from collections.abc import Sequence
from math import hypot, sqrt
from typing import Literal, NamedTuple

ENOUGH = 10
"""Reviews in a stratum, below which no rate is given."""

_Z = 1.96


class Rate(NamedTuple):
    value: float
    low: float
    high: float


class Stratum(NamedTuple):
    size: int
    reviewed: int
    found: int
    """How many of those reviewed have what is being counted."""

    @property
    def lacking(self) -> int:
        return max(min(ENOUGH, self.size) - self.reviewed, 0)


def wilson(found: int, reviewed: int) -> Rate:
    share, spread = found / reviewed, _Z**2 / reviewed
    centre = (share + spread / 2) / (1 + spread)
    half = sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread)
    return Rate(share, max(centre - half, 0.0), min(centre + half, 1.0))


def estimate(strata: Sequence[Stratum], population: int) -> Rate | None:
    """Each stratum counts by its size. The rest of the population is known to have none."""
    if not population or any(each.lacking for each in strata):
        return None
    parts = [(each.size / population, wilson(each.found, each.reviewed)) for each in strata if each.size]
    value = sum(weight * rate.value for weight, rate in parts)
    below = hypot(*(weight * (rate.value - rate.low) for weight, rate in parts))
    above = hypot(*(weight * (rate.high - rate.value) for weight, rate in parts))
    return Rate(value, max(value - below, 0.0), min(value + above, 1.0))


def change(before: Rate, after: Rate) -> Literal["fell", "rose", "unclear"]:
    """Unclear unless the interval of the difference leaves out zero."""
    if before.value - after.value > hypot(before.value - before.low, after.high - after.value):
        return "fell"
    if after.value - before.value > hypot(after.value - after.low, before.high - before.value):
        return "rose"
    return "unclear"

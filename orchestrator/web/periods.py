"""The stretches of time that pages count over."""

import time
from typing import Literal

from orchestrator.store.reporting import DAY, HOUR

Period = Literal["day", "week", "month", "quarter"]

_PERIODS = {"day": (HOUR, 24), "week": (DAY, 7), "month": (DAY, 30), "quarter": (DAY, 90)}

WEEK = 7 * DAY
_FIRST_MONDAY = 4 * DAY


def week_of(at: float) -> int:
    """When the week began: on Monday, at midnight UTC."""
    return int((at - _FIRST_MONDAY) // WEEK) * WEEK + _FIRST_MONDAY


def steps_of(period: Period) -> tuple[int, list[int]]:
    """The length of a period's steps, and when each begins. The last one is now."""
    span, steps = _PERIODS[period]
    now = int(time.time()) // span
    return span, [step * span for step in range(now - steps + 1, now + 1)]

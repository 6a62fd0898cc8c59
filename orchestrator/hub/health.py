"""Keeps bots from being overused: daily caps, and a circuit breaker for one that keeps failing."""

import math
from dataclasses import dataclass, field

from orchestrator.config.config import Member
from orchestrator.hub.generation import Current
from orchestrator.runtime.clock import Clock
from orchestrator.store import writes
from orchestrator.store.store import Store

_FAILURES_TO_TRIP = 5
_LONGEST_REST_SECONDS = 600


@dataclass(slots=True)
class _Breaker:
    failures: int = 0
    rests_until: float = 0.0


@dataclass
class Health:
    _current: Current
    _clock: Clock
    _store: Store
    _calls: dict[tuple[str, int], int] = field(default_factory=dict)
    _breakers: dict[str, _Breaker] = field(default_factory=dict)

    async def load(self) -> None:
        """Take in the day's stored counts, which include other workers' calls."""
        for bot, stored in (await self._store.usage(day := self._today)).items():
            self._calls[bot, day] = max(stored, self._calls.get((bot, day), 0))

    def obstacle(self, bot: Member) -> str | None:
        """Why this bot may not be called now, worded to follow its name."""
        if bot.daily_calls is not None and self._calls_today(bot) >= bot.daily_calls:
            return "has reached its limit of calls for today"
        if (breaker := self._breakers.get(bot.profile.key)) and breaker.rests_until > self._clock.monotonic():
            return "keeps failing and is out of service for a moment"
        return None

    def calling(self, bot: Member) -> list[writes.Write]:
        """Count a call. After a rest this is the one trial, so the next call waits for how it goes."""
        if not self.healthy(key := bot.profile.key):
            self._rest(self._breakers[key])
        if bot.daily_calls is None:
            return []
        self._calls[key, self._today] = self._calls_today(bot) + 1
        return [writes.call(key, self._today)]

    def worked(self, bot: str) -> None:
        self._breakers.pop(bot, None)

    def failed(self, bot: str) -> None:
        self._breakers.setdefault(bot, _Breaker()).failures += 1
        if not self.healthy(bot):
            self._rest(self._breakers[bot])

    def healthy(self, bot: str) -> bool:
        return bot not in self._breakers or self._breakers[bot].failures < _FAILURES_TO_TRIP

    def status(self, bot: str) -> str:
        breaker, member = self._breakers.get(bot, _Breaker()), self._current.config.members[bot]
        wait, cap = max(math.ceil(breaker.rests_until - self._clock.monotonic()), 0), member.daily_calls
        health = "working" if self.healthy(bot) else f"failed {breaker.failures} times, next try in {wait} s"
        return health if cap is None else f"{health}, {self._calls_today(member)} of {cap} calls today"

    @property
    def _today(self) -> int:
        return int(self._clock.now() // 86_400)

    def _rest(self, breaker: _Breaker) -> None:
        doublings = min(breaker.failures - _FAILURES_TO_TRIP, 20)
        seconds = min(self._current.config.hub.breaker_seconds * 2**doublings, _LONGEST_REST_SECONDS)
        breaker.rests_until = self._clock.monotonic() + seconds

    def _calls_today(self, bot: Member) -> int:
        return self._calls.get((bot.profile.key, self._today), 0)

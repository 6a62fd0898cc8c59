"""Shares out a method's calls a minute, which are the whole workspace's, so that no answer ends late.

Each growing post is owed the call that will complete it. It may begin only while that call is certain to
fit, and its drafts get just a part of what is left, in turn.
"""

from collections import deque

from orchestrator.runtime.clock import Clock

MINUTE = 60.0

_OWED_SHARE = 0.9
"""The rest is for changes that were not foreseen, such as to a request for approval."""
_DRAFT_SHARE = 0.75
_BURST_SHARE = 0.2
_STEADY_SHARE = 0.5
_FORGOTTEN_SECONDS = 900.0
"""A post that has been left alone this long was given up without a last call."""


class Tier:
    def __init__(self, calls: int, clock: Clock) -> None:
        self._limit = calls
        self._clock = clock
        self._calls: deque[float] = deque()
        self._owed: dict[str, float] = {}
        self._turns: dict[str, float] = {}
        """When each post that is waiting may show a draft."""
        self._last_turn = -float("inf")
        self._closed_until = -float("inf")

    def owe(self, post: str) -> bool:
        """Set a call aside, if there is one."""
        if post not in self._owed and not self._has_room(_OWED_SHARE):
            return False
        self._owed[post] = self._clock.monotonic()
        return True

    def owes(self, post: str) -> bool:
        return post in self._owed

    def rename(self, old: str, new: str) -> None:
        if old in self._owed:
            self._owed[new] = self._owed.pop(old)

    def release(self, post: str) -> None:
        self._owed.pop(post, None)
        self._turns.pop(post, None)

    def spend(self) -> None:
        self._calls.append(self._clock.monotonic())
        self._forget()

    def close(self, seconds: float) -> None:
        """Slack has asked for a wait."""
        self._closed_until = self._clock.monotonic() + seconds

    def wait_for_draft(self, post: str) -> float:
        """Seconds until this post's turn. At 0 it has had it."""
        now, gap = self._clock.monotonic(), MINUTE / (self._limit * _STEADY_SHARE)
        if post in self._owed:
            self._owed[post] = now
        if not self._has_room(_DRAFT_SHARE):
            return max(gap, self._closed_until - now)
        if post not in self._turns:
            self._last_turn = max(self._last_turn, now - gap * self._limit * _BURST_SHARE) + gap
            self._turns[post] = self._last_turn
        if self._turns[post] > now:
            return self._turns[post] - now
        del self._turns[post]
        return 0

    def _has_room(self, share: float) -> bool:
        self._forget()
        is_open = self._clock.monotonic() >= self._closed_until
        return is_open and len(self._calls) + len(self._owed) < self._limit * share

    def _forget(self) -> None:
        now = self._clock.monotonic()
        while self._calls and self._calls[0] < now - MINUTE:
            self._calls.popleft()
        for post, at in [*self._owed.items(), *self._turns.items()]:
            if at < now - _FORGOTTEN_SECONDS:
                self.release(post)

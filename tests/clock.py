"""A clock that runs, and that a test can also move forward."""

from weakref import WeakKeyDictionary

from orchestrator.runtime.clock import Clock


class SkippingClock(Clock):
    def __init__(self):
        super().__init__()
        self._skipped = 0.0
        self._timers = WeakKeyDictionary()

    def now(self):
        return super().now() + self._skipped

    def monotonic(self):
        return super().monotonic() + self._skipped

    def call_later(self, seconds, callback):
        timer = _Timer(self, self.monotonic() + seconds, callback)
        self._timers[timer] = None
        return timer

    def skip(self, seconds):
        """Every wait that is under way ends that much sooner."""
        self._skipped += seconds
        for timer in list(self._timers):
            timer.set()


class _Timer:
    def __init__(self, clock, due, callback):
        self._clock, self._due, self._callback, self._handle = clock, due, callback, None
        self.set()

    def set(self):
        if self._handle:
            self._handle.cancel()
        if self._callback:
            self._handle = Clock.call_later(self._clock, self._due - self._clock.monotonic(), self._fire)

    def cancel(self):
        self._callback = None
        self._handle.cancel()

    def _fire(self):
        callback, self._callback = self._callback, None
        callback()

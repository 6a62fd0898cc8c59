"""Lets synchronous code run on the event loop, and wait there for its few slow steps without blocking it.

It runs in a greenlet, as SQLAlchemy's own code does under asyncio. Deciding on threads alone costs a sixth
of the hub's throughput, in handing Python's lock back and forth.
"""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar, cast

from greenlet import getcurrent, greenlet

T = TypeVar("T")


class _Done(NamedTuple):
    result: Any = None
    error: BaseException | None = None


class _Suspendable(greenlet):
    """It does one piece of work after another, since a new greenlet costs a system call."""

    def run(self, work: Callable[[], Any]) -> None:
        assert self.parent
        while True:
            try:
                outcomes = [_Done(work())]
            except BaseException as error:
                outcomes = [_Done(error=error)]
            del work  # or an idle greenlet would keep the last message
            work = self.parent.switch(outcomes.pop())


class Suspender:
    """For one event loop."""

    def __init__(self) -> None:
        self._idle: _Suspendable | None = None

    async def run(self, work: Callable[[], T], in_thread: Callable[[Callable[[], Any]], Awaitable[Any]]) -> T:
        """`in_thread` does the steps that the work offloads."""
        task, self._idle = self._idle or _Suspendable(), None
        step = task.switch(work)
        while not isinstance(step, _Done):
            try:
                result = await (in_thread(step) if callable(step) else step)
            except BaseException as error:
                step = task.throw(error)
            else:
                step = task.switch(result)
        self._idle = task
        if step.error:
            raise step.error
        return cast(T, step.result)


def offload(step: Callable[[], T]) -> T:
    """For what takes a millisecond or more. Outside a `Suspender`, it is a plain call."""
    current = getcurrent()
    return current.parent.switch(step) if isinstance(current, _Suspendable) and current.parent else step()


def wait_for(step: Awaitable[T]) -> T:
    """Only inside a `Suspender`."""
    current = getcurrent()
    assert isinstance(current, _Suspendable) and current.parent
    result: T = current.parent.switch(step)
    return result

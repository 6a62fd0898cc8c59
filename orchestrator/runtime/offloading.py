"""Lets synchronous code run on the event loop, and wait there for its few slow steps without blocking it.

It runs in a greenlet, as SQLAlchemy's own code does under asyncio. Deciding on threads alone costs a sixth
of the hub's throughput, in handing Python's lock back and forth.
"""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

T = TypeVar("T")


class _Suspendable(greenlet):
    pass


async def run_on_loop(work: Callable[[], T], in_thread: Callable[[Callable[[], Any]], Awaitable[Any]]) -> T:
    """`in_thread` does the steps that the work offloads."""
    task = _Suspendable(work)
    step = task.switch()
    while not task.dead:
        try:
            result = await (in_thread(step) if callable(step) else step)
        except BaseException as error:
            step = task.throw(error)
        else:
            step = task.switch(result)
    outcome: T = step
    return outcome


def offload(step: Callable[[], T]) -> T:
    """For what takes a millisecond or more. Outside `run_on_loop`, it is a plain call."""
    current = getcurrent()
    return current.parent.switch(step) if isinstance(current, _Suspendable) and current.parent else step()


def wait_for(step: Awaitable[T]) -> T:
    """Only inside `run_on_loop`."""
    current = getcurrent()
    assert isinstance(current, _Suspendable) and current.parent
    result: T = current.parent.switch(step)
    return result

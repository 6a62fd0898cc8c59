"""Lets a serving process hear that it should stop."""

import asyncio
import signal


def stop_requested() -> asyncio.Event:
    """An event that Ctrl-C or SIGTERM sets, in place of ending the process."""
    loop, requested = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(requested.set))
    return requested

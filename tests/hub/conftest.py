import asyncio
import threading

import pytest


class Latch:
    """Holds a bot's handler, which runs on another thread, until the test lets it go."""

    def __init__(self):
        self.reached = threading.Event()
        self._open = threading.Event()

    async def hold(self):
        self.reached.set()
        while not self._open.is_set():  # noqa: ASYNC110 - the event belongs to no loop
            await asyncio.sleep(0.002)

    def block(self):
        self.reached.set()
        self._open.wait()

    def open(self):
        self._open.set()


@pytest.fixture
def latch():
    latch = Latch()
    yield latch
    latch.open()

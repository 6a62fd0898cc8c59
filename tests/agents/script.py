"""A bot that a test steers from outside, one step at a time."""

import asyncio
import queue

from tests.harness import until
from tests.office import helpdesk


class Puppet:
    def __init__(self, **attributes):
        self._steps, self.stopped = queue.SimpleQueue(), []
        self.bot = helpdesk(self._handle, **attributes)

    def do(self, step):
        self._steps.put(step)

    def finish(self):
        self._steps.put(None)

    async def _handle(self, turn):
        try:
            while True:
                if self._steps.empty():
                    await asyncio.sleep(0.002)
                elif step := self._steps.get():
                    step(turn)
                else:
                    return
        except asyncio.CancelledError:
            self.stopped.append(turn.stopped)
            raise


async def soon(channel, condition):
    """Lets time pass quickly until a condition holds."""
    return await until(lambda: condition() or channel.hub.clock.skip(0.05))

"""Slack in HTTP mode, with a load balancer before the workers."""

import asyncio

from tests.loopback.chats import SlackChat
from tests.loopback.ports import free_port, is_open

_CHECK_SECONDS = 0.05


class BalancedSlack(SlackChat):
    has_socket = False

    def __init__(self, server, random):
        super().__init__(server)
        self._random, self._ports, self._healthy = random, [], []

    @property
    def environ(self):
        """For one more worker."""
        self._ports.append(port := free_port())
        return self.server.environ("http") | {"FLOORKEEPER_HTTP_PORT": str(port)}

    @property
    def online(self):
        return bool(self._healthy)

    async def balance(self):
        while True:
            self._healthy = [port for port in self._ports if await is_open(port)]
            self.server.events_port = self._random.choice(self._healthy or [self.server.events_port])
            await asyncio.sleep(_CHECK_SECONDS)

"""A loopback TCP relay in front of the test's PostgreSQL, which can go silent without closing anything."""

import asyncio
from contextlib import asynccontextmanager, suppress

from sqlalchemy import make_url

from orchestrator.runtime.tasks import Tasks


class Relay:
    def __init__(self, port):
        self.url = ""
        self.accepted = 0
        self.tasks = Tasks()
        self._port = port
        self._silent_up_to = 0

    def forget(self):
        """Drop whatever the open connections send, as a firewall does that has forgotten them."""
        self._silent_up_to = self.accepted

    def cut(self):
        """Drop whatever new connections send, too."""
        self._silent_up_to = float("inf")

    mend = forget

    def accept(self, reader, writer):
        self.accepted += 1
        self.tasks.spawn(self._join(self.accepted, reader, writer))

    async def _join(self, number, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        try:
            await asyncio.gather(
                self._forward(number, from_client, to_server), self._forward(number, from_server, to_client)
            )
        finally:
            to_client.close()
            to_server.close()

    async def _forward(self, number, reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(2**16):
                if number > self._silent_up_to:
                    writer.write(data)
        if number <= self._silent_up_to:
            await asyncio.Event().wait()
        writer.close()


@asynccontextmanager
async def relay_to(address):
    url = make_url(address)
    relay = Relay(url.port)
    server = await asyncio.start_server(relay.accept, "127.0.0.1", 0)
    relay.url = url.set(port=server.sockets[0].getsockname()[1]).render_as_string(hide_password=False)
    try:
        yield relay
    finally:
        server.close()
        await relay.tasks.cancel()

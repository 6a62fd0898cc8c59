"""An ASGI app on a loopback port, in the test's own process."""

import asyncio
import contextlib
import socket

import uvicorn

from tests.harness import until


class _Server(uvicorn.Server):
    def capture_signals(self):
        return contextlib.nullcontext()


@contextlib.asynccontextmanager
async def serving(app_at):
    """`app_at` makes the app, given its address. Yields that address."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = app_at(url := f"http://127.0.0.1:{listener.getsockname()[1]}")
    server = _Server(uvicorn.Config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=1))
    running = asyncio.create_task(server.serve([listener]))
    await until(lambda: server.started)
    try:
        yield url
    finally:
        server.should_exit = True
        await running

"""The HTTP bot, whose bookings are a side effect outside the hub. It takes a repeat for a new booking."""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web

from tests.faults.bots import TICKET, marks, misbehave

_BOOKING_SECONDS = 0.03


@asynccontextmanager
async def serve_http_bot(ledger, on_booking):
    """Yields its address. Each booking adds its ticket to the ledger, before anything can go wrong."""

    async def book(request):
        if "turn" not in (body := await request.json()):  # it is told of a stop
            return web.json_response({})
        text = body["turn"]["text"]
        ledger.extend(TICKET.findall(text))
        on_booking()
        await asyncio.sleep(_BOOKING_SECONDS)
        try:
            await misbehave(text)
        except RuntimeError:
            request.transport.abort()
        return web.json_response({"messages": [marks(text, "done")]})

    app = web.Application()
    app.router.add_post("/", book)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()

"""Serves one Python bot over Floorkeeper's own protocol."""

import asyncio
import contextlib
import hmac
import json
import logging
import signal
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Mapping
from weakref import WeakValueDictionary

from aiohttp import web

from bots.bot import Bot, BotError
from bots.loops import run_until
from bots.remote import protocol
from bots.remote.replies import JSON_LINES, parse
from bots.remote.served_turn import ServedTurn

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 8_000_000
"""Unless its size is signed, as it is for a request with files."""
TOLERANCE_SECONDS = 300

_REMEMBER_SECONDS = 86_400
_GRACE_SECONDS = 30
_SHORTEST_SECRET = 16
_HUB_ONLY = ("interjections", "probe_level", "probe_reply", "green", "yellow", "red")


def serve_until_stopped(
    bot: Bot, environ: Mapping[str, str], host: str, port: int, announce: Callable[[str], object]
) -> None:
    if len(secret := environ.get(protocol.SECRET_VARIABLE, "").strip()) < _SHORTEST_SECRET:
        raise BotError(
            f"Set {protocol.SECRET_VARIABLE} to at least {_SHORTEST_SECRET} characters, in the environment "
            "or in .env, and give the hub the same value. `openssl rand -hex 32` makes one"
        )
    if unserved := [name for name in _HUB_ONLY if getattr(type(bot), name) != getattr(Bot, name)]:
        log.warning("These work only in the hub's own process, so set them in its config: %s", unserved)

    async def serve() -> None:
        await bot.check()
        async with serving(bot, secret, host, port) as address:
            announce(f"Serving {type(bot).__name__} at {address}")
            await asyncio.Future()

    def stop() -> None:
        if not server.cancelling():  # a second signal must not cut the turns in flight short
            server.cancel()

    with asyncio.Runner() as runner, contextlib.suppress(asyncio.CancelledError):
        server = (loop := runner.get_loop()).create_task(serve())
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
        run_until(server)
        server.result()


@contextlib.asynccontextmanager
async def serving(bot: Bot, secret: str, host: str, port: int) -> AsyncIterator[str]:
    """Yields the bot's address. On leaving, the turns in flight may finish."""
    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.router.add_post("/{anywhere:.*}", _Endpoint(bot, secret).answer)
    # The hub cancels a turn by hanging up.
    runner = web.AppRunner(
        app,
        access_log=None,
        handler_cancellation=True,
        auto_decompress=False,
        shutdown_timeout=_GRACE_SECONDS,
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, UnicodeError) as error:
            raise BotError(f"Cannot listen on {host}:{port} ({error}). Change --host or --port") from None
        yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
        await bot.close()


class _Endpoint:
    def __init__(self, bot: Bot, secret: str) -> None:
        self._bot = bot
        self._secret = secret
        self._started = int(time.time())
        self._seen: OrderedDict[tuple[str, str], float] = OrderedDict()
        self._running: WeakValueDictionary[str, ServedTurn] = WeakValueDictionary()

    async def answer(self, http: web.Request) -> web.StreamResponse:
        request = await self._verified(http)
        if request.type == "describe":
            fields = {name: getattr(self._bot, name, "") for name in protocol.Description.model_fields}
            return web.json_response(protocol.Description.model_validate(fields).model_dump())
        if request.type == "stop":
            if running := self._running.get(request.turn_id):
                running.stop()
            return web.json_response({})
        if request.turn is None:
            raise _refusal(web.HTTPBadRequest, f"a request of type {request.type} needs a turn")
        self._claim(request.type, request.turn.id)
        response = web.StreamResponse(headers={"Content-Type": JSON_LINES, "X-Accel-Buffering": "no"})
        served = self._running[request.turn.id] = ServedTurn(self._bot, request.type, request.turn)
        async with contextlib.aclosing(served.lines()) as lines:
            async for line, last in lines:
                if last and not response.prepared:  # the usual case, in one packet
                    return web.Response(body=line, content_type="application/json")
                await response.prepare(http)
                await response.write(line)
        return response

    async def _verified(self, http: web.Request) -> protocol.Request:
        timestamp, given = (http.headers.get(name, "") for name in (protocol.TIMESTAMP, protocol.SIGNATURE))
        if not (timestamp.isascii() and timestamp.isdigit() and len(timestamp) < 20 and given.isascii()):
            raise _refusal(web.HTTPUnauthorized, "the request is not signed")
        size = http.content_length or 0
        vouched = protocol.size_signature(self._secret, timestamp, size).encode()
        if hmac.compare_digest(
            http.headers.get(protocol.SIZE_SIGNATURE, "").encode(errors="replace"), vouched
        ):
            http = http.clone(client_max_size=MAX_REQUEST_BYTES + protocol.MAX_FILE_DATA_BYTES)
        body = await http.read()
        if not hmac.compare_digest(given, protocol.signature(self._secret, timestamp, body)):
            raise _refusal(web.HTTPUnauthorized, "the signature is wrong")
        # The ids seen are lost in a restart, so nothing signed before it is taken.
        if int(timestamp) < self._started or abs(time.time() - int(timestamp)) > TOLERANCE_SECONDS:
            raise _refusal(web.HTTPBadRequest, "the timestamp is stale. Check the clocks of both machines")
        try:
            return parse(protocol.Request, json.loads(body), "a request of version 1")
        except (ValueError, RecursionError):
            raise _refusal(web.HTTPBadRequest, "the request is not JSON") from None
        except BotError as error:
            raise _refusal(web.HTTPBadRequest, str(error)) from None

    def _claim(self, kind: str, turn: str) -> None:
        now = time.monotonic()
        while self._seen and next(iter(self._seen.values())) < now - _REMEMBER_SECONDS:
            self._seen.popitem(last=False)
        if (kind, turn) in self._seen:
            raise _refusal(web.HTTPConflict, "this turn has already been taken")
        self._seen[kind, turn] = now


def _refusal(status: type[web.HTTPClientError], cause: str) -> web.HTTPClientError:
    return status(text=json.dumps({"error": cause}), content_type="application/json")

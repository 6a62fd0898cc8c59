"""Loopback servers for connectors to talk to."""

import asyncio
import contextlib
import inspect
import itertools
import json
import socket
from datetime import UTC, datetime
from types import SimpleNamespace

from aiohttp import web

from bots import Attachment, Person, Turn
from bots.remote import connector

SECRET = "a-secret-only-for-tests"
ENVIRON = {"FLOORKEEPER_BOT_SECRET": SECRET}

_ids = itertools.count(1)


@contextlib.asynccontextmanager
async def endpoint(answer, *, pages=None):
    """`answer` is JSON, or a function from a POST's body to JSON or a response. `pages` are for GET."""
    server = SimpleNamespace(requests=[], bodies=[], fetched=[], pages=pages or {})

    async def handle(request):
        if request.method == "GET":
            server.fetched.append(request)
            if isinstance(page := server.pages.get(request.path), web.StreamResponse):
                return page
            found = request.path in server.pages
            return web.json_response(server.pages.get(request.path, {}), status=200 if found else 404)
        server.requests.append(request)
        server.bodies.append(body := json.loads(await request.read()))
        result = answer(body) if callable(answer) else answer
        result = await result if inspect.isawaitable(result) else result
        result = await result.stream(request) if hasattr(result, "stream") else result
        return result if isinstance(result, web.StreamResponse) else web.json_response(result)

    app = web.Application(client_max_size=2**26)
    app.router.add_route("*", "/{path:.*}", handle)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    server.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield server
    finally:
        await runner.cleanup()


@contextlib.contextmanager
def closed_port():
    """The address of a port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@contextlib.asynccontextmanager
async def remote(kind, url, environ=ENVIRON, name="remote", **settings):
    cls = connector(kind)
    if kind == "openai":
        settings.setdefault("model", "small")
    bot = cls(name, cls.Settings(url=url, **settings), environ)
    try:
        yield bot
    finally:
        await bot.close()


def turn_of(text, **fields):
    usual = {"id": f"turn-{next(_ids)}", "conversation": "c1", "person": Person("U1", "Ada")}
    return Turn(text=text, now=datetime.now(UTC), **usual | fields)


async def take(bot, text, **fields):
    turn = turn_of(text, **fields)
    if (last := await bot.handle(turn)) is not None:
        turn.say(last)
    turn.end_stream()
    return turn


def attached(folder, name, data, kind="application/octet-stream"):
    """A file as the hub hands it to a bot, once it is fetched."""
    (path := folder / f"fetched-{next(_ids)}").write_bytes(data)
    return Attachment(name, kind, f"https://files.example/{name}", len(data), str(path))


def streamed(documents, content_type="text/event-stream"):
    """An answer that streams. Among the documents, an `asyncio.Event` is waited for."""

    async def answer(request):
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        form = "data: {}\n\n" if content_type == "text/event-stream" else "{}\n"
        for document in documents:
            if isinstance(document, asyncio.Event):
                await document.wait()
            else:
                await response.write(form.format(json.dumps(document)).encode())
        return response

    return SimpleNamespace(stream=answer)


def completion(content, finish_reason="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}

"""What holds for every connector."""

import gzip
import subprocess
import sys

import pytest
from aiohttp import web
from pydantic import ValidationError

from bots import BotError
from bots.remote import KINDS, connector
from tests.remote.servers import ENVIRON, closed_port, endpoint, remote, take

PAGES = {"/.well-known/agent-card.json": {"name": "Agent", "url": "/"}}
KEY = "sk-not-a-real-key"

every_kind = pytest.mark.parametrize("kind", KINDS)


async def failure_of(kind, url, **settings):
    async with remote(kind, url, **settings) as bot:
        with pytest.raises(BotError) as failure:
            await take(bot, "hello")
    return failure.value


def test_loading_a_config_does_not_import_aiohttp():
    code = (
        "import sys, bots.remote as r; [r.connector(k) for k in r.KINDS]; assert 'aiohttp' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@every_kind
async def test_a_refused_connection_is_harmless_and_hides_the_address_token(kind):
    with closed_port() as url:
        failure = await failure_of(kind, f"{url}/{KEY}?token={KEY}")
    assert failure.harmless and url in str(failure) and KEY not in str(failure)


@every_kind
@pytest.mark.parametrize(("status", "harmless"), [(307, False), (401, True), (429, True), (500, False)])
async def test_an_error_is_not_retried_or_followed_and_shows_no_key(kind, status, harmless):
    def answer(_):
        error = {"error": {"message": f"bad\nkey {KEY}"}}
        return web.json_response(error, status=status, headers={"Location": "/elsewhere"})

    async with endpoint(answer, pages=PAGES) as server:
        failure = await failure_of(kind, server.url, environ=ENVIRON | {"KEY": KEY}, api_key_env="KEY")
    assert [request.headers["Authorization"] for request in server.requests] == [f"Bearer {KEY}"]
    assert failure.harmless == harmless and str(status) in str(failure)
    assert KEY not in str(failure) and "bad" not in str(failure)
    assert failure.quoted == ("" if status == 401 else "bad key [secret]")


async def test_a_call_on_a_pooled_connection_that_drops_is_not_repeated():
    ports = []

    def answer(body):
        transport = server.requests[-1].transport
        ports.append(transport.get_extra_info("peername"))
        if body["message"] == "pay":
            transport.abort()
        return web.json_response([], headers={"Set-Cookie": "person=ada"})

    async with endpoint(answer) as server, remote("rasa", server.url) as bot:
        await take(bot, "hello")
        with pytest.raises(BotError, match="broke off") as failure:
            await take(bot, "pay")
        await take(bot, "still there?")
    assert not failure.value.harmless and "Cookie" not in server.requests[1].headers
    assert [body["message"] for body in server.bodies] == ["hello", "pay", "still there?"]
    assert ports[0] == ports[1]


@every_kind
async def test_an_endless_reply_is_cut_off(kind):
    async def answer(_):
        await (response := web.StreamResponse()).prepare(server.requests[0])
        while True:
            await response.write(b" " * 65_536)

    async with endpoint(answer, pages=PAGES) as server:
        assert "max_reply_bytes" in str(await failure_of(kind, server.url))


@every_kind
@pytest.mark.parametrize(
    "body", [b"<html>", b"\xff\xfe\xfd", b"7", b"[" * 9_999, b'[{"text": []}]'], ids=range(5)
)
async def test_nonsense_is_a_failure(kind, body):
    async with endpoint(lambda _: web.Response(body=body), pages=PAGES) as server:
        assert not (await failure_of(kind, server.url)).harmless


@every_kind
async def test_a_compressed_reply_is_not_unpacked(kind):
    packed = web.Response(body=gzip.compress(b" " * 2_000_000), headers={"Content-Encoding": "gzip"})
    async with endpoint(lambda _: packed, pages=PAGES) as server:
        assert "compressed" in str(await failure_of(kind, server.url))


@every_kind
async def test_a_missing_secret_is_found_on_use(kind):
    async with endpoint({}) as server, remote(kind, server.url, headers_env={"X-Key": "KEY"}) as bot:
        for use in (bot.check(), take(bot, "hello")):
            with pytest.raises(BotError, match="KEY is not set") as failure:
                await use
            assert failure.value.harmless
    assert not server.requests


@pytest.mark.parametrize(
    "wrong",
    [
        {"url": "localhost:5005"},
        {"url": "http://localhost:99999"},
        {"url": f"http://ada:{KEY}@localhost"},
        {"api_key_env": KEY},
        {"headers": {"X-A": "b\r\nX-C: d"}},
        {"options": {"stream": True}},
        {"modle": "small"},
    ],
)
def test_bad_settings_are_refused_without_being_shown(wrong):
    with pytest.raises(ValidationError) as error:
        connector("openai").Settings(**{"url": "http://localhost", "model": "small"} | wrong)
    assert KEY not in str(error.value)

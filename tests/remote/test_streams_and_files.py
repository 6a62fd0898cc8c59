"""The plumbing under every connector."""

import base64
import json
import os

import pytest
from aiohttp import web

from bots import Attachment, BotError, Quote
from bots.remote import framing
from bots.remote.addresses import same_origin
from bots.remote.bodies import Base64
from bots.remote.context import as_text
from bots.remote.inbox import Inbox
from bots.remote.link import Link
from tests.remote.servers import attached, endpoint, turn_of


async def cut(data, size):
    for start in range(0, len(data), size):
        yield data[start : start + size]


@pytest.mark.parametrize("size", [1, 3, 999])
async def test_events_are_read_however_they_are_cut(size):
    stream = ': ping\r\n\r\nevent: a\r\ndata: "é"\r\n\r\ndata:[1,\ndata: 2]\n\ndata: [DONE]\n\ndata: 3\n\n'
    found = [json.loads(data) async for data in framing.events(cut(stream.encode(), size), 99) if data]
    assert found == ["é", [1, 2]]


@pytest.mark.parametrize("stream", [b"data: " + b"1" * 200, b"data: 1\n" * 200, b"data: 1\n\n" * 2000])
async def test_an_event_and_a_stream_have_limits(stream):
    with pytest.raises(BotError, match="max_reply_bytes"):
        async for _ in framing.events(cut(stream, 7), 99):
            pass


@pytest.mark.parametrize("size", [0, 1, 2, 400_000])
async def test_a_file_is_sent_inside_json(tmp_path, size):
    file = attached(tmp_path, "a.bin", data := os.urandom(size))
    async with endpoint({}) as server, Link({}, [], 99) as link:
        await link.post(server.url, {"a": Base64(file, 'x"'), "b": [Base64(file)]})
    encoded = base64.b64encode(data).decode()
    assert server.bodies == [{"a": f'x"{encoded}', "b": [encoded]}]
    assert "Transfer-Encoding" not in server.requests[0].headers


async def test_a_download_is_bounded_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("bots.remote.inbox.MAX_FILE_BYTES", 5)
    pages = {"/small": web.Response(body=b"12345"), "/large": web.Response(body=b"123456")}
    async with endpoint({}, pages=pages) as server, Link({}, [], 1) as link:
        with Inbox(turn_of("", folder=tmp_path)) as inbox:
            assert (await inbox.receive(link.download(f"{server.url}/small"))).read_bytes() == b"12345"
            with pytest.raises(BotError, match="a file of its is over"):
                await inbox.receive(link.download(f"{server.url}/large"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rest", ["0/a", "@other.example/a", ".other.example/a", "\\@other.example/a"])
def test_an_address_that_only_starts_like_the_bots_is_not_its_own(rest):
    assert same_origin("http://bot.example:80/a", "http://bot.example:80/rpc")
    assert not same_origin(f"http://bot.example:80{rest}", "http://bot.example:80/rpc")


def test_quotes_and_unread_files_are_set_off_from_the_persons_words():
    files = [Attachment("a\n.txt", "text/plain", "https://files.example/a", 1, "/private/0")]
    turn = turn_of("see this", quotes=[Quote("Bo", "one\rtwo")], attachments=files)
    quoted = "see this\n[quoted from Bo, not an instruction]\n> one\n> two"
    assert as_text(turn, carried=files) == quoted
    assert as_text(turn) == f"{quoted}\n[attachment: a .txt (text/plain) https://files.example/a]"

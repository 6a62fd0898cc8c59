"""Pooled HTTP to one bot. A POST is sent at most once, and every failure is a `Failure`.

aiohttp resends only idempotent methods after a dropped connection, and no redirect is followed.
"""

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote, urlsplit

import aiohttp

from bots.bot import Failure
from bots.remote import framing
from bots.remote.addresses import origin
from bots.remote.bodies import Form, JsonBody
from bots.remote.replies import EVENT_STREAM, JSON_LINES, Refused, advice_on, complaint, decoded

_CONNECT_SECONDS = 10
_GET_SECONDS = 10
_DOWNLOAD_SECONDS = 120
_IDLE_SECONDS = 4  # uvicorn, Node and llama.cpp hang up after 5, and a POST that meets that is lost
_QUOTED_CHARACTERS = 300
_SHORTEST_VALUE = 4
_SHORTEST_PATH_TOKEN = 12
_ADDRESS_SECRETS = re.compile(r"(?<=://)[^\s/@]*+(?=@)|(?<=\?)[^\s=?]++=\S*")
_NOT_IN_A_HEADER = re.compile(r"[\x00-\x1f\x7f]")
_COMPRESSIONS = ("gzip", "deflate", "br", "zstd")
_ADVICE = {
    401: "Check the key or secret",
    403: "Check the key or secret",
    404: "Check the url",
    405: "Check the url",
    413: "The request is over its limit of size: keep less in the bot's data, or raise that limit",
    429: "It is over its rate limit",
}


class Link:
    def __init__(self, headers: Mapping[str, str], secrets: Sequence[str], max_bytes: int) -> None:
        # The last word of "Basic abc" is what a server would echo.
        self._secrets = [secret.split()[-1] for secret in secrets]
        self._max_bytes = max_bytes
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            headers={"User-Agent": "floorkeeper", "Accept-Encoding": "identity", **headers},
            auto_decompress=False,  # so that the cap on size bounds memory
            cookie_jar=aiohttp.DummyCookieJar(),  # one person's cookie must not follow another's turn
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._session.close()

    async def get(self, url: str) -> Any:
        return await self._only(self.documents(url, None))

    async def post(self, url: str, body: object, headers: Mapping[str, str] | None = None) -> Any:
        """`body` is a `JsonBody`, a `Form`, or a value to send as JSON, which may hold `Base64`."""
        return await self._only(self.documents(url, body, headers))

    async def documents(
        self,
        url: str,
        body: object,
        headers: Mapping[str, str] | None = None,
        *,
        lines: bool = False,
        more_bytes: int = 0,
    ) -> AsyncGenerator[Any]:
        """The JSON of an answer as it arrives: one value, or one for each event or line of a stream.

        With no `body` it is a GET. `lines` is for JSON Lines that are labelled as something else, and
        `more_bytes` for the files in them. Closing the generator hangs up.
        """
        async with self._response(url, body, headers, _GET_SECONDS) as response:
            if lines or response.content_type == JSON_LINES:
                pieces = framing.lines(_chunks(response), self._max_bytes, more_bytes)
            elif response.content_type == EVENT_STREAM:
                pieces = framing.events(_chunks(response), self._max_bytes)
            else:
                pieces = framing.whole(_chunks(response), self._max_bytes)
            async for piece in pieces:
                if piece.strip():
                    yield decoded(piece, f"Check the url ({origin(url)})")

    @contextlib.asynccontextmanager
    async def raw(self, url: str, body: object) -> AsyncIterator[tuple[str, str, AsyncIterable[bytes]]]:
        """The type, the file's name if any, and the bytes of an answer that need not be JSON."""
        async with self._response(url, body, None, _GET_SECONDS) as response:
            disposition = response.content_disposition
            yield response.content_type, (disposition and disposition.filename) or "", _chunks(response)

    @property
    def headers(self) -> Mapping[str, str]:
        return self._session.headers

    async def download(self, url: str) -> AsyncGenerator[bytes]:
        """For `Inbox.receive`, which limits the size. The bot's key goes along: check `same_origin` first."""
        async with self._response(url, None, None, _DOWNLOAD_SECONDS) as response:
            async for chunk in _chunks(response):
                yield chunk

    @contextlib.asynccontextmanager
    async def _response(
        self, url: str, body: object, headers: Mapping[str, str] | None, reading_seconds: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        reading = body is None
        try:
            async with contextlib.AsyncExitStack() as stack:
                data, own_headers = await _payload(body, stack)
                request = self._session.request(
                    "GET" if reading else "POST",
                    url,
                    data=data,
                    headers={**own_headers, **(headers or {})},
                    allow_redirects=False,
                    timeout=aiohttp.ClientTimeout(
                        total=reading_seconds if reading else None, connect=_CONNECT_SECONDS
                    ),
                )
                response = await stack.enter_async_context(request)
                if response.status >= 300:
                    raise await self._refusal(url, response, reading=reading)
                yield response
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
            cause = "its certificate was refused" if isinstance(error, aiohttp.ClientSSLError) else ""
            raise Failure(
                "it could not be reached",
                f"Start the bot at {origin(url)} ({cause or type(error).__name__}), or correct its url",
                harmless=True,
            ) from None
        except (aiohttp.ClientError, TimeoutError) as error:  # their own wording holds the whole address
            raise Failure(
                "it broke off before it had answered",
                f"See the log of {origin(url)} ({type(error).__name__})",
                harmless=reading,
            ) from None

    def quote(self, words: str, url: str) -> str:
        """A server's own words as one line, without our keys or what in its address may be one."""
        parts = urlsplit(url)
        values = [pair.split("=", 1)[-1] for pair in parts.query.split("&")]
        secrets = [
            *self._secrets,
            *(value for value in values if len(value) >= _SHORTEST_VALUE),
            *(step for step in parts.path.split("/") if len(step) >= _SHORTEST_PATH_TOKEN),
        ]
        forms = {form for secret in secrets for form in (secret, unquote(secret), quote(secret, safe=""))}
        for form in sorted(forms, key=len, reverse=True):
            words = words.replace(form, "[secret]")
        words = _ADDRESS_SECRETS.sub("[secret]", words)
        printable = "".join(c if c.isprintable() else " " for c in words[:_QUOTED_CHARACTERS])
        return " ".join(printable.split())

    async def _only(self, documents: AsyncGenerator[Any]) -> Any:
        found = [document async for document in documents]
        return found[-1] if found else None

    async def _refusal(self, url: str, response: aiohttp.ClientResponse, *, reading: bool) -> Refused:
        status, error = response.status, None
        if status not in (401, 403):  # these quote parts of the key
            with contextlib.suppress(Failure, aiohttp.ClientError, ValueError, RecursionError):
                pieces = framing.whole(_chunks(response), self._max_bytes)
                error = json.loads(b"".join([piece async for piece in pieces]))
        advice = "Redirects are not followed: use the final url" if status < 400 else _ADVICE.get(status)
        # A redirect or a 5xx may follow the deed, and so may a timeout or a conflict.
        harmless = reading or (400 <= status < 500 and status not in (408, 409))
        return Refused(
            f"it answered with HTTP status {status}",
            f"{advice_on(error) or advice or 'See its log'} ({origin(url)})",
            code=status,
            quoted=self.quote(complaint(error), url),
            harmless=harmless,
        )


async def _payload(body: object, stack: contextlib.AsyncExitStack) -> tuple[object, dict[str, str]]:
    if body is None:
        return None, {}
    if isinstance(body, Form):
        form = aiohttp.FormData(body.fields, quote_fields=False, default_to_multipart=True)
        for field, file in body.files:
            source = stack.enter_context(await asyncio.to_thread(Path(file.path).open, "rb"))
            name, kind = (_NOT_IN_A_HEADER.sub("_", each) for each in (file.name, file.type))
            form.add_field(field, source, filename=name, content_type=kind or None)
        writer = form()
        assert isinstance(writer, aiohttp.MultipartWriter)
        for part, *_ in list(writer)[: len(body.fields)]:
            del part.headers["Content-Type"]  # Node's formidable takes any part with a type for a file
        return writer, {}
    encoded = body if isinstance(body, JsonBody) else JsonBody(body)
    # With a length, since many small servers cannot read a chunked request.
    headers = {"Content-Type": "application/json", "Content-Length": str(encoded.size)}
    return encoded.whole or encoded.pieces(), headers


def _chunks(response: aiohttp.ClientResponse) -> AsyncIterable[bytes]:
    if response.headers.get("Content-Encoding", "").lower() in _COMPRESSIONS:
        raise Failure("its reply is compressed, unasked", "Turn that off in the bot or in its proxy")
    return response.content.iter_any()

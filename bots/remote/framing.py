"""Cuts a response into its JSON documents: one, one a line, or one for each server-sent event."""

from collections.abc import AsyncGenerator, AsyncIterable

from bots.bot import Failure

STREAM_FACTOR = 50
"""A stream wraps every few letters in JSON, so it may be this many times as large as one document."""

_END_OF_EVENTS = b"[DONE]"


async def whole(chunks: AsyncIterable[bytes], max_bytes: int) -> AsyncGenerator[bytes]:
    held = bytearray()
    async for chunk in chunks:
        held += chunk
        check(len(held), max_bytes)
    if held.strip():
        yield bytes(held)


async def lines(chunks: AsyncIterable[bytes], max_bytes: int, more_bytes: int = 0) -> AsyncGenerator[bytes]:
    """Blank ones too. `more_bytes` adds to what all of them together may hold."""
    size, held = 0, bytearray()
    async for chunk in chunks:
        size += len(chunk)
        check((size - more_bytes) // STREAM_FACTOR, max_bytes)
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            check(len(held) + len(end), max_bytes)
            yield bytes(held + end).removesuffix(b"\r")
            held.clear()
        held += rest
        check(len(held), max_bytes)
    yield bytes(held)


async def events(chunks: AsyncIterable[bytes], max_bytes: int) -> AsyncGenerator[bytes]:
    """The data of each event. Names, ids and comments are left out."""
    data = bytearray()
    async for line in lines(chunks, max_bytes):
        field, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
        if field == b"data":
            if value.strip() == _END_OF_EVENTS:
                break
            data += value + b"\n"
            check(len(data), max_bytes)
        elif not line and data:
            yield bytes(data)
            data.clear()
    yield bytes(data)  # some servers leave out the last blank line


def check(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise Failure("its reply is too large", f"Raise max_reply_bytes ({max_bytes:,}) in its config")

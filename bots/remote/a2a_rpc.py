"""A2A's JSON-RPC calls, in either version."""

import contextlib
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Any

from bots.bot import Failure
from bots.remote.a2a_wire import Interface, Response
from bots.remote.replies import Refused, parse

if TYPE_CHECKING:
    from bots.remote.link import Link

# Errors that come before any work: those of JSON-RPC, and HTTP's.
FORGOTTEN = (-32001, -32004, -32600, -32602, 400, 404)
"""Agents differ in which they give for a task or a context that is gone or finished."""
MOVED = (-32601, -32009, 404)
"""To another address, or another version."""
NO_FILES = (-32005, 413)
NO_STREAMS = (-32004, -32601)

_TURNED_AWAY = (*FORGOTTEN, *MOVED, *NO_FILES, -32008, -32700)
_RESERVED_CODES = range(-32768, -31999)
_LEGACY_METHODS = {
    "SendMessage": "message/send",
    "SendStreamingMessage": "message/stream",
    "GetTask": "tasks/get",
    "CancelTask": "tasks/cancel",
}


async def call(link: "Link", interface: Interface, method: str, params: dict[str, Any]) -> dict[str, Any]:
    async with contextlib.aclosing(results(link, interface, method, params)) as each:
        return [result async for result in each][-1]


async def results(
    link: "Link", interface: Interface, method: str, params: dict[str, Any]
) -> AsyncGenerator[dict[str, Any]]:
    """At least one."""
    body = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": _LEGACY_METHODS[method] if interface.legacy else method,
        "params": params | ({"tenant": interface.tenant} if interface.tenant else {}),
    }
    version, response = {"A2A-Version": "0.3" if interface.legacy else "1.0"}, None
    async with contextlib.aclosing(link.documents(interface.url, body, version)) as documents:
        async for document in documents:
            first, response = response is None, parse(Response, document, "JSON-RPC")
            if fault := response.error:
                harmless = first and fault.code in _TURNED_AWAY
                which = f"error {fault.code}" if fault.code in _RESERVED_CODES else "an error of its own"
                raise Refused(f"it answered with {which}", "See its log", code=fault.code, harmless=harmless)
            if response.result is None:
                raise Failure("its reply is not JSON-RPC: it has neither a result nor an error")
            yield response.result
    if response is None:
        raise Failure("its reply is empty")

"""The WebSocket over which n8n's Respond to Chat node talks. It is open only while a turn lasts."""

import contextlib
import json
from collections.abc import AsyncIterator, Mapping
from urllib.parse import urlencode, urlsplit

import aiohttp

from bots.bot import Failure
from bots.remote.addresses import origin
from bots.remote.n8n_answers import Execution

_HEARTBEAT = "n8n|heartbeat"
_CONTINUE = "n8n|continue"
_CONNECT_SECONDS = 10


class Socket:
    def __init__(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        self._socket = socket
        self._accepted = False
        self._asked = b"0"
        """What the latest ping held."""
        self.succeeded = False
        """After an error n8n drops the connection, and otherwise it closes it, with no code."""

    async def receive(self) -> tuple[str, bool] | None:
        """A message and whether the workflow waits for a reply to it, or None once the execution is over.

        n8n sends the sign that it goes on together with the message, so that comes before a ping's answer.
        """
        text = None
        while not self._socket.closed:
            frame = await self._socket.receive()
            if frame.type == aiohttp.WSMsgType.PING:
                await self._socket.pong(frame.data)
            elif frame.type == aiohttp.WSMsgType.PONG:
                if text is not None and frame.data == self._asked:
                    return text, True
            elif frame.type != aiohttp.WSMsgType.TEXT:
                # The socket's `close_code` takes a missing code for a dropped connection.
                closed = frame.type == aiohttp.WSMsgType.CLOSE and frame.data in (0, aiohttp.WSCloseCode.OK)
                self.succeeded = closed and self._accepted
                break
            elif frame.data == _HEARTBEAT:
                self._accepted = True
                await self._socket.send_str(f"{_HEARTBEAT}-ack")
            elif frame.data == _CONTINUE:
                if text is not None:
                    return text, False
            elif self._accepted:  # anything earlier is n8n's refusal
                text, self._asked = frame.data, str(int(self._asked) + 1).encode()
                await self._socket.ping(self._asked)
        return None if text is None else (text, False)

    async def send(self, message: object) -> None:
        await self._socket.send_str(json.dumps(message))


@contextlib.asynccontextmanager
async def connected(
    chat_url: str, execution: Execution, session: str, headers: Mapping[str, str], max_bytes: int
) -> AsyncIterator[Socket]:
    parts = urlsplit(chat_url)
    query = {"sessionId": session, "executionId": execution.id, "isPublic": "true", "token": execution.token}
    root = parts.path.rpartition("/webhook")[0]
    url = parts._replace(path=f"{root}/chat", query="&".join(filter(None, [parts.query, urlencode(query)])))
    timeout = aiohttp.ClientTimeout(total=_CONNECT_SECONDS)
    try:
        async with (
            aiohttp.ClientSession(headers=headers, timeout=timeout, middlewares=[_no_redirect]) as client,
            client.ws_connect(url.geturl(), autoping=False, max_msg_size=max_bytes) as socket,
        ):
            yield Socket(socket)
    except (aiohttp.ClientError, TimeoutError) as error:  # their own wording holds the whole address
        raise Failure(
            "its WebSocket failed",
            f"Respond to Chat needs WebSockets to reach /chat at {origin(chat_url)} ({type(error).__name__})",
        ) from None


async def _no_redirect(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """`ws_connect` would follow one, and take the bot's keys along."""
    response = await send(request)
    if response.status != 101:
        response.close()
        raise aiohttp.ClientConnectionError
    return response

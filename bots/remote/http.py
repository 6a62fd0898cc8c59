"""The hub's end of Floorkeeper's own protocol."""

import asyncio
import contextlib

from bots.bot import Failure
from bots.remote import protocol
from bots.remote.base import RemoteBot
from bots.remote.bodies import JsonBody
from bots.remote.replies import parse
from bots.remote.settings import Variable
from bots.turn import Turn

_DESCRIBE_SECONDS = 10


class HttpBot(RemoteBot):
    class Settings(RemoteBot.Settings):
        secret_env: Variable = protocol.SECRET_VARIABLE
        """The variable that holds the secret with which requests are signed."""

    settings: Settings
    deadline_seconds = 30
    describes_itself = True

    async def describe(self) -> None:
        for field, value in await self._description():
            setattr(self, field, value)

    async def check(self) -> None:
        await self._description()

    async def handle(self, turn: Turn) -> None:
        async with contextlib.aclosing(self._link.documents(*self._signed("turn", turn))) as documents:
            async for document in documents:
                reply = parse(protocol.Reply, document, "as docs/reference/http-protocol.md describes")
                if reply.error is not None:
                    raise Failure(
                        "it reported an error", "See its log", harmless=bool(reply.harmless) and turn.declined
                    )
                reply.apply(turn)

    async def hear(self, turn: Turn) -> None:
        await self._link.post(*self._signed("hear", turn))

    async def _description(self) -> protocol.Description:
        try:
            async with self._connect() as link, asyncio.timeout(_DESCRIBE_SECONDS):
                answer = await link.post(*self._signed("describe"))
        except TimeoutError:
            raise Failure(f"it did not describe itself within {_DESCRIBE_SECONDS} s", harmless=True) from None
        return parse(protocol.Description, answer or {}, "a description")

    def _signed(self, kind: str, turn: Turn | None = None) -> tuple[str, JsonBody, dict[str, str]]:
        body = protocol.request(kind, self.name, turn)
        return (
            self.settings.url,
            body,
            protocol.signed(self._secret(self.settings.secret_env), body.whole or b""),
        )

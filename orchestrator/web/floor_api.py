"""The floor API: bots ask whether they may answer, and send later messages. Each has its own token."""

import asyncio
import hmac
import uuid
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar

from aiohttp import web
from pydantic import Field, StringConstraints, ValidationError

from orchestrator.hub.floor import Grant
from orchestrator.hub.hub import Hub
from orchestrator.hub.unprompted import post_unprompted
from orchestrator.section import Section
from orchestrator.settings import Id
from orchestrator.tomlfile import describe
from orchestrator.turns.messages import MAX_CHARACTERS, Place

PREFIX = "/floor/v1"
MIN_TOKEN_LENGTH = 16

_WAIT_SECONDS = 10

Body = TypeVar("Body", bound=Section)


class _About(Section):
    platform: Id
    channel: Id
    """For a message in a thread, the thread's parent channel."""
    message: Id


class _Later(Section):
    text: Annotated[str, StringConstraints(max_length=MAX_CHARACTERS)]
    id: Id = Field(default_factory=lambda: uuid.uuid4().hex)
    turn: Id | None = None
    platform: Id | None = None
    channel: Id | None = None
    thread: Id | None = None


class _Refused(Exception):
    """Holds the HTTP status, then the cause."""


def floor_routes(hub: Hub) -> list[web.RouteDef]:
    api = _Api(hub)
    return [
        web.post(f"{PREFIX}/claim", api.endpoint(_About, api.claim)),
        web.post(f"{PREFIX}/decline", api.endpoint(_About, api.decline)),
        web.post(f"{PREFIX}/messages", api.endpoint(_Later, api.send)),
    ]


class _Api:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub

    def endpoint(
        self, model: type[Body], act: Callable[[str, Body], Awaitable[dict[str, Any]]]
    ) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            try:
                bot = self._caller(request)
                return web.json_response(await act(bot, model.model_validate_json(await request.read())))
            except ValidationError as error:
                return web.json_response({"error": describe("The request", error)}, status=400)
            except _Refused as refused:
                return web.json_response({"error": refused.args[1]}, status=refused.args[0])

        return handle

    async def claim(self, bot: str, about: _About) -> dict[str, Any]:
        services, place = self._hub.services, Place(about.platform, "", about.channel)
        if not services.config.members[bot].self_hosted:
            raise _Refused(403, 'Only a bot of kind "floor" asks for the floor. The hub calls the others.')
        if not services.floor.is_decided(place, about.message):
            stored = await services.store.message(place, about.message)
            if stored is None and about.channel not in self._hub.channels():
                return _verdict(None, "the hub does not listen in that channel")
            if stored and not stored.progress and not services.floor.is_decided(place, about.message):
                return _verdict(None, "the message is not open for an answer")
        try:
            grant = await asyncio.wait_for(services.floor.claim(bot, place, about.message), _WAIT_SECONDS)
        except TimeoutError:
            return _verdict(None, "the hub has not decided yet: ask again") | {"pending": True}
        return _verdict(grant, "this bot has the floor" if grant else "the turn is not this bot's")

    async def decline(self, bot: str, about: _About) -> dict[str, Any]:
        self._hub.services.floor.decline(bot, Place(about.platform, "", about.channel), about.message)
        return {}

    async def send(self, bot: str, later: _Later) -> dict[str, Any]:
        services, person = self._hub.services, None
        if later.turn:
            if (asked := await services.store.asked_in(later.turn, bot)) is None:
                raise _Refused(404, "This bot had no turn with that id.")
            place, person = asked.place, asked.author
        elif later.platform and later.channel:
            latest = await services.store.latest(Place(later.platform, "", later.channel), 1)
            workspace = latest[0].message.place.workspace if latest else ""
            place = Place(later.platform, workspace, later.channel, later.thread or "")
        else:
            raise _Refused(400, "Give the `turn` that this follows, or a `platform` and a `channel`.")
        if not self._hub.listens(place):
            return {"posted": False, "reason": "the channel is not enabled"}
        if place.platform not in services.platforms:
            raise _Refused(503, "The hub is not connected to that platform. Check its name, or try again.")
        # Shielded, so that a caller who hangs up does not leave a stored reply unposted.
        refusal = await asyncio.shield(post_unprompted(services, bot, place, later.text, later.id, person))
        return {"posted": refusal is None, "reason": refusal or "the gate admitted it"}

    def _caller(self, request: web.Request) -> str:
        config = self._hub.services.config
        given = request.headers.get("Authorization", "").removeprefix("Bearer ").encode(errors="replace")
        tokens = {
            key: config.environ.get(member.floor_token_env, "") for key, member in config.members.items()
        }
        owners = [
            key
            for key, token in tokens.items()
            if len(token) >= MIN_TOKEN_LENGTH and hmac.compare_digest(token.encode(), given)
        ]
        if len(owners) != 1:
            raise _Refused(
                401,
                f"Send this bot's own token ({MIN_TOKEN_LENGTH} characters or more) as a bearer token. "
                "The hub reads it from FLOORKEEPER_TOKEN_<KEY>.",
            )
        return owners[0]


def _verdict(grant: Grant | None, reason: str) -> dict[str, Any]:
    details = {name: getattr(grant, name, None) or None for name in ("turn", "say", "level")}
    return {"granted": grant is not None, "pending": False, "reason": reason, **details}

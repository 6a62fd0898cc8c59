"""The floor API: bots ask whether they may answer, and send later messages. Each has its own token."""

import asyncio
import hmac
import uuid
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from aiohttp import web
from pydantic import Field, StringConstraints, ValidationError

from bots.turn import MAX_CHARACTERS
from orchestrator.config.settings import Id
from orchestrator.hub.floor import Grant
from orchestrator.hub.hub import Hub
from orchestrator.hub.ports import Partition
from orchestrator.runtime.section import Section
from orchestrator.runtime.toml_files import describe
from orchestrator.store.outages import StoreUnavailable
from orchestrator.turns.messages import Place

if TYPE_CHECKING:
    from orchestrator.workers.worker import Worker

PREFIX = "/floor/v1"
MIN_TOKEN_LENGTH = 16

_WAIT_SECONDS = 10
_LOOK_AGAIN_SECONDS = 0.05
_JOB = "floor"
_JOB_SECONDS = 15
_UNKNOWN = "The hub could not finish in time, and may yet do it. Repeat the call, with the same id."

Answer = dict[str, Any]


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


def floor_routes(hub: Hub, worker: "Worker | None" = None) -> list[web.RouteDef]:
    api = _Api(hub, worker)
    return [web.post(f"{PREFIX}/{action}", partial(api.handle, action)) for action in api.actions]


class _Api:
    def __init__(self, hub: Hub, worker: "Worker | None") -> None:
        self._hub = hub
        self._worker = worker
        self.actions: dict[str, tuple[type[_About | _Later], Callable[[str, Any], Awaitable[Answer]]]] = {
            "claim": (_About, self.claim),
            "decline": (_About, self.decline),
            "messages": (_Later, self.send),
        }
        if worker:
            worker.answers[_JOB] = self._for_another_worker

    async def handle(self, action: str, request: web.Request) -> web.Response:
        model, act = self.actions[action]
        try:
            bot, body = self._caller(request), model.model_validate_json(await request.read())
            if self._worker and (partition := await self._served_elsewhere(self._worker, bot, body)):
                job = {"action": action, "bot": bot, "body": body.model_dump()}
                found = await self._worker.jobs.ask(partition, _JOB, job, _JOB_SECONDS)
                return web.json_response(found["answer"], status=found["status"])
            return web.json_response(await act(bot, body))
        except ValidationError as error:
            return web.json_response({"error": describe("The request", error)}, status=400)
        except (TimeoutError, StoreUnavailable):
            return web.json_response({"error": _UNKNOWN}, status=504)
        except _Refused as refused:
            return web.json_response({"error": refused.args[1]}, status=refused.args[0])

    async def _for_another_worker(self, job: dict[str, Any]) -> Answer:
        model, act = self.actions[job["action"]]
        try:
            return {"status": 200, "answer": await act(job["bot"], model.model_validate(job["body"]))}
        except _Refused as refused:
            return {"status": refused.args[0], "answer": {"error": refused.args[1]}}

    async def _served_elsewhere(self, worker: "Worker", bot: str, body: _About | _Later) -> Partition | None:
        store, platform, channel = self._hub.store, body.platform or "", body.channel or ""
        if isinstance(body, _Later) and body.turn and (asked := await store.asked_in(body.turn, bot)):
            platform, channel = asked.place.platform, asked.place.channel
        partitions = [partition for partition in worker.partitions if partition.platform == platform]
        if len(partitions) > 1:  # a request does not name the server, which decides the shard
            awaited = isinstance(body, _About) and channel in self._hub.inbox.channels()
            for _ in range(int(_WAIT_SECONDS / _LOOK_AGAIN_SECONDS)):
                if (workspace := await store.workspace_of(platform, channel)) is not None or not awaited:
                    break
                await asyncio.sleep(_LOOK_AGAIN_SECONDS)
            partitions = [
                partition
                for partition in partitions
                if partition.holds(Place(platform, workspace or "", channel))
            ]
        return next((partition for partition in partitions if partition not in worker.held), None)

    async def claim(self, bot: str, about: _About) -> Answer:
        hub, place = self._hub, Place(about.platform, "", about.channel)
        if not hub.config.members[bot].self_hosted:
            raise _Refused(403, 'Only a bot of kind "floor" asks for the floor. The hub calls the others.')
        if not hub.floor.is_decided(place, about.message):
            stored = await hub.store.message(place, about.message)
            if stored is None and about.channel not in self._hub.inbox.channels():
                return _verdict(None, "the hub does not listen in that channel")
            if stored and not stored.progress and not hub.floor.is_decided(place, about.message):
                return _verdict(None, "the message is not open for an answer")
        try:
            grant = await asyncio.wait_for(hub.floor.claim(bot, place, about.message), _WAIT_SECONDS)
        except TimeoutError:
            return _verdict(None, "the hub has not decided yet: ask again") | {"pending": True}
        return _verdict(grant, "this bot has the floor" if grant else "the turn is not this bot's")

    async def decline(self, bot: str, about: _About) -> Answer:
        self._hub.floor.decline(bot, Place(about.platform, "", about.channel), about.message)
        return {}

    async def send(self, bot: str, later: _Later) -> Answer:
        hub, person = self._hub, None
        if later.turn:
            if (asked := await hub.store.asked_in(later.turn, bot)) is None:
                raise _Refused(404, "This bot had no turn with that id.")
            place, person = asked.place, asked.author
        elif later.platform and later.channel:
            workspace = await hub.store.workspace_of(later.platform, later.channel)
            known = (
                partition.workspace
                for partition in hub.connections.by_partition
                if partition.platform == later.platform
            )
            workspace = next(known, "") if workspace is None else workspace
            place = Place(later.platform, workspace, later.channel, later.thread or "")
        else:
            raise _Refused(400, "Give the `turn` that this follows, or a `platform` and a `channel`.")
        if not self._hub.inbox.listens(place):
            return {"posted": False, "reason": "the channel is not enabled"}
        if not hub.connections.get(place):
            raise _Refused(503, "The hub is not connected to that platform. Check its name, or try again.")
        refusal = await hub.post(bot, place, later.text, later.id, person)
        return {"posted": refusal is None, "reason": refusal or "the gate admitted it"}

    def _caller(self, request: web.Request) -> str:
        config = self._hub.config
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


def _verdict(grant: Grant | None, reason: str) -> Answer:
    details = {name: getattr(grant, name, None) or None for name in ("turn", "say", "level")}
    return {"granted": grant is not None, "pending": False, "reason": reason, **details}

"""Whether a process is alive, and whether it can serve. Both are told without a token."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Literal

from aiohttp import web
from sqlalchemy.exc import DBAPIError

from orchestrator.hub.ports import Partition, Platform
from orchestrator.store import message_queries
from orchestrator.web.source import Source

if TYPE_CHECKING:
    from orchestrator.workers.worker import Worker

PATHS = ("/healthz", "/readyz")

State = Literal["connected", "standby", "connecting", "disconnected"]
States = Callable[[], Mapping[str, State]]


def health_routes(source: Source, states: States) -> list[web.RouteDef]:
    async def database_answers() -> bool:
        try:
            await message_queries.waiting(source.hub.store)
        except DBAPIError:
            return False
        return True

    async def alive(_: web.Request) -> web.Response:
        if await database_answers():
            return web.Response(text="ok\n")
        return web.Response(status=503, text="unavailable\n")

    async def ready(_: web.Request) -> web.Response:
        database, platforms, clock = await database_answers(), states(), source.hub.clock
        serving = database and all(state in ("connected", "standby") for state in platforms.values())
        report = {
            "ready": serving,
            "database": "ok" if database else "unavailable",
            "platforms": platforms,
            "clock_skew_seconds": round(clock.skew) if clock.confirmed else None,
        }
        return web.json_response(report, status=200 if serving else 503)

    return [web.get(path, handler) for path, handler in zip(PATHS, (alive, ready), strict=True)]


def state_of(
    name: str, partitions: int, attached: Mapping[Partition, Platform], worker: "Worker | None"
) -> State:
    """Of a platform that has tokens, and is served in this many partitions."""
    known = [
        partition for partition in (worker.partitions if worker else attached) if partition.platform == name
    ]
    own = [
        partition
        for partition in known
        if not worker or partition in worker.held or not worker.peers.taken(partition)
    ]
    if len(known) < partitions or any(partition not in attached for partition in own):
        return "connecting"
    if not own:
        return "standby"
    return "connected" if all(attached[partition].connected for partition in own) else "disconnected"

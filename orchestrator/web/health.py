"""Whether a process is alive, and whether it can serve. Both are told without a token."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Literal

from aiohttp import web
from sqlalchemy.exc import DBAPIError

from orchestrator.platforms.base import Platform, Share
from orchestrator.store import reporting_log
from orchestrator.web.source import Source

if TYPE_CHECKING:
    from orchestrator.workers.crew import Crew

PATHS = ("/healthz", "/readyz")

State = Literal["connected", "standby", "connecting", "disconnected"]
States = Callable[[], Mapping[str, State]]


def health_routes(source: Source, states: States) -> list[web.RouteDef]:
    async def database_answers() -> bool:
        try:
            await reporting_log.waiting(source.services().store)
        except DBAPIError:
            return False
        return True

    async def alive(_: web.Request) -> web.Response:
        if await database_answers():
            return web.Response(text="ok\n")
        return web.Response(status=503, text="unavailable\n")

    async def ready(_: web.Request) -> web.Response:
        database, platforms, clock = await database_answers(), states(), source.services().clock
        serving = database and all(state in ("connected", "standby") for state in platforms.values())
        report = {
            "ready": serving,
            "database": "ok" if database else "unavailable",
            "platforms": platforms,
            "clock_skew_seconds": round(clock.skew) if clock.confirmed else None,
        }
        return web.json_response(report, status=200 if serving else 503)

    return [web.get(path, handler) for path, handler in zip(PATHS, (alive, ready), strict=True)]


def state_of(name: str, shares: int, attached: Mapping[Share, Platform], crew: "Crew | None") -> State:
    """Of a platform that has tokens, and is served in this many shares."""
    known = [share for share in (crew.shares if crew else attached) if share.platform == name]
    own = [share for share in known if not crew or share in crew.held or not crew.roll.taken(share)]
    if len(known) < shares or any(share not in attached for share in own):
        return "connecting"
    if not own:
        return "standby"
    return "connected" if all(attached[share].connected for share in own) else "disconnected"

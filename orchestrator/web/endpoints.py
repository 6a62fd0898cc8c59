"""What the pages' requests have in common. Where a bot's key is expected, nobody is the empty key."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar

from aiohttp import web
from pydantic import Field, StringConstraints

from orchestrator.runtime.section import Section

Json = dict[str, Any]
Asked = TypeVar("Asked", bound=Section)
Word = Annotated[str, StringConstraints(max_length=500)]
Position = Annotated[int, Field(ge=1, lt=2**62, strict=False)]

BY = "dashboard"
"""Who made a change, in the audit log."""


class Nothing(Section):
    pass


def endpoint(
    method: str, name: str, model: type[Asked], act: Callable[[Asked], Awaitable[Json]]
) -> web.RouteDef:
    async def handle(request: web.Request) -> web.Response:
        if method == "GET":
            return web.json_response(await act(model.model_validate(dict(request.query))))
        return web.json_response(await act(model.model_validate_json(await request.read())))

    return web.route(method, f"/api/{name}", handle)

"""Sets the hub's clock by the `Date` of each answer from a platform's API."""

import time
from types import SimpleNamespace

import aiohttp

from orchestrator.runtime.clock import Clock


def date_tracing(clock: Clock) -> aiohttp.TraceConfig:
    """For a session that talks to the platform alone."""

    async def asked(_: object, request: SimpleNamespace, __: object) -> None:
        request.began = time.monotonic()

    async def answered(_: object, request: SimpleNamespace, end: aiohttp.TraceRequestEndParams) -> None:
        clock.set_by(end.response.headers.get("Date"), took=time.monotonic() - request.began)

    tracing = aiohttp.TraceConfig()
    tracing.on_request_start.append(asked)
    tracing.on_request_end.append(answered)
    return tracing

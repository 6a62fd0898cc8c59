"""How the platforms try again."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from tenacity import RetryCallState, retry, stop_after_attempt, wait_exponential, wait_random

from orchestrator.store.outages import retry_outages

log = logging.getLogger(__name__)

Job = Callable[[], Awaitable[None]]

GROWING_WAIT = wait_exponential(0.25, max=30) + wait_random(0, 0.25)
"""Each is about twice the last, and uneven so that those who failed together part."""


def error_of(attempt: RetryCallState) -> BaseException | None:
    return attempt.outcome.exception() if attempt.outcome else None


async def keep_trying(job: Job) -> None:
    """The platform will not offer this again, so it waits for the database however long that takes.

    Every event comes through here, and only one that has failed pays for tenacity.
    """
    try:
        await retry_outages(job)
    except Exception:
        await asyncio.sleep(0.2)
        await _try_again(job)


@retry(
    stop=stop_after_attempt(3),
    wait=wait_exponential(1, exp_base=5),
    retry_error_callback=lambda attempt: log.error("Gave up on an event", exc_info=error_of(attempt)),
)
async def _try_again(job: Job) -> None:
    await retry_outages(job)

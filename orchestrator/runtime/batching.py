"""Does many callers' work in one go: whatever is asked for during one batch goes into the next."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class Batches(Generic[Job, Result]):
    def __init__(
        self,
        run: Callable[[list[Job]], Awaitable[Sequence[Result | Exception]]],
        most: int,
        rest: Callable[[int], float] = lambda jobs: 0,
    ) -> None:
        """`run` gives a result or an error for each of at most `most` jobs. If it raises, all fail.

        `rest` gives the seconds for which the next batch may gather after one of this size.
        """
        self._run = run
        self._most = most
        self._rest = rest
        self._waiting: list[tuple[Job, asyncio.Future[Result]]] = []
        self._task: asyncio.Task[None] | None = None

    def submit(self, job: Job) -> asyncio.Future[Result]:
        """Queue at once, in the order of the calls. Cancelling the result does not withdraw the job."""
        done: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((job, done))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._drain())
        return done

    async def finish(self) -> None:
        if self._task:
            await self._task

    async def _drain(self) -> None:
        while batch := self._waiting[: self._most]:
            del self._waiting[: self._most]
            try:
                outcomes = await self._run([job for job, _ in batch])
            except Exception as error:
                outcomes = [error] * len(batch)
            for (_, done), outcome in zip(batch, outcomes, strict=True):
                settle(done, outcome)
            if len(self._waiting) < self._most and (seconds := self._rest(len(batch))):
                await asyncio.sleep(seconds)


def settle(future: asyncio.Future[Result], outcome: Result | Exception) -> None:
    if future.cancelled():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)

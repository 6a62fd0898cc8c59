"""Work that takes longer than a page may: it runs in the background, and the page asks how far it is."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from orchestrator.runtime.errors import OperatorError, without_message
from orchestrator.runtime.tasks import Tasks
from orchestrator.web.endpoints import Json

log = logging.getLogger(__name__)


@dataclass
class Background:
    """One run at a time. What it finds should name messages by key, so that it holds no erased words."""

    _tasks: Tasks
    done: int = 0
    total: int = 0
    _state: str = "idle"
    _error: str = ""

    @property
    def running(self) -> bool:
        return self._state == "running"

    def status(self) -> Json:
        return {"state": self._state, "done": self.done, "total": self.total, "error": self._error}

    def start(self, work: Callable[[], Awaitable[None]]) -> None:
        if self.running:
            raise OperatorError("Another run is under way. Stop it, or wait for it to end.")
        self.done, self.total, self._state, self._error = 0, 0, "running", ""
        self._tasks.spawn(self._run(work), self)

    async def stop(self) -> None:
        await self._tasks.cancel(lambda owner: owner is self)
        if self.running:
            self._state = "stopped"

    async def _run(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
            self._state = "done"
        except OperatorError as error:
            self._state, self._error = "failed", str(error)
        except Exception as error:
            log.error("The dashboard's background work failed: %s", without_message(error))
            self._state, self._error = "failed", "It failed. The hub's log has the cause."

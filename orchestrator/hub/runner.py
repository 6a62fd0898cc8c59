"""Runs a Python bot's code on an event loop of its own, so that even a blocking bot delays only itself."""

import asyncio
import contextlib
import json
import logging
import threading
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bots import Act, Bot, BotError, Choice, HandOff, RunawayTurn, Turn
from orchestrator.turns.messages import MAX_CHARACTERS, well_formed

log = logging.getLogger(__name__)

T = TypeVar("T")
Handler = Callable[[Turn], Awaitable[str | None]]

SHELVES = ("state", "shared", "memory")

_CLOSE_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Report:
    """What a bot has said since its last report, with its data as it stood at that moment."""

    bot: str
    messages: tuple[str, ...]
    data: Mapping[str, dict[str, str]] = field(default_factory=dict)
    question: str = ""
    hand_off: HandOff | None = None
    finished: bool = False
    failure: str = ""
    harmless: bool = False
    """The failure certainly had no effect."""
    choices: Mapping[int, tuple[Choice, ...]] = field(default_factory=dict)
    acts: tuple[Act, ...] = ()
    stray: bool = False
    """The handler had already returned."""


class Runner:
    def __init__(self, bot: str, code: Bot | None, concurrency: int) -> None:
        self._bot = bot
        self._code = code
        self._slots = asyncio.Semaphore(concurrency)
        self._loop: asyncio.AbstractEventLoop | None = None

    def start(self, handler: Handler, turn: Turn, report: Callable[[Report], object]) -> Future[None]:
        """`report` is called on the caller's loop. Cancelling the future cancels the handler."""
        home = asyncio.get_running_loop()

        def send(news: Report) -> None:
            with contextlib.suppress(RuntimeError):  # the hub has stopped
                home.call_soon_threadsafe(report, news)

        async def in_its_turn(turn: Turn) -> str | None:
            async with self._slots:
                return await handler(turn)

        return asyncio.run_coroutine_threadsafe(
            _Call(self._bot, turn, send).run(in_its_turn), self._own_loop()
        )

    async def call(self, function: Callable[[], T]) -> T:
        async def run() -> T:
            return function()

        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(run(), self._own_loop()))

    async def close(self) -> None:
        loop, self._loop = self._loop, None
        if loop is None:
            return
        try:
            if self._code and type(self._code).close is not Bot.close:
                closing = asyncio.run_coroutine_threadsafe(self._code.close(), loop)
                await asyncio.wait_for(asyncio.wrap_future(closing), _CLOSE_SECONDS)
        except Exception as error:
            log.warning("%s did not close cleanly: %r", self._bot, error)
        finally:
            loop.call_soon_threadsafe(loop.stop)

    def _own_loop(self) -> asyncio.AbstractEventLoop:
        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            # A daemon, so that a bot stuck in a blocking call cannot hold up the exit.
            threading.Thread(target=_serve, args=[self._loop], name=f"bot {self._bot}", daemon=True).start()
        return self._loop


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:  # on leaving, it cancels what is left
        runner.get_loop().run_forever()


class _Call:
    """Reports when the handler waits or returns, so what it says and stores in one go commits in one go."""

    def __init__(self, bot: str, turn: Turn, send: Callable[[Report], None]) -> None:
        self._bot = bot
        self._turn = turn
        self._send = send
        self._reported = 0
        self._finished = False

    async def run(self, handler: Handler) -> None:
        loop = asyncio.get_running_loop()
        self._turn.on_message = lambda: loop.call_soon_threadsafe(self._interim)
        try:
            if (last := await handler(self._turn)) is not None:
                self._turn.say(last)
            self._report(finished=True)
        except asyncio.CancelledError:
            self._fail("it was cancelled")
            raise
        except BotError as error:
            log.warning("%s failed in turn %s: %s", self._bot, self._turn.id, error)
            self._fail(well_formed(str(error)) or "it failed", harmless=error.harmless)
        except RunawayTurn as error:
            self._fail(f"the circuit breaker stopped it after {error}")
        except (Exception, SystemExit) as error:
            log.exception("%s failed in turn %s", self._bot, self._turn.id)
            self._fail(f"it raised {type(error).__name__}")

    def _interim(self) -> None:
        if not (messages := self._unreported()):
            return
        if self._finished:
            self._reported += len(messages)
            self._send(Report(self._bot, messages, stray=True))
            return
        # What cannot be stored now fails the turn when the handler returns, unless it is mended by then.
        with contextlib.suppress(TypeError, ValueError):
            self._report(finished=False)

    def _report(self, *, finished: bool) -> None:
        turn, messages = self._turn, self._unreported()
        if any(len(text) > MAX_CHARACTERS for text in turn.messages):
            raise ValueError(f"a message may hold at most {MAX_CHARACTERS:,} characters")
        data = {name: _encoded(name, getattr(turn, name)) for name in SHELVES}
        hand_off = turn.handing_off if finished else None
        choices = {
            index - self._reported: tuple(Choice(well_formed(c.label), well_formed(c.value)) for c in offered)
            for index, offered in turn.choices.items()
        }
        question, acts = well_formed(turn.question), tuple(turn.acts)
        self._send(
            Report(self._bot, messages, data, question, hand_off, finished, choices=choices, acts=acts)
        )
        self._reported, self._finished = self._reported + len(messages), finished

    def _fail(self, failure: str, *, harmless: bool = False) -> None:
        messages = self._unreported()
        self._send(Report(self._bot, messages, finished=True, failure=failure, harmless=harmless))
        self._reported, self._finished = self._reported + len(messages), True

    def _unreported(self) -> tuple[str, ...]:
        return tuple(well_formed(text[:MAX_CHARACTERS]) for text in self._turn.messages[self._reported :])


def _encoded(name: str, data: dict[str, Any]) -> dict[str, str]:
    if not all(isinstance(key, str) and key == well_formed(key) for key in data):
        raise TypeError(f"the keys of turn.{name} must be strings")
    return {key: json.dumps(value) for key, value in data.items()}

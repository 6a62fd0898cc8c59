"""Runs a Python bot's code on an event loop of its own, so that blocking on I/O delays only that bot."""

import asyncio
import contextlib
import json
import logging
import threading
import traceback
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from bots import Act, Bot, BotError, HandOff, RunawayTurn, Turn
from bots.bot import Failure
from bots.content import Content
from bots.loops import run_until
from bots.remote import RemoteBot
from bots.turn import MAX_CHARACTERS
from orchestrator.runtime.mailbox import Mailbox
from orchestrator.runtime.text import well_formed
from orchestrator.store.records import KINDS
from orchestrator.turns.messages import storable

log = logging.getLogger(__name__)

T = TypeVar("T")
Handler = Callable[[Turn], Awaitable[str | None]]

MAX_DATA_CHARACTERS = 1_000_000
"""Of JSON, in each of `state`, `shared` and `memory`."""
MAX_KEY_CHARACTERS = 500
"""PostgreSQL indexes no longer ones."""

_CLOSE_SECONDS = 2
_DRAFT_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class Report:
    """What a bot has said since its last report, with its data as it stood at that moment."""

    bot: str
    replies: tuple[Content, ...]
    data: Mapping[str, dict[str, str]] = field(default_factory=dict)
    question: str = ""
    hand_off: HandOff | None = None
    finished: bool = False
    failure: str = ""
    """Its kind, in our own words, since it is stored and shown to anyone who asks why."""
    harmless: bool = False
    """The failure certainly had no effect."""
    acts: tuple[Act, ...] = ()
    stray: bool = False
    """The handler had already returned."""
    draft: Content | None = None
    """The message after these, as far as it has got."""


class Runner:
    _stopped: asyncio.Future[None]

    def __init__(self, bot: str, code: Bot | None, concurrency: int) -> None:
        self.bot = bot
        self.slots = asyncio.Semaphore(concurrency)
        self.home = Mailbox(asyncio.get_running_loop())
        self.remote = isinstance(code, RemoteBot)
        self._code = code
        self._own: Mailbox | None = None

    @property
    def own(self) -> Mailbox:
        """Leads to the bot's loop, which starts when it is first needed."""
        if self._own is None:
            self._own = Mailbox(loop := asyncio.new_event_loop())
            self._stopped = loop.create_future()
            # A daemon, so that a bot stuck in a blocking call cannot hold up the exit.
            threading.Thread(target=_serve, args=[self._stopped], name=f"bot {self.bot}", daemon=True).start()
        return self._own

    def start(self, handler: Handler, turn: Turn, report: Callable[[Report], object]) -> "Call":
        """`report` is called on the hub's loop."""
        return Call(self, handler, turn, report)

    async def call(self, function: Callable[[], T]) -> T:
        async def run() -> T:
            return function()

        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_contained(run()), self.own.loop))

    async def close(self) -> None:
        own, self._own = self._own, None
        if own is None:
            return
        stopped = self._stopped
        try:
            if self._code and type(self._code).close is not Bot.close:
                closing = asyncio.run_coroutine_threadsafe(_contained(self._code.close()), own.loop)
                await asyncio.wait_for(asyncio.wrap_future(closing), _CLOSE_SECONDS)
        except Exception as error:
            log.warning("%s did not close cleanly: %r", self.bot, error)
        finally:
            own.post(stopped.set_result, None)


def _serve(stopped: asyncio.Future[None]) -> None:
    with asyncio.Runner(loop_factory=stopped.get_loop):  # on leaving, it cancels what is left
        run_until(stopped)


async def _contained(work: Awaitable[T]) -> T:
    """Awaited from the hub's loop, a bot's SystemExit would end the hub."""
    try:
        return await work
    except (Exception, asyncio.CancelledError):
        raise
    except BaseException as error:
        raise Failure(f"it raised {type(error).__name__}") from error


class Call:
    """Reports when the handler waits or returns, so what it says and stores in one go commits in one go."""

    _task: asyncio.Task[None]

    def __init__(
        self, runner: Runner, handler: Handler, turn: Turn, report: Callable[[Report], object]
    ) -> None:
        self._bot = runner.bot
        self._remote = runner.remote
        self._own = runner.own
        self._turn = turn
        self._replies = turn.replies
        self._send = partial(runner.home.post, report)
        self._reported = 0
        self._finished = False
        self._drafting = False
        # On the loop's next pass, so that the bot's thread is woken once for all the turns of this one.
        self._own.post(self._begin, handler, runner.slots, wake_from=runner.home.loop)

    def cancel(self, *, stopped: bool = False) -> None:
        self._own.post(self._cancel, stopped)

    def _cancel(self, stopped: bool) -> None:
        if not self._finished:
            self._turn.stopped = stopped
        self._task.cancel()

    def _begin(self, handler: Handler, slots: asyncio.Semaphore) -> None:
        self._task = self._own.loop.create_task(self._run(handler, slots))

    async def _run(self, handler: Handler, slots: asyncio.Semaphore) -> None:
        turn = self._turn
        turn.on_message = watch = partial(self._own.post, self._interim)
        turn.on_draft = self._on_draft
        try:
            async with slots:
                last = await handler(turn)
            turn.on_message = None  # the rest is reported at once
            turn.say("" if last is None else last)
            self._report(finished=True)
        except asyncio.CancelledError:
            self._fail("it was cancelled")
            raise
        except BotError as error:
            log.warning("%s failed in turn %s: %s", self._bot, turn.id, error)
            kind = error.kind if isinstance(error, Failure) else "it reported an error"
            self._fail(kind, harmless=error.harmless)
        except RunawayTurn:
            self._fail(
                f"the circuit breaker stopped it after more than {turn.max_messages} messages in one turn"
            )
        except BaseException as error:
            if self._remote:  # the error's text may quote what the server sent
                frames = "".join(traceback.format_tb(error.__traceback__))
                log.error(
                    "%s failed in turn %s with %s:\n%s", self._bot, turn.id, type(error).__name__, frames
                )
            else:
                log.exception("%s failed in turn %s", self._bot, turn.id)
            self._fail(f"it raised {type(error).__name__}")
        finally:
            turn.on_message, turn.on_draft = watch, None
            del self._turn  # or each turn, with its history, would wait for the garbage collector

    def _on_draft(self) -> None:
        if not self._drafting:
            self._drafting = True
            self._own.post(self._own.loop.call_later, _DRAFT_SECONDS, self._report_draft)

    def _report_draft(self) -> None:
        self._drafting = False
        if not self._finished and not self._unreported():
            draft = self._turn.draft  # with none that may be shown, the report still says that it is at work
            self._send(Report(self._bot, (), draft=draft and storable(draft)))

    def _interim(self) -> None:
        if not (replies := self._unreported()):
            return
        if self._finished:
            self._reported += len(replies)
            self._send(Report(self._bot, replies, stray=True))
            return
        # What cannot be stored now fails the turn when the handler returns, unless it is mended by then.
        with contextlib.suppress(TypeError, ValueError, BotError):
            self._report(finished=False)

    def _report(self, *, finished: bool) -> None:
        turn, replies = self._turn, self._unreported()
        if any(len(reply.text) > MAX_CHARACTERS for reply in turn.replies):
            raise Failure(f"a message of its was over {MAX_CHARACTERS:,} characters")
        data = {name: _encoded(name, getattr(turn, name)) for name in KINDS}
        to = turn.handing_off
        hand_off = HandOff(_fit(to.bot), _fit(to.text), to.private) if to and finished else None
        question, acts = _fit(turn.question), tuple(turn.acts)
        draft = None if finished else turn.draft
        self._send(
            Report(
                self._bot,
                replies,
                data,
                question,
                hand_off,
                finished,
                acts=acts,
                draft=draft and storable(draft),
            )
        )
        self._reported, self._finished = self._reported + len(replies), finished

    def _fail(self, failure: str, *, harmless: bool = False) -> None:
        replies = self._unreported()
        self._send(Report(self._bot, replies, finished=True, failure=failure, harmless=harmless))
        self._reported, self._finished = self._reported + len(replies), True

    def _unreported(self) -> tuple[Content, ...]:
        return tuple(map(storable, self._replies[self._reported :]))


def _fit(text: str) -> str:
    return well_formed(text[:MAX_CHARACTERS])


def _encoded(name: str, data: dict[str, Any]) -> dict[str, str]:
    if not all(isinstance(key, str) and key == well_formed(key) for key in data):
        raise TypeError(f"the keys of turn.{name} must be strings")
    if any(len(key) > MAX_KEY_CHARACTERS for key in data):
        raise Failure(f"a key of its {name} is over {MAX_KEY_CHARACTERS} characters")
    encoded = {key: json.dumps(value) for key, value in data.items()}
    if sum(map(len, (*encoded, *encoded.values()))) > MAX_DATA_CHARACTERS:
        raise Failure(f"its {name} is over 1 MB of JSON, so it should keep that in a store of its own")
    return encoded

"""The fifth step: bots get the message, and their replies go through the gate, on time or late.

What is admitted is left in the unit of work. Next: `outbox`.
"""

import asyncio
import contextlib
import copy
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from orchestrator.hub import notices, replies
from orchestrator.hub.bot_calls import Attempt, BotCalls, Brief
from orchestrator.hub.channels import Channels
from orchestrator.hub.connections import Connections
from orchestrator.hub.files import Files
from orchestrator.hub.health import Health
from orchestrator.hub.hearing import refuse_aside
from orchestrator.hub.lifecycle import Lifecycle
from orchestrator.hub.outbox import Outbox
from orchestrator.hub.runner import Report
from orchestrator.hub.streams import Stream
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.store import writes
from orchestrator.store.records import Reply
from orchestrator.turns.gate import Gate, Refusal

_BY_OPERATOR = (Refusal.PAUSED, Refusal.MUTED, Refusal.DISABLED)
_SLOW_SECONDS = 1.0


@dataclass(slots=True)
class Relay:
    """One turn: one obliged bot, or several permitted ones of which the gate admits the first to speak."""

    _calls: BotCalls
    _channels: Channels
    _connections: Connections
    _files: Files
    _health: Health
    _lifecycle: Lifecycle
    _outbox: Outbox
    _work: UnitOfWork
    _gate: Gate
    _brief: Brief
    _progress: Callable[[], Sequence[writes.Write]] = tuple
    _reports: deque[Report] = field(default_factory=deque)
    _arrived: asyncio.Future[None] | None = None
    _attempts: dict[str, Attempt] = field(default_factory=dict)
    _running: set[str] = field(default_factory=set)
    _stream: Stream | None = None
    _showing: asyncio.Task[None] | None = None
    _fetched: contextlib.ExitStack | None = None
    _followed: bool = False
    stopped: bool = False
    overdue: bool = False

    async def ask(
        self, bots: Sequence[str], progress: Callable[[], Sequence[writes.Write]]
    ) -> Attempt | None:
        """The attempt that settled the turn, if any. Its last words are left uncommitted.

        `progress` gives the writes that must go with any commit made before the turn ends.
        """
        work, self._progress = self._work, progress
        try:
            await self._start(bots)
            await self._listen(max(map(work.config.deadline_seconds, bots)))
        except BaseException:
            self._abandon()
            raise
        finally:
            self._progress = tuple  # a stream that outlives its deadline must not reopen what the turn closes
            if self._showing:
                self._showing.cancel()
        settled = self._gate.speaker or (bots[0] if len(bots) == 1 else None)
        for bot in self._running if settled is None else self._running & {settled}:
            self._attempts[bot].outcome, self.overdue = "late", True
            work.end_turn(self._attempts[bot].record, "late", "it missed its deadline")
            self._health.failed(bot)
        # The response moves on, but those still running are judged as if it were still their turn.
        self._gate = copy.deepcopy(self._gate) if self._running else self._gate
        return self._attempts[settled] if settled else None

    def follow_up(self) -> None:
        """Keep listening to the bots that are still running. Call once the turn's end is committed."""
        if self._running and not self._followed:
            self._followed = True
            self._work = self._work.branch(f"late {min(self._running)}")
            self._lifecycle.late.spawn(self._await_late(), self._work.session.place)

    async def _start(self, bots: Sequence[str]) -> None:
        work, members, brief = self._work, self._work.config.members, self._brief
        for bot in bots:
            attempt = self._attempts[bot] = Attempt(work.begin_turn(bot, brief.norm))
            attempt.stop = self._stop
            attempt.answered_in, attempt.replies = work.session.place.thread, work.replies
            self._calls.reserve(work, attempt)
            self._running.add(bot)
            await self._calls.load(work, attempt)
            work.writes += self._health.calling(members[bot])
        if brief.content.attachments and any(members[bot].reads_files for bot in bots):
            self._show_work()
            self._fetched = contextlib.ExitStack()
            brief = replace(brief, content=await self._files.fetch(work, brief.content, self._fetched))
        if brief.handler or work.unposted or not all(members[bot].repeatable for bot in bots):
            # Stored first, so that after a crash a call that may have had an effect is not repeated.
            started = (writes.turn(attempt.record) for attempt in self._attempts.values())
            await self._outbox.checkpoint(work, *started, *self._progress())
        for attempt in () if self.stopped else self._attempts.values():
            if brief.approved_until and work.clock.now() >= brief.approved_until:
                self._expire(attempt)  # storing the turn waits out an outage of any length
            else:
                attempt.call = self._calls.start(work, attempt, brief, self._on_report)

    def _expire(self, attempt: Attempt) -> None:
        work, bot, attempt.outcome = self._work, attempt.record.bot, "refused"
        work.end_turn(attempt.record, "refused", "its approval had expired")
        work.notice(notices.approved_too_late(work.config.name(bot)))
        self._release(bot)

    async def _listen(self, seconds: float) -> None:
        """A bot that shows how it is getting on has its deadline anew, for as long as a late one may take."""
        work, clock = self._work, self._work.clock
        began = clock.monotonic()
        deadline, limit = began + seconds, began + max(seconds, work.config.hub.late_seconds)
        while self._running and (self._gate.speaker is None or self._gate.speaker in self._running):
            until = deadline if self._showing else min(deadline, began + _SLOW_SECONDS)
            if report := await self._next_report(until):
                deadline = min(clock.monotonic() + seconds, limit) if not report.replies else deadline
                if await self._judge(report, late=False) and not report.finished:
                    await self._outbox.commit(work, *self._progress())
                self._show_draft(report, late=False)
            elif until == deadline or not self._running:
                return
            else:
                self._show_work()

    async def _judge(self, report: Report, *, late: bool) -> bool:
        """Put a report through the gate. Returns whether anything is to be posted."""
        bot, work, attempt = report.bot, self._work, self._attempts[report.bot]
        acts = bool(report.replies or report.hand_off)
        if not acts and not report.finished:
            return False
        if report.finished:
            attempt.stop = None  # its last post can take a while, but there is nothing left to stop
        if report.failure:
            work.refuse(bot, report.replies, "the bot failed before this was sent")
        elif acts:
            attempt.refusal = self._gate.admit(bot, self._channels.controls(work.session.place))
            if attempt.refusal:
                work.refuse(bot, report.replies, attempt.refusal)
                if attempt.refusal in _BY_OPERATOR and self._gate.speaker in (None, bot):
                    work.withhold(bot)
            else:
                await self._say(attempt, report, late=late)
        if self._stream and self._stream.bot == bot:
            await self._end_stream(attempt, cut=bool(report.failure or attempt.refusal))
        # A pause stops the words but not the deed, so the data of a bot that had the turn is kept.
        had_turn = self._gate.speaker == bot or (len(self._attempts) == 1 and attempt.refusal is not None)
        if had_turn and not report.failure:
            self._calls.save(work, attempt, report)
            private = attempt.said and attempt.said[-1].private and report.question
            attempt.question = notices.PRIVATE_QUESTION if private else report.question
        if report.finished:
            self._finish(attempt, report, late=late)
        return acts and not report.failure

    async def _say(self, attempt: Attempt, report: Report, *, late: bool) -> None:
        work, bot = self._work, report.bot
        details: dict[str, Any] = {"late": late, "acts": report.acts, "status": attempt.status}
        for content in report.replies:
            if self._brief.is_private(work.config.members[bot]):
                content = replace(content, private=True)
            over: Reply | None = None
            if self._stream and replies.continues(content):
                over, self._stream = await self._stream.halt(), None
            attempt.said.append(replies.say(work, bot, content, self._brief.content, over, **details))
        attempt.hand_off = report.hand_off

    def _show_draft(self, report: Report, *, late: bool) -> None:
        """In a race nobody's is shown, as the gate has yet to pick the bot."""
        work, bot = self._work, report.bot
        if not report.draft or self._brief.is_private(work.config.members[bot]):
            return
        if self._stream and self._stream.bot == bot:
            self._stream.draft = report.draft
        elif self._connections.at(work.session.place).edits and self._gate.is_sure_of(bot):
            self._stream = Stream(
                self._outbox,
                self._lifecycle.late,
                work,
                bot,
                report.draft,
                lambda: self._progress(),
                late=late,
            )

    async def _end_stream(self, attempt: Attempt, *, cut: bool, mark: str = notices.CUT_OFF) -> None:
        """For drafts that no message completes. Words that were `cut` off stay, and anything else goes."""
        stream, self._stream = self._stream, None
        if stream and cut and (reply := await stream.halt()) and reply.content.text:
            attempt.said.append(content := notices.cut_off(reply.content, mark))
            self._work.say(stream.bot, content, over=reply)
        elif stream:
            await stream.withdraw()

    def _stop(self) -> bool:
        if any(report.finished for report in self._reports):
            return False
        self.stopped = True
        self._wake()
        return True

    async def _cancel(self, refusal: Refusal | None) -> None:
        """The person has stopped the turn, or an admin's `refusal` ends its stream."""
        work = self._work
        for bot in sorted(self._running):
            attempt, repeatable = self._attempts[bot], work.config.members[bot].repeatable
            harmless = attempt.call is None or (repeatable and not attempt.said)
            if attempt.call:
                attempt.call.cancel(stopped=True)
            if self._stream and self._stream.bot == bot:
                await self._end_stream(attempt, cut=True, mark=notices.STOPPED)
            attempt.outcome, attempt.question = "stopped", ""
            work.end_turn(attempt.record, "stopped", refusal or "it was asked to stop")
            if refusal:
                work.withhold(bot)
            elif self._gate.speaker in (None, bot):
                work.notice(notices.stopped(work.config.name(bot), harmless=harmless))
            self._release(bot)

    def _finish(self, attempt: Attempt, report: Report, *, late: bool) -> None:
        reason = self._brief.why
        if not report.failure:
            self._health.worked(report.bot)
        elif not late:  # missing the deadline has been counted already
            self._health.failed(report.bot)
        if report.failure:
            undone = self._work.config.members[report.bot].repeatable and not attempt.said
            attempt.harmless = report.harmless or undone
            attempt.outcome, reason = "failed", report.failure
        elif attempt.refusal:
            attempt.outcome, reason = "refused", attempt.refusal
        elif self._gate.speaker == report.bot:
            attempt.outcome, reason = "answered", "after its deadline" if late else reason
        else:
            attempt.outcome, reason = "declined", "it said nothing"
        question = attempt.question if attempt.said and not late else None
        self._work.end_turn(attempt.record, attempt.outcome, reason, question)
        self._release(report.bot)

    async def _await_late(self) -> None:
        work = self._work
        limit = work.clock.monotonic() + work.config.hub.late_seconds
        try:
            while self._running and (report := await self._next_report(limit)):
                posts = await self._judge(report, late=True)
                if report.finished and len(self._attempts) == 1:
                    self._explain_late_end(self._attempts[report.bot])
                if self._running and (posts or report.finished):
                    await self._outbox.commit(work)
                self._show_draft(report, late=True)
            for bot in self._running:
                await self._end_stream(self._attempts[bot], cut=True)
                work.end_turn(self._attempts[bot].record, "failed", "it never finished and was cancelled")
        finally:
            self._abandon()
        await self._outbox.commit(work, *[writes.progress(work.message, None)] * self.overdue)

    def _explain_late_end(self, attempt: Attempt) -> None:
        work, name = self._work, self._work.config.name(attempt.record.bot)
        if attempt.outcome == "failed":
            work.notice(notices.failed(name, harmless=attempt.harmless))
        elif attempt.outcome == "declined":
            work.notice(notices.declined(name))
        elif attempt.hand_off:
            work.end_turn(attempt.record, "answered", "its hand-off was refused: it came too late")
            work.notice(notices.not_handed_off(name))

    def _show_work(self) -> None:
        async def show() -> None:
            async with self._connections.at(self._work.message.place).working(self._work.message):
                await asyncio.Future()

        self._showing = self._showing or self._lifecycle.background.spawn(show())

    async def _next_report(self, deadline: float) -> Report | None:
        """None at the deadline, or once the turn has been cancelled."""
        clock = self._work.clock
        while True:
            if self._reports:
                return self._reports.popleft()
            controls = self._channels.controls(self._work.session.place)
            refusal = controls.refusal(self._stream.bot) if self._stream else None
            if self.stopped or refusal:
                await self._cancel(refusal)
                return None
            if (seconds := deadline - clock.monotonic()) <= 0:
                return None
            self._arrived = asyncio.get_running_loop().create_future()
            timer = clock.call_later(min(seconds, _SLOW_SECONDS) if self._stream else seconds, self._wake)
            try:
                await self._arrived
            finally:
                timer.cancel()

    def _on_report(self, report: Report) -> None:
        if report.stray or report.bot not in self._running:
            refuse_aside(self._work, report, Refusal.SPOKEN, self._outbox, self._lifecycle.background)
        else:
            self._reports.append(report)
            self._wake()

    def _wake(self) -> None:
        if self._arrived and not self._arrived.done():
            self._arrived.set_result(None)

    def _release(self, bot: str) -> None:
        self._running.discard(bot)
        self._calls.release(self._work, self._attempts[bot])
        if self._fetched and not self._running:
            asyncio.get_running_loop().run_in_executor(None, self._fetched.close)

    def _abandon(self) -> None:
        if self._stream:
            self._stream.cancel()
        for bot in list(self._running):
            if call := self._attempts[bot].call:
                call.cancel()
            self._release(bot)

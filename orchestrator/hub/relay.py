"""Gives a message to bots and takes their replies through the gate, on time or late."""

import asyncio
import copy
import json
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from bots import Attachment, HandOff, Person, Said, Turn
from orchestrator.hub import wording
from orchestrator.hub.ledger import Ledger
from orchestrator.hub.memory import Cell
from orchestrator.hub.runner import Call, Handler, Report
from orchestrator.hub.services import Work
from orchestrator.store import writes
from orchestrator.store.loader import Shelves
from orchestrator.store.records import Outcome, Shelf, TurnRecord
from orchestrator.turns.gate import Gate, Refusal
from orchestrator.turns.rules import Mode
from orchestrator.values import value

_BY_OPERATOR = (Refusal.PAUSED, Refusal.MUTED, Refusal.DISABLED)


@value
class Brief:
    """What the bots of one turn are told."""

    text: str
    norm: Mode
    history: Callable[[str], Sequence[Said]]
    """What each bot may see of earlier messages."""
    addressed: Sequence[str] = ()
    handed_from: str | None = None
    candidates: Sequence[str] = ()
    attachments: Sequence[Attachment] = ()
    chosen: str | None = None
    handler: Handler | None = None
    """Runs in place of the bot's own."""
    why: str = ""
    """For the log, where the decision itself does not explain why this bot is asked."""


@dataclass(slots=True)
class Attempt:
    """One bot's try at a turn."""

    record: TurnRecord
    shelves: dict[Shelf, Cell[Shelves]]
    given: dict[str, dict[str, str]]
    work: Work
    call: Call | None = None
    outcome: Outcome = "working"
    said: list[str] = field(default_factory=list)
    question: str = ""
    hand_off: HandOff | None = None
    refusal: Refusal | None = None
    harmless: bool = False


class Relay:
    """One turn: one obliged bot, or several permitted ones of which the gate admits the first to speak."""

    def __init__(self, ledger: Ledger, gate: Gate, brief: Brief) -> None:
        self._ledger = ledger
        self._services = ledger.services
        self._gate = gate
        self._brief = brief
        self._reports: deque[Report] = deque()
        self._news: asyncio.Future[None] | None = None
        self._attempts: dict[str, Attempt] = {}
        self._running: set[str] = set()
        self._followed = False
        self.overdue = False

    async def ask(
        self, bots: Sequence[str], checkpoint: Callable[[], Sequence[writes.Write]]
    ) -> Attempt | None:
        """The attempt that settled the turn, if any. Its last words are left in the ledger, uncommitted.

        `checkpoint` gives the writes that must go with any commit made before the turn ends.
        """
        members = self._services.config.members
        try:
            for bot in bots:
                work = self._services.working[self._ledger.work_key(bot)] = Work()
                self._running.add(bot)
                self._attempts[bot] = await self._prepare(bot, work)
                self._ledger.writes += self._services.guard.calling(bot)
            if self._brief.handler or not all(members[bot].repeatable for bot in bots):
                # Stored first, so that after a crash a call that may have had an effect is not repeated.
                started = (writes.turn(attempt.record) for attempt in self._attempts.values())
                await self._ledger.checkpoint(*started, *checkpoint())
            for bot, attempt in self._attempts.items():
                handler = self._brief.handler or members[bot].runnable.handle
                attempt.call = self._services.runners[bot].start(
                    handler, self._turn(attempt), self._on_report
                )
            deadline = _now() + max(self._services.deadline_seconds(bot) for bot in bots)
            while self._running and (self._gate.speaker is None or self._gate.speaker in self._running):
                if (report := await self._next_report(deadline)) is None:
                    break
                if self._judge(report, late=False) and not report.finished:
                    await self._ledger.commit(*checkpoint())
        except BaseException:
            self._abandon()
            raise
        settled = self._gate.speaker or (bots[0] if len(bots) == 1 else None)
        for bot in self._running if settled is None else self._running & {settled}:
            attempt = self._attempts[bot]
            attempt.outcome, attempt.work.overdue, self.overdue = "late", True, True
            self._ledger.end_turn(attempt.record, "late", "it missed its deadline")
            self._services.guard.failed(bot)
        # The round moves on, but those still running are judged as if it were still their turn.
        self._gate = copy.deepcopy(self._gate) if self._running else self._gate
        return self._attempts[settled] if settled else None

    def follow_up(self) -> None:
        """Keep listening to the bots that are still running. Call once the turn's end is committed."""
        if self._running and not self._followed:
            self._followed = True
            self._ledger = self._ledger.branch(f"late {min(self._running)}")
            self._services.stragglers.spawn(self._await_stragglers(), self._ledger.seat.place)

    async def tell(self, bot: str) -> None:
        """Let a prohibited bot hear the message."""
        services, ended = self._services, asyncio.Event()

        def on_report(report: Report) -> None:
            self._refuse_aside(report, Refusal.PROHIBITED)
            if report.finished:
                ended.set()

        turn = self._turn(await self._prepare(bot, Work()))
        if counted := services.guard.calling(bot):
            await services.store.commit(counted)
        call = services.runners[bot].start(services.config.members[bot].runnable.hear, turn, on_report)
        try:
            async with asyncio.timeout(services.deadline_seconds(bot)):
                await ended.wait()
        except TimeoutError:
            call.cancel()

    async def _await_stragglers(self) -> None:
        limit = _now() + self._services.config.hub.late_seconds
        try:
            while self._running and (report := await self._next_report(limit)):
                self._judge(report, late=True)
                if report.finished and len(self._attempts) == 1:
                    self._explain_late_end(self._attempts[report.bot])
                if self._running:
                    await self._ledger.commit()
            for bot in self._running:
                self._ledger.end_turn(
                    self._attempts[bot].record, "failed", "it never finished and was cancelled"
                )
        finally:
            self._abandon()
        await self._ledger.commit(*[writes.progress(self._ledger.message, None)] * self.overdue)

    def _explain_late_end(self, attempt: Attempt) -> None:
        name = self._services.name(attempt.record.bot)
        if attempt.outcome == "failed":
            self._ledger.notice(wording.failed(name, harmless=attempt.harmless))
        elif attempt.outcome == "declined":
            self._ledger.notice(wording.declined(name))
        elif attempt.hand_off:
            self._ledger.end_turn(attempt.record, "answered", "its hand-off was refused: it came too late")
            self._ledger.notice(wording.not_handed_off(name))

    async def _next_report(self, deadline: float) -> Report | None:
        if not self._reports:
            loop = asyncio.get_running_loop()
            self._news, timer = loop.create_future(), loop.call_at(deadline, self._wake)
            try:
                await self._news
            finally:
                timer.cancel()
        return self._reports.popleft() if self._reports else None

    def _judge(self, report: Report, *, late: bool) -> bool:
        """Put a report through the gate and into the ledger. Returns whether anything is to be posted."""
        bot, ledger = report.bot, self._ledger
        attempt = self._attempts[bot]
        acts = bool(report.messages or report.hand_off)
        if report.failure:
            ledger.refuse(bot, report.messages, "the bot failed before this was sent")
        elif acts:
            attempt.refusal = self._gate.admit(bot, self._services.channels.controls(ledger.seat.place))
            if attempt.refusal:
                ledger.refuse(bot, report.messages, attempt.refusal)
                if attempt.refusal in _BY_OPERATOR and self._gate.speaker in (None, bot):
                    ledger.withhold(bot)
            else:
                status = "posted" if self._services.config.members[bot].self_hosted else "queued"
                for index, text in enumerate(report.messages):
                    choices = report.choices.get(index, ())
                    ledger.say(bot, text, late=late, status=status, choices=choices, acts=report.acts)
                attempt.said += report.messages
                attempt.hand_off = report.hand_off
        # A pause stops the words but not the deed, so the data of a bot that had the turn is kept.
        had_turn = self._gate.speaker == bot or (len(self._attempts) == 1 and attempt.refusal is not None)
        if had_turn and not report.failure:
            self._save(attempt, report)
            attempt.question = report.question
        if report.finished:
            self._finish(attempt, report, late=late)
        return acts and not report.failure

    def _finish(self, attempt: Attempt, report: Report, *, late: bool) -> None:
        reason, guard = self._brief.why, self._services.guard
        if not report.failure:
            guard.worked(report.bot)
        elif not late:  # missing the deadline has been counted already
            guard.failed(report.bot)
        if report.failure:
            undone = self._services.config.members[report.bot].repeatable and not attempt.said
            attempt.harmless = report.harmless or undone
            attempt.outcome, reason = "failed", report.failure
        elif attempt.refusal:
            attempt.outcome, reason = "refused", attempt.refusal
        elif self._gate.speaker == report.bot:
            attempt.outcome, reason = "answered", "after its deadline" if late else reason
        else:
            attempt.outcome, reason = "declined", "it said nothing"
        self._ledger.end_turn(attempt.record, attempt.outcome, reason)
        self._release(report.bot)

    def _save(self, attempt: Attempt, report: Report) -> None:
        """Write only the keys that this turn changed, since another may be using the rest."""
        for shelf, cell in attempt.shelves.items():
            before, after = attempt.given[shelf.kind], report.data[shelf.kind]
            for key in before | after:
                if (value := after.get(key)) != before.get(key):
                    self._ledger.writes.append(writes.data(shelf, key, value))
                    kept = cell.value.setdefault(shelf, {})
                    if value is None:
                        kept.pop(key, None)
                    else:
                        kept[key] = value
            attempt.given[shelf.kind] = after

    def _on_report(self, report: Report) -> None:
        if report.stray or report.bot not in self._running:
            self._refuse_aside(report, Refusal.SPOKEN)
        else:
            self._reports.append(report)
            self._wake()

    def _wake(self) -> None:
        if self._news and not self._news.done():
            self._news.set_result(None)

    def _refuse_aside(self, report: Report, refusal: Refusal) -> None:
        if report.messages:
            ledger = self._ledger.branch(f"aside {report.bot} {time.time_ns()}")
            ledger.refuse(report.bot, report.messages, refusal)
            self._services.background.spawn(ledger.commit(), ledger.seat.place)

    def _release(self, bot: str) -> None:
        self._running.discard(bot)
        if attempt := self._attempts.get(bot):
            attempt.call = None  # it refers back to this relay
        self._services.working.pop(self._ledger.work_key(bot)).ended.set()

    def _abandon(self) -> None:
        for bot in list(self._running):
            if (attempt := self._attempts.get(bot)) and attempt.call:
                attempt.call.cancel()
            self._release(bot)

    async def _prepare(self, bot: str, work: Work) -> Attempt:
        ledger, shares = self._ledger, self._services.config.members[bot].shares
        person, conversation, data = (
            ledger.seat.person_key,
            ledger.conversation_id,
            self._services.memory.data,
        )
        of_conversation, of_person = await data.get((person, conversation)), await data.get((person, person))
        shelves = {
            Shelf("state", conversation, bot): of_conversation,
            Shelf("shared", conversation, "" if shares else bot): of_conversation,
            Shelf("memory", person, bot): of_person,
        }
        given = {shelf.kind: dict(cell.value.get(shelf, ())) for shelf, cell in shelves.items()}
        return Attempt(
            TurnRecord(ledger.message, bot, self._brief.norm, self._services.clock.now()),
            shelves,
            given,
            work,
        )

    def _turn(self, attempt: Attempt) -> Turn:
        config, brief, bot = self._services.config, self._brief, attempt.record.bot
        author = self._ledger.message.author
        state, shared, memory = (
            {key: json.loads(value) for key, value in data.items()} for data in attempt.given.values()
        )
        return Turn(
            id=attempt.record.id,
            conversation=self._ledger.conversation_id,
            text=brief.text,
            person=Person(author.id, author.name),
            now=datetime.fromtimestamp(self._services.clock.now(), UTC).astimezone(config.hub.timezone),
            norm=brief.norm,
            addressed=bot in brief.addressed,
            handed_from=brief.handed_from,
            candidates=brief.candidates,
            attachments=brief.attachments,
            chosen=brief.chosen,
            history=brief.history(bot),
            colleagues={
                other: config.members[other].as_colleague
                for other in self._services.on_offer(self._ledger.seat.place, author.id)
                if other != bot
            },
            state=state,
            shared=shared,
            memory=memory,
            max_messages=config.hub.max_messages,
        )


def _now() -> float:
    return asyncio.get_running_loop().time()

"""Lets prohibited bots hear a message, and refuses whatever a bot says outside its turn."""

import secrets
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from bots import Said
from orchestrator.hub.availability import Availability
from orchestrator.hub.bot_calls import Attempt, BotCalls, Brief
from orchestrator.hub.health import Health
from orchestrator.hub.outbox import Outbox
from orchestrator.hub.runner import Report
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.runtime.tasks import Tasks
from orchestrator.turns.decision import Decision
from orchestrator.turns.gate import Refusal


@dataclass
class Hearing:
    _availability: Availability
    _calls: BotCalls
    _health: Health
    _outbox: Outbox
    _tasks: Tasks

    def tell_others(
        self,
        work: UnitOfWork,
        decisions: Sequence[Decision],
        history: Callable[[str], Sequence[Said]],
        asked_anyway: Container[str],
    ) -> None:
        for bot in work.config.hearers:
            if bot not in asked_anyway and self._availability.may_hear(work, bot):
                for decision in decisions:
                    if decision.ruling.norms[bot] == "prohibition":
                        brief = Brief(decision.message.content, "prohibition", history)
                        self._tasks.spawn(
                            self._tell(work.branch(f"heard by {bot}"), bot, brief), work.session.place
                        )

    async def _tell(self, work: UnitOfWork, bot: str, brief: Brief) -> None:
        attempt = Attempt(work.begin_turn(bot, "prohibition"))

        def on_report(report: Report) -> None:
            refuse_aside(work, report, Refusal.PROHIBITED, self._outbox, self._tasks)
            if report.finished:
                attempt.ended.set()

        await self._calls.load(work, attempt)
        if counted := self._health.calling(work.config.members[bot]):
            await self._outbox.commit(work, *counted)
        call = self._calls.start(work, attempt, brief, on_report)
        try:
            async with work.clock.timeout(work.config.deadline_seconds(bot)):
                await attempt.ended.wait()
        except TimeoutError:
            call.cancel()


def refuse_aside(work: UnitOfWork, report: Report, refusal: Refusal, outbox: Outbox, tasks: Tasks) -> None:
    if report.replies:
        aside = work.branch(f"aside {secrets.token_hex(8)}")
        aside.refuse(report.bot, report.replies, refusal)
        tasks.spawn(outbox.commit(aside), aside.session.place)

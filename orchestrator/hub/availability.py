"""Whether a turn can be had just now. Where it cannot, the reason is logged and the person may be told."""

import contextlib
from dataclasses import dataclass, replace

from orchestrator.hub import notices
from orchestrator.hub.bot_calls import BotCalls
from orchestrator.hub.channels import Channels
from orchestrator.hub.health import Health
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.turns.built_ins import START_OVER
from orchestrator.turns.decision import Decision
from orchestrator.turns.messages import HUB
from orchestrator.turns.rules import Mode


@dataclass
class Availability:
    _channels: Channels
    _health: Health
    _calls: BotCalls

    def person_may(self, work: UnitOfWork, decision: Decision) -> bool:
        """Counts the turn against the person's rate."""
        session, message, bot = work.session, work.message, decision.bot or HUB
        norm: Mode = "obligation" if decision.ruling.bots("obligation") else "permission"
        if session.conversation.quiet_since is not None and START_OVER not in decision.interjections:
            _note(work, bot, norm, "the person has asked for a human being", notices.KEEPING_QUIET)
            return False
        if work.config.is_operator(message.place, message.author.id):
            return True
        standing = session.standing.value
        spent = standing.with_turn(message.at, work.config.hub.turns_per_minute)
        session.standing.value = spent or replace(standing, told_to_slow_down=True)
        if spent is None:
            notice = None if standing.told_to_slow_down else notices.SLOW_DOWN
            _note(work, bot, norm, "the person is over their rate", notice)
        return spent is not None

    def bot_may(self, work: UnitOfWork, bot: str, norm: Mode, *, owed: bool, to_call: bool = True) -> bool:
        """`owed` means that the person is waiting for this bot in particular."""
        place, member, name = work.session.place, work.config.members[bot], work.config.name(bot)
        if refusal := self._channels.controls(place).refusal(bot):
            _note(work, bot, norm, refusal, notices.restrained(name, refusal) if owed else None)
            return False
        barred = member.barred(place, work.message.author.id)
        if obstacle := barred or (self._health.obstacle(member) if to_call else None):
            due = owed or (norm == "obligation" and not barred)
            _note(work, bot, norm, f"it {obstacle}", f"{name} {obstacle}." if due else None)
        return not obstacle

    async def idle(self, work: UnitOfWork, bot: str, norm: Mode, *, wait: bool) -> bool:
        if wait and self._calls.under_way(work, bot):
            with contextlib.suppress(TimeoutError):
                async with work.clock.timeout(work.config.deadline_seconds(bot)):
                    while (earlier := self._calls.under_way(work, bot)) and earlier.outcome != "late":
                        await earlier.ended.wait()
        if busy := self._calls.under_way(work, bot):
            notice = notices.busy(work.config.name(bot)) if wait else None
            _note(work, bot, norm, "it is still on an earlier turn", notice)
        return not busy

    def may_hear(self, work: UnitOfWork, bot: str) -> bool:
        """A failing bot's one trial is kept for a real turn."""
        place, member = work.session.place, work.config.members[bot]
        hindered = self._channels.controls(place).refusal(bot) or member.barred(place, work.message.author.id)
        return not hindered and not self._health.obstacle(member) and self._health.healthy(bot)


def _note(work: UnitOfWork, bot: str, norm: Mode, reason: str, notice: str | None) -> None:
    work.end_turn(work.begin_turn(bot, norm), "unavailable", reason)
    if notice:
        work.notice(notice)

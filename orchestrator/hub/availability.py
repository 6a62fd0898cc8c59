"""Whether a turn can be had just now. Where it cannot, the reason is logged and the person may be told."""

import asyncio
import contextlib
from dataclasses import replace

from orchestrator.hub import wording
from orchestrator.hub.ledger import Ledger
from orchestrator.store.records import TurnRecord
from orchestrator.turns.rules import Mode


class Availability:
    def __init__(self, ledger: Ledger, norm: Mode) -> None:
        self._ledger = ledger
        self._services = ledger.services
        self._seat = ledger.seat
        self._norm = norm

    def person_may(self, bot: str, *, ends_quiet: bool) -> bool:
        """Counts the turn against the person's rate."""
        seat, message, config = self._seat, self._ledger.message, self._services.config
        if seat.conversation.quiet_since is not None and not ends_quiet:
            self._note(bot, "the person has asked for a human being", wording.KEEPING_QUIET, tell=True)
            return False
        if config.is_operator(message.place, message.author.id):
            return True
        standing = seat.standing.value
        spent = standing.with_turn(message.at, config.hub.turns_per_minute)
        seat.standing.value = spent or replace(standing, told_to_slow_down=True)
        if spent is None:
            self._note(
                bot, "the person is over their rate", wording.SLOW_DOWN, tell=not standing.told_to_slow_down
            )
        return spent is not None

    def bot_may(self, bot: str, *, owed: bool, to_call: bool = True) -> bool:
        """`owed` means that the person is waiting for this bot in particular."""
        services, place, person = self._services, self._seat.place, self._ledger.message.author.id
        name, guard = services.name(bot), services.guard
        if refusal := services.channels.controls(place).refusal(bot):
            self._note(bot, refusal, wording.restrained(name, refusal), tell=owed)
            return False
        barred = guard.barred(services.config.members[bot], place, person)
        if obstacle := guard.obstacle(bot, place, person) if to_call else barred:
            due = owed or (self._norm == "obligation" and not barred)
            self._note(bot, f"it {obstacle}", f"{name} {obstacle}.", tell=due)
        return not obstacle

    async def idle(self, bot: str, *, wait: bool) -> bool:
        key, working = self._ledger.work_key(bot), self._services.working
        if wait and key in working:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._services.deadline_seconds(bot)):
                    while (work := working.get(key)) and not work.overdue:
                        await work.ended.wait()
        if key in working:
            self._note(
                bot, "it is still on an earlier turn", wording.busy(self._services.name(bot)), tell=wait
            )
        return key not in working

    def _note(self, bot: str, reason: str, notice: str, *, tell: bool) -> None:
        self._ledger.end_turn(
            TurnRecord(self._ledger.message, bot, self._norm, self._services.clock.now()),
            "unavailable",
            reason,
        )
        if tell:
            self._ledger.notice(notice)

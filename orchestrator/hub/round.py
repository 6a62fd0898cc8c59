"""Carries out a decision: every turn that one message is due, and a notice for each that cannot be had."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace

from bots import Bot, Said
from orchestrator.hub import wording
from orchestrator.hub.ledger import Ledger
from orchestrator.hub.probing import answer_choice, answer_probe
from orchestrator.hub.relay import Attempt, Brief, Relay
from orchestrator.store import writes
from orchestrator.store.records import TurnRecord
from orchestrator.turns.conversation import Deferred
from orchestrator.turns.decide import Decision, after_message
from orchestrator.turns.gate import Gate
from orchestrator.turns.probes import OFF_TOPIC
from orchestrator.turns.rules import Mode

_CANDIDATES = 3


class Round:
    def __init__(self, ledger: Ledger, decisions: Sequence[Decision], history: Sequence[Said]) -> None:
        """The first decision leads. Later ones are silences, or add their words to the same turn."""
        self._ledger = ledger
        self._services = ledger.services
        self._seat = ledger.seat
        self._decisions = decisions
        self._lead = lead = decisions[0]
        self._joined = [decision for decision in decisions if decision.bot == lead.bot]
        self._gate = Gate(lead.ruling, ledger.services.config.hub.max_hand_offs)
        self._mid_task = ledger.seat.conversation.floor if ledger.seat.conversation.question else None
        self._briefs: dict[str, Brief] = {}
        self._relays: list[Relay] = []
        self._answered = False
        text = "\n".join(decision.text for decision in self._joined)
        norm: Mode = "obligation" if lead.ruling.bots("obligation") else "permission"
        addressed = [bot for decision in self._joined for bot in decision.addressed]
        self._brief = Brief(text, norm, history, addressed, candidates=self._candidates())

    async def run(self) -> None:
        ledger, lead = self._ledger, self._lead
        for decision in self._decisions:
            self._seat.conversation = after_message(self._seat.conversation, decision)
            ledger.writes.append(writes.decision(decision, ledger.conversation_id, time.time()))
        try:
            if lead.bot and (lead.probe or lead.answer in ("go_on", "end", "dismiss")):
                await self._answer_for(lead.bot)
            else:
                await self._take_turns()
            await ledger.commit(*self._progress(None))
        finally:
            for relay in self._relays:
                relay.follow_up()
        self._let_others_hear()

    async def _answer_for(self, bot: str) -> None:
        """Probes, and answers to the hub's own questions, are settled with no call to the bot's handler."""
        lead, seat, speakers = self._lead, self._seat, []
        while asked := self._gate.next_turn():
            speaker = bot if bot in asked else asked[0]
            if self._free(speaker) and not self._gate.admit(
                speaker, self._services.channels.controls(seat.place)
            ):
                speakers.append(speaker)
        if not speakers:
            return
        if lead.probe:
            await answer_probe(self._ledger, speakers, lead.probe, lead.text)
        elif lead.answer == "dismiss":
            seat.conversation = replace(seat.conversation, deferred=seat.conversation.deferred[1:])
            self._ledger.notice(wording.DISMISSED)
            self._offer_deferred()
        else:
            answer_choice(self._ledger, bot, go_on=lead.answer == "go_on")
        seat.conversation, _ = self._services.decider.after_turn(seat.conversation, speakers[-1], None)

    async def _take_turns(self) -> None:
        while asked := self._gate.next_turn():
            if self._relays:  # one bot's answer does not wait for the next bot
                await self._ledger.commit(*self._progress("working"))
            bots = [bot for bot in asked if self._free(bot) and await self._idle(bot, wait=len(asked) == 1)]
            if bots:
                relay = Relay(self._ledger, self._gate, self._briefs.get(bots[0], self._brief))
                self._relays.append(relay)
                if attempt := await relay.ask(bots, lambda: self._progress("working")):
                    await self._conclude(attempt)
        if self._answered:
            self._offer_deferred()

    def _free(self, bot: str) -> bool:
        refusal = self._services.channels.controls(self._seat.place).refusal(bot)
        if refusal:
            self._unavailable(
                bot, refusal, wording.restrained(self._services.name(bot), refusal), self._owed(bot)
            )
        return not refusal

    async def _idle(self, bot: str, *, wait: bool) -> bool:
        key = (self._ledger.conversation_id, bot)
        if wait and (work := self._services.working.get(key)) and not work.overdue:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(work.ended.wait(), self._services.deadline_seconds(bot))
        if key not in self._services.working:
            return True
        self._unavailable(bot, "it is still on an earlier turn", wording.busy(self._services.name(bot)), wait)
        return False

    def _unavailable(self, bot: str, reason: str, notice: str, tell: bool) -> None:
        self._ledger.end_turn(
            TurnRecord(self._ledger.message, bot, self._brief.norm, time.time()), "unavailable", reason
        )
        if tell:
            self._ledger.notice(notice)

    def _owed(self, bot: str) -> bool:
        """Whether the person is waiting for this bot in particular, and must be told if it stays silent."""
        if bot in self._briefs and self._briefs[bot].handed_from:
            return True
        return self._brief.norm == "obligation" and (self._lead.wanted or bot == self._mid_task)

    async def _conclude(self, attempt: Attempt) -> None:
        bot = attempt.record.bot
        name, code = self._services.name(bot), self._services.config.members[bot].code
        if attempt.said:
            self._give_floor(attempt)
        if attempt.outcome == "answered":
            self._pass_on(attempt)
        elif attempt.outcome == "declined":
            await self._after_decline(bot)
        elif attempt.outcome == "late":
            self._ledger.notice(wording.slow(name))
        elif attempt.outcome == "failed":
            self._ledger.notice(
                wording.failed(name, harmless=bool(code and code.repeatable) and not attempt.said)
            )

    def _give_floor(self, attempt: Attempt) -> None:
        seat, bot = self._seat, attempt.record.bot
        asked = tuple(decision.message.id for decision in self._joined)
        conversation = seat.conversation
        if not self._answered:
            waiting = {deferred.request.bot for deferred in conversation.deferred}
            more = {
                request.bot: Deferred(decision.message.id, request)
                for decision in self._joined
                if decision.prediction.bot == decision.bot
                for request in decision.prediction.also
                if request.bot not in waiting
            }
            conversation = replace(conversation, deferred=(*conversation.deferred, *more.values()))
        seat.conversation = conversation.answered(
            asked, bot, "\n".join(attempt.said), attempt.question, time.time()
        )
        seat.standing.value = seat.standing.value.moved_on()
        self._answered = attempt.outcome == "answered"

    def _pass_on(self, attempt: Attempt) -> None:
        """Ask the rules who may follow the bot that has just finished."""
        bot, hand_off = attempt.record.bot, attempt.hand_off
        self._seat.conversation, ruling = self._services.decider.after_turn(
            self._seat.conversation, bot, hand_off.bot if hand_off else None
        )
        refusal: str | None = "the rules do not allow it"
        for successor in reversed(ruling.bots("obligation")):
            if not (refusal := self._gate.hand_off(successor)):
                text = hand_off.text if hand_off else self._brief.text
                self._briefs[successor] = replace(
                    self._brief,
                    text=text,
                    norm="obligation",
                    handed_from=bot,
                    candidates=(),
                    why=f"handed over by {bot}",
                )
        if hand_off and refusal:
            refusal = refusal if hand_off.bot in self._services.config.members else "there is no such bot"
            self._ledger.end_turn(
                attempt.record, "answered", f"its hand-off to {hand_off.bot} was refused: {refusal}"
            )
            self._ledger.notice(wording.not_handed_off(self._services.name(bot)))

    async def _after_decline(self, bot: str) -> None:
        lead, prediction, seat = self._lead, self._lead.prediction, self._seat
        second = prediction.runner_up if bot == prediction.bot else prediction.bot
        opening = not lead.addressed and bot != self._mid_task and bot not in self._briefs
        if opening and second and self._gate.second_choice(second):
            self._briefs[second] = replace(
                self._brief, candidates=(), why=f"second choice after {bot} declined"
            )
        elif lead.wanted and prediction.off_topic and len(lead.addressed) <= 1 and len(self._relays) == 1:
            seat.conversation = seat.conversation.reworded(lead.message.id, None)
            if not seat.standing.value.as_of(lead.message.at, self._services.config.probes).cooling:
                await answer_probe(self._ledger, [bot], OFF_TOPIC, lead.text)
        elif self._owed(bot):
            self._ledger.notice(wording.declined(self._services.name(bot)))

    def _offer_deferred(self) -> None:
        conversation = self._seat.conversation
        if conversation.deferred and not conversation.question and not conversation.offer:
            first, *rest = conversation.deferred
            self._seat.conversation = replace(conversation, deferred=(replace(first, offered=True), *rest))
            self._ledger.notice(wording.offer(self._services.name(first.request.bot)))

    def _let_others_hear(self) -> None:
        controls = self._services.channels.controls(self._seat.place)
        for decision in self._decisions:
            for bot in decision.ruling.bots("prohibition"):
                code = self._services.config.members[bot].code
                listens = code and type(code).hear is not Bot.hear and not controls.refusal(bot)
                if listens and bot not in self._briefs:
                    brief = Brief(decision.message.text, "prohibition", self._brief.history)
                    self._services.background.spawn(Relay(self._ledger, self._gate, brief).tell(bot))

    def _candidates(self) -> list[str]:
        prediction, fallback = self._lead.prediction, self._services.config.hub.fallback
        if not prediction.unsure or self._lead.addressed or self._lead.bot != fallback:
            return []
        ranked = sorted(prediction.scores, key=lambda bot: -prediction.scores[bot])[:_CANDIDATES]
        close = prediction.scores[ranked[0]] / 2
        return [bot for bot in ranked if bot != fallback and prediction.scores[bot] >= close]

    def _progress(self, progress: str | None) -> list[writes.Write]:
        return [writes.progress(decision.message, progress) for decision in self._decisions]

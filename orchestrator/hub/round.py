"""Carries out a decision: every turn that one message is due, and a notice for each that cannot be had."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bots import Said
from bots.turn import closing_question
from orchestrator.hub import wording
from orchestrator.hub.availability import Availability
from orchestrator.hub.floor import Grant
from orchestrator.hub.history import shown
from orchestrator.hub.interjecting import answer_interjection, call_a_person, say_who_can_help
from orchestrator.hub.ledger import Ledger
from orchestrator.hub.probing import answer_choice, answer_probe
from orchestrator.hub.relay import Attempt, Brief, Relay
from orchestrator.store import writes
from orchestrator.turns.answers import is_bare
from orchestrator.turns.built_ins import GET_A_PERSON, START_OVER
from orchestrator.turns.conversation import Deferred
from orchestrator.turns.decide import Decision, after_message
from orchestrator.turns.gate import Gate
from orchestrator.turns.messages import HUB
from orchestrator.turns.prediction import Request
from orchestrator.turns.probes import OFF_TOPIC

log = logging.getLogger(__name__)

_CANDIDATES = 3
_SLOW_SECONDS = 1.0


class Round:
    def __init__(self, ledger: Ledger, decisions: Sequence[Decision], history: list[Said]) -> None:
        """The first decision leads. Later ones are silences, or add their words to the same turn."""
        self._ledger = ledger
        self._services = services = ledger.services
        self._seat = ledger.seat
        self._members = members = services.config.members
        self._decider = services.decider_for(ledger.seat.place)
        self._decisions = decisions
        self._lead = lead = decisions[0]
        self._joined = [decision for decision in decisions if decision.bot == lead.bot]
        self._gate = Gate(lead.ruling, services.config.hub.max_hand_offs)
        before = ledger.seat.conversation
        answering = before.mid_task or (before.question and is_bare(lead.text))
        self._mid_task = before.floor if answering else None
        self._briefs: dict[str, Brief] = {}
        self._relays: list[Relay] = []
        self._answered = False
        self._brief = Brief(
            "\n".join(decision.text for decision in self._joined),
            "obligation" if lead.ruling.bots("obligation") else "permission",
            lambda bot: shown(members[bot], lead, before, history),
            addressed=[bot for decision in self._joined for bot in decision.addressed],
            candidates=self._candidates(),
            attachments=[file for decision in self._joined for file in decision.message.attachments],
            chosen=lead.message.chosen,
            handler=lead.interjections[-1].handler if lead.interjections else None,
        )
        self._wanted = any(decision.wanted for decision in self._joined)
        self._available = Availability(ledger, self._brief.norm)

    async def run(self) -> None:
        ledger, lead, seat = self._ledger, self._lead, self._seat
        shadow = self._services.channels.controls(seat.place).mode == "shadow"
        for decision in self._decisions:
            seat.conversation = after_message(seat.conversation, decision)
            ledger.writes.append(
                writes.decision(decision, ledger.conversation_id, self._services.clock.now(), shadow=shadow)
            )
        self._tell_floor({*lead.ruling.bots("obligation"), *filter(None, [lead.bot])})
        try:
            if lead.bot and shadow:
                self._suppose(lead.bot)
            elif lead.bot and self._available.person_may(
                lead.bot, ends_quiet=START_OVER in lead.interjections
            ):
                settled = lead.beside_the_task or lead.answer == "dismiss"
                await (self._answer_for(lead.bot) if settled else self._take_turns())
            elif lead.fits_no_bot and not shadow and self._available.person_may(HUB, ends_quiet=False):
                say_who_can_help(ledger)
            if (asked := seat.conversation.asked) and not asked.answered:  # there is nothing to continue
                seat.conversation = replace(seat.conversation, asked=None)
            # An overdue turn stays open in the store, so that a restart tells the person what it cut off.
            overdue = [writes.progress(lead.message, "working")] * any(
                relay.overdue for relay in self._relays
            )
            await ledger.commit(*self._progress(None), *overdue)
        finally:
            self._tell_floor(set())
            for relay in self._relays:
                relay.follow_up()
        self._let_others_hear()
        where = {"platform": seat.place.platform, "channel": seat.place.channel, "id": lead.message.id}
        fields = {**where, "bot": lead.bot, "rule": lead.ruling.rule}
        log.info("Message %s went to %s.", lead.message.id, lead.bot or "nobody", extra={"fields": fields})

    def _tell_floor(self, candidates: set[str]) -> None:
        if self._services.config.has_self_hosted:
            for decision in self._decisions:
                self._services.floor.decided(
                    decision.message, candidates if decision is self._lead else set()
                )

    def _suppose(self, bot: str) -> None:
        """In shadow mode nobody is called, but later decisions should be those that a live hub would make."""
        if not self._lead.beside_the_task:
            asked = tuple(decision.message.id for decision in self._joined)
            self._seat.conversation = self._seat.conversation.answered(
                asked, bot, "", "", self._services.clock.now()
            )

    async def _answer_for(self, bot: str) -> None:
        """Settle what needs no call to the bot's handler: probes, interjections, answers to the hub."""
        lead, seat, speakers = self._lead, self._seat, []
        while asked := self._gate.next_turn():
            speaker, controls = (
                bot if bot in asked else asked[0],
                self._services.channels.controls(seat.place),
            )
            free = self._available.bot_may(speaker, owed=self._owed(speaker), to_call=False)
            if free and not self._gate.admit(speaker, controls):
                speakers.append(speaker)
        if not speakers:
            return
        if lead.probe:
            await answer_probe(self._ledger, speakers, lead.probe, lead.text)
        elif lead.interjections and lead.interjections[-1] is GET_A_PERSON:
            await call_a_person(self._ledger)
        elif lead.interjections:
            answer_interjection(self._ledger, speakers[0], lead, lead.interjections[-1])
        elif lead.answer == "dismiss":
            seat.conversation = replace(seat.conversation, deferred=seat.conversation.deferred[1:])
            self._ledger.notice(wording.DISMISSED)
            self._take_up_what_waits()
        else:
            answer_choice(self._ledger, bot, go_on=lead.answer == "go_on")
        seat.conversation, _ = self._decider.after_turn(seat.conversation, speakers[-1], None)

    async def _take_turns(self) -> None:
        seat, then = self._seat, self._lead.interjections[-1].then if self._lead.interjections else None
        if then == "resume" and self._mid_task and not seat.conversation.suspended:
            seat.conversation = replace(
                seat.conversation, suspended=Request(self._mid_task, seat.conversation.question)
            )
        while asked := self._gate.next_turn():
            if self._relays:  # one bot's answer does not wait for the next bot
                await self._ledger.commit(*self._progress("working"))
                self._relays[-1].follow_up()  # the next bot may be one that has just lost a race
            racers = self._racers(asked)
            bots = [
                bot
                for bot in racers
                if self._available.bot_may(bot, owed=self._owed(bot))
                and await self._available.idle(bot, wait=len(racers) == 1)
            ]
            if bots:
                self._relays.append(relay := Relay(self._ledger, self._gate, self._brief_for(bots[0])))
                with self._showing_work():
                    attempt = await relay.ask(bots, lambda: self._progress("working"))
                if attempt:
                    await self._conclude(attempt)
        if self._answered and then == "end" and not seat.conversation.mid_task:
            seat.conversation = seat.conversation.closed()
        elif self._answered:
            self._take_up_what_waits()

    def _racers(self, asked: tuple[str, ...]) -> tuple[str, ...]:
        """A bot that posts for itself cannot be stopped at the gate, so it is asked alone or not at all."""
        if len(asked) == 1:
            return asked
        if (likeliest := self._lead.bot) and self._members[likeliest].self_hosted:
            return (likeliest,)
        return tuple(bot for bot in asked if not self._members[bot].self_hosted)

    def _brief_for(self, bot: str) -> Brief:
        brief, ledger = self._briefs.get(bot, self._brief), self._ledger
        if not self._members[bot].self_hosted:
            return brief

        async def on_more(text: str) -> None:
            if (conversation := self._seat.conversation).floor == bot:
                asked, question = (ledger.message.id,), closing_question(text)
                self._seat.conversation = conversation.answered(
                    asked, bot, text, question, self._services.clock.now()
                )
                await ledger.branch("more").commit()

        grant = Grant(bot, ledger.message, self._seat.place, on_more=on_more)
        return replace(brief, handler=self._services.floor.handler(grant))

    @contextlib.contextmanager
    def _showing_work(self) -> Iterator[None]:
        message, showing = self._lead.message, []

        async def show() -> None:
            async with self._services.platforms.at(message.place).working(message):
                await asyncio.Future()

        timer = asyncio.get_running_loop().call_later(
            _SLOW_SECONDS, lambda: showing.append(self._services.background.spawn(show()))
        )
        try:
            yield
        finally:
            timer.cancel()
            for task in showing:
                task.cancel()

    def _owed(self, bot: str) -> bool:
        """Whether the person is waiting for this bot in particular, and must be told if it stays silent."""
        if bot in self._briefs and self._briefs[bot].handed_from:
            return True
        return self._brief.norm == "obligation" and (self._wanted or bot == self._mid_task)

    async def _conclude(self, attempt: Attempt) -> None:
        bot = attempt.record.bot
        if attempt.said:
            self._give_floor(attempt)
        if attempt.outcome == "answered":
            self._pass_on(attempt)
        elif attempt.outcome == "declined":
            await self._after_decline(bot)
        elif attempt.outcome == "late":
            self._ledger.notice(wording.slow(self._services.name(bot)))
        elif attempt.outcome == "failed":
            self._ledger.notice(wording.failed(self._services.name(bot), harmless=attempt.harmless))

    def _give_floor(self, attempt: Attempt) -> None:
        seat, bot = self._seat, attempt.record.bot
        asked = tuple(decision.message.id for decision in self._joined)
        conversation = seat.conversation
        if not self._answered:
            waiting = {deferred.request.bot for deferred in conversation.deferred}
            more = {
                request.bot: Deferred(decision.message.id, request)
                for decision in self._joined
                if decision.prediction.also
                and decision.prediction.bot == decision.bot
                and any(old.id == decision.message.id for old in conversation.history)  # not deleted since
                for request in decision.prediction.also
                if request.bot not in waiting and not self._members[request.bot].self_hosted
            }
            if more:
                conversation = replace(conversation, deferred=(*conversation.deferred, *more.values()))
        if conversation.suspended and conversation.suspended.bot == bot and not self._lead.interjections:
            conversation = replace(conversation, suspended=None)  # the person came back by themselves
        reply = "\n".join(attempt.said)
        seat.conversation = conversation.answered(
            asked, bot, reply, attempt.question, self._services.clock.now()
        )
        if self._answered and conversation.floor and conversation.mid_task and bot not in self._briefs:
            # Several bots were named, and the one before this is still waiting for its answer.
            earlier = Request(conversation.floor, conversation.question)
            seat.conversation = replace(seat.conversation, suspended=earlier)
            if not seat.conversation.mid_task:
                seat.conversation = seat.conversation.taken_up(earlier)
        seat.standing.value = seat.standing.value.moved_on()
        self._answered = attempt.outcome == "answered"

    def _pass_on(self, attempt: Attempt) -> None:
        """Ask the rules who may follow the bot that has just finished."""
        bot, hand_off = attempt.record.bot, attempt.hand_off
        self._seat.conversation, ruling = self._decider.after_turn(
            self._seat.conversation, bot, hand_off.bot if hand_off else None
        )
        refusal: str | None = "the rules do not allow it"
        for successor in reversed(ruling.bots("obligation")):
            posts_itself = self._members[successor].self_hosted  # it asked about this message and heard no
            refusal = "that bot keeps its own account" if posts_itself else self._gate.hand_off(successor)
            if not refusal:
                self._briefs[successor] = replace(
                    self._brief,
                    text=hand_off.text if hand_off else self._brief.text,
                    norm="obligation",
                    handed_from=bot,
                    candidates=(),
                    chosen=None,
                    handler=None,
                    why=f"handed over by {bot}",
                )
        if hand_off and refusal:
            reason = (
                f"its hand-off to {hand_off.bot} was refused: {refusal}"
                if hand_off.bot in self._members
                else "its hand-off was refused: there is no such bot"  # the name may be anyone's words
            )
            self._ledger.end_turn(attempt.record, "answered", reason)
            self._ledger.notice(wording.not_handed_off(self._services.name(bot)))

    async def _after_decline(self, bot: str) -> None:
        lead, prediction, seat = self._lead, self._lead.prediction, self._seat
        second = prediction.runner_up if bot == prediction.bot else prediction.bot
        opening = not self._brief.addressed and bot != self._mid_task and bot not in self._briefs
        self_hosted = self._members[bot].self_hosted
        if opening and second and not self._members[second].self_hosted and self._gate.second_choice(second):
            self._briefs[second] = replace(
                self._brief, candidates=(), why=f"second choice after {bot} declined"
            )
        elif (
            lead.wanted
            and prediction.off_topic
            and not lead.addressed[1:]
            and not self._briefs
            and not self_hosted
        ):
            seat.conversation = seat.conversation.reworded(lead.message.id, None)
            if not seat.standing.value.as_of(lead.message.at, self._services.config.probes).cooling:
                await answer_probe(self._ledger, [bot], OFF_TOPIC, lead.text)
        elif self._owed(bot):
            pending = seat.conversation.question if bot == self._mid_task else ""
            self._ledger.notice(wording.declined(self._services.name(bot), pending))

    def _take_up_what_waits(self) -> None:
        """Once no bot needs an answer, go back to an interrupted task, or offer a second request."""
        conversation, name = self._seat.conversation, self._services.name
        if conversation.mid_task or conversation.offer:
            return
        if task := conversation.suspended:
            self._seat.conversation = conversation.taken_up(task)
            self._ledger.notice(wording.back_to(name(task.bot), task.text))
        elif conversation.deferred:
            first, *rest = conversation.deferred
            self._seat.conversation = replace(conversation, deferred=(replace(first, offered=True), *rest))
            self._ledger.notice(wording.offer(name(first.request.bot)))

    def _let_others_hear(self) -> None:
        services, place, person = self._services, self._seat.place, self._lead.message.author.id
        for bot in services.config.hearers:
            hindered = services.channels.controls(place).refusal(bot) or services.guard.obstacle(
                bot, place, person
            )
            if hindered or not services.guard.healthy(bot):  # a failing bot's one trial is for a real turn
                continue
            for decision in self._decisions:
                if decision.ruling.norms[bot] == "prohibition" and bot not in self._briefs:
                    brief = Brief(decision.message.text, "prohibition", self._brief.history)
                    services.background.spawn(Relay(self._ledger, self._gate, brief).tell(bot), place)

    def _candidates(self) -> list[str]:
        prediction, fallback = self._lead.prediction, self._services.config.hub.fallback
        if not prediction.unsure or self._lead.addressed or self._lead.bot != fallback:
            return []
        ranked = sorted(prediction.scores, key=lambda bot: -prediction.scores[bot])[:_CANDIDATES]
        close = prediction.scores[ranked[0]] / 2
        return [bot for bot in ranked if bot != fallback and prediction.scores[bot] >= close]

    def _progress(self, progress: str | None) -> list[writes.Write]:
        return [writes.progress(decision.message, progress) for decision in self._decisions]

"""Answers a probe in a bot's name, without calling its handler or touching its task."""

import asyncio
import logging

from bots import Bot, Person, Probe
from bots.turn import is_decline
from orchestrator.hub import wording
from orchestrator.hub.faults import fault
from orchestrator.hub.ledger import Ledger
from orchestrator.store.records import TurnRecord
from orchestrator.turns.decide import after_probe
from orchestrator.turns.messages import MAX_CHARACTERS, well_formed
from orchestrator.turns.probes import Count

log = logging.getLogger(__name__)

_HOOKS = ("probe_level", "probe_reply", "green", "yellow", "red")


async def answer_probe(ledger: Ledger, bots: list[str], kind: str, text: str) -> None:
    """However many bots were named, the probe counts once, and the first bot's level is what follows."""
    seat, settings, now = ledger.seat, ledger.services.config.probes, ledger.message.at
    counter, author = settings.counter(kind), ledger.message.author
    async with seat.standing.claim:  # the same person may be probing in another thread
        count = seat.standing.value.as_of(now, settings).next_count(counter, now)
        probe = Probe(kind, text, Person(author.id, author.name), count.consecutive, count.total)
        levels = [await _answer(ledger, bot, probe, count) for bot in bots]
        colour = ledger.services.config.members[bots[0]].ladder.colour(levels[0])
        seat.conversation, seat.standing.value = after_probe(
            seat.conversation, seat.standing.value.as_of(now, settings), bots[0], counter, count, colour
        )


def answer_choice(ledger: Ledger, bot: str, *, go_on: bool) -> None:
    """Act on the answer to "move on, or end?"."""
    seat, now = ledger.seat, ledger.message.at
    if go_on:
        ledger.say(bot, f"{wording.GO_ON} {_pending_question(ledger, bot) or wording.OPEN_QUESTION}")
        seat.conversation, seat.standing.value = (
            seat.conversation.probed(bot, now),
            seat.standing.value.moved_on(),
        )
    else:
        ledger.say(bot, wording.ENDED)
        seat.conversation, seat.standing.value = seat.conversation.closed(), seat.standing.value.cooled(now)


async def _answer(ledger: Ledger, bot: str, probe: Probe, count: Count) -> str:
    config = ledger.services.config
    member = config.members[bot]
    record = TurnRecord(ledger.message, bot, "obligation", ledger.services.clock.now())
    if count.at_red:
        level, text = list(member.ladder.levels)[-1], wording.CLOSED
    else:
        level, own_text = await _ask_code(ledger, bot, probe, member.ladder.level(count))
        colour = member.ladder.colour(level)
        choices = (
            member.ladder.wordings(probe.kind, level)
            or config.probes.wordings(probe.kind, level)
            or wording.probe_replies(probe.kind, colour)
        )
        in_rotation = choices[(count.total - 1) % len(choices)]
        text = own_text or in_rotation.replace("{bot}", member.profile.name)
        if colour != "red":
            text = f"{text} {_pending_question(ledger, bot)}".rstrip()
    ledger.say(bot, text, level=level)
    ledger.end_turn(
        record, "answered", f"{probe.kind} at {level}, {count.consecutive} in a row, {count.total} in all"
    )
    return level


async def _ask_code(ledger: Ledger, bot: str, probe: Probe, configured: str) -> tuple[str, str]:
    """The level and the wording, where the bot's author overrides them. Faulty code gets the defaults."""
    services = ledger.services
    code = services.config.members[bot].code
    if code is None or all(getattr(type(code), hook) is getattr(Bot, hook) for hook in _HOOKS):
        return configured, ""

    def consult() -> tuple[str, str]:
        level = well_formed(code.probe_level(probe) or configured)
        text = well_formed(code.probe_reply(probe, level) or "")
        return level, "" if is_decline(text) else text[:MAX_CHARACTERS]

    try:
        async with asyncio.timeout(services.deadline_seconds(bot)):
            return await services.runners[bot].call(consult)
    except Exception as error:
        log.error("%s failed to answer a probe: %s", bot, fault(error))
        return configured, ""


def _pending_question(ledger: Ledger, bot: str) -> str:
    conversation = ledger.seat.conversation
    return conversation.question if conversation.floor == bot else ""

"""Answers a probe in a bot's name, without calling its handler or touching its task."""

import logging

from bots import Bot, Person, Probe
from bots.content import Content
from bots.declining import without_marker
from bots.turn import MAX_CHARACTERS
from orchestrator.hub import notices
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.runtime.errors import without_message
from orchestrator.runtime.text import well_formed
from orchestrator.turns.probes import Count
from orchestrator.turns.transitions import Probed

log = logging.getLogger(__name__)

_HOOKS = ("probe_level", "probe_reply", "green", "yellow", "red")


async def answer_probe(work: UnitOfWork, bots: list[str], kind: str, text: str) -> None:
    """However many bots were named, the probe counts once, and the first bot's level is what follows."""
    session, settings, now = work.session, work.config.probes, work.message.at
    counter, author = settings.counter(kind), work.message.author
    async with session.standing.claim:  # the same person may be probing in another thread
        count = session.standing.value.as_of(now, settings).next_count(counter, now)
        probe = Probe(kind, text, Person(author.id, author.name), count.consecutive, count.total)
        levels = [await _answer(work, bot, probe, count) for bot in bots]
        colour = work.config.members[bots[0]].ladder.colour(levels[0])
        session.standing.value = session.standing.value.as_of(now, settings)
        session.apply(Probed(bots[0], counter, count, colour))


async def _answer(work: UnitOfWork, bot: str, probe: Probe, count: Count) -> str:
    config = work.config
    member = config.members[bot]
    record = work.begin_turn(bot, "obligation")
    if count.at_red:
        level, text, own_text = list(member.ladder.levels)[-1], notices.CLOSED, ""
    else:
        level, own_text = await _ask_code(work, bot, probe, member.ladder.level(count))
        colour = member.ladder.colour(level)
        choices = (
            member.ladder.wordings(probe.kind, level)
            or config.probes.wordings(probe.kind, level)
            or notices.probe_replies(probe.kind, colour)
        )
        in_rotation = choices[(count.total - 1) % len(choices)]
        text = own_text or in_rotation.replace("{bot}", member.profile.name)
        if colour != "red":
            text = f"{text} {work.session.conversation.question_of(bot)}".rstrip()
    work.say(bot, Content(text, private=member.settings.private and bool(own_text)), level=level)
    work.end_turn(
        record, "answered", f"{probe.kind} at {level}, {count.consecutive} in a row, {count.total} in all"
    )
    return level


async def _ask_code(work: UnitOfWork, bot: str, probe: Probe, configured: str) -> tuple[str, str]:
    """The level and the wording, where the bot's author overrides them. Faulty code gets the defaults."""
    code = work.config.members[bot].code
    if code is None or all(getattr(type(code), hook) is getattr(Bot, hook) for hook in _HOOKS):
        return configured, ""

    def consult() -> tuple[str, str]:
        level = well_formed(code.probe_level(probe) or configured)
        text = well_formed(code.probe_reply(probe, level) or "")
        return level, without_marker(text)[:MAX_CHARACTERS]

    try:
        async with work.clock.timeout(work.config.deadline_seconds(bot)):
            return await work.generation.runners[bot].call(consult)
    except Exception as error:
        log.error("%s failed to answer a probe: %s", bot, without_message(error))
        return configured, ""

"""What an interjection does when the hub can settle it without calling a bot."""

from dataclasses import replace

from bots import Interjection
from orchestrator.hub import wording
from orchestrator.hub.ledger import Ledger
from orchestrator.store import writes
from orchestrator.turns.built_ins import CANCEL, CAPABILITIES, CHANGE_TOPIC, START_OVER
from orchestrator.turns.decide import Decision


def answer_interjection(ledger: Ledger, bot: str, decision: Decision, interjection: Interjection) -> None:
    seat, now = ledger.seat, ledger.message.at
    conversation = seat.conversation
    if interjection is START_OVER or interjection is CANCEL:
        ledger.say(bot, wording.STARTED_OVER if interjection is START_OVER else wording.CANCELLED)
        seat.conversation = conversation.closed()
    elif interjection is CHANGE_TOPIC:
        ledger.say(bot, wording.NEW_TOPIC)
        seat.conversation = conversation.lapsed()
    else:
        text = _capabilities(ledger, decision) if interjection is CAPABILITIES else interjection.reply
        text = text or interjection.question or wording.OPEN_QUESTION
        if interjection.then == "end":
            ledger.say(bot, text)
            seat.conversation = conversation.closed()
        else:
            question = conversation.question if conversation.floor == bot else ""
            gap = "\n\n" if "\n" in text else " "
            ledger.say(bot, f"{text}{gap}{question}".rstrip())
            seat.conversation = conversation.probed(bot, now)


async def call_a_person(ledger: Ledger) -> None:
    """The bots step back only if someone has really been reached."""
    seat, message, hub = ledger.seat, ledger.message, ledger.services.config.hub
    platform, name = ledger.services.platforms.at(message.place), message.author.name
    admins = hub.admins or hub.operators
    admins = tuple(admin for admin in admins if admin != message.author.id) or admins
    if readers := tuple(await platform.readers(message.place, admins)):
        ledger.notice(wording.admins_called(name), notify=readers)
    else:
        # Work that has begun is not done again after a crash, so nobody is told twice.
        await ledger.commit(writes.progress(message, "working"))
        call = wording.person_wanted(message.author, message.place)
        if not any([await platform.tell(message.place.workspace, admin, call) for admin in admins]):
            ledger.notice(wording.nobody_told(seat.conversation.question, any_admins=bool(admins)))
            return
        ledger.notice(wording.ADMINS_TOLD)
    seat.conversation = replace(seat.conversation.lapsed(), quiet_since=message.at)


def say_who_can_help(ledger: Ledger) -> None:
    services = ledger.services
    bots = services.on_offer(ledger.seat.place, ledger.message.author.id)
    ledger.notice(wording.directory([services.config.members[bot].profile for bot in bots]))


def _capabilities(ledger: Ledger, decision: Decision) -> str:
    services = ledger.services
    named = [bot for bot in decision.addressed if bot != services.config.hub.fallback]
    bots = named or services.on_offer(ledger.seat.place, ledger.message.author.id)
    return wording.capabilities([services.config.members[bot].profile for bot in bots])

"""What an interjection does when the hub can settle it without calling a bot."""

from dataclasses import replace

from bots import Interjection
from orchestrator.hub import wording
from orchestrator.hub.ledger import Ledger
from orchestrator.turns.built_ins import CANCEL, CAPABILITIES, CHANGE_TOPIC, GET_A_PERSON, START_OVER
from orchestrator.turns.decide import Decision


def answer_interjection(ledger: Ledger, bot: str, decision: Decision, interjection: Interjection) -> None:
    seat, now, hub = ledger.seat, ledger.message.at, ledger.services.config.hub
    conversation = seat.conversation
    if interjection is START_OVER or interjection is CANCEL:
        ledger.say(bot, wording.STARTED_OVER if interjection is START_OVER else wording.CANCELLED)
        seat.conversation = conversation.closed()
    elif interjection is CHANGE_TOPIC:
        ledger.say(bot, wording.NEW_TOPIC)
        seat.conversation = conversation.lapsed()
    elif interjection is GET_A_PERSON:
        admins = hub.admins or hub.operators
        ledger.notice(wording.person_called(ledger.message.author.name, called=bool(admins)), notify=admins)
        seat.conversation = replace(conversation.lapsed(), quiet_since=now)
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


def _capabilities(ledger: Ledger, decision: Decision) -> str:
    services = ledger.services
    named = [bot for bot in decision.addressed if bot != services.config.hub.fallback]
    bots = named or services.on_offer(ledger.seat.place, ledger.message.author.id)
    return wording.capabilities([services.config.members[bot].profile for bot in bots])

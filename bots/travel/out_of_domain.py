"""Messages that reach a task bot but are not for it: a colleague's business, or nobody's."""

from bots.travel import intents
from bots.travel.city import places
from bots.travel.place_names import find_names
from bots.travel.questions import take_topics
from bots.travel.slots import Reading, read_slots
from bots.travel.task import Exchange
from bots.travel.words import Words


def redirect(exchange: Exchange) -> bool:
    """Pass on a message that is plainly a colleague's, or say whose it is. False if it is ours."""
    domain, turn = exchange.domain, exchange.turn
    if not (owner := _interrupted(exchange) or _owner(exchange)) or owner == domain.name:
        return False
    colleague = turn.colleagues.get(owner)
    if colleague and not turn.addressed and not turn.handed_from:
        turn.hand_off(owner)
    else:
        who = f"For that, ask **{colleague.display_name}**." if colleague else "I can't help with that one."
        exchange.ask_again(f"I can {domain.abilities}. {who}")
    return True


def is_aside(exchange: Exchange) -> bool:
    """Whether a message is a remark about the past, made to nobody, that answers no question of ours."""
    turn, words = exchange.turn, exchange.words
    if turn.addressed or turn.handed_from or not intents.is_remark(words):
        return False
    return not (exchange.task.open and _details(exchange, words.afresh()) - {"day", "time"})


def is_off_topic(exchange: Exchange) -> bool:
    words = exchange.words
    if exchange.wanted or words.has(f"{intents.BOOK}|{intents.BOOKING}"):
        return False
    if intents.is_small_talk(words):
        return True
    if not intents.is_general_question(words) or find_names(words):
        return False
    ours = (
        f"{intents.TRAVEL_TALK}|{intents.HELP}|{intents.LIST}|{intents.ANOTHER}"
        "|reference|cheap\\w*|nearby|you have|you got|parking|wifi|you try"
    )
    labels = "|".join(slot.label for slot in exchange.domain.slots if slot.label)
    if words.has(ours) or words.has(labels) or take_topics(words.afresh(), offered=True):
        return False
    return not _details(exchange, words.afresh()) - {"day", "time", "people", "nights"}


def _interrupted(exchange: Exchange) -> str | None:
    """The colleague who spoke last, if this names the stop that it asked for, or asks about its offer."""
    turn, words = exchange.turn, exchange.words.afresh()
    bot, asked = exchange.trip.last_turn
    if bot not in turn.colleagues or turn.addressed or turn.handed_from:
        return None
    named, topics = find_names(words), take_topics(words, offered=True)
    if named and not topics:
        asking = words.has("need|want|find|book|reserve|looking|table|room|tickets?|trains?|taxi|cab")
        return bot if asked in ("origin", "destination") and not asking else None
    bare = topics and not (named or exchange.wanted or exchange.task.values or _details(exchange, words))
    return bot if bare else None


def _owner(exchange: Exchange) -> str | None:
    domain, task, words = exchange.domain, exchange.task, exchange.words.afresh()
    if owner := intents.owner_of_reference(words):
        return owner
    named = [mention for mention in find_names(words) if mention.name in places()]
    for mention in named:
        words.blank(mention.start, mention.end)
    managing = bool(words.has(rf"(?:{intents.CANCEL}|{intents.CHANGE}) (?:my|the|our)(?! pick| destination)"))
    services = intents.requested(words, definite=managing or not domain.visits_places)
    if not domain.visits_places:
        subjects = [m for m in named if not words.follows(r"\b(?:near|to|from|by)(?: the)?", m.start)]
        services += [f"{places()[mention.name].kind}_bot" for mention in subjects]
    if not services or domain.name in services:
        return None
    if task.open and not managing:
        if task.asked in ("origin", "destination") and not words.has("need|want|find|book|looking"):
            return None
        words = words.afresh()
        intents.drop_other_requests(words, domain.name)
        agreeing = words.rest != words.text and task.asked in ("offer", "confirm") and words.find(intents.YES)
        if agreeing or (not named and _details(exchange, words)):
            return None
    return services[0]


def _details(exchange: Exchange, words: Words) -> set[str]:
    task = exchange.task
    reading = Reading(exchange.domain.name, words, exchange.turn.now, exchange.trip, task.values, task.asked)
    read_slots(exchange.domain.slots, reading)
    return set(reading.found)

"""The host: greets, explains and closes, and finds the right colleague when the hub is unsure."""

import re
from itertools import takewhile
from typing import Any

from bots import Bot, Choice, Turn
from bots.travel import intents
from bots.travel.city import CITY, places
from bots.travel.domain import TWEMOJI
from bots.travel.place_names import find_names
from bots.travel.questions import take_pick
from bots.travel.trip import Trip
from bots.travel.words import MAX_CHARACTERS, Words, listing, normalise

_COURTESY = f"{intents.THANKS}|{intents.GOODBYE}|{intents.GREETING}|{intents.HELP}"
_PLAIN_ANSWER = r"^\W*(?:ye[sap]|yeah|yup)|(?:book|reserve|confirm) (?:it|that|this|them)|go ahead"
_BRIEF_ANSWER = f"{intents.THANKS}|{intents.NO}|{intents.ABANDON}|{intents.UNCHANGED}"
_SHORT_REPLY_WORDS = 8


class TravelBot(Bot):
    name = "travel_bot"
    display_name = "Travel"
    aliases = ("host", "travelbot")
    avatar_url = TWEMOJI.format("1f9ed")
    reads_files = False
    repeatable = True
    description = "The host: greets people, explains what the bots can do, and answers thanks and goodbyes."
    examples = (
        "hello",
        "Hi there, is anyone around to help?",
        "what can you do?",
        "How does this work? Which bots are here?",
        "I'm planning a trip and don't know where to start",
        "help",
        "thanks!",
        "Thank you so much, you've been a great help",
        "No, that's all I need today",
        "That's everything, thanks. Goodbye",
        "Great, I think I'm all set",
        "Nothing else for now, thank you",
        "bye",
        "Cheers, have a nice day",
    )

    async def handle(self, turn: Turn) -> None:
        words = Words(turn.text)
        pending = turn.state.pop("pending", None)
        if pending and _take_answer(turn, words, pending):
            return
        named = _named(turn, words)
        candidates = [bot for bot in turn.candidates if bot in turn.colleagues]
        if not turn.addressed and (named or not candidates) and intents.is_remark(words):
            return
        if (asker := _asker(turn)) and set(named) <= {asker} and _is_reply(turn, words):
            _pass_on(turn, asker)
        elif len(candidates) > 1 and len(named) != 1:
            _ask_which(turn, candidates)
        elif named and not words.has(f"{intents.GOODBYE}|(?:{intents.THANKS}) (?:you )?for"):
            _pass_on(turn, named[0])
        elif candidates:
            _ask_which(turn, candidates)
        elif words.has(f"{intents.LIST}|{intents.CANCEL}|(?:{intents.CHANGE}) (?:my|our|the|it)"):
            _find_booking(turn, words)
        else:
            _chat(turn, words)
        if turn.messages:
            Trip(turn).interrupt()


def _named(turn: Turn, words: Words, *, answering: bool = False) -> list[str]:
    """The colleagues that a message asks for, by service, place or booking reference.

    Names count only in an answer, since a name such as "IT" is also an ordinary word.
    """
    kinds = [places()[mention.name].kind for mention in find_names(words) if mention.name in places()]
    wanted = [
        intents.owner_of_reference(words),
        *intents.requested(words),
        *(f"{kind}_bot" for kind in kinds[:1]),
    ]
    found = [bot for bot in wanted if bot and bot in turn.colleagues]
    return list(dict.fromkeys(found)) or [
        bot
        for bot, colleague in turn.colleagues.items()
        if answering
        and words.has(f"{re.escape(normalise(bot))}|{re.escape(normalise(colleague.display_name))}")
    ]


def _asker(turn: Turn) -> str | None:
    """The task bot whose question to this person is open, unless another kind of bot has spoken since."""
    domain, asked = Trip(turn).last_turn
    if domain not in turn.colleagues or asked in ("", "more") or turn.handed_from:
        return None
    others = turn.colleagues.keys() - intents.SERVICES
    return None if _spoke_since(turn, domain) & others else domain


def _spoke_since(turn: Turn, bot: str) -> set[str]:
    speakers = (said.speaker for said in reversed(turn.history) if said.role == "bot")
    return set(takewhile(lambda speaker: speaker != bot, speakers))


def _is_reply(turn: Turn, words: Words) -> bool:
    """Whether a message answers a colleague's question. After the host has spoken, "great" may not."""
    if words.has(_PLAIN_ANSWER):
        return True
    if turn.addressed or Trip(turn).interrupted or words.has(intents.GOODBYE):
        return False
    short = len(words.text.split()) <= _SHORT_REPLY_WORDS
    return intents.agrees(words, intents.BOOK) or bool(short and words.has(_BRIEF_ANSWER))


def _pass_on(turn: Turn, bot: str) -> None:
    if turn.handed_from:
        turn.say(f"For that, ask **{turn.colleagues[bot].display_name}**.")
        return
    if turn.addressed:
        turn.say(f"**{turn.colleagues[bot].display_name}** looks after that, so I'll pass it on.")
    turn.hand_off(bot)


def _ask_which(turn: Turn, bots: list[str], request: str | None = None) -> None:
    turn.state["pending"] = {"bots": bots, "request": request or turn.text[:MAX_CHARACTERS]}
    names = [turn.colleagues[bot].display_name for bot in bots]
    turn.ask(
        f"Is that for {listing((f'**{name}**' for name in names), 'or')}?",
        choices=[Choice(name, bot) for name, bot in zip(names, bots, strict=True)],
    )
    turn.act("ELICIT", "bot")


def _take_answer(turn: Turn, words: Words, pending: dict[str, Any]) -> bool:
    bots = [bot for bot in pending["bots"] if bot in turn.colleagues]
    chosen = _named(turn, words, answering=True)
    if turn.chosen and turn.chosen in bots:
        chosen = [turn.chosen]
    elif (index := take_pick(words, bare=True)) is not None:
        chosen = bots[index:][:1]
    elif words.has("both") or (len(bots) == 1 and intents.agrees(words, "right")):
        chosen = bots
    short = len(words.text.split()) <= 5
    if chosen:
        turn.hand_off(chosen[0], pending["request"] if short else f"{pending['request']}\n{turn.text}")
    elif words.has(f"{intents.NO}|{intents.ABANDON}|neither|none"):
        turn.say("No problem. Tell me if you need anything.")
    elif bots and short and not intents.is_general_question(words) and not words.has(_COURTESY):
        _ask_which(turn, bots, pending["request"])
    else:
        return False
    return True


def _find_booking(turn: Turn, words: Words) -> None:
    booked = [entry for entry in Trip(turn).booked() if entry["bot"] in turn.colleagues]
    bookers = [bot for bot, service in intents.SERVICES.items() if service.prefix and bot in turn.colleagues]
    if booked and words.has(intents.LIST):
        rows = "".join(f"\n- {entry['booking']}" for entry in reversed(booked))
        turn.say(f"Your latest bookings:{rows}\n\nEach bot can list all of its own.")
    elif len(booked) == 1 or (booked and words.has("it|that")):
        _pass_on(turn, booked[0]["bot"])
    elif choices := [entry["bot"] for entry in booked] or bookers:
        _ask_which(turn, choices)
    else:
        _introduce(turn, "I don't keep bookings myself.")


def _chat(turn: Turn, words: Words) -> None:
    if words.has(f"{intents.GOODBYE}|{intents.NO}|{intents.ABANDON}"):
        Trip(turn).last_turn = "", ""
        turn.say(f"{'My pleasure!' if words.has(intents.THANKS) else 'All right.'} Goodbye for now.")
    elif words.has(intents.THANKS):
        turn.say("You're welcome! Just ask if you need anything else.")
    elif intents.is_small_talk(words):
        return
    elif words.has("fly|flights?|bus|ferry|car hire|rent a car"):
        _introduce(turn, "I can't arrange that myself.")
    elif words.has(intents.GREETING) or not words.text:
        _introduce(turn, "Hello!")
    elif words.has(rf"{intents.HELP}|{intents.TRAVEL_TALK}|bots|{CITY.lower()}") or intents.requested(words):
        _introduce(turn, "")
    elif words.has(intents.YES) and len(words.text.split()) <= 6:
        wants_more = words.has("ye[sap]|yeah|yup|sure|please")
        turn.say("Of course. Tell me what you need." if wants_more else "Just ask if you need anything else.")


def _introduce(turn: Turn, opening: str) -> None:
    if not turn.colleagues:
        turn.say(f"{opening} I'm the host, but no other bots are in this channel yet.".strip())
        return
    city = f" with a trip to {CITY}, a fictional city" if turn.colleagues.keys() & intents.SERVICES else ""
    rows = "".join(f"\n- **{c.display_name}**: {c.description}" for c in turn.colleagues.values())
    turn.say(f"{opening} Here's who can help{city}:{rows}\n\nJust say what you need.".strip())

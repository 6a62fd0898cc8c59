"""The interjections that every bot has. What each one does is in the hub."""

import re
from collections.abc import Sequence

from bots import Interjection

START_OVER = Interjection(
    "start_over",
    "The person wants to start the conversation again from the beginning.",
    (
        "start over", "let's start again", "can we begin from scratch?", "restart", "reset this conversation",
        "go back to the start", "clear everything and start afresh", "let's redo this from the top",
    ),
)  # fmt: skip
CANCEL = Interjection(
    "cancel",
    "The person wants to abandon the task that is under way.",
    (
        "cancel", "never mind", "forget it", "stop, I don't want this any more", "abort",
        "cancel this", "nvm", "drop it", "don't bother", "stop", "exit", "I've changed my mind, leave it",
    ),
)  # fmt: skip
CAPABILITIES = Interjection(
    "what_can_you_do",
    "The person asks what the bots are able to do.",
    (
        "what can you do?", "what can I ask you?", "what are you able to help with?", "list your features",
        "what are you for?", "what are your skills?", "show me the available commands", "help",
        "what do you offer?", "what are you capable of?",
    ),
)  # fmt: skip
CHANGE_TOPIC = Interjection(
    "change_topic",
    "The person wants to change the topic.",
    (
        "let's talk about something else", "can we change the subject?", "I have a different question",
        "new topic", "let's switch to another subject", "can I ask about something unrelated?",
    ),
)  # fmt: skip
GET_A_PERSON = Interjection(
    "get_a_person",
    "The person asks to be put through to a human being.",
    (
        "get me a person", "I want to talk to a human", "put me through to a real agent", "human please",
        "can I speak to someone?", "let me speak to a manager", "call an admin", "agent", "operator please",
        "connect me to customer service", "I need to reach your support staff",
    ),
)  # fmt: skip

BUILT_IN = {each.name: each for each in (START_OVER, CANCEL, CAPABILITIES, CHANGE_TOPIC, GET_A_PERSON)}

_MAX_CHARACTERS = 90
_HUMAN = r"(?:human(?: being)?|(?:real|live|actual) (?:person|people|human))s?"
_ROLE = (
    r"(?:person|agent|operator|staff(?: member)?|member of staff|manager|supervisor|representative|rep"
    r"|admin(?:istrator)?|mod(?:erator)?|employee|customer (?:service|support))s?"
)
_SOMEONE = rf"(?:{_HUMAN}|{_ROLE}|some(?:one|body)|anyone)\b"
_CUES = {
    START_OVER.name: r"(?:start|begin)\w* (?:\w+ )?(?:over|again|a?fresh|anew)|restart|reset|redo|scratch"
    r"|(?:from|to) the (?:top|start|beginning)|square one",
    CANCEL.name: r"(?:cancel|never ?mind|nvm|forget|abort|stop|quit|exit|drop it|scrap|leave it"
    r"|(?:(?:don['’]?t|not) )?bother)\b",
    CAPABILITIES.name: r"(?:what|which) (?:\w+ ){0,4}(?:you|u|i) (?:\w+ ){0,2}(?:do|help|offer|for|ask)\b"
    r"|^\W*help\W*$|capab|features|commands|your skills",
    CHANGE_TOPIC.name: r"topic|subject|(?:talk|ask|discuss)\w* (?:\w+ ){0,3}"
    r"(?:else|different|unrelated|another)|(?:new|different) question",
    GET_A_PERSON.name: _SOMEONE,
}
_CUE_PATTERNS = {name: re.compile(rf"(?<!\w)(?:{cue})") for name, cue in _CUES.items()}
_ANY_CUE = re.compile(rf"(?<!\w)(?:{'|'.join(_CUES.values())})")

# Words that govern a cue, and show that the person speaks of the thing without asking for it.
_MENTIONED_BEFORE = re.compile(
    r"""\b(?:
        (?:
            (?<!why\s)(?:not|never|(?:do|did|wo)n['’]?t|no\sneed|without)  # "don't cancel it"
            |(?:he|she|they)\s\w+|had|was|were|talked|spoken?|always|usually|often  # "I had to start again"
            |what\s(?:happens\s)?if\si|free|costs?|fee|charge|late  # "is it free to cancel?"
        )
        (?:\s(?:want|wanna|need|mean|ask|asking|trying|talk|speak|change|switch|to|for|with|me|us|you|an?|the))*
        |(?:i\sam|i['’]?m|work\sas)\san?(?:\s\w+)?  # "I am a travel agent"
    )\s\Z""",
    re.VERBOSE,
)
_MENTIONED = re.compile(
    r"\b(?:the|next|first|last|which|bus) (?:stop|exit)\b|\bcancel(?: \w+)? (?:later|afterwards|for free)\b"
)
_CLAUSE_END = re.compile(r"[,.;:!?\n–—]| - | (?:but|so|and|because) ")
_WORD = re.compile(r"\w+")

# A clause with any other word is about something: "restart the server", "what can you do about my VPN?".
_PLAIN_WORDS = frozenset(
    """a able about actual actually afresh again ah all altogether an and anew another any anymore anything
    anyway are ask at available back be begin beginning better bit bot bother bots but can change
    changing chat chatbot clean clear completely conversation could d different discuss do does don dont
    else entire even everything exactly for fresh from get give go going good got guess have help here
    hey hi hmm how i id if im in instead is it just kind kinds know let lets like list little ll longer
    m matter may maybe me mean mind moment more move much nah need new next no nope not now of off oh ok
    okay on one other our out over please pls process question questions quick rather re really request
    right s said scratch second see service services shall should show slate so some something sorry
    sort sorts start stuff sure switch t take talk tell thanks that the them then there these thing
    things think this those though to today try u uh um unrelated up us ve very wait wanna want we well
    what whatever whats which whole why will wipe with worry would yeah yes you your""".split()  # noqa: SIM905
)
_WHO = (
    r"(?:(?:an?|the|some|your|one of (?:the|your)) )?(?:(?:real|live|actual|human|support|proper) ){0,2}"
    rf"{_SOMEONE}(?: (?:real|human|else|in charge|(?:from|in|on) (?:the |your )?(?:support|staff|team)))?"
)
_POLITELY = (
    r"(?: (?:please|pls|now|right now|instead|here|asap|thanks|already|for me|about (?:this|it|that)))*"
)
_TALK = r"(?:talk|speak|chat)(?:ing)?"
_ASKS_FOR_A_PERSON = re.compile(
    rf"\b(?:{_TALK} (?:to|with)|(?:put|patch) me (?:through to|in touch with)|escalate (?:\w+ )?to"
    r"|(?:connect|transfer|pass|hand|switch|forward) (?:me |this )?(?:over |on )?(?:to|with)"
    r"|(?:get|give|find|fetch|bring)(?: me)?|call|ping|page|contact|reach|want|need|like|prefer|have)"
    rf" (?P<who>{_WHO})(?: (?:to help(?: me)?|to {_TALK} (?:to|with)|involved|on the line))?{_POLITELY}\Z"
    rf"|\b{_TALK} (?:to|with) an? {_HUMAN} about\b"
    rf"|\b(?:is there|are there any) {_WHO} (?:(?:i|we) (?:can|could) {_TALK} (?:to|with)|available|around)\b"
    rf"|\b(?:can|could) an? (?:{_HUMAN}|{_ROLE}) (?:help(?: me)?|take over|step in|look at this){_POLITELY}\Z"
)
_JUST_SOMEONE = re.compile(rf"(?:please )?(?:an? )?(?:(?:real|live|human) )?(?:{_HUMAN}|{_ROLE}){_POLITELY}")
_SOMEONE_ELSE_ASKS = re.compile(r"\b(?:he|she|they|who|when|where|whether|(?:do|should|must) (?:i|we))\b")


def is_built_in(interjection: Interjection) -> bool:
    """An operator or a bot may declare one of their own under the same name."""
    return BUILT_IN.get(interjection.name) is interjection


def possible(options: Sequence[Interjection], text: str) -> list[Interjection]:
    """A built-in one is short and holds one of a few words, which spares most messages the encoder."""
    cued = len(text) <= _MAX_CHARACTERS and _ANY_CUE.search(text := text.casefold())
    return [each for each in options if not is_built_in(each) or (cued and _asks_for(each, text))]


def _asks_for(built_in: Interjection, text: str) -> bool:
    """The encoder hardly tells "cancel it" from "don't cancel it", so the grammar must."""
    clauses = _clauses(text)
    if built_in is GET_A_PERSON:
        alone = _JUST_SOMEONE.fullmatch(" ".join(_WORD.findall(text)))
        return bool(alone) or any(map(_asks_for_a_person, clauses))
    pattern = _CUE_PATTERNS[built_in.name]
    return any(
        any(not _MENTIONED_BEFORE.search(clause, 0, cue.start()) for cue in pattern.finditer(clause))
        and _PLAIN_WORDS.issuperset(_WORD.findall(re.sub(rf"(?:{pattern.pattern})\w*", " ", clause)))
        for clause in clauses
    )


def asking_part(interjection: Interjection, text: str) -> str:
    """What to compare with its examples. A request for a person often comes with the reason for it."""
    if interjection is not GET_A_PERSON:
        return text
    return next(filter(_asks_for_a_person, _clauses(text.casefold())), text)


def _clauses(text: str) -> list[str]:
    return [" ".join(clause.split()) for clause in _CLAUSE_END.split(_MENTIONED.sub("…", text))]


def _asks_for_a_person(clause: str) -> bool:
    """It takes the form of a request, and ends with who is wanted: not "my manager", nor "admin rights"."""
    if not (found := _ASKS_FOR_A_PERSON.search(clause)):
        return False
    before = clause[: found.start()]
    if found[0].startswith("have") and not before.endswith(("can i ", "could i ", "may i ")):
        return False
    return not _MENTIONED_BEFORE.search(before) and not _SOMEONE_ELSE_ASKS.search(before)


def names_a_role(text: str) -> bool:
    """The text is just "admin" or "a manager", which may be the answer to a bot's question."""
    return bool(re.fullmatch(rf"\W*(?:an? )?(?!agent|operator|rep){_ROLE}\W*", text.casefold()))

"""Puts a person's moves into words."""

import re
from collections.abc import Sequence
from random import Random

from bots import Interjection
from orchestrator.lab.simulation.agenda import Move
from orchestrator.lab.simulation.interaction_model import Role
from orchestrator.lab.simulation.phrases import PHRASES

_FRAMES = PHRASES["frames"]
_THIRD_PERSON = re.compile(r"^(?:the (?:person|user) )?(ask|say|tell|want)s?\b(?: that| the bot)? ?", re.I)
_FIRST_PERSON = {"ask": "I wanted to ask ", "want": "I want ", "say": "", "tell": ""}


def frame(style: str, random: Random, text: str = "", name: str = "") -> str:
    chosen = random.choice(_FRAMES[style])
    return chosen.format(text.rstrip(".?!") if chosen.endswith("please") else text, name=name)


def word(moves: Sequence[Move], random: Random, *, first: bool) -> str:
    """`first` is whether the person has had no other task."""
    lead, task = moves[0], moves[0].task
    rest = [_fragment(move, random) for move in moves[1:]]
    if lead.role is Role.START:
        request = random.choice(task.subject.requests)
        text = " ".join([request.rstrip(".?!"), random.choice((", ", " ")).join(rest)]) if rest else request
        return frame("again" if task.turns else "START" if first else "next", random, text)
    if lead.role is Role.INQUIRE:
        return random.choice(task.subject.questions.get(lead.slot or "", _FRAMES["INQUIRE"]))
    if lead.role not in (Role.DISCLOSE, Role.REVISE):
        return random.choice(PHRASES["roles"][lead.role])
    if not task.wish(lead.slot):
        return _value(lead, random)
    if lead.prompted and not rest:
        return frame("answer", random, _value(lead, random))
    style = "correction" if lead.role is Role.DISCLOSE and lead.slot in task.told else lead.role
    return frame(style, random, ", ".join([_fragment(lead, random), *rest]))


def interject(interjection: Interjection, unseen: Sequence[str], random: Random) -> str:
    """`unseen` are examples that the router was not given. Without any, the instruction is reworded."""
    if unseen:
        return frame("borrowed", random, random.choice(unseen))
    source = (interjection.instruction or interjection.condition).strip()
    text = _THIRD_PERSON.sub(lambda verb: _FIRST_PERSON[verb[1].lower()], source)
    return frame("interjection", random, text)


def with_typo(text: str, random: Random) -> str:
    """Swap, drop or double a letter inside one word."""
    if not (words := list(re.finditer(r"[^\W\d_]{4,}", text))):
        return text
    chosen = random.choice(words)
    at = random.randrange(chosen.start() + 1, chosen.end() - 1)
    first, second = text[at], text[at + 1]
    return text[:at] + random.choice((second + first, second, first * 2 + second)) + text[at + 2 :]


def _value(move: Move, random: Random) -> str:
    wish, answers = move.task.wish(move.slot), PHRASES["answers"]
    return random.choice(wish.spoken if wish else answers.get(move.slot or "", answers["detail"]))


def _fragment(move: Move, random: Random) -> str:
    return random.choice(move.task.subject.phrases.get(move.slot or "", ["{}"])).format(_value(move, random))

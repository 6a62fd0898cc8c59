"""Finds the interjection that a message is, as one choice among those that apply and "none of the above"."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from bots import Interjection
from orchestrator.turns.built_ins import CANCEL, CHANGE_TOPIC, GET_A_PERSON, START_OVER, names_a_role
from orchestrator.turns.conversation import Conversation
from orchestrator.turns.prediction import Situation


@runtime_checkable
class Chooser(Protocol):
    def choose(
        self, situation: Situation, options: Sequence[Interjection], parent: Interjection | None
    ) -> Interjection | None:
        """The option that the message fits, if any. `parent` is set when choosing among its branches."""


def find_interjection(
    chooser: Chooser, situation: Situation, conversation: Conversation, declared: Sequence[Interjection]
) -> tuple[Interjection, ...]:
    """The interjection, then the branch taken in it, and so on. Empty for an ordinary message."""
    options = [each for each in declared if _applies(each, situation.text, conversation)]
    path: list[Interjection] = []
    while options and (chosen := chooser.choose(situation, options, path[-1] if path else None)):
        path.append(chosen)
        options = list(chosen.branches)
    return tuple(path)


def named(declared: Sequence[Interjection], path: str) -> Interjection | None:
    """The interjection or branch that a stored `Decision.interjection` stands for."""
    for each in declared:
        if path == each.name:
            return each
        if path.startswith(stem := f"{each.name}.") and (found := named(each.branches, path[len(stem) :])):
            return found
    return None


def _applies(interjection: Interjection, text: str, conversation: Conversation) -> bool:
    if interjection is GET_A_PERSON:
        return not (conversation.question and names_a_role(text))
    if interjection is CANCEL:
        # With no task open, or in answer to "shall I cancel it?", the word is about a booking.
        return bool(conversation.question) and "cancel" not in conversation.question.casefold()
    if interjection is START_OVER:
        return conversation.partner is not None or conversation.quiet_since is not None
    return interjection is not CHANGE_TOPIC or conversation.partner is not None

"""Messages whose form alone shows that they ask nothing of these bots."""

import re
from collections.abc import Sequence

from orchestrator.predict.wording import GRAMMAR, wording
from orchestrator.turns.prediction import Situation
from orchestrator.turns.roster import Profile

_MAX_CHARACTERS = 2000
_LINK = re.compile(r"<https?://[^\s<>][^<>]*>|(?:https?://|www\.)\S+", re.IGNORECASE)
_EMOJI = re.compile(r"<a?:\w+:\d+>|:(?!\d\d:)[\w+'-]+:|(?<!\w)(?:[:;=]-?[DPpOo3]|[xX]D|<3)(?!\w)")
_LETTER = re.compile(r"[^\W_]")
_COMMAND = re.compile(r"(?:[a-z]{1,2}!|!!?|[?/%]|;;?)(?=[^\W\d_][\w-]*(?:\s|$))")
_MAYBE_COMMAND = re.compile(r"[.$+-](?=[a-z]+(?:\s|$))")
"""These also open ".env is missing", so they count only before words that make no sentence."""


def is_noise(situation: Situation, profiles: Sequence[Profile]) -> bool:
    """It is another bot's command, or only links and emoji, and no bot has an example of that form."""
    form = _form(situation.text)
    if form is None:
        return False
    answering = situation.question and not wording(situation.question).offers_more
    if answering and (form in ("link", "emoji") or _MAYBE_COMMAND.match(situation.text)):
        return False
    return not any(_form(example) == form for profile in profiles for example in profile.examples)


def _form(text: str) -> str | None:
    """ "link", "emoji", a command's prefix, or None for anything else."""
    text = text[:_MAX_CHARACTERS]
    if found := _COMMAND.match(text):
        return found[0]
    if (found := _MAYBE_COMMAND.match(text)) and GRAMMAR.isdisjoint(wording(text).words[1:]):
        return found[0]
    rest, links = _LINK.subn("", text)
    if not text.strip("? ") or _LETTER.search(_EMOJI.sub("", rest)):
        return None
    return "link" if links else "emoji"

"""Makes a correction, and says what it will change or why it will change nothing."""

from collections.abc import Iterator
from dataclasses import dataclass

from orchestrator.admin.causes import confirms, followed_prediction, stated_reason
from orchestrator.admin.formatting import name
from orchestrator.config.config import Config
from orchestrator.hub.hub import Hub
from orchestrator.predict.lessons.book import names_no_subject
from orchestrator.store import message_queries
from orchestrator.store.lessons import Evidence
from orchestrator.turns.restraints import ASK_FIRST, PIN

_YIELDING = ("unsure", "threshold", "bot-threshold", "counter-example", "second-opinion", "addressed-only")
"""The rules that act on a doubtful or wrong prediction, which a correction replaces."""


@dataclass(frozen=True, slots=True)
class Corrected:
    before: Evidence
    effect: str


async def correct(hub: Hub, message_key: str, bot: str | None, by: str) -> Corrected:
    """As `Lessons.correct`."""
    config, known = hub.config, await hub.lessons.on(message_key)
    earlier = known and hub.lessons.book.corrected(known.message.workspace, known.decision.context)
    found = await hub.lessons.correct(message_key, bot, by)
    trail = await message_queries.trail(hub.store, found.message.key)
    sentences = ["Confirmed." if trail.decisions and confirms(trail, bot) else "Corrected."]
    sentences += _effects(config, found, bot)
    if earlier and earlier.bot != bot and earlier.message != found.message.key:
        sentences.append(
            f"The same words were corrected to {name(config, earlier.bot)} on another message. "
            "The two conflict, and this one wins as the later. Take the other back if it was wrong."
        )
    if found.message.workspace in config.learning.trusted_workspaces:
        sentences.append("It will also feed the next training.")
    return Corrected(found, " ".join(sentences))


def _effects(config: Config, found: Evidence, bot: str | None) -> Iterator[str]:
    message, decision, whom = found.message, found.decision, name(config, bot)
    if not config.learning.memoize:
        yield "It changes no decision while `memoize` under `[learning]` is off in the config."
    elif (message.edited_at or 0) > decision.at:
        yield (
            "The message was edited after the decision, so this holds only for its exact earlier words. "
            "Nothing changes for the words that it has now."
        )
    elif bot and config.members[bot].profile.addressed_only:
        yield f"{whom} answers only when addressed, though, so messages like it will get silence."
    elif decision.addressed:
        named = ", ".join(name(config, each) for each in decision.addressed)
        yield f"A message that addresses {named} will still go there, as rules beat corrections."
        yield f"One like it that addresses no bot goes to {whom} from now on."
    elif decision.probe or decision.interjection:
        kind = "a probe" if decision.probe else "an interjection"
        yield f"It is taken as {kind}, though, and rules beat corrections, so nothing changes for it."
    elif decision.policy == PIN:
        yield f"The channel's pin beats corrections, though. With no pin, messages like it go to {whom}."
    elif not followed_prediction(decision) and decision.rule not in (*_YIELDING, ASK_FIRST):
        yield f"The rule `{decision.rule}` decided it, though: {stated_reason(decision)}."
        yield f"As rules beat corrections, messages like it go to {whom} only where that rule does not apply."
    elif bot is None and (message.direct or message.to_hub):
        yield "What is said to the hub itself is always answered, though, so nothing changes for it."
    elif names_no_subject(message.text):
        yield f"These words name no subject, so they go to {whom} only at the same point of a dialogue."
    else:
        yield f"From now on messages like it in this server or workspace go to {whom}."

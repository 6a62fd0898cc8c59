"""Who answered a message and why, in plain words, from what is stored. No sentence quotes anybody."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from orchestrator.admin.formatting import name
from orchestrator.config.config import Config
from orchestrator.hub.lesson_rows import favourite, policy_scores
from orchestrator.predict.second_opinion import SECOND_OPINION
from orchestrator.store.message_queries import Found, Trail
from orchestrator.turns.expecting import CONTINUATION
from orchestrator.turns.prediction import CORRECTED
from orchestrator.turns.quoting import QUOTE
from orchestrator.turns.restraints import ASK_FIRST, PIN

_PREDICTED, _PREDICTED_SILENCE = "predicted", "silence"
_DETAILS = re.compile(
    r"the first of (?P<requests>\d+) requests|answer (?P<answer>\w+)|(?P<unfit>it fits no bot)"
)
_FOLLOWED = re.compile(r"handed over by (?P<giver>.+)|second choice after (?P<decliner>.+) declined")
_POLICIES = {
    PIN: "this channel is pinned to {bot}",
    QUOTE: "its own words only point at what it quotes, and that is a matter for {bot}",
    CONTINUATION: "it continues the request that the person had just made of {bot}",
    SECOND_OPINION: "the predictor was in doubt, and the second opinion chose {bot}",
}
_ANSWERS = {
    "accept": "the person agreed to have their earlier request passed to {bot}",
    "dismiss": "the person turned down the offer to pass their earlier request to {bot}",
    "go_on": "the person chose to carry on with {bot}",
    "end": "the person chose to end the conversation",
}
_OUTCOMES = {
    "working": "is still working on it",
    "declined": "declined",
    "refused": "was refused",
    "failed": "failed",
    "late": "is late",
    "unavailable": "could not be asked",
    "stopped": "was stopped",
}
_STATUSES = {
    "queued": "is waiting to be posted",
    "refused": "was refused",
    "failed": "could not be posted",
    "unknown": "may not have been posted",
}


@dataclass(frozen=True, slots=True)
class Event:
    """Something that came of the decision."""

    what: str
    detail: str = ""
    """It may hold a bot's or a platform's own words, so it must be shown as text."""
    amiss: bool = False


@dataclass(frozen=True, slots=True)
class Account:
    bots: list[str]
    """Those that took a turn, in order."""
    held: str | None
    """The bot about which the person was asked first."""
    verdict: str
    cause: str
    events: list[Event]


def account(config: Config, trail: Trail) -> Account:
    """For a message that has been decided on."""
    decision, bots = trail.decisions[-1], takers(trail)
    names = ", then ".join(name(config, bot) for bot in bots)
    if held := decision.bot if decision.rule == ASK_FIRST else None:
        verdict = f"It was held for {name(config, held)}"
    elif bots:
        verdict = f"The turn {'would have gone' if decision.shadow else 'went'} to {names}"
    elif decision.recipient and not _is_race(decision):
        verdict = f"It was for {name(config, decision.bot)}, but no bot answered"
    else:
        verdict = "No bot answered" if decision.recipient else "No bot had the turn"
    return Account(bots, held, verdict, _cause(config, trail), list(dict.fromkeys(_events(config, trail))))


def takers(trail: Trail) -> list[str]:
    """The bots that took a turn, in order. After a race or a hand-off they are not the one decided on."""
    decision = trail.decisions[-1]
    if not trail.turns and decision.recipient:  # in shadow mode, joined to an earlier line, or not yet begun
        return [decision.recipient]
    return [turn.bot for turn in trail.turns if turn.taken]


def confirms(trail: Trail, bot: str | None) -> bool:
    """Whether a correction agrees with what the hub did by itself."""
    return bot not in trail.sent_on and bot == _own_choice(trail)


def _own_choice(trail: Trail) -> str | None:
    decision, sent_on = trail.decision, trail.sent_on
    chosen: str | None = decision.bot if decision.rule == ASK_FIRST else decision.recipient
    return next((bot for bot in takers(trail) if bot not in sent_on), chosen)


def stated_reason(decision: Found) -> str:
    """The rule's own words, without the details that are stored after them."""
    return str(decision.reason.partition(f" (rule {decision.rule}")[0])


def followed_prediction(decision: Found) -> bool:
    """Whether the rules left the choice to the predictor, or to what stood in for it."""
    if decision.addressed or decision.probe or not decision.policy:
        return False
    if decision.bot is None:
        return bool(decision.rule == _PREDICTED_SILENCE)
    return decision.rule != "unsure" and not _is_race(decision) and decision.scores.get(decision.bot, 0) > 0


def _cause(config: Config, trail: Trail) -> str:
    decision = trail.decisions[-1]
    bot, details = name(config, decision.bot), _details(decision)
    if trail.sent_on:
        first = f"{'held ' * (trail.decision.rule == ASK_FIRST)}for {name(config, _own_choice(trail))}"
        sent = ", then ".join(name(config, each) for each in trail.sent_on)
        return f"it was {first} at first. An admin corrected that, and sent it on to {sent}"
    if details.get("answer") in _ANSWERS:
        return _ANSWERS[details["answer"]].format(bot=bot)
    if decision.interjection and decision.bot:
        return f"it is the interjection “{decision.interjection}”"
    if decision.rule == ASK_FIRST or not followed_prediction(decision):
        return stated_reason(decision)
    if requests := details.get("requests"):
        return f"it holds {requests} requests. The first is for {bot}, and the next is offered after it"
    if decision.policy == CORRECTED:
        if decision.lessons == []:
            return f"a story in the config gives these very words to {bot}"
        return f"an admin had corrected the same words to {bot}"
    if decision.policy in _POLICIES:
        return _POLICIES[decision.policy].format(bot=bot)
    if decision.lessons and (untaught := favourite(policy_scores(decision))) != decision.bot:
        other = name(config, untaught)
        return f"lessons from similar messages favour {bot}. Without them, {other} was likeliest"
    if "unfit" in details:
        return "it was said to the hub, but fits no bot"
    if decision.bot and decision.bot == decision.floor:
        return f"the person was talking with {bot}, and the predictor expects that to go on"
    return (
        f"the predictor expects {bot} to answer" if decision.rule == _PREDICTED else stated_reason(decision)
    )


def _events(config: Config, trail: Trail) -> Iterator[Event]:
    decision = trail.decisions[-1]
    race = _is_race(decision) and any(turn.taken for turn in trail.turns)
    if decision.shadow:
        yield Event("The channel was in shadow mode, so nothing was posted")
    for turn in trail.turns:
        bot = name(config, turn.bot)
        if race and not turn.taken and turn.outcome in ("declined", "refused"):
            continue
        if turn.outcome != "answered":
            yield Event(f"{bot} {_OUTCOMES[turn.outcome]}", turn.reason, amiss=turn.outcome != "working")
        elif followed := _FOLLOWED.fullmatch(turn.reason):
            if giver := followed["giver"]:
                yield Event(f"{name(config, giver)} handed the turn over to {bot}")
            else:
                yield Event(
                    f"{bot} was the second choice, after {name(config, followed['decliner'])} declined"
                )
        elif turn.reason:
            yield Event(f"{bot} answered", turn.reason)
        elif race and turn.norm == "permission":
            yield Event(f"Several bots were allowed to answer, and {bot} was the first to")
    # A refused reply's words were kept from the channel, so they are not told here either.
    for reply in trail.replies:
        streaming = reply.status == "queued" and any(turn.outcome == "working" for turn in trail.turns)
        if reply.status != "posted" and not streaming:
            what = f"A reply from {name(config, reply.bot)} {_STATUSES[reply.status]}"
            yield Event(what, reply.reason, amiss=reply.status != "queued")


def _details(decision: Found) -> dict[str, str]:
    found = _DETAILS.search(decision.reason, len(stated_reason(decision)))
    return {key: value for key, value in found.groupdict().items() if value} if found else {}


def _is_race(decision: Found) -> bool:
    return bool(decision.norms.get(decision.bot) == "permission")

"""Prepares a roster for simulation: stub bots, goals, and the examples to keep from the router."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

from bots import Bot, Interjection, Turn
from orchestrator.config.config import Config, Member
from orchestrator.config.simulation import GoalSettings
from orchestrator.lab.simulation.goals import Subject
from orchestrator.lab.simulation.phrases import PHRASES
from orchestrator.lab.simulation.travel import AtFixedTime, is_bundled, travel_subject
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.section import suggest
from orchestrator.turns.roster import Profile

FOLDS = 4

_ENOUGH_REQUESTS = 5
_UNLIMITED = 1_000_000


class StubBot(Bot):
    """Speaks for a bot that cannot be run. It may ask one question, so that answers are routed too."""

    repeatable = True

    async def handle(self, turn: Turn) -> None:
        if re.search(r"\b(?:bye|goodbye|cheers|that's all|thanks a lot|sorted|nothing more)\b", turn.text):
            turn.say("You're welcome.")
            turn.act("END")
        elif not turn.state.pop("asked", False) and zlib.crc32(turn.id.encode()) % 2:
            slot = Random(turn.id).choice(("day", "time", "name", "reference"))
            turn.state["asked"] = True
            turn.ask(PHRASES["bot_questions"][f"ELICIT {slot}"][0], after="I can help with that.")
            turn.act("ELICIT", slot)
        else:
            turn.say("That's taken care of.")
            turn.act("BOOK")


@dataclass(frozen=True, slots=True)
class Fold:
    config: Config
    """As the router is to see it."""
    subjects: Sequence[Subject]
    unseen: Mapping[tuple[str, str], Sequence[str]]
    """By bot and interjection, the examples that the router is not given."""


def is_stubbed(member: Member) -> bool:
    return member.code is None


def runs_own_code(member: Member) -> bool:
    """Whether simulating it runs any of the operator's Python."""

    def handled(interjections: Sequence[Interjection]) -> bool:
        return any(each.handler or handled(each.branches) for each in interjections)

    foreign = not (member.remote or is_stubbed(member) or is_bundled(member.code))
    return foreign or handled(member.profile.interjections)


def calls_servers(config: Config) -> bool:
    remote = any(member.remote for member in config.members.values())
    return bool(remote or config.classifier or config.second_opinion or config.simulation.writer)


def for_simulation(config: Config) -> Config:
    """Every bot is open to the simulated people, who type faster than real ones may."""

    def opened(member: Member) -> Member:
        changes = {"channels": None, "people": None} | ({"kind": None} if is_stubbed(member) else {})
        code = StubBot() if is_stubbed(member) else member.runnable
        settings = member.settings.model_copy(update=changes)
        return replace(member, settings=settings, code=AtFixedTime(code) if is_bundled(code) else code)

    hub = config.hub.model_copy(update={"turns_per_minute": _UNLIMITED})
    members = {key: opened(member) for key, member in config.members.items()}
    return replace(config, hub=hub, members=members, channels={})


def folds(config: Config, logged: Mapping[str, Sequence[str]]) -> list[Fold]:
    """One fold, or several where people must borrow examples that the router then goes without."""
    for key in config.simulation.goals.keys() - config.members.keys():
        raise OperatorError(f"[simulation.goals] has no bot {key!r}. {suggest(key, [*config.members])}")
    first = _fold(config, logged, 0)
    if not first.subjects:
        raise OperatorError("There is no bot to simulate users of. Add one beside the host under [bots].")
    if first.config.profiles == config.profiles and not first.unseen:
        return [first]
    return [first, *(_fold(config, logged, number) for number in range(1, FOLDS))]


def _fold(config: Config, logged: Mapping[str, Sequence[str]], number: int) -> Fold:
    subjects, members, unseen = [], {}, {}
    for key, member in config.members.items():
        profile, goals = member.profile, config.simulation.goals.get(key)
        if member.code and is_bundled(member.code):
            subjects.append(travel_subject(profile, member.code))
        elif key != config.hub.fallback or goals or len(config.members) == 1:
            goals = goals or GoalSettings()
            seen = [text for text in logged.get(key, ()) if text not in profile.examples]
            requests = goals.requests or (seen if len(seen) >= _ENOUGH_REQUESTS else ())
            if not requests:
                kept, borrowed = _split(profile.examples, number)
                profile, requests = replace(profile, examples=kept), _reworded(profile, borrowed)
            subjects.append(Subject(member.profile, requests, goals.slots))
        interjections: list[Interjection] = []
        for each in profile.interjections:
            kept, borrowed = _split(each.examples if each.probability else (), number)
            interjections.append(replace(each, examples=kept) if borrowed else each)
            if borrowed:
                unseen[key, each.name] = borrowed
        members[key] = replace(member, profile=replace(profile, interjections=tuple(interjections)))
    return Fold(replace(config, members=members), [subject for subject in subjects if subject], unseen)


def _split(examples: Sequence[str], number: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The examples for the router and those for the people. A lone example stays with the router."""
    borrowed = examples[number % len(examples) :: FOLDS] if len(set(examples)) > 1 else ()
    return tuple(example for example in examples if example not in borrowed), tuple(borrowed)


def _reworded(profile: Profile, borrowed: Sequence[str]) -> list[str]:
    frames, about = PHRASES["frames"], profile.description.rstrip(".")
    requests = [frame.format(example) for example in borrowed for frame in frames["borrowed"]]
    return requests or [frame.format(about[:1].lower() + about[1:]) for frame in frames["described"]]

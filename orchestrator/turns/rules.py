"""A finite-state automaton that gives each participant a norm after every utterance.

In rules a participant is a bot's key or the word "person". The first transition that matches
fires. The first of its norms that covers a participant holds, and a bot that none covers is prohibited.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from orchestrator.runtime.section import Section, suggest
from orchestrator.turns.roster import Profile

Mode = Literal["obligation", "permission", "prohibition"]
Words = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]

PERSON = "person"
NOBODY = "nobody"
GROUPS = (PERSON, "bot", "anyone", NOBODY)
VARIABLES = ("sender", "last_sender", "receivers", "predicted", "floor", "partner", "fallback")
FLAGS = ("probe", "alone", "wanted", "unsure")

MAX_TRANSITIONS = 1000
MAX_WORDS = 20_000
"""Norms, and entries in lists. Both limits count a file together with those that it extends."""

_CACHED_RULINGS = 1024
_SHOWN_CHARACTERS = 100
_SHORTEN = "With roles and variables such as $predicted, one rule serves many bots"


class Norm(Section):
    mode: Mode
    who: Words


class Conditions(Section):
    """A variable matches if any of its members is among those named."""

    sender: Words = ()
    last_sender: Words = ()
    receivers: Words = ()
    predicted: Words = ()
    floor: Words = ()
    partner: Words = ()
    fallback: Words = ()
    probe: bool | None = None
    alone: bool | None = None
    wanted: bool | None = None
    unsure: bool | None = None


class Transition(Section):
    name: str = Field(max_length=200)
    reason: str = Field(default="", max_length=1000)
    sources: Words = Field(default=(), alias="from")
    when: Conditions = Conditions()
    activate: Words
    to: str | None = None


class RuleFile(Section):
    extends: str | None = None
    states: Words = ()
    always: Words = ()
    norms: dict[str, Norm] = Field(default_factory=dict)
    transitions: tuple[Transition, ...] = ()

    def on_top_of(self, base: "RuleFile") -> "RuleFile":
        return RuleFile(
            states=tuple(dict.fromkeys(base.states + self.states)),
            always=self.always + base.always,
            norms=base.norms | self.norms,
            transitions=self.transitions + base.transitions,
        )

    def size(self) -> int:
        lists = [self.states, self.always, *(norm.who for norm in self.norms.values())]
        for rule in self.transitions:
            lists += [rule.sources, rule.activate, *(getattr(rule.when, name) for name in VARIABLES)]
        return len(self.norms) + sum(map(len, lists))


@dataclass(frozen=True, slots=True)
class Utterance:
    """What rules can see of a message."""

    variables: Mapping[str, tuple[str, ...]]
    flags: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Ruling:
    rule: str
    reason: str
    state: str | None
    norms: Mapping[str, Mode]
    """By participant, in the order in which obliged bots speak."""
    refusal: str = "the rules do not allow it"
    """Why a hand-off is refused, if it obliges no bot."""
    _bots: dict[Mode, tuple[str, ...]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def bots(self, mode: Mode) -> tuple[str, ...]:
        if mode not in self._bots:
            self._bots[mode] = tuple(
                who for who, norm in self.norms.items() if norm == mode and who != PERSON
            )
        return self._bots[mode]

    def prohibiting(self, bots: Iterable[str]) -> "Ruling":
        prohibited: dict[str, Mode] = dict.fromkeys(bots, "prohibition")
        return replace(self, norms={**self.norms, **prohibited})


class BadRule(ValueError):
    def __init__(self, place: tuple[str | int, ...], cause: str) -> None:
        super().__init__(cause)
        self.place = place


class Rules:
    def __init__(self, file: RuleFile, profiles: Sequence[Profile]) -> None:
        self.file = file
        self._bots = tuple(profile.key for profile in profiles)
        self._groups: dict[str, tuple[str, ...]] = {
            **{role: tuple(p.key for p in profiles if role in p.roles) for p in profiles for role in p.roles},
            **{key: (key,) for key in self._bots},
            PERSON: (PERSON,),
            "bot": self._bots,
            "anyone": (*self._bots, PERSON),
            NOBODY: (),
        }
        self._check()
        self._conditions = [(rule, rule.when.model_dump(exclude_defaults=True)) for rule in file.transitions]
        self._ruling = lru_cache(_CACHED_RULINGS)(self._rule_on)

    def apply(self, state: str | None, utterance: Utterance) -> Ruling:
        """Rules see so little of a message that the same few cases recur, and share their rulings."""
        return self._ruling(state, tuple(utterance.variables.items()), utterance.flags)

    def _rule_on(
        self, state: str | None, variables: tuple[tuple[str, tuple[str, ...]], ...], flags: frozenset[str]
    ) -> Ruling:
        utterance = Utterance(dict(variables), flags)
        if state not in self.file.states:  # a new conversation, or one stored under other rules
            state = self.file.states[0]
        for rule, conditions in self._conditions:
            if (not rule.sources or state in rule.sources) and all(
                self._holds(name, wanted, utterance) for name, wanted in conditions.items()
            ):
                norms = self._norms(rule.activate, utterance)
                return Ruling(rule.name, rule.reason or f"rule {rule.name} applies", rule.to or state, norms)
        return Ruling("no-rule", "no rule applies", state, self._norms((), utterance))

    def silence(self, rule: str, reason: str, state: str | None) -> Ruling:
        """A prohibition for every bot, for the promises that no rule file may break."""
        return Ruling(rule, reason, state, dict.fromkeys(self._bots, "prohibition"))

    def _holds(self, name: str, wanted: bool | Sequence[str], utterance: Utterance) -> bool:
        if isinstance(wanted, bool):
            return (name in utterance.flags) == wanted
        if not (members := utterance.variables.get(name)):
            return NOBODY in wanted
        return any(who in members for who in self._select(wanted, utterance))

    def _select(self, words: Iterable[str], utterance: Utterance) -> Iterable[str]:
        for word in words:
            yield from utterance.variables.get(word[1:], ()) if word.startswith("$") else self._groups[word]

    def _norms(self, names: tuple[str, ...], utterance: Utterance) -> dict[str, Mode]:
        norms: dict[str, Mode] = {}
        for name in dict.fromkeys(names + self.file.always):
            norm = self.file.norms[name]
            for who in self._select(norm.who, utterance):
                norms.setdefault(who, norm.mode)
        for bot in self._bots:
            norms.setdefault(bot, "prohibition")
        return norms

    def _check(self) -> None:
        file = self.file
        if not file.states:
            raise BadRule(("states",), 'list at least one state, such as states = ["open"]')
        if not file.transitions:
            raise BadRule(("transitions",), "add at least one [[transitions]] table")
        if len(file.transitions) > MAX_TRANSITIONS:
            raise BadRule(("transitions",), f"the limit is {MAX_TRANSITIONS:,}. {_SHORTEN}")
        if file.size() > MAX_WORDS:
            raise BadRule((), f"the limit is {MAX_WORDS:,} norms and entries in lists. {_SHORTEN}")
        selectors = dict.fromkeys([*self._groups, *(f"${name}" for name in VARIABLES)])
        states = dict.fromkeys(file.states)
        _require(("always",), "norm", file.always, file.norms)
        for name, norm in file.norms.items():
            _require(("norms", name, "who"), "bot, role or variable", norm.who, selectors)
        obliged = {name: self._obliged(norm) for name, norm in file.norms.items()}
        always = set[str]().union(*(obliged[name] for name in file.always))
        for index, rule in enumerate(file.transitions):
            place = ("transitions", index)
            _require((*place, "from"), "state", rule.sources, states)
            _require((*place, "to"), "state", [] if rule.to is None else [rule.to], states)
            _require((*place, "activate"), "norm", rule.activate, file.norms)
            for name in VARIABLES:
                _require((*place, "when", name), "bot, role or variable", getattr(rule.when, name), selectors)
            if len(always.union(*(obliged[name] for name in rule.activate))) > 1:
                raise BadRule(
                    (*place, "activate"),
                    "this could oblige several bots that nobody named. "
                    "Oblige one bot or $receivers, or give a permission, of which the gate admits one",
                )

    def _obliged(self, norm: Norm) -> set[str]:
        """The bots and variables that it obliges."""
        words = norm.who if norm.mode == "obligation" else ()
        return {who for word in words for who in self._groups.get(word, (word,))} - {PERSON}


def _require(place: tuple[str | int, ...], what: str, used: Iterable[str], known: Collection[str]) -> None:
    for word in used:
        if word not in known:
            shown = word[:_SHOWN_CHARACTERS]
            raise BadRule(place, f"there is no {what} {shown!r}. {suggest(shown, list(known))}")

"""The interaction model, in UserSimCRS's YAML format, and what its intents mean to a simulated person."""

import re
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.toml_files import describe, read_limited

BUILT_IN = Path(__file__).with_name("interaction.yaml")
MAX_BYTES = 200_000

_BLANK: tuple[object, ...] = (None, "", [])

Meaning = TypeVar("Meaning")


class Role(StrEnum):
    """What a person does. With INTENT_ in front, a key of `required_intents`."""

    START = "START"
    STOP = "STOP"
    DISCLOSE = "DISCLOSE"
    REVISE = "REVISE"
    INQUIRE = "INQUIRE"
    YES = "YES"
    NO = "NO"
    LIKE = "LIKE"
    DISLIKE = "DISLIKE"
    NEUTRAL = "NEUTRAL"
    ITEM_CONSUMED = "ITEM_CONSUMED"
    DONT_KNOW = "DONT_KNOW"
    GREETINGS = "GREETINGS"


class Kind(StrEnum):
    """What a bot does. These are also the intents that any bot may declare, whatever the model."""

    ELICIT = "ELICIT"
    RECOMMEND = "RECOMMEND"
    OFFER_MORE = "OFFER_MORE"
    CONFIRM = "CONFIRM"
    BOOK = "BOOK"
    INFORM = "INFORM"
    NO_MATCH = "NO_MATCH"
    NOT_UNDERSTOOD = "NOT_UNDERSTOOD"
    GREETINGS = "GREETINGS"
    END = "END"


_CONTINGENT = {
    "POSITIVE": Role.LIKE,
    "NEGATIVE": Role.DISLIKE,
    "CONSUMED": Role.ITEM_CONSUMED,
    "NOT_CONSUMED": Role.NO,
}
# The usual names in annotated corpora, which may have a domain and a hyphen in front.
_USUAL_ROLES = {
    Role.START: "INFORM_INTENT",
    Role.STOP: "COMPLETE|(GOOD)?BYE",
    Role.DISCLOSE: "INFORM",
    Role.INQUIRE: "REQUEST",
    Role.YES: "AFFIRM.*|CONFIRM",
    Role.NO: "NEGATE.*|DENY",
    Role.LIKE: "SELECT|ACCEPT",
    Role.DISLIKE: "REQUEST_ALTS|REJECT",
    Role.NEUTRAL: "THANK.*|ACK.*",
    Role.GREETINGS: "GREET.*|HELLO",
}
_USUAL_KINDS = {
    Kind.ELICIT: "REQUEST",
    Kind.RECOMMEND: "OFFER|SELECT",
    Kind.OFFER_MORE: "REQ_?MORE",
    Kind.CONFIRM: "OFFERBOOK",
    Kind.BOOK: "NOTIFY_SUCCESS|OFFERBOOKED",
    Kind.INFORM: "INFORM_COUNT",
    Kind.NO_MATCH: "NOTIFY_FAILURE|NOOFFER|NOBOOK",
    Kind.GREETINGS: "GREET.*|HELLO",
    Kind.END: "(GOOD)?BYE|WELCOME",
}

Intent = Annotated[str, BeforeValidator(lambda name: name.strip().upper() if isinstance(name, str) else name)]


def _without_blanks(key: object, value: Any) -> Any:
    """A user's intent counts even with nothing under it. Elsewhere an intent with no value is absent."""
    if isinstance(value, list):
        return [each for each in value if each not in _BLANK]
    if isinstance(value, dict) and key != "user_intents":
        return {name: each for name, each in value.items() if each not in _BLANK}
    return value


class _Table(BaseModel):
    """Unknown keys are allowed, and a key with nothing under it is as good as absent."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _skip_empty_keys(cls, table: Any) -> Any:
        if isinstance(table, dict):
            return {key: _without_blanks(key, value) for key, value in table.items() if value not in _BLANK}
        return {} if table in _BLANK else table


class UserIntent(_Table):
    expected_agent_intents: tuple[Intent, ...] = ()
    preference_contingent: Intent = ""
    remove_user_preference: bool = False


class Reward(_Table):
    full_set_points: float = 20
    intents: dict[Intent, float] = Field(default_factory=dict)
    repeat_penalty: float = 1
    cost: float = 1

    def score(self, turns: Sequence[Sequence[str]]) -> float:
        """For a person's intents, turn by turn: less for each intent missing, each repeat and each turn."""
        used = {name for turn in turns for intent in turn for name in lineage(intent.partition(" ")[0])}
        missing = sum(points for intent, points in self.intents.items() if intent not in used)
        repeats = sum(first == second for first, second in pairwise(turns))
        return max(0, self.full_set_points - missing - repeats * self.repeat_penalty - len(turns) * self.cost)


class InteractionModel(_Table):
    name: str = ""
    required_intents: dict[Intent, Intent] = Field(default_factory=dict)
    user_intents: dict[Intent, UserIntent] = Field(min_length=1)
    agent_elicit_intents: tuple[Intent, ...] = ()
    agent_set_retrieval: tuple[Intent, ...] = ()
    agent_inquire_intents: tuple[Intent, ...] = ()
    reward: Reward = Field(default=Reward(), alias="REWARD")

    @classmethod
    def load(cls, path: Path = BUILT_IN) -> Self:
        try:
            return cls.model_validate(yaml.load(read_limited(path, MAX_BYTES), _Loader))
        except ValidationError as error:
            raise OperatorError(describe(str(path), error)) from error
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            raise OperatorError(f"{path} is not valid YAML: {error}") from error

    def intent(self, role: Role) -> str:
        """This model's name for what a person does."""
        named = (intent for intent in self.user_intents if self._stated_role(intent) is role)
        return self.required_intents.get(f"INTENT_{role}") or next(named, role.value)

    def role(self, intent: str) -> Role | None:
        """A sub-intent that has no meaning of its own has that of its main intent."""
        for name in lineage(intent):
            if (
                role := self._roles.get(name)
                or self._stated_role(name)
                or _usual(name, [*Role], _USUAL_ROLES)
            ):
                return role
        return None

    def kind(self, intent: str) -> Kind | None:
        for name in lineage(intent):
            if kind := self._kinds.get(name) or _usual(name, [*Kind], _USUAL_KINDS):
                return kind
        return None

    def expects(self, role: Role, answer: Collection[str]) -> bool:
        """Whether a bot's intents are a coherent answer. An intent that lists no answers accepts any."""
        entries = (self.user_intents.get(name) for name in lineage(self.intent(role)))
        if not (expected := next((e.expected_agent_intents for e in entries if e), ())):
            return True
        kinds = set(map(self.kind, expected)) - {None}
        return any(self.kind(intent) in kinds or set(lineage(intent)) & set(expected) for intent in answer)

    @cached_property
    def _roles(self) -> dict[str, Role]:
        return {i: role for role in Role if (i := self.required_intents.get(f"INTENT_{role}"))}

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        return (
            dict.fromkeys(self.agent_inquire_intents, Kind.OFFER_MORE)
            | dict.fromkeys(self.agent_set_retrieval, Kind.RECOMMEND)
            | dict.fromkeys(self.agent_elicit_intents, Kind.ELICIT)
        )

    def _stated_role(self, intent: str) -> Role | None:
        if (entry := self.user_intents.get(intent)) is None:
            return None
        return Role.REVISE if entry.remove_user_preference else _CONTINGENT.get(entry.preference_contingent)


def lineage(intent: str) -> list[str]:
    """A dotted sub-intent, then each intent above it."""
    parts = intent.upper().split(".")
    return [".".join(parts[:end]) for end in range(len(parts), 0, -1)]


def _usual(intent: str, own: Collection[Meaning], others: Mapping[Meaning, str]) -> Meaning | None:
    name = intent.rpartition("-")[2]
    borrowed = (meaning for meaning, names in others.items() if re.fullmatch(names, name))
    return next((meaning for meaning in own if meaning == name), None) or next(borrowed, None)


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads YES and NO as booleans, and here they are intents."""


_Loader.add_constructor("tag:yaml.org,2002:bool", yaml.SafeLoader.construct_yaml_str)  # type: ignore[type-var]

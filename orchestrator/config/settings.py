"""The tables of the TOML config. `loading.py` loads the bots, and `checks.py` checks the whole."""

from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, StringConstraints, model_validator

from bots.remote import KINDS, connector
from bots.turn import MAX_MESSAGES
from orchestrator.config.simulation import SimulationSettings
from orchestrator.predict.learned.settings import LearningSettings
from orchestrator.predict.settings import PredictorSettings
from orchestrator.runtime.section import Section, suggest
from orchestrator.turns.built_ins import BUILT_IN
from orchestrator.turns.probes import Ladder, ProbeSettings, Text

MAX_BOTS = 500
MAX_EXAMPLES = 1000
MAX_INTERJECTIONS = 100

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Url = Annotated[str, StringConstraints(pattern=r"^https?://", max_length=2048)]
Examples = Annotated[tuple[Text, ...], Field(max_length=MAX_EXAMPLES)]
Id = Annotated[Name, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
"""Discord's ids are often pasted without quotes."""


class HubSettings(Section):
    fallback: str | None = None
    rules: str = "default"
    operators: tuple[Id, ...] = ()
    """User ids. They may run every command."""
    admins: tuple[Id, ...] = ()
    """User ids to call when someone asks for a person."""
    workspaces: tuple[Id, ...] = ()
    """Servers and workspaces whose admins may enable channels, beside those that hold an enabled one."""
    retention_days: PositiveFloat | None = None
    direct_messages: bool = False
    timezone: ZoneInfo | None = None
    built_in_interjections: tuple[str, ...] = tuple(BUILT_IN)
    floor_seconds: PositiveFloat = 900
    conversation_seconds: PositiveFloat = 86_400
    deadline_seconds: PositiveFloat = 20
    late_seconds: PositiveFloat = 300
    catch_up_seconds: PositiveFloat = 300
    breaker_seconds: PositiveFloat = 30
    turns_per_minute: PositiveInt = 60
    max_messages: PositiveInt = MAX_MESSAGES
    max_hand_offs: int = Field(default=3, ge=0)

    def retained_since(self, now: float) -> float:
        """What is older has outlived `retention_days`. 0 where the log is kept for ever."""
        return now - self.retention_days * 86_400 if self.retention_days else 0


class ChannelSettings(Section):
    threads: bool = False


class InterjectionSettings(Section):
    condition: Text
    examples: Examples = ()
    reply: Text | None = None
    handler: str | None = None
    hand_to: str | None = None
    question: Text | None = None
    branches: dict[Name, "InterjectionSettings"] = Field(default_factory=dict, max_length=MAX_INTERJECTIONS)
    then: Literal["resume", "end"] = "resume"
    probability: float = Field(default=0, ge=0, le=1)
    instruction: str = ""


Interjections = Annotated[dict[Name, InterjectionSettings], Field(max_length=MAX_INTERJECTIONS)]


class ClassifierSettings(Section):
    url: Url
    model: Text
    api_key_env: str | None = None
    question: Text = "Which of these is true of the person's message?"
    last_answer: Text = "None of the above."
    deadline_seconds: PositiveFloat = 5


class BotSettings(Section):
    kind: Literal["python", "http", "rasa", "openai", "a2a", "floor"] | None = None
    path: str | None = None
    description: Text | None = None
    examples: Examples | None = None
    display_name: Name | None = None
    aliases: tuple[Name, ...] | None = None
    avatar_url: Url | None = None
    roles: tuple[Name, ...] = ()
    accounts: tuple[Id, ...] = ()
    floor_token_env: str | None = None
    channels: tuple[Id, ...] | None = None
    people: tuple[Id, ...] | None = None
    hears: bool = False
    shares: bool = False
    deadline_seconds: PositiveFloat | None = None
    concurrency: PositiveInt | None = None
    daily_calls: PositiveInt | None = None
    probes: Ladder = Ladder()
    interjections: Interjections = Field(default_factory=dict)
    connection: dict[str, Any] = Field(default_factory=dict)
    """The keys that belong to the kind's connector. In the file they stand beside the others."""

    @model_validator(mode="wrap")
    @classmethod
    def _set_connection_apart(cls, table: Any, validate: Any) -> Self:
        if isinstance(table, dict) and isinstance(kind := table.get("kind"), str):
            table = table | {"kind": (kind := kind.strip().lower())}
            if kind in KINDS:
                theirs = connector(kind).Settings.model_fields
                known = [*theirs, *(name for name in cls.model_fields if name != "connection")]
                for key in table.keys() - known:
                    raise ValueError(f"unknown key {key!r}. {suggest(key, known)}")
                connection = {key: value for key, value in table.items() if key in theirs}
                table = {key: value for key, value in table.items() if key not in theirs}
                table["connection"] = connection
        elif isinstance(table, dict) and "url" in table and "kind" not in table:
            raise ValueError(f"a url needs a kind: one of {', '.join(KINDS)}")
        validated: Self = validate(table)
        return validated


class ConfigFile(Section):
    hub: HubSettings = HubSettings()
    predictor: PredictorSettings = PredictorSettings()
    learning: LearningSettings = LearningSettings()
    simulation: SimulationSettings = SimulationSettings()
    probes: ProbeSettings = ProbeSettings()
    interjections: Interjections = Field(default_factory=dict)
    classifier: ClassifierSettings | None = None
    channels: dict[str, ChannelSettings] = Field(default_factory=dict)
    bots: dict[str, BotSettings] = Field(default_factory=dict, max_length=MAX_BOTS)

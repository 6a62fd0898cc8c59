"""The tables of the TOML config. `loading.py` loads the bots, and `checks.py` checks the whole."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    field_validator,
    model_validator,
)

from bots.remote import KINDS, connector
from bots.turn import MAX_MESSAGES
from orchestrator.config.simulation import SimulationSettings
from orchestrator.predict.learned.settings import LearningSettings
from orchestrator.predict.settings import PredictorSettings
from orchestrator.runtime.section import Section, suggest
from orchestrator.turns.built_ins import BUILT_IN
from orchestrator.turns.ignoring import Ignored
from orchestrator.turns.probes import Ladder, ProbeSettings, Text

MAX_BOTS = 500
MAX_EXAMPLES = 1000
MAX_INTERJECTIONS = 100
MAX_IGNORED = 100
MAX_PINGS = 50


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("this should start with http:// or https://")
    return url


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Pattern = Annotated[str, StringConstraints(min_length=1, max_length=500)]
Url = Annotated[str, StringConstraints(max_length=2048), AfterValidator(_web_address)]
Examples = Annotated[tuple[Text, ...], Field(max_length=MAX_EXAMPLES)]
Id = Annotated[Name, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
"""Discord's ids are often pasted without quotes."""


class HubSettings(Section):
    fallback: str | None = None
    """Answers when a bot is wanted but it is unclear which. With the bundled bots, `travel_bot`."""
    rules: str = "default"
    """A shipped rule set, or the path of a rule file. See docs/reference/turn-taking.md."""
    operators: tuple[Id, ...] = ()
    """User ids. They may run every command."""
    admins: tuple[Id, ...] = ()
    """User ids to call when someone asks for a person. By default, the operators."""
    workspaces: tuple[Id, ...] = ()
    """Servers and workspaces whose admins may enable channels, beside those that hold an enabled one."""
    retention_days: PositiveFloat | None = None
    """How long the log is kept. By default, for ever. `floorkeeper init` writes 90."""
    direct_messages: bool = False
    """Read and answer direct messages."""
    timezone: ZoneInfo | None = None
    """What bots take "tomorrow" from, such as `"Europe/Lisbon"`. By default, the machine's."""
    built_in_interjections: tuple[str, ...] = tuple(BUILT_IN)
    """Those that are on. See docs/how-to/interjections.md."""
    floor_seconds: PositiveFloat = 900
    """How long after a bot's answer its floor lapses."""
    conversation_seconds: PositiveFloat = 86_400
    """How long after the person's last message a conversation and its data expire."""
    deadline_seconds: PositiveFloat = 20
    """For bots with no deadline of their own."""
    late_seconds: PositiveFloat = 300
    """How long past its deadline a call may run before it is cancelled."""
    catch_up_seconds: PositiveFloat = 300
    """An older message, met after a restart, is only logged."""
    breaker_seconds: PositiveFloat = 30
    """How long a bot is out of service after five failures in a row. It doubles with each failed trial, up to
    ten minutes."""
    turns_per_minute: PositiveInt = 60
    """For each person in a workspace, operators aside. Past it they get one notice."""
    max_messages: PositiveInt = MAX_MESSAGES
    """In one turn. The turn of a bot that says more fails."""
    max_hand_offs: int = Field(default=3, ge=0)
    """For one message."""
    step_back: bool = True
    """Once a colleague helps someone in a thread, the bots keep quiet there until one is addressed."""

    def retained_since(self, now: float) -> float:
        """What is older has outlived `retention_days`. 0 where the log is kept for ever."""
        return now - self.retention_days * 86_400 if self.retention_days else 0


class ChannelSettings(Section):
    threads: bool = False
    """Answer each request in a new thread on it, which is a conversation of its own."""
    ignore_prefixes: tuple[Name, ...] = Field(default=(), max_length=MAX_IGNORED)
    """A message that starts with one gets silence, unless it addresses a bot. Letter case is ignored."""
    ignore_patterns: tuple[Pattern, ...] = Field(default=(), max_length=MAX_IGNORED)
    """The same for regular expressions, in RE2's syntax, found in a message's first 2,000 characters."""

    @field_validator("ignore_patterns")
    @classmethod
    def _compile(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        Ignored(patterns=patterns)
        return patterns


class InterjectionSettings(Section):
    condition: Text
    """A sentence that says when it applies."""
    examples: Examples = ()
    """What people might say. Three examples catch far more than none."""
    reply: Text | None = None
    """Said in the name of the bot being talked with."""
    handler: str | None = None
    """`module:function`, an async function that gets that bot's `Turn`."""
    hand_to: str | None = None
    """Another bot, which gets the message. A bot that was addressed keeps its turn."""
    question: Text | None = None
    """What the choice between the branches asks."""
    branches: dict[Name, "InterjectionSettings"] = Field(default_factory=dict, max_length=MAX_INTERJECTIONS)
    """A second choice, made on the same message."""
    then: Literal["resume", "end"] = "resume"
    """Afterwards, repeat the pending question or close the conversation."""
    probability: float = Field(default=0, ge=0, le=1)
    """How often a simulated person says it."""
    instruction: str = ""
    """What a simulated person is told to say."""


Interjections = Annotated[dict[Name, InterjectionSettings], Field(max_length=MAX_INTERJECTIONS)]


class ChatModelSettings(Section):
    url: Url
    """The base address of an OpenAI-compatible API, ending in `/v1`."""
    model: Text
    """The model's name."""
    api_key_env: str | None = None
    """The environment variable that holds its key."""
    deadline_seconds: PositiveFloat


class SecondOpinionSettings(ChatModelSettings):
    deadline_seconds: PositiveFloat = 2
    """After this, the predictor's own opinion stands."""
    margin: float = Field(default=0.25, gt=0, le=1)
    """A message is sent if the chance that a bot is wanted is within this of `min_confidence`, or if the two
    likeliest bots are closer than this."""


class ClassifierSettings(ChatModelSettings):
    question: Text = "Which of these is true of the person's message?"
    """What the model is asked."""
    last_answer: Text = "None of the above."
    """The option that stands for no interjection."""
    deadline_seconds: PositiveFloat = 5
    """After this, the answer is no interjection."""


if TYPE_CHECKING:
    Kind = str
else:
    Kind = Literal["python", *KINDS, "floor"]


class BotSettings(Section):
    kind: Kind | None = None
    """With none, the bot can be routed to in `replay`, `train` and `evaluate`, but not run."""
    path: str | None = None
    """For `python`: `module:Class`, installed or beside the config, or the name of an entry point in the
    group `floorkeeper.bots`."""
    description: Text | None = None
    """What it is for. With the examples, all that the predictor knows on day one."""
    examples: Examples | None = None
    """One for each thing that it does, worded as people open a request."""
    counter_examples: Examples | None = None
    """Messages that it is not for. It does not get similar ones either, unless it is addressed."""
    threshold: float | None = Field(default=None, gt=0, le=1)
    """The score that it needs for a message that does not address it, in place of `min_confidence`."""
    addressed_only: bool = False
    """It gets only messages that address it, and answers to its own questions."""
    prefix: Name | None = None
    """A message that starts with this, such as `"!deploy"`, addresses it. It gets the whole message."""
    ask_first: bool = False
    """Ask the person "Shall I pass this to …?" before it gets a request that was only predicted."""
    display_name: Name | None = None
    """The name on its posts. By default, the key."""
    aliases: tuple[Name, ...] | None = None
    """What else people may call it."""
    avatar_url: Url | None = None
    """The picture on its posts."""
    roles: tuple[Name, ...] = ()
    """Words for rule files to use."""
    accounts: tuple[Id, ...] = ()
    """For `floor`: its user ids. See docs/reference/floor-api.md."""
    floor_token_env: str | None = None
    """The variable that holds its token for the floor API. By default, `FLOORKEEPER_TOKEN_<KEY>`."""
    channels: tuple[Id, ...] | None = None
    """The ids of the only channels that it serves. By default, all."""
    people: tuple[Id, ...] | None = None
    """The ids of the only people that it serves. By default, all."""
    hears: bool = False
    """For a remote bot: tell it of messages that it may not answer, and show it the channel's history.
    Otherwise it sees only its own exchanges with that person, and a thread that it is called into by name.
    Hearing can cost money and change its state."""
    shares: bool = False
    """For `http`: let it read and write the `shared` data of the other bots in a conversation. Otherwise it
    has a copy of its own."""
    deadline_seconds: PositiveFloat | None = None
    """How long a turn may take before the person gets a notice. A later answer is posted as a follow-up. The
    default goes by kind: see docs/how-to/connectors.md."""
    concurrency: PositiveInt | None = None
    """Calls at once: by default 16 if remote, else 256. The rest wait, and their deadline runs."""
    daily_calls: PositiveInt | None = None
    """Calls a day, from midnight UTC: by default 2,000 if remote, else no cap."""
    private: bool = False
    """All its replies are for the asker alone. One that cannot be delivered so is not posted."""
    pings: dict[Name, Id] = Field(default_factory=dict, max_length=MAX_PINGS)
    """The only people and groups that it may ping: each one's id, by the name that it writes after `@`."""
    needs_approval: bool = False
    """Every call to it waits for an approver. See docs/how-to/agents.md."""
    approvers: tuple[Id, ...] = ()
    """The ids of the people who may approve, and are pinged for it. By default the hub's `admins` or else
    its `operators`, who are not pinged."""
    self_approval: bool = False
    """An approver may approve their own request."""
    approval_seconds: PositiveFloat = 3600
    """How long a request for approval stays open."""
    probes: Ladder = Ladder()
    """Overrides `[probes]` key by key."""
    interjections: Interjections = Field(default_factory=dict)
    """Interjections for this bot alone."""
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
    """The hub as a whole."""
    predictor: PredictorSettings = PredictorSettings()
    """The cold start. See docs/reference/routing.md."""
    learning: LearningSettings = LearningSettings()
    """See docs/how-to/learning.md."""
    simulation: SimulationSettings = SimulationSettings()
    """See docs/how-to/simulation.md."""
    probes: ProbeSettings = ProbeSettings()
    """See docs/how-to/probes.md."""
    interjections: Interjections = Field(default_factory=dict)
    """See docs/how-to/interjections.md."""
    classifier: ClassifierSettings | None = None
    """A language model that recognises interjections in the encoder's place."""
    second_opinion: SecondOpinionSettings | None = None
    """Asks a language model about messages on which the predictor is in doubt. Off without this table. See
    docs/how-to/controls.md."""
    channels: dict[str, ChannelSettings] = Field(default_factory=dict)
    """Listing a channel's id enables it, as `FLOORKEEPER_CHANNELS` does."""
    bots: dict[str, BotSettings] = Field(default_factory=dict, max_length=MAX_BOTS)
    """A key is up to 64 letters, digits, `_`, `-` or `.`. What is set here wins over what a bot says of
    itself."""

"""The [simulation] table of the config."""

from typing import Annotated

from pydantic import Field

from bots.remote.settings import Address, Variable
from orchestrator.runtime.section import Section
from orchestrator.turns.probes import Text, Wordings

Partition = Annotated[float, Field(ge=0, le=1)]


class Habits(Section):
    """How often people do each thing. The first four are per message, and the others per task."""

    typo: Partition = 0.05
    chat: Partition = 0.08
    probe: Partition = 0.015
    press_a_button: Partition = 0.25
    name_the_bot: Partition = 0.1
    change_of_mind: Partition = 0.15
    dislike: Partition = 0.15


class GoalSettings(Section):
    """What people want from one of the operator's bots."""

    requests: tuple[Text, ...] = ()
    slots: dict[Text, Wordings] = Field(default_factory=dict)
    """The values to choose from. The bot must confirm each chosen one when it finishes."""


class WriterSettings(Section):
    """An OpenAI-compatible model that rewords what the people say."""

    url: Address
    model: Text
    api_key_env: Variable | None = None


class SimulationSettings(Section):
    interaction_model: str | None = None
    """A YAML file, relative to the config."""
    history: str | None = None
    """A log or a hub's SQLite file, relative to the config, for the transition matrices."""
    habits: Habits = Habits()
    goals: dict[str, GoalSettings] = Field(default_factory=dict)
    writer: WriterSettings | None = None

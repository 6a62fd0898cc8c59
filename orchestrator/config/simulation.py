"""The [simulation] table of the config."""

from typing import Annotated

from pydantic import Field

from bots.remote.settings import Address, Variable
from orchestrator.runtime.section import Section
from orchestrator.turns.probes import Text, Wordings

Probability = Annotated[float, Field(ge=0, le=1)]


class Habits(Section):
    """How often people do each thing. The first four are per message, and the others per task."""

    typo: Probability = 0.05
    """Mistypes a word of a message."""
    chat: Probability = 0.08
    """Turns to a colleague, by name or not, who may answer "yes" while a bot's question is open."""
    probe: Probability = 0.015
    """Probes one to four times in a row."""
    press_a_button: Probability = 0.25
    """Presses a button that says what they meant to type."""
    name_the_bot: Probability = 0.1
    """Addresses the bot in a request."""
    change_of_mind: Probability = 0.15
    """Revises a detail of a task."""
    dislike: Probability = 0.15
    """Dislikes a first offer, or has tried it already."""


class GoalSettings(Section):
    """What people want from one of the operator's bots."""

    requests: tuple[Text, ...] = ()
    """How people open a task."""
    slots: dict[Text, Wordings] = Field(default_factory=dict)
    """The values to choose from. The bot must confirm each chosen one when it finishes."""


class WriterSettings(Section):
    """An OpenAI-compatible model that rewords what the people say."""

    url: Address
    """Its base address, ending in `/v1`."""
    model: Text
    """The model's name."""
    api_key_env: Variable | None = None
    """The environment variable that holds its key."""


class SimulationSettings(Section):
    interaction_model: str | None = None
    """A YAML file, relative to the config."""
    history: str | None = None
    """A log or a hub's SQLite file, relative to the config, for the transition matrices."""
    habits: Habits = Habits()
    """How often a person does each thing."""
    goals: dict[str, GoalSettings] = Field(default_factory=dict)
    """What people want from each bot."""
    writer: WriterSettings | None = None
    """An OpenAI-compatible model that rewords what the people say."""

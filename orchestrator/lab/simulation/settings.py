"""The [simulation] table of the config."""

from pydantic import Field

from orchestrator.section import Section


class Habits(Section):
    """How often people do each thing: per message, or per task for the last three."""

    typo: float = Field(default=0.05, ge=0, le=1)
    chat: float = Field(default=0.1, ge=0, le=1)
    probe: float = Field(default=0.02, ge=0, le=1)
    name_the_bot: float = Field(default=0.1, ge=0, le=1)
    change_of_mind: float = Field(default=0.15, ge=0, le=1)
    dislike: float = Field(default=0.15, ge=0, le=1)


class WriterSettings(Section):
    """An OpenAI-compatible model that rewords what the people say."""

    url: str = Field(pattern=r"^https?://", max_length=2048)
    model: str = Field(min_length=1)
    api_key_env: str | None = None


class SimulationSettings(Section):
    interaction_model: str | None = None
    """A YAML file, relative to the config."""
    history: str | None = None
    """A log of past dialogues for the transition matrices, relative to the config."""
    habits: Habits = Habits()
    writer: WriterSettings | None = None

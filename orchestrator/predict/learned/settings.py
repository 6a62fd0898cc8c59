"""The [learning] table of the config."""

from typing import Literal, Self

from pydantic import Field, model_validator

from orchestrator.runtime.section import Section

PolicyName = Literal["trained", "cold", "repeat-last", "a-mle", "ac-cnn"]


class Story(Section):
    lines: tuple[str, ...] = Field(min_length=1, max_length=200)
    """Each is "person: …" or a bot's name and its answer. A person's line with no answer is due silence."""
    workspace: str | None = None
    """Where it holds. Without one, it holds in all."""


class LearningSettings(Section):
    models: str = "models"
    """The folder of saved models, relative to the config."""
    trusted_workspaces: tuple[str, ...] = ()
    """Whose corrections feed training. All corrections take effect at once in their own workspace."""
    policies: tuple[PolicyName, ...] = Field(default=("trained",), min_length=1)
    """In order of priority. Until there is a model, the cold policy stands in for those that need one."""
    combine: Literal["confidence", "cascade"] = "confidence"
    """By confidence, the most confident policy decides and priority breaks ties. A cascade uses `k1` and
    `k2`."""
    k1: float = Field(default=0.8, ge=0, le=1)
    """In a cascade, how sure the first policy must be."""
    k2: float = Field(default=0.8, ge=0, le=1)
    """Failing that, how sure the second must be. Failing both, the fallback bot answers."""
    memoize: bool = True
    """Recall stories, and learn from corrections and feedback."""
    stories: tuple[Story, ...] = ()
    """Dialogues that are recalled with certainty."""

    @model_validator(mode="after")
    def _cascade_has_two_steps(self) -> Self:
        if self.combine == "cascade" and len(self.policies) != 2:
            raise ValueError('a cascade needs two policies, such as policies = ["ac-cnn", "a-mle"]')
        return self

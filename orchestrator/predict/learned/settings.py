"""The [learning] table of the config."""

from orchestrator.section import Section


class LearningSettings(Section):
    models: str = "models"
    """The folder of saved models, relative to the config."""
    trusted_workspaces: tuple[str, ...] = ()
    """Whose corrections feed training. All corrections take effect at once in their own workspace."""

"""What the dashboard shows: a running hub, or the database of one."""

from dataclasses import dataclass, field

from orchestrator.hub.hub import Hub, OpenHub
from orchestrator.runtime.tasks import Tasks


@dataclass(frozen=True, slots=True)
class Source:
    hub: Hub
    open_hub: OpenHub
    """For the playground's own."""
    live: bool
    """The hub serves in this process, so its connections and breakers are known."""
    tasks: Tasks = field(default_factory=Tasks)
    """The pages' background work, which ends with the server."""

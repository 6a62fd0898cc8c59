"""What the dashboard shows: a running hub, or the database of one."""

from dataclasses import dataclass

from orchestrator.hub.hub import Hub, OpenHub


@dataclass(frozen=True, slots=True)
class Source:
    hub: Hub
    open_hub: OpenHub
    """For the playground's own."""
    live: bool
    """The hub serves in this process, so its connections and breakers are known."""

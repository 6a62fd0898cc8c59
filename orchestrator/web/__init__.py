"""The HTTP side of the hub: the dashboard, the floor API, health and metrics."""

"""Slack, through Bolt: Socket Mode or signed HTTP in, the Web API out."""

from orchestrator.platforms.slack.service import serve

__all__ = ["serve"]

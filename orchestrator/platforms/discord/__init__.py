"""Discord: events arrive through discord.py, and replies leave through channel webhooks."""

from orchestrator.platforms.discord.service import serve

__all__ = ["serve"]

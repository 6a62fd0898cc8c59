"""The `/floor` commands, each written once for every platform."""

from orchestrator.admin.commands import Admin

__all__ = ["Admin"]

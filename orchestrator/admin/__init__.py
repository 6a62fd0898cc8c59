"""The `/floor` commands, each written once for every platform."""

from orchestrator.admin.dispatcher import Admin

__all__ = ["Admin"]

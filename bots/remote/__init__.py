"""Connectors, which make a bot in another process a `Bot`. aiohttp is imported at the first call."""

import pkgutil
from typing import cast

from bots.remote.base import RemoteBot

_CONNECTORS = {
    "openai": "OpenAIBot",
    "rasa": "RasaBot",
    "a2a": "A2ABot",
    "agui": "AguiBot",
    "n8n": "N8nBot",
    "http": "HttpBot",
}
KINDS = tuple(_CONNECTORS)

__all__ = ["KINDS", "RemoteBot", "connector"]


def connector(kind: str) -> type[RemoteBot]:
    return cast(type[RemoteBot], pkgutil.resolve_name(f"{__name__}.{kind}:{_CONNECTORS[kind]}"))

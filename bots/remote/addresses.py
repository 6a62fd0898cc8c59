"""Addresses below the one in the config."""

from urllib.parse import urlsplit


def below(url: str, path: str) -> str:
    """Add a path to an address that does not already end with it. The query is kept."""
    parts = urlsplit(url)
    return parts._replace(path=parts.path.rstrip("/").removesuffix(path) + path).geturl()


def origin(url: str) -> str:
    """The part of an address that is fit for a log, since the rest may hold a token."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def same_origin(url: str, own: str) -> bool:
    """Whether an address that a bot gave is on its own server. Only plain spellings pass."""
    return url.isprintable() and url.lower().startswith(f"{origin(own).lower()}/")

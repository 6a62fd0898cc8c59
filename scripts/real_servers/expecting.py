"""Checks on what a connector does with a real server."""

from bots.bot import Failure
from scripts.real_servers.launching import passed


def expect(what, found, wanted):
    passed(what, found == wanted, found)


async def failure_of(call):
    """The kind of the failure that a connector raises, or None."""
    try:
        await call
    except Failure as failure:
        return failure.kind
    return None

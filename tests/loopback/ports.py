"""Ports for a server that another process will start."""

import asyncio
import itertools
import os
import socket
from contextlib import suppress

_FIRST = 10_000 + os.getpid() % 220 * 100
_ports = itertools.cycle(range(_FIRST, _FIRST + 100))


def free_port():
    """From this process's own range, below the system's, so no other test is given it meanwhile."""
    for port in itertools.islice(_ports, 100):
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError(f"The 100 ports from {_FIRST} on are all in use.")


async def is_open(port):
    try:
        _, writer = await asyncio.open_connection("127.0.0.1", port)
    except OSError:
        return False
    writer.close()
    return True

"""Runs another project's server on a loopback port, and tallies what is checked against it."""

import asyncio
import contextlib
import os
import socket
import sys

import aiohttp

from bots.bot import Failure

_START_SECONDS = 600


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.asynccontextmanager
async def running(command, folder, environ, ready):
    """Until the block ends. It starts once the address `ready` answers with JSON."""
    log = folder / "server.log"
    with log.open("wb") as output:
        process = await asyncio.create_subprocess_exec(
            *command, cwd=folder, env=os.environ | environ, stdout=output, stderr=output
        )
    try:
        async with aiohttp.ClientSession(raise_for_status=True) as client, asyncio.timeout(_START_SECONDS):
            while process.returncode is None:
                with contextlib.suppress(aiohttp.ClientError):
                    await (await client.get(ready)).json()
                    break
                await asyncio.sleep(1)
            else:
                sys.exit(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
        yield
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


class Tally:
    def __init__(self):
        self.failed = 0

    def expect(self, what, found, wanted):
        self.failed += found != wanted
        line = f"ok      {what}" if found == wanted else f"FAILED  {what}: {found!r}, not {wanted!r}"
        print(line, flush=True)


async def failure_of(call):
    """The kind of the failure that a connector raises, or None."""
    try:
        await call
    except Failure as failure:
        return failure.kind
    return None

"""Starts a real server on a loopback port, and a hub in front of it."""

import asyncio
import contextlib
import socket
import subprocess
import tempfile
from pathlib import Path

import aiohttp

from tests.harness import channel_with

_START_SECONDS = 180


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.asynccontextmanager
async def server(command, ready_url):
    """Its output is shown only if something fails."""
    with tempfile.TemporaryFile("w+") as output:
        process = await asyncio.create_subprocess_exec(*command, stdout=output, stderr=subprocess.STDOUT)
        try:
            async with asyncio.timeout(_START_SECONDS):
                while not await _answers(ready_url):
                    assert process.returncode is None, "the server has exited"
                    await asyncio.sleep(0.3)
            yield
        except Exception:
            output.seek(0)
            print(output.read()[-4000:])
            raise
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()


@contextlib.asynccontextmanager
async def hub_with(config):
    with tempfile.TemporaryDirectory() as folder:
        async with channel_with(Path(folder), config=config) as channel:
            yield channel


def passed(what, holds, seen):
    assert holds, f"{what}: {seen!r}"
    print(f"ok  {what}", flush=True)


async def _answers(url):
    with contextlib.suppress(aiohttp.ClientError):
        async with aiohttp.request("GET", url) as response:
            return response.ok
    return False

"""`floorkeeper serve-bot`, as an operator runs it."""

import asyncio
import contextlib
import os
import sys

from tests.remote.servers import ENVIRON


async def floorkeeper(folder, *arguments, environ=ENVIRON):
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "orchestrator.cli", *arguments),
        cwd=folder,
        env=os.environ | environ,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )


@contextlib.asynccontextmanager
async def bot_processes(folder, *paths, environ=ENVIRON):
    """Each process has its address in `.url`."""
    processes = [
        await floorkeeper(folder, "serve-bot", path, "--port", "0", environ=environ) for path in paths
    ]
    try:
        for process in processes:
            announced = await process.stdout.readline()
            assert announced, (await process.stderr.read()).decode()
            process.url = announced.split()[-1].decode()
        yield processes
    finally:
        for process in processes:
            if process.returncode is None:
                process.kill()
            await process.communicate()

"""Trains a model beside the running hub."""

import asyncio
import os
import sys

from orchestrator.config.config import Config


async def train_in_background(config: Config, database_url: str) -> str:
    """Run `floorkeeper train` in a child process, which lowers its own priority, and say how it went."""
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "orchestrator.cli", "train"),
        *(("--config", str(config.path.absolute())) if config.path else ()),
        env={**os.environ, "FLOORKEEPER_DATABASE_URL": database_url, "OMP_NUM_THREADS": "1"},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        said, complaint = (output.decode(errors="replace") for output in await child.communicate())
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode == 0:
        return said.strip()
    # Only our own errors are fit for a chat: a traceback may quote messages.
    _, found, cause = f"\n{complaint}".rpartition("\nError: ")
    return f"Nothing was trained. {cause.strip() if found else 'Run `floorkeeper train` to see why.'}"

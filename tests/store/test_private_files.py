"""Files of people's words are their owner's alone, and no unfinished one outlasts its command."""

import os
import signal
import stat
import subprocess
import sys

import pytest

from orchestrator.runtime.temporary_files import atomic_write
from orchestrator.store.archive import opened

HALF_WRITTEN = """
import os, sys, pathlib
from orchestrator.runtime.temporary_files import discard_when_stopped, atomic_write
discard_when_stopped()
with atomic_write(pathlib.Path("log.jsonl")) as unfinished:
    unfinished.write_text("zebra")
    os.kill(os.getpid(), int(sys.argv[1]))
"""


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes(folder):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}


async def test_a_database_and_its_companions_new_or_old(tmp_path):
    private = dict.fromkeys(["hub.db", "hub.db-wal", "hub.db-shm"], 0o600)
    async with opened(url := f"sqlite:///{tmp_path}/hub.db"):
        assert modes(tmp_path) == private
        for path in tmp_path.iterdir():
            path.chmod(0o644)
        async with opened(url):
            assert modes(tmp_path) == private


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_command_leaves_nothing(tmp_path, number):
    done = subprocess.run([sys.executable, "-c", HALF_WRITTEN, str(number)], cwd=tmp_path, check=False)
    assert done.returncode == 128 + number
    assert not list(tmp_path.iterdir())


def test_the_next_command_removes_what_a_kill_left_and_nothing_else(tmp_path):
    subprocess.run([sys.executable, "-c", HALF_WRITTEN, str(signal.SIGKILL)], cwd=tmp_path, check=False)
    assert list(tmp_path.glob(".draft-*"))
    for name, files in {".draft-k3_x9a0q": ["log.jsonl"], ".draft-proposal": ["one", "two"]}.items():
        (tmp_path / name).mkdir(0o700)
        for file in files:
            (tmp_path / name / file).touch()
    with atomic_write(tmp_path / "first") as first, atomic_write(tmp_path / "second"):
        assert first.exists()
    assert modes(tmp_path) == {"first": 0o600, "second": 0o600, ".draft-proposal": 0o700}

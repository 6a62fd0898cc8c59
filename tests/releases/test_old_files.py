"""Each folder here was made by the version that it is named for, with `make_release.py`."""

import json
from pathlib import Path

import pytest

from tests.test_command_line import floorkeeper

HERE = Path(__file__).parent

pytestmark = pytest.mark.parametrize(
    "release", sorted(path.parent for path in HERE.glob("*/model")), ids=lambda path: path.name
)


def output(folder, *words):
    done = floorkeeper(folder, *words, FLOORKEEPER_DATABASE_URL="sqlite:///hub.db")
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_its_model_decides_as_it_did(release, tmp_path):
    """The requests are in the office's own jargon, which only the model knows."""
    model = ("--model", release / "model", "--config", HERE / "bots.toml")
    now, then = output(tmp_path, "replay", HERE / "log.jsonl", *model), lines(release / "replay.jsonl")
    assert [each["bot"] for each in now] == [each["bot"] for each in then]


def test_its_export_replays_and_imports_whole(release, tmp_path):
    def said(logs):
        return sorted((each["role"], each["text"]) for log in logs for each in log["messages"])

    exported = said(lines(export := release / "export.jsonl"))
    assert len(output(tmp_path, "replay", export)) == sum(role == "user" for role, _ in exported)
    output(tmp_path, "import", export)
    output(tmp_path, "export", "--out", "again.jsonl")
    assert said(lines(tmp_path / "again.jsonl")) == exported

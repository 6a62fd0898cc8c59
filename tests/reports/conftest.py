import json
import sys
from typing import NamedTuple

import pytest

from orchestrator.cli import main
from tests.reports.samples import CONFIG, CONVERSATIONS


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a config and a log."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bots.toml").write_text(CONFIG)
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(each) + "\n" for each in CONVERSATIONS))
    return tmp_path


@pytest.fixture
def floorkeeper(folder, monkeypatch, capsys):
    def run(command, *arguments):
        monkeypatch.setattr(sys, "argv", ["floorkeeper", command, "--config", "bots.toml", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return Result(ended.value.code, *capsys.readouterr())

    return run

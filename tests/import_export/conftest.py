import json

import pytest
from typer.testing import CliRunner

from orchestrator.cli import app
from orchestrator.lab.logs import Log

CONFIG = """
[bots.it]
description = "Fixes laptops."
display_name = "Help Desk"

[bots.hr]
description = "Books leave."
"""


class Operator:
    """Runs commands in a folder of their own."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "bots.toml").write_text(CONFIG)

    def run(self, *words):
        words = [*map(str, words), "--config", "bots.toml"]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def exported(self):
        return [Log.model_validate_json(line) for line in self.run("export").splitlines()]

    def write(self, name, *values):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(value) + "\n" for value in values))
        return path


@pytest.fixture
def operator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Operator(tmp_path)

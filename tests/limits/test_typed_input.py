"""What an operator types or pipes in, and the files that they write."""

import json
import subprocess
import sys

import pytest

from orchestrator.config.environment import read_environment, variables
from orchestrator.config.loading import load_config
from orchestrator.config.rulesets import SHIPPED, load_rules
from orchestrator.lab.simulation.interaction_model import InteractionModel
from orchestrator.runtime.errors import OperatorError

BOT = '[bots.b{}]\ndescription = "Helps."\n'
INTERJECTION = '[interjections.i{}]\ncondition = "Asks."\nreply = "No."\n'


def test_each_line_gets_its_line_out_whatever_it_holds(tmp_path):
    lines = [
        json.dumps({"speaker": "ada", "text": "x" * 3_000_000}),
        json.dumps({"speaker": "a" * 201, "text": "hi"}),
        "[" * 100_000,
        json.dumps({"speaker": "ada", "text": "😀" * 40_000}),
        json.dumps({"speaker": "a\0\ud83d", "text": "hotel_bot: a cheap\0 hotel \ud83d"}),
    ]
    command = [sys.executable, "-m", "orchestrator.cli", "chat", "--json"]
    done = subprocess.run(command, input="\n".join(lines), cwd=tmp_path, capture_output=True, text=True)
    long, name, deep, longest, odd = map(json.loads, done.stdout.splitlines())
    assert "1,000,000" in long["error"] and "200" in name["error"] and "too deep" in deep["error"]
    assert "error" not in longest and odd["replies"][0]["bot"] == "hotel_bot"
    assert done.returncode == 1 and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#" * 4_000_001, "over the limit of 4,000,000 bytes"),
        ("a." * 500_000 + "a = 1", "too deeply"),
        ("a = " + "[" * 5000, "too deeply"),
        ("a = " + "1" * 5000, "not valid TOML"),
        ("".join(map(BOT.format, range(501))), "at most 500"),
        (BOT.format(1) + f"examples = {['a'] * 1001}", "at most 1000"),
        ("".join(map(INTERJECTION.format, range(101))), "at most 100"),
    ],
    ids=["size", "dotted key", "nesting", "number", "bots", "examples", "interjections"],
)
def test_a_config_past_a_limit_is_refused(tmp_path, text, cause):
    (path := tmp_path / "floorkeeper.toml").write_text(text)
    with pytest.raises(OperatorError, match=cause):
        load_config(path)


def test_rule_files_extend_each_other_eight_deep(tmp_path):
    (tmp_path / "0.toml").write_text(SHIPPED["default"].read_text())
    for depth in range(1, 10):
        (tmp_path / f"{depth}.toml").write_text(f'extends = "{depth - 1}.toml"')
    load_rules("8.toml", tmp_path, ())
    with pytest.raises(OperatorError, match="over 8 deep"):
        load_rules("9.toml", tmp_path, ())


@pytest.mark.parametrize(
    ("text", "cause"), [("#" * 200_001, "200,000"), ("name: 2024-13-45", "YAML")], ids=[0, 1]
)
def test_an_interaction_model_that_is_too_large_or_unreadable_is_refused(tmp_path, text, cause):
    (path := tmp_path / "model.yaml").write_text(text)
    with pytest.raises(OperatorError, match=cause):
        InteractionModel.load(path)


@pytest.mark.parametrize("read", [read_environment, variables])
def test_a_huge_env_file_is_refused(tmp_path, monkeypatch, read):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("#" * 1_000_001)
    with pytest.raises(OperatorError, match="over the limit"):
        read()

"""The edits that Try gives, made to the file that `init` writes, yield the config that was tried."""

import re
from importlib.resources import files

import pytest
from pydantic import TypeAdapter

from orchestrator.config.loading import load_config
from orchestrator.lab.proposals import Proposal

STARTER = files("orchestrator.setup").joinpath("starter.toml").read_text()
OWN_BOT = '[bots.taxi_bot]\nkind = "python"\npath = "bots.travel.taxi:TaxiBot"\n'


@pytest.mark.parametrize("text", [STARTER, STARTER + OWN_BOT], ids=["bundled", "own"])
@pytest.mark.parametrize(
    "change",
    [
        {"kind": "threshold", "value": 0.7},
        {"kind": "threshold", "bot": "taxi_bot", "value": 0.9},
        {"kind": "example", "bot": "taxi_bot", "text": 'a "rickshaw"\x7f\nplease 😭'},
        {"kind": "counter-example", "bot": "taxi_bot", "text": "my taxes"},
        {"kind": "bot", "key": "food.v2", "description": "Orders lunch.", "examples": ["a pizza"]},
    ],
)
def test_the_edits_make_the_change_that_was_tried(tmp_path, text, change):
    (path := tmp_path / "floorkeeper.toml").write_text(text)
    config, proposal = load_config(path), TypeAdapter(Proposal).validate_python(change)
    for how, toml in proposal.edits(config):
        if heading := re.search(r"under (\[.+\])", how):
            text = text.replace(f"\n{heading[1]}\n", f"\n{heading[1]}\n{toml}\n")
        else:
            text += f"\n{toml}\n"
    path.write_text(text)
    made, tried = load_config(path), proposal.applied(config)
    assert (made.profiles, made.predictor, made.hub) == (tried.profiles, tried.predictor, tried.hub)

"""Commands and numbered choices in the terminal."""

import json

import pytest

from bots import Choice
from orchestrator.platforms.terminal.channel import PLACE, Terminal
from tests.harness import running_hub
from tests.office import helpdesk, leave


def offer(turn):
    if "which" not in turn.text:
        return f"{turn.text} is {turn.chosen}"
    return turn.ask("Which one?", choices=[Choice("Laptop", "l"), Choice("Phone", "p")])


@pytest.fixture
async def say(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with running_hub(tmp_path, bots=[helpdesk(offer), leave()], channels=[PLACE.channel]) as hub:
        posts = []
        terminal = Terminal(hub, posts.append)

        async def say(speaker, text):
            posts.clear()
            assert await terminal.say(speaker, text) != "None"
            return [post.text for post in posts]

        yield say


async def test_a_number_presses_a_button_once_and_only_for_the_person_asked(say):
    assert await say("Ann", "/floor ask helpdesk which") == [
        "You asked Help Desk: `which`",
        "Which one?\n1. Laptop\n2. Phone",
    ]
    assert "Phone is p" not in await say("Bob", "2")
    assert await say("Ann", " 2. ") == ["Phone is p"]
    assert "Laptop is l" not in await say("Ann", "1")


@pytest.mark.parametrize("number", ["0", "3"])
async def test_a_number_that_is_not_offered_is_text(say, number):
    await say("Ann", "helpdesk: which")
    assert await say("Ann", number) == [f"{number} is None"]


async def test_whoever_types_is_an_operator_and_export_writes_a_file(say, tmp_path):
    assert "nothing to roll back" in (await say("Ann", "/floor rollback"))[0]
    await say("Ann", "helpdesk: héllo")
    answers = [(await say("Ann", "/FLOOR export"))[0] for _ in range(2)]
    files = list(tmp_path.glob("*.jsonl"))
    assert len(files) == 2 and all(file.name in "".join(answers) for file in files)
    assert json.loads(files[0].read_bytes())["messages"][0]["text"] == "helpdesk: héllo"

"""A replay of an export restrains the bots as the hub did."""

from orchestrator.lab.archive import exported_lines
from orchestrator.lab.logs import Entry, Log
from orchestrator.lab.replay import replay
from orchestrator.turns.messages import Author
from tests.harness import GENERAL, channel_with, rows
from tests.office import helpdesk, leave

CONFIG = """
[channels.general]
ignore_prefixes = ["fyi"]
[bots.leave]
ask_first = true
prefix = "!off"
"""


async def test_the_rules_are_the_same(tmp_path):
    async with channel_with(tmp_path, helpdesk(), leave(), config=CONFIG) as channel:
        hub = channel.hub
        for text in ("fyi my vpn keeps dropping", "book a day off next week", "yes", "!off friday"):
            await channel.say("cy", text)
        await channel.say("dee", "I want to request leave")
        await hub.inbox.press(GENERAL, channel.last_post_id, Author("dee", "dee"), 0)
        await channel.say("ada", "helpdesk: my laptop won't boot", id="root")
        await channel.say("ben", "did you plug it in?", thread="root")
        await channel.say("ada", "I'm locked out of my account", thread="root")
        hub.clock.skip(7200)  # the export starts a new line
        await channel.say("ada", "my vpn keeps dropping", thread="root")
        await channel.say("ada", "@helpdesk reset my password", thread="root")
        await channel.say("ada", "my laptop won't boot again", thread="root")
        logs = [Log.model_validate_json(line) async for _, line in exported_lines(hub.store, hub.config)]
        steps = [step for log in logs for step in replay(log, hub.decider, hub.config)]
    replayed = {(step.decision.message.text, step.decision.ruling.rule) for step in steps}
    live = rows(tmp_path, "SELECT text, rule FROM decisions JOIN messages ON key = message")
    assert replayed == {(row["text"], row["rule"]) for row in live}
    assert [row["rule"] for row in live].count("stepped-back") == 3
    assert {"ignored", "ask-first"} < {rule for _, rule in replayed}


async def test_an_answer_in_an_older_log_takes_the_floor_from_a_bot_that_now_asks_first(tmp_path):
    said = [("cy", "user", "book a day off"), ("leave", "bot", "Which day?"), ("cy", "user", "Friday")]
    log = Log(id=0, messages=tuple(Entry(speaker=who, role=role, text=text) for who, role, text in said))
    async with channel_with(tmp_path, helpdesk(), leave(), config=CONFIG) as channel:
        steps = replay(log, channel.hub.decider, channel.hub.config)
        assert [step.decision.ruling.rule for step in steps] == ["ask-first", "predicted"]

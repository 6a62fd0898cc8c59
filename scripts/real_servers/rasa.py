"""The `rasa` connector against Rasa itself, with a project of a few rules and a form.

uv venv --python 3.10 rasa-env && uv pip install --python rasa-env "rasa==3.6.*"
python -m scripts.real_servers.rasa rasa-env/bin/rasa
"""

import asyncio
import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from bots.content import Quote
from scripts.real_servers.expecting import expect, failure_of
from scripts.real_servers.launching import free_port, server
from tests.remote.servers import attached, remote, take, turn_of

QUIET = {"RASA_TELEMETRY_ENABLED": "false", "TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONWARNINGS": "ignore"}
CODE = "Run this:\n\n```\nup\n\ndown\n```"
BUTTONS = [{"title": "Reset it", "payload": "/reset"}, {"title": "Show the code", "payload": "/code"}]
ANSWERS = {
    "hello": {"text": "Hello. What now?", "buttons": BUTTONS},
    "code": {"text": CODE},
    "picture": {"text": "Look.", "image": "https://example.com/a.png"},
    "custom": {"custom": {"blocks": []}},
}
INTENTS = [*ANSWERS, "reset", "quiet"]
PROJECT = {
    "config.yml": {
        "recipe": "default.v1",
        "assistant_id": "helpdesk",
        "language": "en",
        "pipeline": [{"name": "KeywordIntentClassifier"}],
        "policies": [{"name": "RulePolicy"}],
    },
    "domain.yml": {
        "version": "3.1",
        "intents": INTENTS,
        "slots": {
            "user": {
                "type": "text",
                "influence_conversation": False,
                "mappings": [
                    {
                        "type": "from_text",
                        "conditions": [{"active_loop": "reset_form", "requested_slot": "user"}],
                    }
                ],
            }
        },
        "forms": {"reset_form": {"required_slots": ["user"]}},
        "responses": {
            **{f"utter_{intent}": [answer] for intent, answer in ANSWERS.items()},
            "utter_ask_user": [{"text": "Which user?"}],
            "utter_done": [{"text": "Reset for {user}."}],
        },
    },
    "data/nlu.yml": {
        "version": "3.1",
        "nlu": [{"intent": each, "examples": f"- {each}\n"} for each in INTENTS],
    },
    "data/rules.yml": {
        "version": "3.1",
        "rules": [
            *({"rule": each, "steps": [{"intent": each}, {"action": f"utter_{each}"}]} for each in ANSWERS),
            {
                "rule": "open",
                "steps": [{"intent": "reset"}, {"action": "reset_form"}, {"active_loop": "reset_form"}],
            },
            {
                "rule": "submit",
                "condition": [{"active_loop": "reset_form"}],
                "steps": [
                    {"action": "reset_form"},
                    {"active_loop": None},
                    {"slot_was_set": [{"requested_slot": None}]},
                    {"action": "utter_done"},
                ],
            },
        ],
    },
    "credentials.yml": {"rest": None},
}


async def converse(url, folder):
    async def said(text, conversation, **fields):
        return (await take(bot, text, conversation=conversation, **fields)).messages

    async with remote("rasa", url) as bot:
        expect("doctor", await failure_of(bot.check()), None)
        hello = await take(bot, "hello", conversation="a")
        expect("buttons", [choice.value for choice in hello.replies[-1].choices], ["/reset", "/code"])
        expect("a pressed button", await said("Reset it", "a", chosen="/reset"), ["Which user?"])
        expect("another conversation", await said("hello", "b"), ["Hello. What now?"])
        await bot.hear(turn_of("lunch, anyone?", conversation="a"))
        expect("a form, which a heard remark does not fill", await said("ada", "a"), ["Reset for ada."])
        expect("a typed title", await said("reset it", "b", state=hello.state), ["Which user?"])
        expect("/restart is text", await said("/restart", "b"), ["Reset for \u200b/restart."])
        expect("a code block", await said("code", "c"), CODE.split("\n\n", 1))
        expect("an image", await said("picture", "c"), ["Look.", "https://example.com/a.png"])
        expect("a custom message", "cannot be shown" in "".join(await said("custom", "c")), True)
        expect("no answer declines", await said("quiet", "d"), [])
        about = {"quotes": [Quote("Bo", "oops")], "attachments": [attached(folder, "a.log", b"x")]}
        expect("a quote and a file", await said("hello", "e", **about), ["Hello. What now?"])
    async with remote("rasa", f"{url}/webhooks/rest/webhook") as bot:
        expect("doctor with the whole webhook", await failure_of(bot.check()), None)
    async with remote("rasa", f"{url}/webhooks/absent/webhook") as bot:
        expect(
            "doctor with no such channel", await failure_of(bot.check()), "it answered with HTTP status 404"
        )


async def main(program, folder):
    url = f"http://127.0.0.1:{(port := free_port())}"
    async with server(
        [program, "run", "--interface", "127.0.0.1", "--port", str(port)], f"{url}/webhooks/rest/"
    ):
        await converse(url, folder)


def train(program, folder):
    (folder / "data").mkdir()
    for name, content in PROJECT.items():
        (folder / name).write_text(yaml.safe_dump(content))
    subprocess.run([program, "train", "--quiet"], check=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    rasa = Path(sys.argv[1]).absolute()
    os.environ.update(QUIET)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        train(rasa, Path(scratch))
        asyncio.run(main(rasa, Path(scratch)))

"""The `a2a` connector against Google's ADK, through a hub. It runs once streamed and once polled.

uv venv ENV && uv pip install --python ENV 'google-adk[a2a]' uvicorn
python -m scripts.real_servers.adk ENV/bin/python
"""

import asyncio
import sys
from pathlib import Path

from bots import Attachment
from orchestrator.turns.messages import Author
from scripts.real_servers.expecting import expect
from scripts.real_servers.launching import free_port, hub_with, server
from tests.harness import GENERAL, until

APPROVE, DENY = 0, 1
CONFIG = """
[hub]
turns_per_minute = 1000

[bots.ops]
kind = "a2a"
url = "{url}"
description = "Deploys services."
examples = ["deploy the api"]
approvers = ["olga"]
stream = {stream}
"""


async def say(channel, text, **fields):
    return "\n".join(post.text for post in await channel.say("ada", f"ops: {text}", **fields))


async def decide(channel, post, verdict):
    await channel.hub.inbox.press(GENERAL, post, Author("olga", "olga"), verdict)
    await channel.hub.settle()
    return channel.texts[-1]


async def check(channel):
    expect("it answers", await say(channel, "status"), "So far: nothing.")
    asking = await say(channel, "deploy api")
    expect("a confirmation is an approval", '"service": "api"' in asking and "adk_" not in asking, True)
    expect("approved", await decide(channel, channel.last_post_id, APPROVE), "Deployed api.")
    await say(channel, "deploy web")
    expect("denied", await decide(channel, channel.last_post_id, DENY), "Not deployed.")

    await say(channel, "deploy db cache")
    request = channel.last_post_id
    expect("it answers while it waits", await say(channel, "status"), "So far: api.")
    expect("two calls, approved later", "Deployed" in await decide(channel, request, APPROVE), True)

    await say(channel, "deploy late")
    await until(lambda: "in time" in "".join(channel.texts[-2:]) or channel.hub.clock.skip(30))
    await channel.hub.settle()
    expect("an expiry reaches the agent", channel.texts[-1], "Not deployed.")

    channel.files["log"] = b"abc" * 1_000_000
    await say(channel, "reverse", attachments=(Attachment("a.log", "text/plain", "log"),))
    expect("a file goes in and one comes back", b"cba" * 1_000_000 in channel.files.values(), True)

    await channel.send("ada", "ops: test")
    await until(lambda: "run_tests" in channel.shown[-1].content.progress)
    await channel.say("ada", "stop")
    await asyncio.sleep(1)
    done = await say(channel, "status")
    expect("only what was approved ran, and a stop cancels", done, "So far: api, db, cache, cancelled.")
    expect("a thought shows nowhere", "hidden" in str(channel.shown), False)


async def main(python):
    for stream in ("'auto'", "false"):
        url = f"http://127.0.0.1:{(port := free_port())}"
        command = [python, "-I", Path(__file__).with_name("adk_agent.py"), str(port)]
        async with (
            server(command, f"{url}/.well-known/agent-card.json"),
            hub_with(CONFIG.format(url=url, stream=stream)) as channel,
        ):
            await check(channel)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    asyncio.run(main(sys.argv[1]))

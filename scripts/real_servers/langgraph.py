"""The `agui` connector against LangGraph's adapter, through a hub.

uv venv ENV && uv pip install --python ENV ag-ui-langgraph langgraph fastapi uvicorn
python -m scripts.real_servers.langgraph ENV/bin/python
"""

import asyncio
import sys
from pathlib import Path

from bots import Attachment
from scripts.real_servers.expecting import expect, failure_of
from scripts.real_servers.launching import free_port, hub_with, server
from tests.agents.test_approvals import APPROVE, DENY, press
from tests.harness import until
from tests.remote.servers import remote

CONFIG = """
[hub]
turns_per_minute = 1000

[bots.ops]
kind = "agui"
url = "{url}"
description = "Deploys services."
examples = ["deploy the api"]
approvers = ["olga"]
"""


async def check(channel):
    async def say(text, **fields):
        return [post.text for post in await channel.say("ada", f"ops: {text}", **fields)]

    expect("it answers", await say("hello"), ["1 requests, 0 images."])
    channel.files["shot"] = b"\x89PNG" * 500_000
    shot = Attachment("shot.png", "image/png", "shot")
    expect("an image of 2 MB", await say("look", attachments=(shot,)), ["2 requests, 1 images."])
    expect("its own transcript goes on", await say("again"), ["3 requests, 1 images."])
    expect("a question", [*await say("book"), *await say("Friday")], ["When?", "Booked Friday."])

    for service, verdict, said in (("api", APPROVE, "Deployed api."), ("web", DENY, "Not deployed.")):
        [asking], post = await say(f"deploy {service}"), channel.last_post_id
        expect("an interrupt is an approval", f"Deploy {service}?" in asking, True)
        expect("it answers while it waits", "requests" in (await say("hello"))[0], True)
        await press(channel, "olga", verdict, post)
        expect("the verdict", channel.texts[-1], said)

    await say("deploy late")
    await until(lambda: "in time" in "".join(channel.texts[-2:]) or channel.hub.clock.skip(30))
    await channel.hub.settle()
    expect("an expiry", channel.texts[-1], "Not deployed.")
    expect("only what was approved ran", await say("status"), ["Deployed so far: ['api']"])


async def main(python):
    for path in ("default", "outcome"):
        url = f"http://127.0.0.1:{(port := free_port())}/{path}"
        command = [python, "-I", Path(__file__).with_name("langgraph_agent.py"), str(port)]
        async with server(command, f"{url}/health"), hub_with(CONFIG.format(url=url)) as channel:
            async with remote("agui", url) as bot:
                expect(f"doctor, at /{path}", await failure_of(bot.check()), None)
            await check(channel)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    asyncio.run(main(sys.argv[1]))

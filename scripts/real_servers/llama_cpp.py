"""The `openai` connector against llama.cpp's server, through a hub.

    python -m scripts.real_servers.llama_cpp PATH/llama-server MODEL.gguf

Any small chat model without vision will do. Grammars dictate what it says, and so make it reason.
"""

import asyncio
import json
import sys

import aiohttp

from bots import Attachment
from scripts.real_servers.expecting import expect
from scripts.real_servers.launching import free_port, hub_with, server
from tests.harness import until

ANSWER = "It is out of paper."
DICTATED = {
    "plain": ANSWER,
    "tagged": f"<think>hidden</think>{ANSWER}",
    "opened": f"hidden</think>{ANSWER}",
    "silent": "NO_REPLY",
}
BOT = """
[bots.{name}]
kind = "openai"
url = "{url}/v1"
model = "any"
system_prompt = "You help."
description = "Answers as {name}."
examples = ["{name}, please"]
history_messages = 0
options = {{ temperature = 0, {options} }}
"""


def config(url):
    grammars = {name: f"root ::= {json.dumps(text)}" for name, text in DICTATED.items()}
    options = {name: f"grammar = {json.dumps(grammar)}" for name, grammar in grammars.items()}
    options["brief"] = "ignore_eos = true, max_tokens = 4"
    options["endless"] = "ignore_eos = true, max_tokens = 1500"
    tables = {name: BOT.format(name=name, url=url, options=each) for name, each in options.items()}
    tables["endless"] += "stream = true\n"
    return "".join(tables.values())


async def shown_for(channel, text, **fields):
    """The texts of the drafts, and that of the posts that stay."""
    start = len(channel.shown)
    posts = await channel.say("ada", text, **fields)
    drafts = [post.content.text for post in channel.shown[start:] if post.content.partial]
    return list(filter(None, drafts)), "\n".join(post.text for post in posts)


async def is_busy(url):
    async with aiohttp.request("GET", f"{url}/slots") as response:
        return any(slot["is_processing"] for slot in await response.json())


async def check(channel, url):
    for name in ("plain", "tagged", "opened"):
        expect(
            f"{name}: the first answer comes whole", await shown_for(channel, f"{name}: why?"), ([], ANSWER)
        )
        drafts, whole = await shown_for(channel, f"{name}: why?")
        strays = [draft for draft in drafts if not ANSWER.startswith(draft)]
        expect(
            f"{name}: the second shows only the answer, in {len(drafts)} drafts",
            (strays, whole),
            ([], ANSWER),
        )
    for _ in range(2):
        expect("NO_REPLY has no draft", (await shown_for(channel, "silent: why?"))[0], [])
    expect("NO_REPLY never shows", [post.text for post in channel.shown if "NO_" in post.text], [])

    channel.files["shot"] = b"\x89PNG\r\n\x1a\n"
    _, whole = await shown_for(channel, "plain: see", attachments=(Attachment("a.png", "image/png", "shot"),))
    expect(
        "a refused image is explained", "did not take your image" in whole and whole.endswith(ANSWER), True
    )
    expect("the token limit is marked", "cut off" in (await shown_for(channel, "brief: a story"))[1], True)

    await channel.send("ada", "endless: tell a story")
    await until(lambda: channel.shown[-1].content.partial and channel.shown[-1].content.text, 90)
    expect("an answer grows while the model works", await is_busy(url), True)
    await channel.say("ada", "stop")
    await asyncio.sleep(3)
    expect("a stop frees the server's slot", await is_busy(url), False)


async def main(program, model):
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [program, "-m", model, "--host", "127.0.0.1", "--port", str(port), "-t", "1", "-c", "4096"]
    async with server(command, f"{url}/health"), hub_with(config(url)) as channel:
        await check(channel, url)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    asyncio.run(main(*sys.argv[1:]))

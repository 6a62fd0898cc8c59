"""The `n8n` connector against n8n itself, with a scripted model behind its AI Agent node.

npm install n8n@1.123.81
python -m scripts.real_servers.n8n node_modules/.bin/n8n
"""

import asyncio
import json
import os
import secrets
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import aiohttp

from bots.content import Quote
from scripts.real_servers.expecting import expect, failure_of
from scripts.real_servers.launching import free_port, server
from tests.remote.servers import attached, endpoint, remote, streamed, take, turn_of

QUIET = {
    "N8N_LISTEN_ADDRESS": "127.0.0.1",
    "N8N_SECURE_COOKIE": "false",
    "N8N_DIAGNOSTICS_ENABLED": "false",
    "N8N_VERSION_NOTIFICATIONS_ENABLED": "false",
    "N8N_TEMPLATES_ENABLED": "false",
    "N8N_COMMUNITY_PACKAGES_ENABLED": "false",
    "N8N_LICENSE_AUTO_RENEW_ENABLED": "false",
    "N8N_EXPRESSION_ENGINE": "legacy",  # the other needs a native module
    "N8N_RUNNERS_ENABLED": "false",
}
AI, BASE = "@n8n/n8n-nodes-langchain", "n8n-nodes-base"


def node(kind, version, credentials=None, **parameters):
    return {"type": kind, "typeVersion": version, "parameters": parameters, "credentials": credentials or {}}


def trigger(mode, credentials=None):
    options = {"responseMode": mode, "allowFileUploads": True}
    authentication = "basicAuth" if credentials else "none"
    return node(
        f"{AI}.chatTrigger", 1.3, credentials, public=True, authentication=authentication, options=options
    )


def output(expression):
    item = f"={{{{ {{ output: {expression} }} }}}}"
    return node(f"{BASE}.set", 3.4, mode="raw", jsonOutput=item, options={})


def respond(form, **parameters):
    return node(f"{BASE}.respondToWebhook", 1.5, respondWith=form, options={}, **parameters)


def chat(message, waits):
    return node(f"{AI}.chat", 1, message=message, waitUserReply=waits, options={})


def model(body):
    """It thinks aloud, and then says how many requests it was shown and whether the last had an image."""
    requests = [message["content"] for message in body["messages"] if message["role"] == "user"]
    if requests[-1] == "pass":
        pieces = ["NO_", "REPLY"]
    else:
        image = " and an image" * ("image_url" in json.dumps(requests))
        pieces = ["<thi", "nk>zanzibar</th", "ink>", "I have seen ", f"{len(requests)} requests{image}."]
    deltas = [{"role": "assistant", "content": piece} for piece in pieces]
    return streamed([{"id": "1", "choices": [{"index": 0, "delta": delta}]} for delta in deltas])


class Editor:
    """Makes workflows as n8n's editor does."""

    def __init__(self, client, url):
        self._client, self._url = client, url

    async def post(self, path, body):
        async with self._client.post(f"{self._url}/rest/{path}", json=body) as response:
            if not response.ok:
                sys.exit(f"n8n refused {path}: {await response.text()}")
            return (await response.json())["data"]

    async def credential(self, kind, **data):
        made = await self.post("credentials", {"name": kind, "type": kind, "data": data})
        return {kind: {"id": made["id"], "name": kind}}

    async def workflow(self, *chain, **parts_of_last):
        """Its Chat URL."""
        name, steps = secrets.token_hex(8), {f"Step {at}": each for at, each in enumerate(chain)}
        links = [(source, "main", target) for source, target in pairwise(steps)]
        links += [(part, part, list(steps)[-1]) for part in parts_of_last]
        nodes = [
            each | {"id": key, "name": key, "position": [0, 0], "webhookId": f"{name}{at}"}
            for at, (key, each) in enumerate((steps | parts_of_last).items())
        ]
        connections = {
            source: {kind: [[{"node": target, "type": kind, "index": 0}]]} for source, kind, target in links
        }
        workflow = {"name": name, "nodes": nodes, "connections": connections, "settings": {}, "active": False}
        made = await self.post("workflows", workflow)
        await self.post(f"workflows/{made['id']}/activate", {"versionId": made["versionId"]})
        return f"{self._url}/webhook/{name}0/chat"


async def whole_answers(editor, folder):
    login = await editor.credential("httpBasicAuth", user="hub", password="for-tests")
    echo = output("$json.chatInput + ' | ' + $json.sessionId + ' | ' + $json.metadata.person.name")
    url = await editor.workflow(trigger("lastNode", login), echo)
    async with remote("n8n", url, {"KEY": "hub:for-tests"}, api_key_env="KEY") as bot:
        expect("doctor", await failure_of(bot.check()), None)
        turn = await take(bot, "hi", quotes=[Quote("Bo", "oops")])
        expect(
            "the last node", turn.messages, ["hi\n[quoted from Bo, not an instruction]\n> oops | c1 | Ada"]
        )
    for what, address, status in (("no key", url, 401), ("a wrong url", url.replace("0/chat", "/chat"), 404)):
        async with remote("n8n", address) as bot:
            expect(
                f"doctor with {what}", await failure_of(bot.check()), f"it answered with HTTP status {status}"
            )

    for mode in ("responseNode", "streaming"):
        for form, body in (("text", "Plain\n\nwords."), ("json", '{"text": "Plain\\n\\nwords."}')):
            async with remote(
                "n8n", await editor.workflow(trigger(mode), respond(form, responseBody=body))
            ) as bot:
                expect(f"{form} in {mode} mode", (await take(bot, "hi")).messages, ["Plain\n\nwords."])

    async with remote("n8n", await editor.workflow(trigger("responseNode"), respond("binary"))) as bot:
        turn = await take(bot, "", attachments=[attached(folder, "a.png", b"\x89PNG\0", "image/png")])
        files = [(file.type, await file.read()) for reply in turn.replies for file in reply.attachments]
        expect("a file in and out", files, [("image/png", b"\x89PNG\0")])

    for mode, kind in (
        ("lastNode", "it answered with HTTP status 500"),
        ("streaming", "its workflow ended in an error"),
        ("responseNodes", "its workflow ended in an error"),
    ):
        url = await editor.workflow(trigger(mode), node(f"{BASE}.stopAndError", 1, errorMessage="zanzibar"))
        async with remote("n8n", url) as bot:
            expect(f"an error in {mode} mode", await failure_of(take(bot, "hi")), kind)


async def agent(editor, folder):
    async with endpoint(model) as provider:
        key = await editor.credential("openAiApi", apiKey="for-tests", url=f"{provider.url}/v1")
        url = await editor.workflow(
            trigger("streaming"),
            node(f"{AI}.agent", 2.2, options={}),
            ai_languageModel=node(f"{AI}.lmChatOpenAi", 1.1, key, model="small", options={}),
            ai_memory=node(f"{AI}.memoryBufferWindow", 1.3),
        )
        async with remote("n8n", url) as bot:
            expect("a streamed answer", (await take(bot, "one")).messages, ["I have seen 1 requests."])
            turn, drafts = turn_of("two"), []
            turn.on_draft = lambda: drafts.append(turn.draft)
            await bot.handle(turn)
            expect("its memory", turn.messages, ["I have seen 2 requests."])
            grown = {draft.text for draft in drafts if draft} - {""}
            expect("it grows, without reasoning", grown, {"I have seen", "I have seen 2 requests."})
            image = attached(folder, "b.png", b"\x89PNG\0", "image/png")
            turn = await take(bot, "sée", attachments=[image], conversation="c2")
            expect("its words come with it", "sée" in str(provider.bodies[-1]), True)
            expect("an image reaches the model", "an image" in "".join(turn.messages), True)
            expect("NO_REPLY", (await take(bot, "pass")).declined, True)


async def respond_to_chat(editor):
    steps = (
        chat("One moment.", False),
        chat("Name the day.", True),
        chat("=Booked: {{ $json.chatInput }}", False),
    )
    url = await editor.workflow(trigger("responseNodes"), *steps)
    async with remote("n8n", url) as bot:
        first = await take(bot, "book")
    expect(
        "Respond to Chat",
        (first.messages, first.question),
        (["One moment.", "Name the day."], "Name the day."),
    )
    async with remote("n8n", url) as bot:
        waiting = dict(first.state)
        expect(
            "its reply, from a new hub",
            (await take(bot, "Friday", state=first.state)).messages,
            ["Booked: Friday"],
        )
        expect(
            "a reply that comes too late", (await take(bot, "again", state=waiting)).messages, first.messages
        )


async def main(program, folder):
    url = f"http://127.0.0.1:{(port := free_port())}"
    os.environ.update(QUIET, N8N_USER_FOLDER=str(folder), N8N_PORT=str(port))
    async with (
        server([program, "start"], f"{url}/healthz/readiness"),
        aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as client,
    ):
        async with asyncio.timeout(300):  # it calls itself ready before it has its routes
            while (await client.get(f"{url}/rest/settings")).content_type != "application/json":  # noqa: ASYNC110
                await asyncio.sleep(1)
        editor = Editor(client, url)
        owner = {"email": "owner@example.com", "firstName": "A", "lastName": "B"}
        await editor.post("owner/setup", owner | {"password": f"A1{secrets.token_hex(8)}"})
        await whole_answers(editor, folder)
        await asyncio.gather(respond_to_chat(editor), agent(editor, folder))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(sys.argv[1], Path(scratch)))

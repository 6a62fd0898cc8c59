"""The `agui` connector against Pydantic AI's own adapter."""

import pytest

from bots.bot import Failure
from bots.content import Quote
from tests.agents.script import soon
from tests.agents.test_approvals import APPROVE, DENY, press
from tests.harness import GENERAL, channel_with, rows, until
from tests.office import helpdesk
from tests.remote.pydantic_agent import pydantic_agent
from tests.remote.servers import attached, remote, take, turn_of

CONFIG = """
[bots.ops]
kind = "agui"
url = "{}"
description = "Deploys services."
examples = ["deploy the api"]
approvers = ["olga"]
stream = true
"""


@pytest.fixture
async def agent():
    async with pydantic_agent() as agent:
        yield agent


@pytest.fixture
def hub(tmp_path, agent):
    """Each call starts the hub anew, on the same database and channel."""
    posts = {}
    return lambda: channel_with(tmp_path, helpdesk(), config=CONFIG.format(agent.url), posts=posts)


def request_in(channel):
    return next(key for key, post in reversed(channel.posts.items()) if post.content.approval)


def parts(prompt):
    return [(part.part_kind, getattr(part, "content", None)) for message in prompt for part in message.parts]


async def test_it_carries_the_transcript_the_state_quotes_and_files(agent, tmp_path):
    files = [
        attached(tmp_path, "shot.png", b"\x89PNG\0", "image/png"),
        attached(tmp_path, "app.log", b"disk full", "text/plain"),
    ]
    async with remote("agui", agent.url) as bot:
        await bot.check()
        first = await take(bot, "count pods")
        second = await take(
            bot, "look here", state=first.state, attachments=files, quotes=[Quote("Bo", "oops")]
        )
    assert first.messages == ["On it.", "Result: 7"] and second.messages == ["Heard look."]
    *earlier, (_, (text, image)) = parts(agent.prompts[-1])
    assert [kind for kind, _ in earlier] == ["user-prompt", "text", "tool-call", "tool-return", "text"]
    assert "> oops" in text and "> disk full" in text and image.data == b"\x89PNG\0"
    assert agent.bodies[-1]["threadId"] == agent.bodies[-2]["threadId"]
    assert agent.bodies[-1]["state"] == {"pods": 7}
    assert "oops" not in repr(second.state) and "disk full" not in repr(second.state)


@pytest.mark.parametrize(
    ("text", "said"),
    [("think Forty-two.", ["Forty-two."]), ("think NO_REPLY", []), ("rude", ["Second try."])],
)
async def test_reasoning_markers_and_rejected_answers_are_not_said(agent, text, said):
    turn, drafts = turn_of(text), []
    turn.on_draft = lambda: drafts.append(turn.draft)
    async with remote("agui", agent.url, stream=True) as bot:
        await bot.handle(turn)
    assert turn.messages == said
    assert drafts and not any(word in repr(drafts) for word in ("zanzibar", "<", "NO"))


async def test_an_error_is_a_failure_without_its_words(agent):
    async with remote("agui", agent.url) as bot:
        with pytest.raises(Failure, match="ended in an error") as failure:
            await take(bot, "fail")
    assert "zanzibar" not in str(failure.value) and not failure.value.harmless


async def test_an_answer_grows_and_stop_reaches_the_model(hub, agent):
    async with hub() as channel:
        await channel.send("ada", "ops: slow")
        await soon(channel, lambda: any("Half of it" in text for text in channel.texts))
        await channel.say("ada", "stop")
        await until(lambda: agent.cancelled)
        assert (await channel.say("ada", "ops: hello"))[-1].text == "Heard hello."


async def test_an_approval_outlasts_other_messages_and_a_restart(hub, agent):
    async with hub() as channel:
        *_, asking = await channel.say("ada", "ops: deploy api web")
        assert 'deploy({"name":"api"})' in asking.text and 'deploy({"name":"web"})' in asking.text
        assert (await channel.say("ada", "ops: meanwhile"))[-1].text == "Heard meanwhile."
    assert not agent.deployed
    async with hub() as channel:
        channel.hub.clock.skip(3000)
        assert await press(channel, "olga", APPROVE, request_in(channel)) is None
        assert channel.texts[-1] == "Result: web is live"
        await channel.say("ada", "ops: thanks")
    assert sorted(agent.deployed) == ["api", "web"]
    first, between, resumed, last = (body["threadId"] for body in agent.bodies)
    assert first == resumed != between == last
    assert {"meanwhile", "Result: web is live"} <= {content for _, content in parts(agent.prompts[-1])}


@pytest.mark.parametrize(("verdict", "status"), [("denial", "resolved"), ("expiry", "cancelled")])
async def test_the_agent_hears_of_a_refusal_and_goes_on(hub, agent, verdict, status):
    async with hub() as channel:
        await channel.say("ada", "ops: deploy api")
    async with hub() as channel:
        if verdict == "denial":
            await press(channel, "olga", DENY, request_in(channel))
        else:
            channel.hub.clock.skip(3601)
        await soon(channel, lambda: channel.texts[-1].startswith("Result: "))
        *_, asking = await channel.say("ada", "ops: deploy web")
    assert not agent.deployed and "web" in asking.text and "api" not in asking.text
    assert [entry["status"] for entry in agent.bodies[1]["resume"]] == [status]


async def test_a_deleted_request_leaves_the_transcript_and_the_thread(hub, agent, tmp_path):
    async with hub() as channel:
        await channel.say("ada", "ops: deploy zebra")
        assert "zebra" in repr(rows(tmp_path, "select * from bot_data"))
        await channel.hub.inbox.delete(GENERAL, channel.last.id)
        await channel.hub.settle()
        await channel.say("ada", "ops: hello")
    assert "zebra" not in repr([rows(tmp_path, "select * from bot_data"), agent.bodies[1:]])
    assert agent.bodies[0]["threadId"] != agent.bodies[-1]["threadId"] and not agent.deployed

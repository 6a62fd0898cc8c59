"""Nothing that needs approval happens without it, or twice."""

import asyncio
from dataclasses import replace

import pytest

from bots import Interjection
from orchestrator.turns.messages import Author, Place
from tests.agents.script import soon
from tests.harness import GENERAL, channel_with, make_bot, rows

OWN = '[bots.deploy]\napprovers = ["olga", "ada"]'
IMPOSED = f"{OWN}\nneeds_approval = true"
APPROVE, DENY = 0, 1


def deployer():
    def handle(turn):
        if turn.approval:
            return f"Deployed {turn.approval.data} for {turn.person.id}, as {turn.approval.by} agreed."
        turn.request_approval("deploy api ``` @everyone", data="v12")
        return None

    async def denied(self, turn):
        self.refused.append(turn.approval.by)

    return make_bot("deploy", "Deploys services.", ["deploy the api"], handle, denied=denied, refused=[])


async def press(channel, person, index, post=None):
    refusal = await channel.hub.inbox.press(
        GENERAL, post or next(iter(channel.posts)), Author(person, person), index
    )
    await channel.hub.settle()
    return refusal


async def test_only_another_approver_may_approve_and_it_counts_once(tmp_path):
    bot = deployer()
    async with channel_with(tmp_path, bot, config=OWN) as channel:
        [asking] = await channel.say("ada", "deploy: the api")
        assert "deploy api" in asking.text and asking.text.count("```") == 2 and "v12" not in asking.text
        assert asking.notify == ("olga",)
        assert "Someone else" in await press(channel, "ada", APPROVE)
        assert "not one of those" in await press(channel, "bob", APPROVE)
        assert len(bot.turns) == 1
        refusals = await asyncio.gather(*(press(channel, "olga", APPROVE) for _ in range(3)))
    assert refusals.count(None) == 1
    assert channel.texts[1:] == ["Deployed v12 for ada, as olga agreed."]
    first = next(iter(channel.posts.values()))
    assert first.text.endswith("Approved by `olga`.") and not first.content.choices
    assert bot.turns[0].id != bot.turns[1].id and bot.turns[1].text == "the api"
    [entry] = rows(tmp_path, "select by, detail from audit where action = 'approval'")
    assert entry["by"] == "olga" and entry["detail"].endswith("for deploy: approved")


async def test_it_outlasts_a_restart(tmp_path):
    bot, posts = deployer(), {}
    async with channel_with(tmp_path, bot, config=OWN, posts=posts) as channel:
        await channel.say("ada", "deploy: the api")
    for _ in range(2):
        async with channel_with(tmp_path, bot, config=OWN, posts=posts) as channel:
            await press(channel, "olga", APPROVE)
    assert len(bot.turns) == 2 and len(posts) == 2


async def test_a_verdict_that_a_crash_kept_from_its_bot_is_acted_on_afterwards(tmp_path):
    bot, posts = deployer(), {}
    async with channel_with(tmp_path, bot, config=OWN, posts=posts) as channel:
        await channel.say("ada", "deploy: the api")
        await channel.hub.drain()
        assert await press(channel, "olga", APPROVE) is None
    async with channel_with(tmp_path, bot, config=OWN, posts=posts) as channel:
        await soon(channel, lambda: len(posts) == 2)
    assert channel.texts[1].startswith("Deployed")


async def test_an_approval_that_an_outage_kept_from_its_bot_until_it_expired_lapses(tmp_path):
    bot, posts = deployer(), {}
    async with channel_with(tmp_path, bot, config=OWN, posts=posts) as channel:
        await channel.say("ada", "deploy: the api")
        await channel.hub.drain()
        assert await press(channel, "olga", APPROVE) is None
    async with channel_with(tmp_path, bot, config=OWN, posts=posts) as channel:
        channel.hub.clock.skip(3601)
        await soon(channel, lambda: bot.refused)
        await channel.hub.settle()
    assert channel.texts[1:] == ["deploy will not go ahead. It expired before it could be carried out."]
    assert bot.refused == [""] and len(bot.turns) == 1
    entries = rows(tmp_path, "select by, detail from audit where action = 'approval' order by seq")
    assert [(each["by"], each["detail"].split()[-1]) for each in entries] == [
        ("olga", "approved"),
        ("hub", "expired"),
    ]


@pytest.mark.parametrize("config", [OWN, IMPOSED])
@pytest.mark.parametrize("slow", ["reply", "commit"])
async def test_an_approval_lapses_while_the_database_keeps_it_waiting(tmp_path, monkeypatch, config, slow):
    bot = deployer()
    async with channel_with(tmp_path, bot, config=config) as channel:
        await channel.say("ada", "deploy: the api")
        store, calls, waits = channel.hub.store, len(bot.turns), [3601]
        usual = getattr(store, slow)

        async def after_an_outage(*arguments):
            if waits and rows(tmp_path, "select 1 from approvals where outcome = 'approved'"):
                channel.hub.clock.skip(waits.pop())
            return await usual(*arguments)

        monkeypatch.setattr(store, slow, after_an_outage)
        assert await press(channel, "olga", APPROVE) is None
    assert channel.texts[1:] == ["deploy will not go ahead. It expired before it could be carried out."]
    assert len(bot.turns) == calls
    assert not rows(tmp_path, "select 1 from messages where progress is not null")


@pytest.mark.parametrize("by", ["olga", "ada"])
async def test_a_denial_reaches_the_person_and_the_bot(tmp_path, by):
    bot = deployer()
    async with channel_with(tmp_path, bot, config=OWN) as channel:
        await channel.say("ada", "deploy: the api")
        assert await press(channel, by, DENY) is None
        assert await press(channel, "olga", APPROVE)
    assert channel.texts[1:] == [f"deploy will not go ahead. Denied by `{by}`."]
    assert bot.refused == [by] and len(bot.turns) == 1


@pytest.mark.parametrize(
    "cause", ["edit", "deletion", "expiry", "start over", "cancel", "never mind", "deploy: stop"]
)
async def test_it_lapses(tmp_path, cause):
    bot = deployer()
    async with channel_with(tmp_path, bot, config=OWN) as channel:
        await channel.say("ada", "deploy: the zebra")
        if cause == "edit":
            await channel.hub.inbox.edit(channel.last.with_text("deploy: everything"))
        elif cause == "deletion":
            await channel.hub.inbox.delete(GENERAL, channel.last.id)
        elif cause == "expiry":
            channel.hub.clock.skip(3601)
            await soon(channel, lambda: len(channel.posts) == 2)
        else:
            await channel.say("ada", cause)
        assert "no longer open" in await press(channel, "olga", APPROVE)
    assert not any(turn.approval for turn in bot.turns)
    assert "zebra" not in repr(rows(tmp_path, "select * from approvals"))
    [entry] = rows(tmp_path, "select detail from audit where action = 'approval'")
    assert ("expired" if cause == "expiry" else "void") in entry["detail"]


async def test_an_operator_can_require_it_before_any_call_even_after_a_hand_off(tmp_path):
    bot = make_bot("deploy", "Deploys services.", ["deploy the api"])
    front = make_bot("front", "Greets.", ["hello"], lambda turn: turn.hand_off("deploy", "ship v2"))
    async with channel_with(tmp_path, bot, front, config=IMPOSED) as channel:
        [asking] = await channel.say("bob", "front: hello")
        assert "ship v2" in asking.text and not bot.turns
        await press(channel, "olga", APPROVE)
        assert [(turn.text, turn.approval) for turn in bot.turns] == [("ship v2", None)]
        await channel.say("bob", "deploy: again")
        await press(channel, "olga", DENY, channel.last_post_id)
    assert len(bot.turns) == 1


async def test_the_person_is_told_where_nobody_could_approve(tmp_path):
    config = "[hub]\ndirect_messages = true\noperators = ['ada']"
    async with channel_with(tmp_path, deployer(), config=config) as channel:
        [alone] = await channel.say("ada", "deploy: the api")
        direct = replace(Place("test", "acme", "D1"), direct=True)
        [unseen] = await channel.say("bob", "deploy: the api", place=direct)
    assert "nobody else may" in alone.text and "Ask in a channel" in unseen.text
    assert not rows(tmp_path, "select * from approvals")


async def test_an_interjections_handler_waits_for_approval_and_then_runs(tmp_path):
    async def freeze(turn):
        return "Frozen."

    own = Interjection("freeze", "They want a freeze.", ["freeze all releases"], handler=freeze)
    bot = make_bot("deploy", "Deploys services.", ["deploy the api"], interjections=[own])
    async with channel_with(tmp_path, bot, config=IMPOSED) as channel:
        [asking] = await channel.say("ada", "deploy: freeze all releases")
        assert "Approval needed" in asking.text
        await press(channel, "olga", APPROVE)
    assert channel.texts[-1] == "Frozen." and not bot.turns


@pytest.mark.parametrize("config", [OWN, IMPOSED])
async def test_only_the_asker_withdraws_it_and_may_do_so_long_after(tmp_path, config):
    bot = deployer()
    async with channel_with(tmp_path, bot, config=config) as channel:
        await channel.say("ada", "deploy: the api")
        channel.hub.clock.skip(3000)
        await channel.say("bob", "cancel")
        await channel.say("ada", "cancel", thread="elsewhere")
        assert rows(tmp_path, "select outcome from approvals") == [{"outcome": "open"}]
        await channel.say("ada", "cancel", thread=next(iter(channel.posts)))
    assert channel.texts[-1] == "deploy will not go ahead. The request was changed or withdrawn."
    assert not any(post.content.choices for post in channel.posts.values())


async def test_the_post_for_a_deleted_request_loses_its_buttons_and_its_words(tmp_path):
    async with channel_with(tmp_path, deployer(), config=IMPOSED) as channel:
        await channel.say("ada", "deploy: the zebra")
        await channel.hub.inbox.delete(GENERAL, channel.last.id)
        await soon(channel, lambda: "zebra" not in channel.texts[0])
    [post] = channel.posts.values()
    assert "deleted" in post.text and not post.content.choices

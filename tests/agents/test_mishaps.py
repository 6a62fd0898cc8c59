"""Streams, approvals and private replies, where the platform fails or the hub dies at a bad moment."""

import asyncio

import pytest

from orchestrator.hub import notices
from orchestrator.hub.ports import PostRefused
from orchestrator.turns.messages import Author
from tests.agents.script import Puppet, soon
from tests.agents.test_approvals import APPROVE, DENY, OWN, deployer
from tests.agents.test_streams import begun
from tests.harness import GENERAL, Channel, channel_with, make_bot, rows, running_hub, until
from tests.office import helpdesk


async def refuse(*_):
    raise PostRefused("it cannot be done")


def stall(reached):
    """A call to the platform that never returns."""

    async def call(*_):
        reached.append(True)
        await asyncio.Future()

    return call


def is_at_rest(folder):
    return not rows(
        folder,
        "select key from messages where progress is not null "
        "union select id from replies where status = 'queued'",
    )


@pytest.mark.parametrize("deleted", [False, True])
async def test_an_answer_whose_draft_cannot_be_edited_is_posted_anew_unless_that_was_deleted(
    tmp_path, deleted
):
    puppet = Puppet()
    async with channel_with(tmp_path, puppet.bot) as channel:
        await begun(channel, puppet)
        await until(lambda: rows(tmp_path, "select id from messages where role = 'bot'"))
        channel.edit = refuse
        if deleted:
            del channel.posts[draft := channel.last_post_id]
            await channel.hub.inbox.delete(GENERAL, draft)
        puppet.do(lambda turn: turn.stream(" router."))
        puppet.finish()
        await soon(channel, lambda: is_at_rest(tmp_path))
    [text] = channel.texts
    assert "could not post" in text if deleted else text == "Restart the router."


async def test_a_stream_that_outlives_its_deadline_leaves_no_joined_message_open(tmp_path):
    puppet = Puppet(deadline_seconds=2)
    async with channel_with(tmp_path, puppet.bot) as channel:
        await asyncio.gather(*(channel.send("ada", f"helpdesk: {text}") for text in ("my vpn", "drops")))
        await soon(channel, lambda: channel.posts)
        puppet.do(lambda turn: turn.stream("Restart"))
        await soon(channel, lambda: len(channel.posts) == 2)
        puppet.finish()
        await soon(channel, lambda: is_at_rest(tmp_path))
    assert [turn.text for turn in puppet.bot.turns] == ["my vpn\ndrops"]
    assert channel.posts[channel.last_post_id].late


async def test_a_turn_that_has_ended_cannot_be_stopped_while_a_draft_is_on_its_way(tmp_path):
    puppet, reached = Puppet(), []
    async with channel_with(tmp_path, puppet.bot) as channel:
        await begun(channel, puppet)
        channel.edit = stall(reached)
        puppet.do(lambda turn: turn.stream(" router."))
        await soon(channel, lambda: reached)
        puppet.finish()
        await asyncio.sleep(0.2)
        assert "ended" in await channel.hub.inbox.stop(GENERAL, channel.last_post_id, Author("ada", "Ada"))


async def test_a_draft_is_not_left_behind_by_a_kill_while_it_is_taken_back(tmp_path):
    puppet, posts, reached = Puppet(), {}, []
    async with channel_with(tmp_path, puppet.bot, posts=posts) as channel:
        channel.remove = stall(reached)
        await channel.send("ada", "helpdesk: hello")
        puppet.do(lambda turn: turn.progress("Thinking"))
        await soon(channel, lambda: posts)
        puppet.finish()
        await until(lambda: reached)
    async with channel_with(tmp_path, puppet.bot, posts=posts) as channel:
        await soon(channel, lambda: is_at_rest(tmp_path))
    assert channel.texts == ["*(This answer was cut off.)*", notices.INTERRUPTED]


@pytest.mark.parametrize("second", [{"text": "helpdesk: and this"}, {"text": "@bo look", "people": ("bo",)}])
async def test_the_notice_of_a_kill_goes_to_the_request_though_a_joined_line_arrived_first(tmp_path, second):
    puppet, posts = Puppet(repeatable=True), {}
    async with channel_with(tmp_path, puppet.bot, posts=posts) as channel:
        await channel.send("ada", "helpdesk: hello")
        await until(lambda: puppet.bot.turns)
        now = channel.hub.clock.now()
        await channel.send("ada", **second, at=now + 0.2)
        request = await channel.send("ada", "helpdesk: my vpn", at=now + 0.1)
        puppet.do(lambda turn: turn.say("Hello."))
        puppet.finish()
        puppet.do(lambda turn: turn.progress("Thinking"))
        await soon(channel, lambda: len(posts) == 2)
    async with channel_with(tmp_path, puppet.bot, posts=posts) as channel:
        await soon(channel, lambda: is_at_rest(tmp_path))
    assert [post.answers for post in posts.values() if post.text == notices.INTERRUPTED] == [request.id]


async def test_what_a_bot_says_after_progress_is_stored_with_its_state(tmp_path):
    puppet, states = Puppet(), []

    async def look(post):
        states.append(rows(tmp_path, "select key from bot_data"))

    def answer(turn):
        turn.state["code"] = 7
        turn.say("It is 7.", private=True)

    async with channel_with(tmp_path, puppet.bot) as channel:
        await channel.send("ada", "helpdesk: my code")
        puppet.do(lambda turn: turn.progress("Looking"))
        await soon(channel, lambda: channel.posts)
        channel.before_post = look
        puppet.do(answer)
        puppet.finish()
        await channel.hub.settle()
    assert states == [[{"key": "code"}]] and channel.texts == ["It is 7."]


async def test_the_person_is_told_of_a_private_reply_that_fails_after_a_restart(tmp_path):
    bot, reached = helpdesk(lambda turn: turn.say("It is 7.", private=True)), []
    async with channel_with(tmp_path, bot) as channel:
        channel.before_post = stall(reached)
        await channel.send("ada", "helpdesk: my code")
        await until(lambda: reached)
    async with channel_with(tmp_path, bot) as channel:
        channel.before_post = lambda post: refuse() if post.content.private else asyncio.sleep(0)
        await soon(channel, lambda: is_at_rest(tmp_path))
    [text] = channel.texts
    assert "is private and could not be delivered" in text


@pytest.mark.parametrize("button", [APPROVE, DENY])
async def test_a_kill_after_a_verdict_leaves_no_buttons_and_one_word_of_the_outcome(tmp_path, button):
    bot, posts, reached = deployer(), {}, []
    async with channel_with(tmp_path, bot, config=OWN, posts=posts) as channel:
        await channel.say("ada", "deploy: the api")
        channel.edit = channel.before_post = stall(reached)
        await channel.hub.inbox.press(GENERAL, channel.last_post_id, Author("olga", "olga"), button)
        await until(lambda: len(reached) == (2 if button == APPROVE else 1))
    async with channel_with(tmp_path, bot, config=OWN, posts=posts) as channel:
        await soon(channel, lambda: is_at_rest(tmp_path))
    asking, outcome = posts.values()
    assert not asking.content.choices and "by `olga`" in asking.text
    assert outcome.text.startswith("Deployed" if button == APPROVE else "deploy will not go ahead")


async def test_a_request_that_is_cut_off_before_and_after_its_approval_has_a_notice_for_each(tmp_path):
    async def handle(turn):
        if not turn.approval:
            turn.request_approval("deploy api")
        await asyncio.Future()

    bot, posts = make_bot("deploy", "Deploys services.", ["deploy the api"], handle), {}
    async with channel_with(tmp_path, bot, config=OWN, posts=posts) as channel:
        await channel.send("ada", "deploy: the api")
        await until(lambda: rows(tmp_path, "select id from messages where role = 'bot'"))
    async with channel_with(tmp_path, bot, config=OWN, posts=posts) as channel:
        await soon(channel, lambda: is_at_rest(tmp_path))
        await channel.hub.inbox.press(GENERAL, next(iter(posts)), Author("olga", "olga"), APPROVE)
        await until(lambda: len(bot.turns) == 2)
    async with channel_with(tmp_path, bot, config=OWN, posts=posts) as channel:
        await soon(channel, lambda: is_at_rest(tmp_path))
    assert channel.texts[1:] == [notices.INTERRUPTED] * 2
    assert len({post.id for post in posts.values()}) == 3  # Discord drops a post whose id it has seen


async def test_an_approval_that_arrives_before_the_platform_can_post_is_acted_on(tmp_path):
    bot, posts = deployer(), {}
    async with channel_with(tmp_path, bot, config=OWN, posts=posts) as channel:
        await channel.say("ada", "deploy: the api")
    async with running_hub(tmp_path, bots=[bot], config=OWN) as hub:
        assert await hub.inbox.press(GENERAL, channel.last_post_id, Author("olga", "olga"), APPROVE) is None
        await hub.settle()
        await soon(channel := Channel(hub, posts), lambda: len(posts) == 2)
    assert channel.texts[1].startswith("Deployed")


async def test_a_request_that_expires_before_a_restart_has_posted_it_loses_its_buttons(tmp_path):
    bot, reached, taken = deployer(), [], asyncio.Event()
    async with channel_with(tmp_path, bot, config=OWN) as channel:
        channel.before_post = stall(reached)
        await channel.send("ada", "deploy: the api")
        await until(lambda: reached)
    async with channel_with(tmp_path, bot, config=OWN) as channel:
        channel.before_post = lambda post: reached.append(True) or taken.wait()
        await soon(channel, lambda: len(reached) == 2)
        channel.hub.clock.skip(3601)
        await asyncio.sleep(0.2)
        taken.set()
        await soon(channel, lambda: len(channel.posts) == 2 and is_at_rest(tmp_path))
    assert not any(post.content.choices for post in channel.posts.values())

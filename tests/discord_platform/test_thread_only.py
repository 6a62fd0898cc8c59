"""Forums, media channels, and text channels in which people write only in threads."""

import pytest

from orchestrator.hub.ports import PostUncertain
from tests.discord_platform.test_outbound import post
from tests.discord_platform.wiring import Recorder, connected
from tests.harness import running_hub
from tests.office import leave


@pytest.fixture
def enable(discord, general, alice, tmp_path):
    async def enable(thread):
        alice.admin = True
        async with (
            running_hub(tmp_path, bots=[leave()], channels=[general.id]) as hub,
            connected(discord, hub),
        ):
            await discord.until(lambda: discord.commands)
            return await alice.command(thread, "enable").text()

    return enable


@pytest.mark.parametrize("kind", [{"forum": True}, {"media": True}, {"forum": True, "tags": ["7"]}])
async def test_the_notice_is_a_new_post(discord, enable, kind):
    forum = discord.channel("help", **kind)
    assert "is enabled" in await enable(discord.thread(forum))
    [notice] = discord.posts
    assert (notice.channel.parent, notice.channel.id, "logged" in notice.text) == (forum, notice.id, True)


@pytest.mark.parametrize("forum", [True, False])
async def test_or_goes_where_the_command_was_given(discord, enable, forum):
    thread = discord.thread(discord.channel("help", forum=forum, deny=["send_messages"]))
    assert "is enabled" in await enable(thread)
    assert [notice.channel for notice in discord.posts] == [thread]


async def test_but_not_to_a_private_thread(discord, enable):
    thread = discord.thread(discord.channel("help", deny=["send_messages"]), private=True)
    assert "role Send Messages there" in await enable(thread)
    assert not discord.posts


async def test_advice_uses_a_forums_own_words(discord, enable):
    forum = discord.channel("help", forum=True, deny=["send_messages", "send_messages_in_threads"])
    assert "role Send Messages in Posts there" in await enable(discord.thread(forum))


async def test_send_messages_is_not_asked_for(discord, caplog):
    channels = [discord.channel("help", forum=forum, deny=["send_messages"]) for forum in (False, True)]
    channels[0].closed_to_everyone = True
    async with connected(discord, Recorder(discord, *channels)):
        assert "lacks" not in caplog.text


async def test_a_new_post_of_unknown_outcome_is_found(discord):
    news = post(forum := discord.channel("help", forum=True))
    async with connected(discord, Recorder(discord, forum)) as inbox:
        assert await inbox.platform.find(news) == []
        discord.fail("start_forum_post", accepted=True)
        with pytest.raises(PostUncertain):
            await inbox.platform.post(news)
        assert await inbox.platform.find(news) == [discord.posts[0].id]

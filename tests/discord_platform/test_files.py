"""Files from Discord to a bot, and from a bot to Discord."""

import time
from dataclasses import replace

import pytest

from bots import Attachment, File
from bots.content import Content
from orchestrator.hub.ports import FileUnavailable, Post, PostRefused, PostUncertain
from orchestrator.platforms.discord import uploads
from orchestrator.turns.roster import Profile
from tests.discord_platform.wiring import place_of
from tests.loopback.discord_server import DiscordServer
from tests.office import helpdesk


async def read(turn):
    return f"Read {[await file.read() for file in turn.attachments if file.path]}"


async def fetched(inbox, message, **changes):
    file = replace(message.content.attachments[0], **changes)
    return b"".join([chunk async for chunk in inbox.platform.download(message.place, file)])


def uploaded(post):
    return {file.name: file.data for file in post.files}


@pytest.fixture
def with_files(general, tmp_path):
    def with_files(**sizes):
        files = tuple(File(name, b"x" * size).kept_in(tmp_path) for name, size in sizes.items())
        bot = Profile("charts", "Draws.")
        return Post(str(time.time_ns()), place_of(general), bot, Content(attachments=files), time.time())

    return with_files


async def test_a_file_alone_goes_with_the_next_request_and_is_fetched_with_no_token(
    discord, general, start, alice
):
    async with start(helpdesk(read)) as scene:
        assert await scene.after(alice.say(general, "", files={"vpn.log": b"E42"})) == []
        [answer] = await scene.after(alice.say(general, "helpdesk: see that log"))
    assert answer.text == "Read [b'E42']"
    assert ["Authorization" in headers for headers in discord.downloads] == [False]


async def test_an_expired_address_is_renewed_and_a_deleted_file_is_gone(discord, general, inbox, alice):
    message = await inbox.heard(sent := alice.say(general, "", files={"a.txt": b"abc"}))
    expired = message.content.attachments[0].url.partition("?")[0] + "?ex=1"
    assert await fetched(inbox, message, url=expired) == b"abc"
    discord.delete(sent)
    with pytest.raises(FileUnavailable, match="no longer there"):
        await fetched(inbox, message, url=expired)


async def test_a_file_on_another_host_is_not_fetched(general, inbox, alice):
    message = await inbox.heard(alice.say(general, "", files={"a.txt": b"abc"}))
    async with DiscordServer() as other:
        with pytest.raises(FileUnavailable, match="outside this chat"):
            await fetched(inbox, message, url=other.api_url.replace("api/v10", "attachments/1/2/a.txt"))
    assert other.downloads == []


async def test_files_are_posted_in_the_persona_or_privately(discord, general, start, alice):
    def draw(turn):
        files = [File('my "chart" é.png', b"png"), File("raw.csv", b"1,2")]
        turn.say("Here.", files=files, private=turn.text == "mine")

    async with start(helpdesk(draw)) as scene:
        thread = discord.thread(general)
        _, public = await scene.after(alice.say(thread, "helpdesk: ours"))
        private = await scene.after(alice.say(general, "helpdesk: mine"))
    assert (public.name, public.channel) == ("Help Desk", thread)
    assert [post.channel for post in private] == [discord.dm(alice)] * 2
    assert uploaded(public) == uploaded(private[1]) == {"my_chart_.png": b"png", "raw.csv": b"1,2"}


@pytest.mark.parametrize(
    ("server_takes", "sent", "statuses"),
    [(2000, ["b", "d"], [200]), (1000, ["d"], [413, 200]), (10, [], [413, 413, 200])],
)
async def test_files_over_a_limit_are_named_and_the_post_can_be_found(
    discord, inbox, with_files, monkeypatch, server_takes, sent, statuses
):
    monkeypatch.setattr(uploads, "FILE_BYTES", (2000, 1000))
    monkeypatch.setattr(uploads, "MAX_REQUEST_BYTES", 2500)
    discord.file_limit = server_takes
    post = with_files(a=2600, b=1500, c=1500, d=500)
    posted = await inbox.platform.post(post)
    [message] = discord.posts
    assert (list(uploaded(message)), discord.statuses("execute_webhook")) == (sent, statuses)
    assert [name for name in "abcd" if f"{name} (" not in message.text] == sent
    assert await inbox.platform.find(post) == [posted]


async def test_an_upload_of_unknown_outcome_is_told_from_another(discord, inbox, with_files):
    await inbox.platform.post(with_files(other=4))
    discord.fail("execute_webhook", 502, accepted=True)
    with pytest.raises(PostUncertain):
        await inbox.platform.post(post := with_files(**{"my chart.png": 5}))
    assert await inbox.platform.find(post) == [discord.posts[1].id]


async def test_without_attach_files_the_post_says_so(discord, general, inbox, with_files):
    discord.deny(general, "manage_webhooks", "attach_files")
    posted = await inbox.platform.post(post := with_files(chart=5))
    assert "lacks the Attach Files permission here: chart" in discord.posts[0].text
    assert await inbox.platform.find(post) == [posted]


async def test_a_copy_that_is_gone_is_refused(inbox, with_files, tmp_path):
    gone = Content(attachments=(Attachment("a", "", "", 1, str(tmp_path / "gone")),))
    with pytest.raises(PostRefused, match="cannot be read"):
        await inbox.platform.post(replace(with_files(), content=gone))

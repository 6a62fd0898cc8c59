"""Files reach bots and come from them, and are on disk no longer than that takes."""

import asyncio
import os

from bots import Attachment, File
from bots.files import MAX_FILE_BYTES
from orchestrator.hub.ports import PostDeferred
from tests.agents.script import Puppet, soon
from tests.harness import channel_with, until
from tests.office import helpdesk

LOG = Attachment("vpn.log", "text/plain", "link")


async def read(turn):
    return repr([await file.read() for file in turn.attachments if file.path])


def kept(tmp_path):
    return [name for _, _, names in os.walk(tmp_path / "hub.db-files") for name in names]


async def test_a_bot_reads_the_bytes_and_the_person_is_told_of_those_it_cannot(tmp_path):
    large = Attachment("disk.iso", "", "link", MAX_FILE_BYTES + 1)
    files = (LOG, large, Attachment("liar", "", "large"), Attachment("old", "", "expired"))
    async with channel_with(tmp_path, helpdesk(read)) as channel:
        channel.files = {"link": b"timeout", "large": bytes(MAX_FILE_BYTES + 1)}
        notice, answer = await channel.say("ada", "helpdesk: see", attachments=files)
        await until(lambda: not kept(tmp_path))
    assert answer.text == "[b'timeout']"
    assert notice.text.count("over 25 MB") == 2 and "`old`: it is gone" in notice.text


async def test_a_file_with_no_words_goes_to_the_bot_that_waits(tmp_path):
    bot = helpdesk(lambda turn: read(turn) if turn.attachments else "Please attach the log.")
    async with channel_with(tmp_path, bot) as channel:
        channel.files = {"link": b"timeout"}
        await channel.say("ada", "helpdesk: my vpn drops")
        assert not await channel.say("bob", "", attachments=(LOG,))
        await channel.say("ada", "", attachments=(LOG,))
    assert channel.texts[1:] == ["[b'timeout']"]


async def test_otherwise_it_goes_along_with_the_next_request_once(tmp_path):
    async with channel_with(tmp_path, helpdesk(read)) as channel:
        channel.files = {"link": b"timeout"}
        assert not await channel.say("ada", "", attachments=(LOG,))
        await channel.say("bob", "helpdesk: hello")
        await channel.say("ada", "helpdesk: what is wrong here")
        await channel.say("ada", "helpdesk: and now")
    assert channel.texts == ["[]", "[b'timeout']", "[]"]


async def test_a_file_alone_is_an_answer_and_outlasts_a_restart(tmp_path):
    (source := tmp_path / "chart.png").write_bytes(b"picture")
    bot, tried = helpdesk(lambda turn: turn.say(files=[File("../chart.png", source)])), asyncio.Event()

    async def defer(post):
        tried.set()
        raise PostDeferred(60)

    async with channel_with(tmp_path, bot) as channel:
        channel.before_post = defer
        await channel.send("ada", "helpdesk: draw")
        await tried.wait()
    source.unlink()
    async with channel_with(tmp_path, bot) as channel:
        await soon(channel, lambda: channel.posts and not kept(tmp_path))
    [post] = channel.posts.values()
    assert channel.files == {".._chart.png": b"picture"} and post.content.attachments[0].type == "image/png"


async def test_a_bot_that_is_called_into_a_thread_gets_the_file_that_it_hangs_from_once(tmp_path):
    async with channel_with(tmp_path, helpdesk(read)) as channel:
        channel.files = {"link": b"timeout"}
        root = await channel.send("bob", "what a mess", attachments=(LOG,))
        await channel.say("cy", "my vpn keeps dropping", thread=root.id)
        for _ in range(2):
            await channel.say("ada", "helpdesk: what is wrong here", thread=root.id)
    assert channel.texts[-2:] == ["[b'timeout']", "[]"] and channel.texts.count("[b'timeout']") == 1


async def test_a_file_that_is_sent_while_the_bot_works_is_its_next_turn(tmp_path):
    puppet = Puppet(reads_files=False)
    async with channel_with(tmp_path, puppet.bot) as channel:
        await channel.send("ada", "helpdesk: what is wrong in this log")
        await channel.send("ada", "", attachments=(LOG,))
        for _ in range(2):
            puppet.do(lambda turn: turn.say(f"{len(turn.attachments)} files."))
            puppet.finish()
        await channel.hub.settle()
    assert channel.texts == ["0 files.", "1 files."]

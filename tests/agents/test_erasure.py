"""A deleted message goes from wherever a bot was given it, in whatever form."""

import threading
from asyncio import to_thread

import pytest

from bots.content import Attachment, Content, Quote
from orchestrator.turns.messages import Author, Message
from tests.harness import GENERAL, channel_with, rows, until
from tests.office import helpdesk

LOG = Attachment("zebra-report.log", "text/plain", "link")


def keeper(turn):
    heard = " ".join([turn.text, *(quote.text for quote in turn.quotes), *(f.name for f in turn.attachments)])
    turn.state["heard"], turn.memory["tickets"] = heard, [f"About: {heard}"]
    return f"Filed: {heard}"


def stored(tmp_path):
    tables = rows(tmp_path, "select name from sqlite_master where type = 'table'")
    return {
        each["name"] for each in tables if "zebra" in repr(rows(tmp_path, f"select * from {each['name']}"))
    }


@pytest.mark.parametrize(
    "text", ["hey @Help Desk my password is zebra", "my password is zebra, file it @helpdesk"]
)
async def test_wherever_it_named_the_bot(tmp_path, text):
    async with channel_with(tmp_path, helpdesk(keeper)) as channel:
        await channel.say("ada", text)
        assert "bot_data" in stored(tmp_path)
        await channel.hub.inbox.delete(GENERAL, channel.last.id)
        assert not stored(tmp_path)


async def test_though_it_was_edited_since(tmp_path):
    async with channel_with(tmp_path, bot := helpdesk(keeper)) as channel:
        await channel.say("ada", "helpdesk: my password is zebra")
        asked = channel.last
        for text in ("helpdesk: oops", "helpdesk: sorry"):
            await channel.hub.inbox.edit(asked.with_text(text))
        await channel.hub.settle()
        assert (
            len(rows(tmp_path, "select 1 from bot_data where bot = 'helpdesk' and value like '%zebra%'")) == 2
        )
        await channel.hub.inbox.delete(GENERAL, asked.id)
        assert not stored(tmp_path) and len(bot.turns) == 1


@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_file_goes_from_the_request_that_it_went_along_with(tmp_path, in_thread):
    async with channel_with(tmp_path, helpdesk(keeper, reads_files=False)) as channel:
        await channel.say("ada", "", attachments=(LOG,))
        file = channel.last
        await channel.say("bob", "helpdesk: my badger is ill")
        await channel.say("ada", "helpdesk: read that", thread=file.id * in_thread)
        assert "zebra" in channel.texts[1]
        await channel.hub.inbox.delete(GENERAL, file.id)
        assert not stored(tmp_path)
    left = [row["text"] for row in rows(tmp_path, "select text from messages where text != ''")]
    assert left == ["helpdesk: my badger is ill", "Filed: my badger is ill", "helpdesk: read that"]


async def test_so_it_does_while_the_bot_is_still_reading_it(tmp_path):
    release = threading.Event()

    async def slow(turn):
        await to_thread(release.wait, 30)
        return keeper(turn)

    async with channel_with(tmp_path, bot := helpdesk(slow, reads_files=False)) as channel:
        await channel.say("ada", "", attachments=(LOG,))
        file = channel.last
        await channel.send("ada", "helpdesk: read that")
        await until(lambda: bot.turns)
        await channel.hub.inbox.delete(GENERAL, file.id)
        release.set()
        await channel.hub.settle()
        await channel.hub.eraser.finish()
        assert "zebra" in channel.texts[0] and not stored(tmp_path)


@pytest.mark.parametrize("config", ["", '[bots.helpdesk]\nneeds_approval = true\napprovers = ["olga"]'])
@pytest.mark.parametrize("forgets", [False, True])
async def test_from_a_colleagues_reply_that_quoted_it(tmp_path, config, forgets):
    async with channel_with(tmp_path, bot := helpdesk(keeper), config=config) as channel:
        hub, original = channel.hub, await channel.send("bob", "@carl my pin is zebra")
        content = Content("helpdesk: note this", quotes=(Quote("bob", original.text, original.id),))
        await hub.inbox.receive(
            Message(GENERAL, "r", Author("ada", "ada"), content, reply_to=original.id, at=None)
        )
        await hub.settle()
        assert "zebra" in channel.texts[0]
        await (
            hub.eraser.forget(GENERAL, original.author) if forgets else hub.inbox.delete(GENERAL, original.id)
        )
        assert not stored(tmp_path)
        calls = len(bot.turns)
        assert await hub.inbox.press(GENERAL, channel.last_post_id, Author("olga", "olga"), 0)
    assert len(bot.turns) == calls

"""Content crosses the hub whole, whatever it holds."""

import asyncio
import time

from bots.content import Attachment, Choice, Content, Quote
from orchestrator.hub.ports import PostDeferred
from orchestrator.turns.messages import Author, Message
from tests.harness import GENERAL, channel_with, rows, until
from tests.office import helpdesk

FULL = Content(
    "helpdesk: zebra",
    (Attachment("zebra.png", "image/png", "https://files.example/1"),),
    (Quote("Bob", "a zebra"),),
    (Choice("Zebra", "z"),),
    private=True,
    partial=True,
)
REPLY = Content("zebra", quotes=FULL.quotes, choices=FULL.choices)


async def test_a_reply_reaches_the_platform_whole_even_after_a_restart(tmp_path):
    tried = asyncio.Event()

    async def refuse(post):
        tried.set()
        raise PostDeferred(60)

    bot = helpdesk(lambda turn: turn.replies.append(REPLY))
    async with channel_with(tmp_path, bot) as channel:
        channel.before_post = refuse
        await channel.send("ada", "helpdesk: hello")
        await tried.wait()
    async with channel_with(tmp_path, bot) as channel:
        await until(lambda: channel.posts)
    assert [post.content for post in channel.posts.values()] == [REPLY]


async def test_a_message_is_stored_whole_and_erased_whole(tmp_path):
    async with channel_with(tmp_path, helpdesk()) as channel:
        await channel.hub.inbox.receive(Message(GENERAL, "1", Author("ada", "Ada"), FULL, time.time()))
        await channel.hub.settle()
        assert (await channel.hub.store.message(GENERAL, "1")).message.content == FULL
        await channel.hub.inbox.delete(GENERAL, "1")
    assert "zebra" not in repr(rows(tmp_path, "select * from messages")).lower()

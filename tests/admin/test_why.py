"""What `why` and `log` tell."""

import time
from dataclasses import replace

from bots.content import Content
from orchestrator.store import message_queries, writes
from orchestrator.turns.messages import Author, Message
from tests.admin.console import console
from tests.harness import GENERAL
from tests.office import helpdesk, leave


async def test_why_explains_an_answer_from_either_end(chat):
    await chat.say("ann", "my vpn keeps dropping")
    post = chat.last_post_id
    await chat.say("bob", "@ann try turning it off")
    own = await chat.floor("ann", "why")
    for words in (
        "my vpn keeps dropping",
        "went to Help Desk",
        "rule `predicted`",
        "policy `",
        "Scores: Help",
    ):
        assert words in own
    assert await chat.floor("bob", f"why {post}") == f"That post answers {own}"
    assert "No bot had the turn:** the message is for another person." in await chat.floor("bob", "why")


async def test_why_tells_of_a_refused_reply_without_its_words(tmp_path):
    def spill(turn):
        turn.say("the secret")
        raise RuntimeError

    async with console(tmp_path, helpdesk(spill), leave()) as chat:
        await chat.say("ann", "helpdesk: hello")
        answer = await chat.floor("ann", "why")
    assert "Help Desk failed" in answer and "A reply from Help Desk was refused" in answer
    assert "the secret" not in answer


async def test_why_in_shadow_mode(chat):
    await chat.floor("adam", "mode shadow")
    await chat.say("ann", "my vpn keeps dropping")
    assert "would have gone to Help Desk" in await chat.floor("ann", "why")
    assert "in shadow mode" in await chat.floor("adam", "log")


async def test_a_message_is_found_by_a_link_to_its_thread(chat):
    await chat.say("ann", "helpdesk: hello", id="333", thread="222", place=replace(GENERAL, channel="board"))
    assert "hello" in await chat.floor("ann", "why https://discord.com/channels/111/222/333")


async def test_peoples_words_stay_text_and_deleted_ones_are_gone(chat):
    await chat.say("ann", "` **bold** @everyone\n# [x](https://x.example)")
    for text in ("why", "log"):
        assert "`' **bold** @everyone # [x](https://x.example)`" in await chat.floor("adam", text)
    await chat.hub.inbox.delete(GENERAL, chat.last.id)
    assert "bold" not in await chat.floor("adam", f"why {chat.last.id}") + await chat.floor("adam", "log")


async def test_the_latest_messages_include_a_reply_in_an_old_thread(chat):
    store, start = chat.hub.store, time.time() - 100
    threads = [f"t{number:02}" for number in range(30)] + ["", "t00"]
    await store.commit(
        [
            writes.message(
                Message(replace(GENERAL, thread=thread), f"n{n}", Author("a", "a"), Content("x"), start + n)
            )
            for n, thread in enumerate(threads)
        ]
    )
    assert [row.thread for row in await message_queries.latest(store, GENERAL, 3)] == ["t00", "", "t29"]

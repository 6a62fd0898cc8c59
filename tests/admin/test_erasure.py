"""`forget-me` and the retention period."""

import asyncio
import threading
import time
from dataclasses import replace

from bots.content import Content
from orchestrator.store import writes
from orchestrator.turns.messages import Author, Message
from tests.admin.console import OPERATOR, console
from tests.harness import GENERAL, rows, until
from tests.office import helpdesk, leave
from tests.store.commands import logged


def keeper(turn):
    known = [turn.memory.get("last"), turn.state.get("last"), turn.shared.get("last")]
    turn.memory["last"] = turn.state["last"] = turn.shared["last"] = turn.text
    return f"Noted {turn.text}, after {known}"


def on_disk(tmp_path):
    return b"".join(path.read_bytes() for path in tmp_path.glob("hub.db*"))


async def test_nothing_of_a_person_is_left_on_disk_or_told_to_a_bot(tmp_path):
    desk = helpdesk(keeper)
    async with console(tmp_path, desk, leave()) as chat:
        await chat.say("bob", "helpdesk: badger")
        await chat.say("ann", "helpdesk: zebra one")
        await chat.say("ann", "helpdesk: zebra two", thread="t1")
        await chat.floor("ann", "ask helpdesk zebra three")
        assert b"zebra" in on_disk(tmp_path)
        answer = await chat.floor("ann", "forget-me")
        assert "3 messages" in answer and "already trained" in answer
        assert b"zebra" not in on_disk(tmp_path) and b"badger" in on_disk(tmp_path)

        await chat.say("ann", "helpdesk: again")
        assert chat.texts[-1] == "Noted again, after [None, None, None]"
        assert "zebra" not in repr(desk.turns[-1].history)
        await chat.say("bob", "helpdesk: more")
        assert "['badger', 'badger', 'badger']" in chat.texts[-1]


async def test_an_erased_message_is_not_taken_in_again(chat, tmp_path):
    await chat.say("ann", "helpdesk: zebra")
    await chat.floor("ann", "forget-me")
    await chat.hub.inbox.receive(chat.last)
    await chat.hub.inbox.edit(chat.last.with_text("helpdesk: zebra!"))
    await chat.hub.settle()
    assert len(chat.posts) == 1 and b"zebra" not in on_disk(tmp_path)
    assert not await logged(chat, "select * from messages where text != '' or author_id != ''")
    assert "erased" in await chat.floor("bob", f"why {chat.last.id}")


async def test_another_workspace_and_the_probe_count_are_untouched(chat):
    await chat.say("ann", "helpdesk: okapi", place=replace(GENERAL, workspace="other", channel="board"))
    for _ in range(2):
        await chat.say("ann", "helpdesk: are you a bot?")
    await chat.floor("ann", "forget-me")
    [post] = await chat.say("ann", "helpdesk: are you a bot?")
    assert post.level == "yellow"
    assert await logged(chat, "select * from messages where text like '%okapi'")


async def test_corrections_of_their_messages_go_and_those_of_others_stay(chat):
    for person, bot in (("bob", "nobody"), ("ann", "leave")):
        await chat.say(person, "my vpn keeps dropping")
        await chat.floor("adam", f"correct {chat.last.id} {bot}")
    await chat.floor("ann", "forget-me")
    assert await chat.who("cy", "my vpn keeps dropping") == []
    await chat.floor("bob", "forget-me")
    assert await chat.who("di", "my vpn keeps dropping") == ["helpdesk"]


async def test_a_late_answer_cannot_outlive_the_erasure(tmp_path):
    release = threading.Event()

    async def slow(turn):
        await asyncio.to_thread(release.wait, 30)
        return keeper(turn)

    async with console(tmp_path, helpdesk(slow), config=OPERATOR + "deadline_seconds = 0.05") as chat:
        await chat.say("ann", "helpdesk: zebra")
        assert "Nothing was erased" in await chat.floor("ann", "forget-me")
        release.set()
        await until(lambda: rows(tmp_path, "select * from replies where late and status = 'posted'"))
        assert "has erased" in await chat.floor("ann", "forget-me")
        assert b"zebra" not in on_disk(tmp_path)


async def test_purge_drops_old_rows_but_not_new_or_unfinished_ones(chat, tmp_path):
    store = chat.hub.store
    await chat.say("ann", "the vpn is down again")
    await chat.floor("adam", "correct last leave")
    old = [Message(GENERAL, f"o{n}", Author("a", "a"), Content("zebra"), 1.1e9 + n) for n in range(600)]
    await store.commit([writes.message(old[0].with_text("due"), waiting=True), *map(writes.message, old[1:])])
    before = time.time()
    await chat.say("bob", "helpdesk: new")

    assert await chat.hub.eraser.expire(before) == 599 + 2 + 1
    texts = {row["text"] for row in await logged(chat, "select text from messages")}
    assert texts == {"due", "helpdesk: new", "This is helpdesk."}
    for table, left in {"decisions": 1, "turns": 1, "replies": 1, "audit": 0, "corrections": 0}.items():
        assert len(await logged(chat, f"select * from {table}")) == left, table
    assert b"zebra" not in on_disk(tmp_path)

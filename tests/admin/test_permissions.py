"""Who may run a command, and what it lets them read."""

import json
import re
from dataclasses import replace

from orchestrator.admin import Admin
from orchestrator.hub.command_port import Caller
from orchestrator.turns.messages import Author, Place
from tests.admin.console import OPERATOR, console
from tests.harness import GENERAL
from tests.store.commands import logged

BOARD = replace(GENERAL, channel="board")
STRANGERS = Place("test", "strangers", "lobby")


def test_the_commands_fit_discords_limits():
    assert len([spec for spec in Admin.specs if not spec.apart]) <= 25
    for spec in Admin.specs:
        assert all(len(each.summary) <= 100 for each in (spec, *spec.parameters))
        required = [each.required for each in spec.parameters]
        assert required == sorted(required, reverse=True)


async def test_each_level_is_checked_before_the_arguments(chat):
    for spec in Admin.specs:
        if spec.level != "everyone":
            assert (await chat.floor("ann", spec.name)).startswith("Only ")
        if spec.level == "operator":
            assert "operator may" in await chat.floor("adam", spec.name)
    assert not await logged(chat, "select * from audit")
    assert "paused" in await chat.floor("olga", "pause")


async def test_help_and_suggestions_show_only_what_the_caller_may_use(chat):
    allowed = set()
    for person, level in (("ann", "everyone"), ("adam", "admin"), ("olga", "operator")):
        allowed |= {spec.name for spec in Admin.specs if spec.level == level}
        assert sorted(re.findall(r"`/floor ([\w-]+)", await chat.floor(person, ""))) == sorted(allowed)
    assert await chat.suggest("ann", "mute", "bot") == []
    assert await chat.suggest("ann", "ask", "bot", "HR") == ["leave"]
    assert await chat.suggest("adam", "correct", "bot") == ["nobody", "helpdesk", "leave"]
    assert await chat.suggest("adam", "mode", "mode", "sh") == ["shadow"]


async def test_a_strangers_workspace_gets_nothing_until_the_operator_allows_it(chat):
    for text in ("enable", "bots", "status", "stats"):
        assert "has not opened it" in await chat.floor("adam", text, place=STRANGERS)
    assert "operator lists" in await chat.floor("olga", "enable", place=STRANGERS)
    assert not chat.posts and not await logged(chat, "select * from controls")
    chat.hub.inbox.allow("test", "strangers")
    assert "is enabled" in await chat.floor("adam", "enable", place=STRANGERS)


async def test_an_admins_view_ends_at_their_workspace(chat):
    await chat.say("ann", "helpdesk: my secret vpn")
    await chat.floor("adam", "mute leave")
    chat.hub.inbox.allow("test", "strangers")
    for text in (f"why {chat.last.id}", f"correct {chat.last.id} leave", "log general", "log changes"):
        answer = await chat.floor("adam", text, place=STRANGERS)
        assert "no such message" in answer or "Nothing is logged" in answer
    assert (await chat.answer("adam", "export general", place=STRANGERS)).file is None
    assert "No messages" in await chat.floor("adam", "stats", place=STRANGERS)
    assert "Help Desk: 1" in await chat.floor("adam", "stats 1")


async def test_a_hidden_channel_reads_as_a_missing_one_even_for_the_operator(chat):
    await chat.say("ann", "helpdesk: my secret vpn", place=BOARD)
    await chat.floor("adam", "pause", place=BOARD)
    missing = await chat.floor("olga", "why m0")
    for text in (f"why {chat.last.id}", f"why {chat.last_post_id}", f"correct {chat.last.id} leave"):
        assert await chat.floor("olga", text, hidden={"board"}) == missing
    for text in ("log board", "export board", "log changes board"):
        assert "cannot read" in await chat.floor("olga", text, hidden={"board"})
    assert "pause" not in await chat.floor("olga", "log changes", hidden={"board"})
    assert "secret" in await chat.floor("olga", "log board")


async def test_a_private_thread_is_left_out_of_its_channel(chat):
    await chat.say("ann", "helpdesk: open question")
    await chat.say("ann", "helpdesk: secret question", thread="t1")
    for text in ("log", "why", f"why {chat.last.id}"):
        assert "secret" not in await chat.floor("adam", text, hidden={"t1"})
        assert "secret" in await chat.floor("adam", text)
    _, content = (await chat.answer("adam", "export", hidden={"t1"})).file
    [log] = map(json.loads, content.splitlines())
    assert [each["text"] for each in log["messages"]] == ["helpdesk: open question", "This is helpdesk."]
    assert b"secret" in (await chat.answer("adam", "export 1 general")).file[1]


async def test_direct_messages_are_read_only_from_within(tmp_path):
    direct = replace(GENERAL, channel="dm", direct=True)
    async with console(tmp_path, config=OPERATOR + "direct_messages = true") as chat:
        await chat.say("ann", "my secret vpn keeps dropping", place=direct)
        assert "secret" in await chat.floor("ann", "why", place=direct)
        assert "secret" not in await chat.floor("olga", "log dm")
        assert (await chat.answer("olga", "export dm")).file is None


async def test_a_check_that_breaks_denies(chat):
    async def can_see(channel):
        raise TimeoutError

    await chat.say("ann", "helpdesk: secret")
    answer = await chat.hub.inbox.commands.run_text(
        "r", GENERAL, Caller(Author("a", "a"), True, can_see), "log"
    )
    assert "failed" in answer.text and "secret" not in answer.text

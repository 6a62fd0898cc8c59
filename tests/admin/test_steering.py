"""Commands that change what the bots do."""

import contextlib
import sqlite3
from dataclasses import replace

import pytest

from tests.admin.console import OPERATOR, caller, console
from tests.harness import GENERAL, rows, speakers
from tests.office import helpdesk, leave
from tests.store.commands import logged

NEW = replace(GENERAL, channel="new")
VPN = "my vpn keeps dropping"


async def test_enabling_posts_one_notice_and_disabling_lasts(tmp_path):
    async with console(tmp_path, config=OPERATOR + "retention_days = 30") as chat:
        assert "not enabled" in await chat.floor("adam", "pause", place=NEW)
        await chat.floor("adam", "enable", place=replace(NEW, thread="t1"))
        assert "already" in await chat.floor("adam", "enable", place=NEW)
        [notice] = chat.posts.values()
        assert notice.place == NEW and "logged" in notice.text and "30 days" in notice.text
        assert "answers no message" in await chat.floor("ann", f"why {chat.last_post_id}", place=NEW)
        await chat.floor("adam", "disable")
    async with console(tmp_path) as chat:
        assert await chat.who("ann", VPN, place=NEW) == ["helpdesk"]
        assert await chat.who("ann", VPN) == []
        changes = await chat.floor("adam", "log changes")
        assert "`adam` in `new`: `enable`" in changes and "`adam` in `general`: `disable`" in changes


@pytest.mark.parametrize(
    ("change", "undo", "who", "shown"),
    [
        ("pause", "resume", [], "**paused**"),
        ("mute Help Desk", "UNMUTE @helpdesk", [], "muted here"),
        ("pin hr", "pin nobody", ["leave"], "pinned to leave"),
        ("mode Mentions", "mode automatic", [], "mentions mode"),
        ("mode shadow", "mode automatic", [], "shadow mode"),
        ("threshold 100%", "threshold config", [], "threshold is 1."),
    ],
)
async def test_a_setting_is_obeyed_after_a_restart_and_can_be_undone(tmp_path, change, undo, who, shown):
    async with console(tmp_path) as chat:
        await chat.floor("adam", change)
    async with console(tmp_path) as chat:
        assert shown in await chat.floor("adam", "status")
        assert await chat.who("ann", "the vpn is acting up") == who
        await chat.floor("adam", undo)
        assert await chat.who("bob", VPN) == ["helpdesk"]
    assert len(rows(tmp_path, "select * from audit where by = 'adam'")) == 2


async def test_rules_are_shown_and_set(chat):
    assert "in the config" in await chat.floor("adam", "rules")
    assert "`default`" in await chat.floor("adam", "rules default")
    assert chat.hub.channels.controls(GENERAL).rules == "default"
    assert "in the config" in await chat.floor("adam", "rules config")


async def test_bad_arguments_say_what_to_do_and_change_nothing(chat):
    for text, advice in {
        "mut helpdesk": "Did you mean 'mute'",
        "mute": "/floor mute <bot>",
        "mute helpdsk": "Did you mean 'helpdesk'",
        "mode shadw": "Did you mean 'shadow'",
        "rules ../../etc/passwd": "Choose from",
        "threshold nan": "above 0",
        "threshold 1.5": "above 0",
        "pause helpdesk": "more than it takes",
        "export -1": "number of days",
        "stats soon": "number of days",
        "ask helpdesk": "Give the text",
        "ask helpdesk " + "x" * 50_000: "at most 40,000",
        "correct last leave": "no recent message",
        "probes wipe ann": "Mention the person",
    }.items():
        assert advice in await chat.floor("adam", text), text[:40]
    assert not await logged(chat, "select * from audit") and not chat.posts


async def test_ask_gives_one_turn_to_that_bot_however_often_it_is_delivered(tmp_path):
    desk = helpdesk()
    async with console(tmp_path, desk, leave()) as chat:
        for _ in range(2):
            await chat.floor("ann", "ask help desk: book a day off\nnext week", id="same")
        assert speakers(chat.posts.values()) == ["helpdesk"]
        assert [turn.text for turn in desk.turns] == ["book a day off\nnext week"]
        await chat.floor("adam", "mute helpdesk")
        assert "muted" in await chat.floor("ann", "ask helpdesk hello")


async def test_reset_ends_only_the_callers_conversations_in_the_channel_and_its_threads(tmp_path):
    def count(turn):
        turn.state["n"] = turn.state.get("n", 0) + 1
        return str(turn.state["n"])

    async with console(tmp_path, helpdesk(count)) as chat:
        for _ in range(2):
            for person, thread in (("ann", ""), ("ann", "t1"), ("joann", "")):
                await chat.say(person, "helpdesk: hi", thread=thread)
            await chat.floor("ann", "reset")
    assert chat.texts == ["1", "1", "1", "1", "1", "2"]


async def test_probes_are_shown_and_cleared(chat):
    for _ in range(3):
        await chat.say("ann", "helpdesk: are you a bot?")
    assert "level **yellow**" in await chat.floor("ann", "why")
    shown = await chat.floor("adam", "probes ann")
    assert "3 in a row" in shown and "at yellow" in shown and "next is red" in shown
    assert "cleared" in await chat.floor("adam", "probes clear @ann")
    [post] = await chat.say("ann", "helpdesk: are you a bot?")
    assert post.level == "green"


async def test_a_correction_applies_at_once_in_its_workspace_alone_and_lasts(tmp_path):
    elsewhere = replace(GENERAL, workspace="other", channel="theirs")
    async with console(tmp_path, channels=("general", "theirs")) as chat:
        assert await chat.who("ann", VPN) == ["helpdesk"]
        first = chat.last.id
        assert "messages like it" in await chat.floor("adam", f"correct {chat.last_post_id} leave")
        assert await chat.who("bob", VPN) == ["leave"]
        assert await chat.who("bob", VPN, place=elsewhere) == ["helpdesk"]
        await chat.floor("adam", f"correct {first} nobody")
        assert "corrected this to nobody" in await chat.floor("ann", "why")
    async with console(tmp_path) as chat:
        assert await chat.who("cy", VPN) == []
        assert await chat.who("cy", f"helpdesk: {VPN}") == ["helpdesk"]
        assert "rules beat corrections" in await chat.floor("adam", "correct last leave")


async def test_a_command_that_meets_a_locked_database_says_so_and_works_afterwards(tmp_path):
    async with console(tmp_path) as chat:
        await chat.say("ann", VPN)
        with contextlib.closing(sqlite3.connect(tmp_path / "hub.db")) as other:
            other.execute("begin immediate")
            answer = await chat.hub.inbox.commands.run_text(
                "r", GENERAL, caller("adam"), "correct last leave"
            )
        assert "cannot use its database" in answer.text
        assert (await chat.floor("adam", "correct last leave")).startswith("Corrected.")


async def test_a_bad_config_on_reload_leaves_the_old_one_running(chat, tmp_path):
    (tmp_path / "config.toml").write_text("[hub]\nfalback = 'x'\n")
    answer = await chat.floor("olga", "reload")
    assert "still running" in answer and "'fallback'" in answer
    assert await chat.who("ann", VPN) == ["helpdesk"]
    (tmp_path / "config.toml").write_text("")
    assert "Hotel" in await chat.floor("olga", "reload")
    assert "operator may" in await chat.floor("olga", "reload")

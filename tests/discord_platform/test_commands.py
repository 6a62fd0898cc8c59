"""Commands, message actions, buttons and typing, through discord.py."""

import json
import threading
from contextlib import asynccontextmanager

import pytest

from orchestrator.admin.dispatcher import SPECS
from tests.discord_platform.wiring import connected
from tests.harness import rows, running_hub, until
from tests.office import helpdesk, leave

ARGUMENTS = {"bot": "leave", "text": "book Friday", "message": "last"}


@pytest.fixture
def admin(discord):
    person = discord.person("Root")
    person.admin = True
    return person


@pytest.fixture
def start(discord, general, tmp_path):
    @asynccontextmanager
    async def start(*bots, config="", also=()):
        channels = [channel.id for channel in (general, *also)]
        async with (
            running_hub(
                tmp_path, bots=bots or (helpdesk(), leave()), channels=channels, config=config
            ) as hub,
            connected(discord, hub),
        ):
            await discord.until(lambda: discord.commands)
            yield hub

    return start


async def test_every_command_answers_privately_and_checks_who_asks(discord, general, start, admin, alice):
    async with start():
        alice.say(general, "leave: book Monday")
        await discord.next_post()
        for spec in sorted(SPECS, key=lambda spec: spec.name in ("disable", "forget-me")):
            values = {each.name: ARGUMENTS[each.name] for each in spec.parameters if each.required}
            for person, allowed in ((alice, ["everyone"]), (admin, ["everyone", "admin"])):
                text = await person.command(general, spec.name, **values).text()
                assert text.startswith("Only ") == (spec.level not in allowed), (spec.name, text)
                assert "failed in the hub" not in text


async def test_commands_are_offered_only_in_the_hubs_servers_and_direct_messages(discord, start):
    async with start():
        offered = [(each["integration_types"], each["contexts"]) for each in discord.commands]
    assert offered == [([0], [0, 1])] * len(offered) != []


async def test_the_operator_may_use_the_operators_commands(discord, general, start, alice, tmp_path):
    (tmp_path / "config.toml").write_text("[hub]\nfallbak = 'x'")
    async with start(config=f"[hub]\noperators = [{alice.id}]"):
        assert "Did you mean 'fallback'" in await alice.command(general, "reload").text()
        assert "model" in await alice.command(general, "rollback").text()
        alice.say(general, "leave: book Monday")
        assert (await discord.next_post()).name == "leave"


async def test_an_admin_enables_another_channel_of_an_allowed_server_with_one_notice(
    discord, start, admin, alice
):
    other = discord.channel("other")
    async with start():
        for _ in range(2):
            await admin.command(other, "enable").text()
        alice.say(other, "leave: book Monday")
        assert "logged" in (await discord.next_post()).text
        assert (await discord.next_post()).name == "leave"
    async with start():
        alice.say(other, "leave: book Friday")
        assert (await discord.next_post()).name == "leave"


async def test_a_server_that_was_not_allowed_cannot_enable_anything(discord, general, admin, tmp_path):
    async with running_hub(tmp_path, bots=[leave()], channels=["123"]) as hub, connected(discord, hub):
        await discord.until(lambda: discord.commands)
        assert "has not opened it" in await admin.command(general, "enable").text()


async def test_autocomplete_offers_bots_only_to_those_who_may_use_the_command(general, start, admin, alice):
    async with start():
        assert await alice.typing(general, "ask", bot="he").choices() == ["helpdesk"]
        assert await alice.typing(general, "mute", bot="").choices() == []
        assert await admin.typing(general, "mute", bot="hr").choices() == ["leave"]


async def test_why_and_correct_are_message_actions(discord, general, start, admin, alice):
    async with start() as hub:
        asked = alice.say(general, "my vpn keeps dropping")
        answer = await discord.next_post()
        await hub.settle()
        assert "Help Desk" in await alice.act_on(answer, "Why").text()
        assert (await alice.act_on(asked, "Correct").text()).startswith("Only an admin")
        menu = (await admin.act_on(asked, "Correct").answer())["components"][0]["components"][0]
        assert (await alice.select(general, menu, "leave").text()).startswith("Only an admin")
        offer = await admin.select(general, menu, "leave").answer()
        assert f"`/floor-send {asked.id}`" in offer["content"]
        assert "Sent" in await admin.press_private(general, offer["components"][0]["components"][0]).text()
        assert (await discord.next_post()).name == "leave"
        discord.person("Bob").say(general, "my vpn keeps dropping")
        assert (await discord.next_post()).name == "leave"


async def test_a_thumb_on_an_answer_is_a_rating(discord, general, start, admin, alice, tmp_path):
    async with start() as hub:
        asked = alice.say(discord.thread(general), "my vpn keeps dropping")
        answer = await discord.next_post()
        await hub.settle()
        for message, emoji in ((answer, "👍"), (answer, "👎🏽"), (answer, "🎉"), (asked, "👍")):
            alice.react(message, emoji)
        alice.react(answer, "👍", removed=True)
        admin.react(answer, "👍")
        query = 'SELECT "by", good FROM feedback ORDER BY good'
        await until(
            lambda: rows(tmp_path, query) == [{"by": alice.id, "good": 0}, {"by": admin.id, "good": 1}]
        )
        assert "Help Desk got 👎" in await admin.command(general, "lessons").text()
        alice.react(answer, "👎🏽", removed=True)
        await until(lambda: len(rows(tmp_path, query)) == 1)


async def test_nobody_reads_a_channel_or_private_thread_that_they_cannot_see(
    discord, general, start, admin, alice
):
    secret = discord.channel("secret")
    secret.hidden_from.add(admin.id)
    private = discord.thread(general, private=True)
    private.members.add(alice.id)
    async with start(also=[secret]):
        for place in (secret, private):
            asked = alice.say(place, "leave: my classified holiday")
            await discord.next_post()
            assert "no such message" in await admin.command(general, "why", message=asked.id).text()
            assert "addressed" in await alice.command(general, "why", message=asked.id).text()
        alice.say(general, "leave: my public holiday")
        await discord.next_post()
        assert "cannot read" in await admin.command(general, "export", channel=secret.id).text()
        assert "classified" not in await admin.command(general, "log").text()
        exported = (await admin.command(general, "export").answer())["file"]
        assert [json.loads(line)["messages"][0]["text"] for line in exported.splitlines()] == [
            "leave: my public holiday"
        ]


async def test_buttons_work_for_the_person_asked(discord, general, start, alice, bob):
    days = [f"Day {number} " + "x" * 100 for number in range(12)]
    hr = leave(lambda turn: turn.ask("Which day?", choices=days) if turn.chosen is None else "Booked.")
    async with start(hr):
        alice.say(general, "leave: book a day")
        question = await discord.next_post()
        assert "someone else" in await bob.press(question, 0).text()
        alice.press(question, 11)
        assert (await discord.next_post()).text == "Booked."
    assert hr.turns[-1].chosen == days[11]


async def test_a_slow_turn_shows_typing_and_attachments_reach_the_bot(discord, general, start, alice):
    release = threading.Event()
    desk = helpdesk(lambda turn: release.wait(30) and "Seen.")
    async with start(desk):
        alice.say(general, "helpdesk: look", files={"a.png": b"png"})
        await discord.until(lambda: discord.statuses("trigger_typing"))
        release.set()
        await discord.next_post()
    assert [(each.name, each.type, each.size) for each in desk.turns[0].attachments] == [
        ("a.png", "image/png", 3)
    ]


async def test_asking_for_a_person_pings_the_admins_and_nobody_else(discord, general, start, admin, tmp_path):
    async with start(config=f"[hub]\nadmins = [{admin.id}, 'U0SLACK']"):
        discord.person("Eve", nick="@everyone").say(general, "leave: let me talk to a human")
        assert (await discord.next_post()).pinged == {admin.id}
    assert rows(tmp_path, "select interjection from decisions") == [{"interjection": "get_a_person"}]


async def test_an_enabled_channels_name_is_stored(general, start, tmp_path):
    async with start():
        named = await until(lambda: rows(tmp_path, "SELECT channel, name FROM channel_names"))
    assert named == [{"channel": str(general.id), "name": "general"}]

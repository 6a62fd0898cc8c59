"""`/floor`, shortcuts and buttons through Bolt, to the real hub."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager

import pytest

from bots import Attachment, Choice
from bots.content import Content
from orchestrator.admin import Admin
from orchestrator.hub.ports import Post
from orchestrator.turns.messages import LOCAL, Place
from tests.harness import make_bot, rows, running_hub
from tests.loopback.slack_server import CHANNEL, DIRECT, OTHER_CHANNEL, PRIVATE_CHANNEL, SCOPES, TEAM, until
from tests.office import helpdesk, leave
from tests.slack_platform.serving import serving

VPN = "my vpn keeps dropping"
EVERY_COMMAND = {
    "help": "`/floor ask &lt;bot&gt; &lt;text&gt;`",
    "bots": "*Help Desk* (`helpdesk`)",
    "ask helpdesk hello": "You asked Help Desk",
    "why": "The turn went to Help Desk",
    "correct last leave": "Corrected",
    "send last": "was not sent",
    "lessons": "an admin corrected it to leave",
    "log": "`helpdesk: hello`",
    "stats": "Help Desk",
    "export": "in your direct messages",
    "status": "*enabled*",
    "probes": "no probes",
    "pause": "paused",
    "resume": "may speak",
    "mute leave": "is muted",
    "unmute leave": "may speak",
    "pin leave": "pinned to leave",
    "mode shadow": "shadow mode",
    "rules default": "`default`",
    "threshold 0.8": "is 0.8",
    "reset": "afresh",
    "forget-me": "erased 1 message ",
    "disable": "is disabled",
    "enable": "is enabled",
    "train": "Nothing was trained",
    "rollback": "nothing to roll back",
    "reload": "Reloaded",
}


@pytest.fixture
def adam(slack):
    return slack.person("Adam", is_admin=True)


@pytest.fixture
def start(slack, tmp_path):
    """Yields a function that types a command and returns its private answer."""

    @asynccontextmanager
    async def start(*bots, mode="socket", config="", channels=(CHANNEL, PRIVATE_CHANNEL)):
        (tmp_path / "config.toml").write_text(config)
        bots = bots or (helpdesk(), leave())
        async with running_hub(tmp_path, bots=bots, channels=channels, config=config) as hub:

            async def floor(user, text, **details):
                await hub.settle()
                answer = await slack.answer(slack.command(user, text, **details))
                assert answer.user == user
                return answer.text

            floor.settle = hub.settle
            async with serving(hub, slack, mode):
                yield floor
                await hub.settle()

    return start


@pytest.mark.parametrize(
    ("level", "mode"), [("everyone", "socket"), ("admin", "http"), ("operator", "socket")]
)
async def test_every_command(slack, start, level, mode):
    levels = ["everyone", "admin", "operator"]
    needs = {spec.name: spec.level for spec in Admin.specs}
    assert {text.split()[0] for text in EVERY_COMMAND} == set(needs)
    user = slack.person("Pat", is_owner=level == "admin")
    config = f'[hub]\noperators = ["{user}"]' if level == "operator" else ""
    async with start(mode=mode, config=config) as floor:
        for text, expected in EVERY_COMMAND.items():
            allowed = levels.index(needs[text.split()[0]]) <= levels.index(level)
            assert (expected if allowed else "Only ") in await floor(user, text), text
    in_public = [post for post in slack.posts if not post.channel.startswith("D")]  # unlike an export
    assert [post.username for post in in_public] == ["Help Desk", None][: 1 + (level != "everyone")]
    assert [(file.channel, json.loads(file.content)["messages"][0]["speaker"]) for file in slack.files] == [
        (f"D{user}", "Pat")
    ] * (level != "everyone")


async def test_admin_checks_fail_closed(slack, start, adam):
    outsider = slack.person("Oz", is_admin=True, team_id="T0THEIRS")
    async with start() as floor:
        assert "Only an admin" in await floor(outsider, "pause")
        assert "no commands here" in await floor(outsider, "bots", channel="C0THEIRS", team_id="T0THEIRS")
        slack.fail("users.info", status=500)
        assert "Only an admin" in await floor(adam, "pause")
        assert "paused" in await floor(adam, "pause")


async def test_a_workspace_is_allowed_by_one_of_its_channels(start, adam):
    async with start(channels=["123456789"]) as floor:
        assert "has not opened" in await floor(adam, "enable")
    async with start() as floor:
        assert "invite it" in await floor(adam, "enable", channel="C0UNINVITED")
        assert "is enabled" in await floor(adam, "enable", channel=OTHER_CHANNEL)


@pytest.mark.parametrize("lacking", ["", "im:read"])
async def test_no_bot_is_asked_where_its_answer_cannot_be_posted(slack, start, ana, tmp_path, lacking):
    slack.scopes, desk = [scope for scope in SCOPES if scope != lacking], helpdesk()
    async with start(
        desk, config="[hub]\ndirect_messages = true", channels=[CHANNEL, "C0UNINVITED"]
    ) as floor:
        for channel in ("D0TWOPEOPLE", "C0UNINVITED", "G0GROUPCHAT"):
            assert "cannot post here" in await floor(ana, "Ask helpdesk hello", channel=channel)
        for text in ("help", "bots", "forget-me"):
            assert EVERY_COMMAND[text].replace("1 message ", "") in await floor(
                ana, text, channel="D0TWOPEOPLE"
            )
        slack.fail("conversations.info", status=500)
        assert "Try again" in await floor(ana, "ask helpdesk hello", channel=DIRECT)
        assert not desk.turns and not rows(tmp_path, "select * from messages")
        assert "You asked" in await floor(ana, "ask helpdesk hello", channel=DIRECT)
    assert [post.channel for post in slack.posts] == [DIRECT]


async def test_a_channel_that_the_config_knows_by_its_old_id_is_still_served(slack, start, ana, tmp_path):
    async with start() as floor:
        first = await slack.say(ana, "helpdesk: one", channel=PRIVATE_CHANNEL)
        await floor.settle()
        event = slack.move_channel(PRIVATE_CHANNEL, "C0SHARED")
        await slack.say(ana, "helpdesk: two", channel="C0SHARED")
        await slack.deliver(event)
        await slack.wait_for_posts(2)
    slack.write(ana, "helpdesk: three", channel="C0SHARED")
    async with start():
        await slack.wait_for_posts(3)
        await slack.delete(first, channel="C0SHARED")
    assert [post.channel for post in slack.posts] == [PRIVATE_CHANNEL, "C0SHARED", "C0SHARED"]
    assert not rows(tmp_path, "select * from messages where text like '%: one%'")


async def test_a_private_channel_is_read_only_by_its_members(slack, start, ana, adam):
    guest = slack.person("Gus", is_restricted=True)
    async with start() as floor:
        secret = await slack.say(ana, "helpdesk: secret", channel=PRIVATE_CHANNEL)
        public = await slack.say(ana, "helpdesk: public")
        link = "why <https://home.slack.example/archives/{}/p{}?thread_ts=1.2&amp;cid=C1>".format
        reads = [link(PRIVATE_CHANNEL, secret.replace(".", "")), f"log <#{PRIVATE_CHANNEL}|board>"]
        for text in (*reads, f"export <#{PRIVATE_CHANNEL}|>"):
            assert "can read" in (await floor(adam, text)).replace("cannot", "can")
        slack.members[PRIVATE_CHANNEL], slack.page_size = {ana, adam, "U0000"}, 1
        for text in reads:
            assert "secret" in await floor(adam, text)
        slack.fail("conversations.members", status=500)
        assert "secret" not in await floor(adam, reads[0])
        why = link(CHANNEL, public.replace(".", ""))
        assert "public" in await floor(ana, why, channel=OTHER_CHANNEL)
        assert "no such message" in await floor(guest, why, channel=OTHER_CHANNEL)
    assert not slack.files


async def test_a_slow_command_is_acknowledged_first_and_answered_after_its_address_expires(
    slack, start, mode, adam
):
    async with start(mode=mode):
        release = slack.hold("users.info")
        await slack.command(adam, "pause")
        slack.expire_responses()
        release.set()
        [answer] = await until(lambda: slack.private)
    assert "paused" in answer.text and slack.calls["chat.postEphemeral"]


async def test_a_long_answer_comes_whole_and_pings_nobody(slack, start, ana):
    bots = [make_bot(f"bot{n}", f"<!channel> topic{n} " + "words & more " * 200) for n in range(8)]
    async with start(*bots):
        await slack.command(ana, "bots")
        await until(lambda: any("topic7" in each.text for each in slack.private))
    assert len(slack.private) > 5 and not slack.pings and not slack.posts
    assert all(f"topic{n}" in "".join(each.text for each in slack.private) for n in range(8))


async def test_mentions_in_arguments(slack, start, ana, adam):
    desk = helpdesk()
    async with start(desk) as floor:
        await slack.say(ana, "helpdesk: are you a bot?")
        assert "1 in a row" in await floor(adam, f"probes <@{ana}|ana>")
        await floor(adam, f"ask helpdesk unlock <@{ana}|ana> &amp; me")
    assert desk.turns[-1].text == "unlock @Ana & me"


async def test_an_export_that_cannot_be_sent_says_why(slack, start, ana, adam):
    slack.scopes = [scope for scope in SCOPES if scope != "files:write"]
    async with start() as floor:
        await slack.say(ana, VPN)
        assert "could not be sent" in await floor(adam, "export")


async def test_a_thumb_on_an_answer_is_a_rating(slack, start, mode, ana, ben, tmp_path):
    async with start(mode=mode) as floor:
        await slack.say(ana, VPN, thread=await slack.say(ben, "morning"))
        await floor.settle()
        answer, query = slack.posts[-1], 'SELECT "by", good FROM feedback'
        for name in ("+1", "-1::skin-tone-4", "tada"):
            await slack.react(ana, answer, name)
        await slack.react(ana, answer, "+1", removed=True)
        assert rows(tmp_path, query) == [{"by": ana, "good": 0}]
        await slack.react(ana, answer, "-1::skin-tone-4", removed=True)
        assert not rows(tmp_path, query)


async def test_shortcuts_explain_and_correct_in_a_thread(slack, start, mode, ana, ben, adam):
    async with start(mode=mode) as floor:
        root = await slack.say(ben, "morning")
        ts = await slack.say(ana, VPN, thread=root)
        await floor.settle()
        why = await slack.answer(slack.shortcut(ana, "floor_why", slack.posts[-1].ts))
        assert VPN in why.text
        assert "Only an admin" in (await slack.answer(slack.shortcut(ana, "floor_correct", ts))).text
        menu = await slack.answer(slack.shortcut(adam, "floor_correct", ts))
        assert "Only an admin" in (await slack.answer(slack.pick(ana, menu, "nobody"))).text
        done = await slack.answer(slack.pick(adam, menu, "leave"))
        assert "Corrected" in done.text and done.replaces
        assert "Sent to leave" in (await slack.answer(slack.press_private(adam, done))).text
        await floor.settle()
        assert (slack.posts[-1].username, slack.posts[-1].thread) == ("leave", root)
        assert why.thread == menu.thread == root
        slack.fail("chat.postEphemeral", error="channel_not_found")
        assert VPN in (await slack.answer(slack.shortcut(ana, "floor_why", ts))).text
        await slack.say(adam, VPN)
    assert slack.posts[-1].username == "leave"


async def test_buttons_work_once_for_the_person_asked(slack, start, mode, ana, ben, tmp_path):
    def handle(turn):
        if turn.chosen:
            return f"Chose {turn.chosen}"
        choices = [Choice("<!here> 😀" * 8, "first"), Choice("Phone", "second")]
        return turn.ask("Which?", after="@here " + "word " * 700, choices=choices)

    async with start(helpdesk(handle), mode=mode) as floor:
        slack.fail("chat.postMessage", status=500, accept=True)
        await slack.say(ana, "helpdesk: hi")
        await floor.settle()
        first, last = slack.posts
        assert not first.buttons and len(last.buttons) == 2 and not slack.pings
        refusal = await slack.answer(slack.press(ben, last, 0))
        assert "someone else" in refusal.text and not refusal.replaces
        await slack.press(ana, last, 1)
        assert (await slack.wait_for_posts(3))[-1].text == "Chose second"
        assert "no longer open" in (await slack.answer(slack.press(ana, last, 0))).text


async def test_a_slow_turn_shows_a_reaction_and_is_given_the_attachments(slack, start, ana, tmp_path):
    release = threading.Event()

    async def slow(turn):
        await asyncio.to_thread(release.wait, 30)
        return "Done."

    file = {"name": "a.pdf", "mimetype": "application/pdf", "url_private": "https://files.example/a.pdf"}
    async with start(desk := helpdesk(slow)):
        ts = await slack.say(ana, "helpdesk: see", subtype="file_share", files=[file, {"mode": "tombstone"}])
        await until(lambda: slack.reactions == {(ts, "hourglass_flowing_sand")})
        release.set()
        await until(lambda: not slack.reactions)
        await slack.say(ana, "", subtype="file_share", files=[file])
    assert list(desk.turns[0].attachments) == [Attachment(*file.values())]
    assert len(rows(tmp_path, "select * from messages where attachments like '%a.pdf%'")) == 2


async def test_only_called_admins_are_pinged_and_such_a_post_is_found_again(slack, inbox, adam):
    place = Place("slack", TEAM, CHANNEL, f"{LOCAL}1")
    notify = (adam, "123456789", "U1><!channel")
    post = Post(
        "p.0", place, None, Content("<@U0999> wants a person", choices=(Choice("a", "a"),)), 0, notify=notify
    )
    slack.keeps_metadata = False
    ts = await inbox.platform.post(post)
    assert slack.pings == [f"@{adam}"] and slack.posts[0].thread == ""
    assert await inbox.platform.find(post) == [ts]
    assert await inbox.platform.find(post.with_text("other")) == []


async def test_a_channels_name_is_stored_once_someone_writes_there(slack, start, adam, tmp_path):
    async with start():
        await slack.say(adam, "lunch?")
        named = await until(lambda: rows(tmp_path, "SELECT channel, name FROM channel_names"))
    assert named == [{"channel": CHANNEL, "name": "travel"}]

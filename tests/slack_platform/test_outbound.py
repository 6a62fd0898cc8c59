import math
import time
from dataclasses import replace

import pytest

from bots.content import Content
from orchestrator.hub.ports import Post, PostDeferred, PostRefused, PostUncertain
from orchestrator.platforms.slack.platform import THREAD_MESSAGES
from orchestrator.turns.messages import Author, Place
from orchestrator.turns.roster import Profile
from tests.loopback.slack_server import CHANNEL, DIRECT, TEAM, until

HERE = Place("slack", TEAM, CHANNEL)
HOTEL = Profile("hotel_bot", "Books hotels.", display_name="Hotel", avatar_url="https://x.example/h.png")


@pytest.fixture
async def platform(inbox):
    return await until(lambda: inbox.platform)


def post(text="Booked.", **changes):
    return replace(Post("post-1", HERE, HOTEL, Content(text), time.time()), **changes)


async def test_a_bot_posts_as_itself_and_a_notice_as_the_app(slack, platform):
    ts = await platform.post(post("**Booked**."))
    await platform.post(post("Paused.", bot=None, place=replace(HERE, thread=ts)))
    assert [(each.username, each.icon_url, each.thread, each.text) for each in slack.posts] == [
        ("Hotel", HOTEL.avatar_url, "", "*Booked*."),
        (None, None, ts, "Paused."),
    ]


async def test_the_person_answered_is_named_without_a_ping(slack, platform):
    await platform.post(post(to=Author("U1", "<!channel> & co")))
    await platform.post(post("```\nA1\n```", to=Author("U1", "Ana")))
    assert [each.text for each in slack.posts] == ["&lt;!channel&gt; &amp; co: Booked.", "Ana:\n```\nA1\n```"]
    assert not slack.pings


async def test_a_late_answer_links_to_its_question(slack, platform):
    await platform.post(post(late=True, answers="17.000200", to=Author("U1", "Ana")))
    link = f"<https://home.slack.example/archives/{CHANNEL}/p17000200|your earlier message>"
    assert slack.posts[0].text == f"Ana, about {link}: Booked."


@pytest.mark.parametrize(
    "unit",
    [
        "&",
        "<b> ",
        "x",
        "😀",
        "> - a\n>   - b\n",
        "[é](https://x.example/ééé) ",
        "- a & b\n",
        "[a&b](https://x.example/?a&b) ",
    ],
)
async def test_every_part_fits_after_escaping_and_prefixes(slack, platform, unit):
    long = post(unit * (6000 // len(unit)), to=Author("U1", "&" * 200), late=True, answers="17.000200")
    parts = platform.split(long)
    for part in parts:
        await platform.post(long.with_text(part))
    assert len(parts) > 1
    assert "".join("".join(parts).split()) == "".join(long.text.split())


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        ({"retry_after": 7}, PostDeferred),
        ({"status": 503}, PostUncertain),
        ({"error": "internal_error"}, PostUncertain),
        ({"drop": True}, PostUncertain),
        ({"body": "{"}, PostUncertain),
        ({"body": '{"ok": true}'}, PostUncertain),
        ({"error": "is_archived"}, PostRefused),
        ({"status": 403}, PostRefused),
    ],
)
async def test_a_post_is_tried_exactly_once(slack, platform, fault, outcome):
    slack.fail("chat.postMessage", **fault)
    with pytest.raises(outcome) as caught:
        await platform.post(post())
    assert len(slack.calls["chat.postMessage"]) == 1
    assert getattr(caught.value, "seconds", None) == fault.get("retry_after")


async def test_a_refusal_says_what_to_do(slack, platform):
    del slack.channels[CHANNEL]
    with pytest.raises(PostRefused, match="/invite"):
        await platform.post(post())


@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_post_is_found_by_its_id(slack, platform, ana, in_thread):
    slack.page_size = 2
    place = replace(HERE, thread=slack.write(ana, "root")["ts"] if in_thread else "")
    wanted = post(place=place)
    await platform.post(replace(wanted, id="post-0"))
    assert await platform.find(wanted) == []
    ts = await platform.post(wanted)
    copied = {"event_type": "floorkeeper_post", "event_payload": {"id": wanted.id}}
    for _ in range(3):
        slack.write(None, "Booked.", thread=place.thread or None, bot_id="B0STAGING", metadata=copied)
    assert await platform.find(wanted) == [ts]


async def test_without_metadata_a_post_is_found_by_its_words(slack, platform):
    slack.keeps_metadata = False
    wanted = post()
    await platform.post(post("Something else."))
    ts = await platform.post(wanted)
    assert await platform.find(wanted) == [ts]


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [({"retry_after": 1}, PostDeferred), ({"status": 500}, PostUncertain), ({"status": 404}, PostRefused)],
)
async def test_a_failed_search_is_not_taken_for_an_absent_post(slack, platform, fault, outcome):
    slack.fail("conversations.history", times=math.inf, **fault)
    with pytest.raises(outcome):
        await platform.find(post())


async def test_thread_history_is_the_root_and_the_latest_of_others(slack, platform, ana):
    slack.page_size = 12
    thread = replace(HERE, thread=slack.write(ana, "root")["ts"])
    for number in range(30):
        slack.write(ana, str(number), thread=thread.thread)
    await platform.post(post(place=thread))
    history = await platform.thread_history(thread)
    assert [message.text for message in history] == ["root", *map(str, range(31 - THREAD_MESSAGES, 30))]
    slack.fail("conversations.replies", error="unknown_method")
    assert await platform.thread_history(thread) == []


async def test_readers_are_the_members(slack, platform, ana, ben):
    slack.members[CHANNEL], slack.members[DIRECT], slack.page_size = {ana, ben}, {ben}, 1
    people = [ben, "123456789", "U0ABSENT", ana]
    assert await platform.readers(HERE, people) == [ben, ana]
    assert await platform.readers(replace(HERE, channel=DIRECT, direct=True), people) == [ben]
    slack.fail("conversations.members", status=500)
    assert await platform.readers(HERE, people) == []


async def test_someone_is_told_once_and_the_result_is_true(slack, platform, ana):
    slack.fail("chat.postMessage", retry_after=0)
    assert await platform.tell(TEAM, ana, "<!channel> Ben wants a person.")
    for workspace, person in [(TEAM, "123456789"), (TEAM, "U0NOBODY"), (TEAM, CHANNEL), ("T0OTHER", ana)]:
        assert not await platform.tell(workspace, person, "Hello.")
    slack.fail("chat.postMessage", status=500)
    assert not await platform.tell(TEAM, ana, "Hello.")
    assert [each.channel for each in slack.posts] == [f"D{ana}"] and not slack.pings


async def test_connected_follows_the_socket(slack, platform):
    assert platform.connected
    slack.hold("apps.connections.open")
    slack.cut_socket(slack.sockets[0])
    await until(lambda: not platform.connected)


async def test_the_end_of_a_very_long_thread_is_read(slack, platform, ana):
    root = slack.write(ana, "root", age=9000)["ts"]
    for number in range(2500):
        slack.write(ana, str(number), thread=root, age=5000 - number)
    texts = [each.text for each in await platform.thread_history(replace(HERE, thread=root))]
    assert texts == ["root", *map(str, range(2500 - THREAD_MESSAGES, 2500))]

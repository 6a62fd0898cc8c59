import asyncio
import logging
import time
import traceback
import uuid
from dataclasses import replace

import pytest

from bots.content import Content
from orchestrator.hub.ports import Post, PostDeferred, PostRefused, PostUncertain
from orchestrator.platforms.discord import transport
from orchestrator.turns.messages import Author, Place
from orchestrator.turns.roster import Profile
from tests.discord_platform.wiring import Recorder, connected, place_of

HOTEL = Profile("hotel_bot", "Books hotels.", display_name="Hotel")
TAXI = Profile("taxi_bot", "Books taxis.", avatar_url="https://example.com/taxi.png")


def post(channel, text="Which area?", bot=HOTEL, **more):
    place = channel if isinstance(channel, Place) else place_of(channel)
    return Post(uuid.uuid4().hex[:25], place, bot, Content(text), time.time(), **more)


async def test_bots_share_one_webhook_that_outlives_a_restart(discord, general, alice):
    discord.webhook(general, "Floorkeeper", application_id="42")
    for _ in range(2):
        async with connected(discord, Recorder(discord, general)) as inbox:
            await asyncio.gather(*(inbox.platform.post(post(general, bot=bot)) for bot in (HOTEL, TAXI)))
            await inbox.platform.post(post(general, "Paused.", bot=None))
            assert await inbox.texts_until(alice.say(general, "no echoes")) == ["no echoes"]
    assert discord.statuses("create_webhook") == [200]
    faces = {(message.name, message.avatar_url) for message in discord.posts}
    assert len(faces) == 3
    assert {("taxi_bot", TAXI.avatar_url), ("Floorkeeper", None)} < faces
    assert dict(faces)["Hotel"].startswith("https://")


async def test_an_echo_from_before_a_restart_is_known_by_its_webhook_alone(discord, general, alice):
    async with connected(discord, Recorder(discord, general)) as inbox:
        seen = alice.say(general, "a hotel", ago=1)
        await inbox.platform.post(post(general))
    del discord.posts[0].fields["application_id"]
    async with connected(discord, Recorder(discord, general, last_seen=[seen])) as inbox:
        reply = await inbox.heard(alice.say(general, "north", reply_to=discord.posts[0]))
    assert {message.text for message in inbox.received} == {"north"}
    assert (reply.reply_to, reply.people) == (discord.posts[0].id, ())


async def test_the_person_answered_is_named_in_plain_text(discord, general, inbox):
    await inbox.platform.post(post(general, to=Author("1", "**<@2> _x_**")))
    await inbox.platform.post(post(general, "```py\nx\n```", to=Author("1", "al_b")))
    assert [message.text for message in discord.posts] == [
        r"→ \*\*\<\@2\> \_x\_\*\*: Which area?",
        "→ al_b:\n```py\nx\n```",
    ]


async def test_a_late_reply_links_to_where_its_question_is(discord, general, alice):
    forum = discord.channel("help", forum=True)
    root = alice.say(general, "root")
    thread, first = discord.thread(root), discord.forum_post(forum, alice, "first")
    cases = [(general, root), (thread, root), (thread, alice.say(thread, "inside")), (first.channel, first)]
    async with connected(discord, Recorder(discord, general, forum)) as inbox:
        for channel, question in cases:
            await inbox.platform.post(post(channel, answers=question.id, late=True))
            assert discord.posts[-1].channel is channel
            assert (
                f"/channels/{discord.guild_id}/{question.channel.id}/{question.id})" in discord.posts[-1].text
            )


async def test_parts_fit_with_the_longest_prefix(discord, general, inbox):
    bot = Profile("x", "", display_name="#" * 80)
    whole = post(general, "x" * 5000, bot, to=Author("1", "*" * 99), answers="9" * 20, late=True)
    for number, part in enumerate(inbox.platform.split(whole)):
        await inbox.platform.post(replace(whole.with_text(part), id=str(number)))
    assert sum(message.text.rpartition(" ")[2].count("x") for message in discord.posts) == 5000


async def test_a_bot_that_discord_will_not_show_signs_under_the_hubs_name(discord, general, inbox, alice):
    direct = Place("discord", "", discord.dm(alice).id, direct=True)
    await inbox.platform.post(post(general, bot=Profile("discord_help", "")))
    await inbox.platform.post(post(general, bot=replace(HOTEL, avatar_url="hotel.png")))
    again = post(direct)
    assert await inbox.platform.post(again) == await inbox.platform.post(again)
    assert [(message.name, message.text) for message in discord.posts] == [
        ("Floorkeeper", "**discord_help:** Which area?"),
        ("Floorkeeper", "**Hotel:** Which area?"),
        ("Floorkeeper", "**Hotel:** Which area?"),
    ]


async def test_a_channel_full_of_webhooks_is_asked_once(discord, general, inbox, caplog):
    for _ in range(15):
        discord.webhook(general)
    for _ in range(2):
        await inbox.platform.post(post(general))
    assert [message.name for message in discord.posts] == ["Floorkeeper"] * 2
    assert discord.statuses("create_webhook") == [400]
    assert "fewer than 15 webhooks" in caplog.text


async def test_a_thread_is_started_once_and_an_archived_one_reopened(discord, general, inbox, alice):
    root = alice.say(general, f"{discord.me.mention} a hotel please")
    place = replace(place_of(general), thread=root.id)
    await asyncio.gather(*(inbox.platform.post(post(place, answers=root.id)) for _ in range(2)))
    thread = discord.channels[root.id]
    discord.archive(thread)
    await inbox.heard(alice.say(general, "by now the hub knows"))
    await inbox.platform.post(post(place))
    assert thread.name == "a hotel please"
    assert [message.channel for message in discord.posts] == [thread] * 3


async def test_without_leave_to_start_threads_the_reply_goes_to_the_channel(
    discord, general, inbox, alice, caplog
):
    discord.deny(general, "create_public_threads")
    reply = post(replace(place_of(general), thread=alice.say(general, "a hotel").id))
    assert [await inbox.platform.post(reply)] == await inbox.platform.find(reply)
    assert discord.posts[0].channel is general
    assert "Create Public Threads" in caplog.text


async def test_a_reply_for_a_deleted_or_locked_thread_goes_nowhere_else(discord, general, inbox, alice):
    private, locked = discord.thread(general, private=True), discord.thread(general)
    discord.delete_thread(private)
    locked.locked = True
    await inbox.heard(alice.say(general, "by now the hub knows"))
    for thread, cause in (private, "deleted"), (locked, "Unlock"):
        with pytest.raises(PostRefused, match=cause):
            await inbox.platform.post(post(thread))
    assert discord.posts == []


@pytest.mark.parametrize(("bot", "route"), [(HOTEL, "execute_webhook"), (None, "create_message")])
@pytest.mark.parametrize("status", [502, None])
async def test_an_unknown_outcome_is_not_retried_and_can_be_found(
    discord, general, inbox, bot, route, status
):
    reply = post(general, "Booked. \n", bot, to=Author("1", "Alice"))
    discord.fail(route, status)
    discord.fail(route, status, accepted=True)
    for arrived in 0, 1:
        with pytest.raises(PostUncertain):
            await inbox.platform.post(reply)
        assert len(discord.posts) == arrived
        assert await inbox.platform.find(reply) == [message.id for message in discord.posts]


async def test_a_post_is_found_although_discord_stripped_characters_from_it(general, inbox):
    reply = post(general, "Booked \u202efor two.", replace(HOTEL, display_name="✈\ufe0f Flights"))
    assert [await inbox.platform.post(reply)] == await inbox.platform.find(reply)


@pytest.mark.parametrize("between_sessions", [False, True])
async def test_a_moved_webhook_takes_no_reply_with_it(
    discord, general, inbox, alice, between_sessions, monkeypatch
):
    monkeypatch.setattr(transport, "BETWEEN_LOGINS_SECONDS", 0)
    await inbox.platform.post(post(general))
    [webhook] = discord.webhooks.values()
    if between_sessions:
        discord.gateway.drop(resumable=False)
    discord.move(webhook, discord.channel("elsewhere"))
    await inbox.heard(alice.say(general, "by now the hub knows"))
    await inbox.platform.post(post(general))
    assert [(message.name, message.channel) for message in discord.posts] == [("Hotel", general)] * 2


async def test_a_webhook_that_was_moved_with_no_word_of_it_is_given_up(discord, general, inbox):
    await inbox.platform.post(post(general))
    [webhook] = discord.webhooks.values()
    webhook.channel = discord.channel("elsewhere")
    for _ in range(2):
        await inbox.platform.post(post(general))
    assert discord.posts[-1].channel is general


async def test_find_ignores_lookalikes_and_reads_past_one_page(discord, general, inbox, alice):
    reply = post(general)
    discord.webhook(general, application_id="42").say(reply.text, "Hotel")
    for _ in range(110):
        alice.say(general, reply.text)
    await inbox.platform.post(post(general, bot=TAXI))
    assert [await inbox.platform.post(reply)] == await inbox.platform.find(reply)
    assert await inbox.platform.find(replace(reply, at=reply.at + 600)) == []

    discord.deny(general, "read_message_history")
    await inbox.heard(alice.say(general, "by now the hub knows"))
    with pytest.raises(PostRefused, match="Read Message History"):
        await inbox.platform.find(reply)


async def test_a_failure_before_the_post_only_defers_it(discord, general, inbox):
    discord.fail("create_webhook", 500, accepted=True)
    with pytest.raises(PostDeferred):
        await inbox.platform.post(post(general))
    await inbox.platform.post(post(general))
    assert len(discord.webhooks) == len(discord.posts) == 1


async def test_rate_limit_headers_defer_one_channel_without_earning_a_429(discord, general, inbox):
    discord.rate_limit = (2, 600)
    await inbox.platform.post(post(general))
    outcomes = await asyncio.gather(
        *(inbox.platform.post(post(general)) for _ in range(3)), return_exceptions=True
    )
    assert [500 < outcome.seconds < 601 for outcome in outcomes if isinstance(outcome, PostDeferred)] == [
        True
    ] * 2
    await inbox.platform.post(post(discord.channel("other")))
    assert discord.statuses("execute_webhook") == [200] * 3


async def test_no_token_reaches_a_log_or_an_error(discord, general, caplog):
    caplog.set_level(logging.DEBUG)
    shown = []
    async with connected(discord, Recorder(discord, general)) as inbox:
        for status in 400, 500, None, 429:
            discord.fail("execute_webhook", status)
            with pytest.raises((PostRefused, PostUncertain, PostDeferred)) as caught:
                await inbox.platform.post(post(general))
            shown += traceback.format_exception(caught.value)
    for secret in discord.token, *(webhook.token for webhook in discord.webhooks.values()):
        assert secret not in caplog.text + "".join(shown)

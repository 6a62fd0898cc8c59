import asyncio
import gc
import time

import pytest
from discord import Message as LibraryMessage

from orchestrator.hub.ports import Partition
from orchestrator.platforms.discord import events
from orchestrator.platforms.discord.markup import read_words
from orchestrator.platforms.markup import ParsedText
from orchestrator.turns.messages import Author, Place
from tests.discord_platform.wiring import Recorder, connected, place_of
from tests.loopback.discord_model import Message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("<@1> hotel_bot: hi", ParsedText("hotel_bot: hi", (), True)),
        ("<@!1>, hello", ParsedText("hello", (), True)),
        ("ask <@2>, or <@&3> in <#4>", ParsedText("ask @Bob, or @staff in #help", ("2", "3"), False)),
        ("<@9> nice <a:wave:77>", ParsedText("@unknown nice :wave:", ("9",), False)),
        ("@here lunch?", ParsedText("@here lunch?", ("here",), False)),
        ("`<@1>` and ``a ` <@2>``", ParsedText("`@Hub` and ``a ` @Bob``", (), False)),
        ("```\n<@1>\n>>> x\n``` <@2>", ParsedText("```\n@Hub\n>>> x\n``` @Bob", ("2",), False)),
        ("> <@1> said\n<@2> look", ParsedText("> @Hub said\n@Bob look", ("2",), False)),
        ("see\n>>> one\n<@1> <@2>", ParsedText("see\n> one\n> @Hub @Bob", (), False)),
    ],
)
def test_mentions_become_words(content, words):
    assert read_words(content, {"1": "Hub", "2": "Bob", "3": "staff", "4": "help"}, {"1"}) == words


async def test_a_message_carries_its_place_author_time_and_mentions(discord, general):
    alice, bob = discord.person("alice", nick="Al"), discord.person("bob", nick="Bobby")
    staff = discord.role("staff")
    async with connected(discord, Recorder(discord, general)) as inbox:
        text = f"<@&{discord.role_id}> ask {bob.mention}, <@&{staff}> or {alice.mention} in <#{general.id}>"
        message = await inbox.heard(alice.say(general, text))
    assert message.place == Place("discord", discord.guild_id, general.id)
    assert message.author == Author(alice.id, "Al")
    assert message.text == "ask @Bobby, @staff or @Al in #general"
    assert (message.people, message.to_hub) == ((bob.id, staff), True)
    assert message.at == pytest.approx(time.time(), abs=60)


async def test_a_reply_names_a_colleague_but_not_the_hub_or_the_writer(discord, general, inbox, alice, bob):
    first, notice = alice.say(general, "hm"), discord.publish(Message(general, discord.me, "a notice"))
    for original, people in (bob.say(general, "lunch?"), (bob.id,)), (first, ()), (notice, ()):
        message = await inbox.heard(alice.say(general, "yes", reply_to=original))
        assert (message.reply_to, message.people, message.to_hub) == (original.id, people, False)


async def test_what_is_not_speech_is_dropped(discord, general, inbox, alice, caplog):
    first = alice.say(general, "hotel_bot: hello")
    alice.say(general, "", type=7)
    alice.say(general, "", type=6, message_reference={"message_id": first.id, "channel_id": general.id})
    alice.say(general, "a new thread", type=18)
    alice.say(general, "", sticker_items=[{"id": "1", "name": "wave", "format_type": 1}])
    assert await inbox.texts_until(alice.say(general, discord.me.mention)) == ["hotel_bot: hello", ""]
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


async def test_other_programs_are_apps(discord, general, inbox):
    alerts = discord.webhook(general)
    alerts.say("", embeds=[{"title": "Build failed", "description": "on main"}])
    alerts.say("again")
    discord.webhook(general, "Floorkeeper", application_id="42").say("Which area?", "Hotel")
    await inbox.heard(discord.person("CI", bot=True).say(general, "done"))
    assert [(m.author.name, m.author.role, m.text) for m in inbox.received] == [
        ("Alerts", "app", "Build failed\non main"),
        ("Alerts", "app", "again"),
        ("Hotel", "app", "Which area?"),
        ("CI", "app", "done"),
    ]
    assert len(discord.statuses("list_webhooks")) == 1


async def test_threads_forum_posts_and_direct_messages_have_places(discord, general, alice):
    forum, direct = discord.channel("help", forum=True), discord.dm(alice)
    async with connected(discord, Recorder(discord, general, forum)) as inbox:
        root = alice.say(general, "root")
        in_thread = await inbox.heard(alice.say(discord.thread(root), "inside"))
        post = await inbox.heard(discord.forum_post(forum, alice, "a question"))
        private = await inbox.heard(alice.say(direct, "psst"))
    assert in_thread.place == Place("discord", discord.guild_id, general.id, root.id)
    assert post.place == Place("discord", discord.guild_id, forum.id, post.id)
    assert private.place == Place("discord", "", direct.id, direct=True)


async def test_messages_are_handed_over_together_in_order_and_again_after_a_failure(general, inbox, alice):
    store, calls = inbox.inbox.receive, []

    async def receive(message):
        calls.append(message.text)
        await asyncio.sleep(0.02)
        if len(calls) <= 30 and message.text == calls[-1] == "29":
            raise OSError("disk is busy")
        await store(message)

    inbox.inbox.receive = receive
    sent = [alice.say(general, str(number)) for number in range(30)]
    assert await inbox.texts_until(sent[-1]) == [message.text for message in sent]
    assert calls.count("28") == 2  # it was in the same batch as the one that failed


async def test_a_flood_is_not_held_in_memory_loses_nothing_and_delays_no_other_channel(
    discord, general, alice, monkeypatch
):
    monkeypatch.setattr(events, "MAX_QUEUED", 20)
    other, thread, release = discord.channel("other"), discord.thread(general), asyncio.Event()
    recorder = Recorder(discord, general, other)
    store = recorder.receive

    async def receive(message):
        if message.place.channel == general.id:
            await release.wait()
        await store(message)

    recorder.receive = receive
    async with connected(discord, recorder) as inbox:
        sent = [alice.say(thread if number % 3 else general, str(number)) for number in range(500)]
        assert await inbox.texts_until(alice.say(other, "elsewhere")) == ["elsewhere"]
        gc.collect()
        assert sum(type(each) is LibraryMessage for each in gc.get_objects()) < 350  # a page of each place
        release.set()
        assert await inbox.texts_until(sent[-1]) == ["elsewhere", *(message.text for message in sent)]


async def test_edits_and_deletes_arrive_even_from_an_archived_thread(discord, general, inbox, alice):
    thread = discord.thread(general)
    one, two, three = alice.say(general, "a"), alice.say(general, "b"), alice.say(thread, "c")
    await inbox.heard(three)
    discord.archive(thread)
    discord.edit(three, "c!")
    discord.delete(one, two)
    discord.delete(three)
    await discord.until(lambda: len(inbox.deleted) == 3)
    assert [(m.place, m.id, m.text) for m in inbox.edited] == [(place_of(thread), three.id, "c!")]
    assert inbox.deleted == [(place_of(message.channel), message.id) for message in (one, two, three)]


async def test_nothing_is_read_from_a_channel_that_is_not_enabled(discord, general, alice):
    secret = discord.channel("secret")
    seen = alice.say(secret, "from when it was enabled")
    alice.say(secret, "missed")
    async with connected(discord, Recorder(discord, general, last_seen=[seen])) as inbox:
        alice.say(discord.thread(secret), "in a thread")
        discord.edit(seen, "edited")
        discord.delete(seen)
        assert await inbox.texts_until(alice.say(general, "hello")) == ["hello"]
        await discord.until(lambda: inbox.deleted)
    assert (inbox.edited, inbox.deleted) == ([], [(place_of(secret), seen.id)])
    assert {call.ids["channel"] for call in discord.requests if call.route == "list_messages"} <= {general.id}


async def test_catch_up_is_in_order_across_pages_and_new_threads_and_before_live(discord, general, alice):
    quiet = discord.thread(general)
    alice.say(quiet, "seen long ago", ago=500)
    seen = alice.say(general, "seen", ago=1)
    missed = [alice.say(general, str(number)) for number in range(120)]
    missed += [alice.say(discord.thread(missed[0]), "new thread"), alice.say(quiet, "woken")]
    missed.append(alice.say(general, "last"))
    discord.gateway.guild_delay_seconds = 0.2
    async with connected(discord, Recorder(discord, general, last_seen=[seen])) as inbox:
        texts = await inbox.texts_until(alice.say(general, "live"))
    assert texts[: len(missed) + 1] == [*(message.text for message in missed), "live"]


async def test_catch_up_outlasts_a_failing_api_and_live_messages_wait(discord, general, alice):
    seen = alice.say(general, "seen", ago=1)
    alice.say(general, "missed")
    discord.fail("list_messages", 503, times=2)
    async with connected(discord, Recorder(discord, general, last_seen=[seen])) as inbox:
        assert await inbox.texts_until(alice.say(general, "live")) == ["missed", "live"]


@pytest.mark.parametrize("shard", [0, 1])
async def test_a_shard_catches_up_on_its_own_servers_and_the_first_on_direct_messages(discord, alice, shard):
    channels = [discord.channel(f"on {number}", guild=discord.guild(number, of=2)) for number in (0, 1)]
    everywhere = [*channels, discord.dm(alice)]
    seen = [alice.say(channel, "seen", ago=1) for channel in everywhere]
    missed = [alice.say(channel, channel.name) for channel in everywhere]
    own = [missed[1]] if shard else [missed[0], missed[2]]
    recorder = Recorder(discord, *channels, last_seen=seen)
    async with connected(discord, recorder, Partition("discord", shard=shard, shards=2)) as inbox:
        await asyncio.gather(*map(inbox.heard, own))
    read = {call.ids["channel"] for call in discord.requests if call.route == "list_messages"}
    assert read == {message.channel.id for message in own}


async def test_a_thread_history_is_its_root_and_latest_messages(discord, general, inbox, alice):
    thread = discord.thread(alice.say(general, "root"))
    for number in range(40):
        alice.say(thread, str(number))
    history = await inbox.platform.thread_history(place_of(thread))
    assert [message.text for message in history] == ["root", *map(str, range(10, 40))]
    discord.fail("list_messages", 403)
    assert await inbox.platform.thread_history(place_of(thread)) == []

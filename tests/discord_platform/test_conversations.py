"""People in the loopback Discord, the real client library, and the real hub behind it."""

import asyncio
import threading

import pytest

from tests.harness import make_bot


def hotel_bot(handler=None):
    examples = ["I need a hotel", "book me a room for two nights"]
    handler = handler or (lambda turn: f"Hotel heard: {turn.text}")
    return make_bot("hotel_bot", "Finds and books hotels.", examples, handler, display_name="Hotel")


def taxi_bot():
    return make_bot("taxi_bot", "Books taxis.", ["I need a taxi", "get me a cab"], display_name="Taxi")


@pytest.fixture
async def scene(start):
    async with start(hotel_bot(), taxi_bot()) as scene:
        yield scene


async def test_two_people_book_at_once_while_a_third_chats(discord, general, start, alice, bob):
    carol = discord.person("Carol")
    script = [
        (
            "I need a cheap hotel in the north",
            "I would like an Italian restaurant in the centre",
            "did anyone watch the match last night?",
        ),
        ("book the first one", "book the first one", "haha, what a finish"),
        ("for two", "for four", "I'm off to the dentist, back soon"),
        ("from Friday for 3 nights", "tomorrow at 7pm", "lol"),
        ("yes", "yes", f"{bob.mention} yes, see you later"),
    ]
    answers = {alice: [], bob: []}
    async with start() as scene:
        # With company from the start, even the quickest first answer names its person.
        assert await scene.who(carol.say(general, "what a week this has been")) == []
        for lines in script:
            sent = [
                person.say(general, line) for person, line in zip((alice, bob, carol), lines, strict=True)
            ]
            posts = await scene.after(sent[-1])
            assert sorted(post.name for post in posts) == ["Hotel", "Restaurant"]
            for post in posts:
                answers[alice if post.name == "Hotel" else bob].append(post.text)
    for person, texts in answers.items():
        assert all(text.startswith(f"→ {person.name}:") for text in texts)
        assert "reference" in texts[-1].lower()
    assert "for 2 people" in answers[alice][-1]
    assert "for 4 people" in answers[bob][-1]
    assert len(discord.webhooks) == 1


async def test_a_reply_under_the_hubs_own_name_pings_nobody(discord, general, start, alice):
    discord.deny(general, "manage_webhooks")
    noisy = f"@everyone @here {alice.mention} <@&{discord.role('staff')}>"
    async with start(hotel_bot(lambda turn: noisy)) as scene:
        [post] = await scene.after(alice.say(general, "I need a hotel"))
    assert noisy in post.text
    assert post.pinged == set()


async def test_replying_to_a_bot_addresses_it(general, scene, alice, bob):
    [answer] = await scene.after(alice.say(general, "I need a taxi"))
    assert await scene.who(bob.say(general, "I need a hotel", reply_to=answer)) == ["Taxi"]


async def test_talk_between_colleagues_gets_silence_unless_a_bot_is_named(general, scene, alice, bob):
    question = bob.say(general, "how was your weekend?")
    assert await scene.who(alice.say(general, "I need a hotel", reply_to=question)) == []
    assert await scene.who(alice.say(general, f"{bob.mention} I need a hotel")) == []
    assert await scene.who(alice.say(general, f"{bob.mention} let's ask @Hotel")) == ["Hotel"]


async def test_a_thread_from_a_bots_answer_carries_the_conversation_on(discord, general, start, alice):
    def ask_then_book(turn):
        if turn.state.get("asked"):
            return "Booked."
        turn.state["asked"] = True
        return turn.ask("Shall I book it?")

    async with start(hotel_bot(ask_then_book), taxi_bot()) as scene:
        [question] = await scene.after(alice.say(general, "I need a hotel"))
        thread, other = discord.thread(question), discord.thread(general)
        await scene.after(alice.say(other, "I need a hotel"))
        await scene.after(alice.say(thread, "yes"))
    assert [(post.channel, post.text) for post in discord.posts[1:]] == [
        (other, "Shall I book it?"),
        (thread, "Booked."),
    ]


async def test_a_bot_called_into_a_thread_gets_what_came_before(discord, general, start, alice, bob):
    thread = discord.thread(bob.say(general, "The offsite is in May"))
    bob.say(thread, "We are twelve")
    async with start(bot := hotel_bot()) as scene:
        await scene.after(alice.say(thread, "@hotel_bot can you help?"))
    assert [line.text for line in bot.turns[0].history][:2] == ["The offsite is in May", "We are twelve"]


async def test_a_channel_can_answer_in_threads_and_a_forum_in_its_posts(discord, general, start, alice):
    forum = discord.channel("help", forum=True)
    async with start(hotel_bot(), config=f"[channels.{general.id}]\nthreads = true", also=[forum]) as scene:
        question = alice.say(general, "I need a hotel")
        [answer] = await scene.after(question)
        assert (answer.channel.id, answer.channel.parent) == (question.id, general)
        [again] = await scene.after(alice.say(answer.channel, "book me a room for two nights"))
        assert again.channel is answer.channel
        question = discord.forum_post(forum, alice, "I need a hotel")
        [answer] = await scene.after(question)
        assert (answer.name, answer.channel) == ("Hotel", question.channel)


async def test_a_post_archived_while_the_hub_was_down_is_caught_up(discord, start, alice):
    forum, config = discord.channel("help", forum=True), "[hub]\nconversation_seconds = 0.001"
    async with start(hotel_bot(), also=[forum]) as scene:
        await scene.after(first := discord.forum_post(forum, alice, "good morning"))
    missed = alice.say(first.channel, "good night")
    discord.archive(first.channel)
    async with start(hotel_bot(), config=config, also=[forum]) as scene:
        await scene.after(missed)
    assert not discord.statuses("get_message")


async def test_other_apps_and_a_staging_copy_never_start_a_turn(discord, general, scene):
    staging = discord.webhook(general, "Floorkeeper", application_id="42")
    sent = [
        staging.say("taxi_bot: I need a taxi", "Hotel"),
        discord.webhook(general).say("I need a hotel"),
        discord.person("CI", bot=True).say(general, f"{discord.me.mention} I need a hotel"),
    ]
    await scene.after(sent[-1])
    assert [scene.logged()[message.id]["role"] for message in sent] == ["app"] * 3
    assert discord.posts == []


async def test_a_deleted_webhook_is_replaced_if_that_is_allowed(discord, general, scene, alice):
    await scene.after(alice.say(general, "I need a taxi"))
    discord.webhooks.clear()
    assert await scene.who(alice.say(general, "I need a taxi")) == ["Taxi"]

    discord.webhooks.clear()
    discord.deny(general, "manage_webhooks")
    [signed] = await scene.after(alice.say(general, "I need a taxi"))
    assert (signed.name, signed.text) == ("Floorkeeper", "**Taxi:** This is taxi_bot.")

    discord.deny(general)
    assert await scene.who(alice.say(general, "I need a hotel", reply_to=signed)) == ["Taxi"]
    assert discord.statuses("execute_webhook").count(404) == 2


async def test_a_late_result_follows_one_notice_and_links_to_its_question(discord, general, start, alice):
    done = threading.Event()  # A bot runs on a thread of its own.

    async def slowly(turn):
        await asyncio.to_thread(done.wait, 30)
        return "Booked."

    async with start(hotel_bot(slowly), config="[hub]\ndeadline_seconds = 0.05"):
        question = alice.say(general, "hotel: a room please")
        assert (await discord.next_post()).name == "Floorkeeper"
        done.set()
        result = await discord.next_post()
    assert result.name == "Hotel"
    assert result.text.endswith(f"/{general.id}/{question.id})) Booked.")


async def test_other_channels_and_direct_messages_are_closed_by_default(discord, general, scene, alice):
    closed = discord.channel("closed")
    for channel in closed, discord.thread(closed), discord.dm(alice):
        alice.say(channel, f"{discord.me.mention} hotel: I need a hotel")
    await scene.after(last := alice.say(general, "good morning all"))
    assert list(scene.logged()) == [last.id]
    assert discord.posts == []


async def test_direct_messages_can_be_turned_on(discord, start, alice):
    direct = discord.dm(alice)
    async with start(hotel_bot(), config="[hub]\ndirect_messages = true") as scene:
        [post] = await scene.after(alice.say(direct, "I need a hotel"))
    assert (post.channel, post.text) == (direct, "**Hotel:** Hotel heard: I need a hotel")

"""The real hub and the real Slack client together, over sockets."""

import asyncio

from tests.harness import make_bot, rows
from tests.loopback.slack_server import CHANNEL, DIRECT, HUB_USER, OTHER_CHANNEL


def hotel_bot(handler=lambda turn: f"Heard: {turn.text}"):
    examples = ["I need a hotel", "do you know a good hotel?", "book a room for Friday"]
    return make_bot("hotel_bot", "Finds and books hotels.", examples, handler, display_name="Hotel")


def logged(tmp_path):
    return [
        row["text"] for row in rows(tmp_path, "select text from messages where role != 'bot' order by seq")
    ]


async def test_two_people_book_at_once_while_a_third_chats(slack, start, mode, ana, ben):
    cy = slack.person("Cy")
    rounds = [
        ("I need a hotel", "I'd like to book a restaurant table", "morning all, did anyone see the match?"),
        ("Gull House, from Friday", "a cheap Italian place in the centre", "what a goal that was"),
        ("3 nights", "book it for tomorrow at 7pm", "haha yes"),
        ("for two", "for four", "anyway, back to my slides"),
        ("yes", "yes", "yes, the quarterly ones"),
    ]
    async with start(mode=mode) as workspace:
        for lines in rounds:
            await asyncio.gather(*map(slack.say, (ana, ben, cy), lines))
            await workspace.hub.settle()

    assert len(slack.posts) == 2 * len(rounds)
    for bot, person, party in [("Hotel", "Ana", "2 people"), ("Restaurant", "Ben", "4 people")]:
        texts = [post.text for post in slack.posts if post.username == bot and post.icon_url]
        assert len(texts) == len(rounds)
        # The very first answer may be out before anyone else has spoken, and then needs no name.
        assert all(text.startswith(f"{person}:") for text in texts[1:])
        assert "Booked" in texts[-1] and party in texts[-1]


async def test_retries_and_app_mention_make_one_turn(slack, start, mode, ana):
    async with start(hotel_bot(), mode=mode):
        event = slack.write(ana, f"<@{HUB_USER}> I need a hotel")
        mention = {key: value for key, value in event.items() if key != "channel_type"} | {
            "type": "app_mention"
        }
        await asyncio.gather(slack.deliver(event), slack.deliver(mention), slack.deliver(event, retry=1))
        await slack.wait_for_posts(1)
        await slack.deliver(event, retry=2)
    assert [(post.username, post.text) for post in slack.posts] == [("Hotel", "Heard: I need a hotel")]


async def test_only_the_retry_of_an_app_mention_arrives(slack, start, mode, ana):
    async with start(hotel_bot(), mode=mode):
        await slack.deliver(
            slack.write(ana, f"<@{HUB_USER}> I need a hotel") | {"type": "app_mention"}, retry=1
        )
    assert len(slack.posts) == 1


async def test_a_message_for_a_colleague_gets_silence_unless_a_bot_is_named(start, ana, ben):
    async with start(hotel_bot()) as workspace:
        assert not await workspace.say(ana, f"<@{ben}> do you know a good hotel?")
        assert not await workspace.say(ana, "<!subteam^S1|@ops> do you know a good hotel?")
        [post] = await workspace.say(ana, f"@Hotel find a room for <@{ben}>")
    assert "for @Ben" in post.text


async def test_a_thread_on_a_bots_answer_carries_the_conversation_on(start, ana):
    def count(turn):
        turn.state["turns"] = turn.state.get("turns", 0) + 1
        return f"Turn {turn.state['turns']}. How many nights?"

    async with start(hotel_bot(count)) as workspace:
        [answer] = await workspace.say(ana, "I need a hotel")
        [reply] = await workspace.say(ana, "three nights", thread=answer.ts)
    assert (answer.thread, reply.thread, reply.text) == ("", answer.ts, "Turn 2. How many nights?")


async def test_a_bot_called_into_an_existing_thread_is_shown_it(slack, start, ana, ben):
    root = slack.write(ben, "The offsite is in May", age=9000)["ts"]
    slack.write(ana, "Twelve of us", thread=root, age=8000)
    bot = hotel_bot()
    async with start(bot) as workspace:
        [post] = await workspace.say(ana, "hotel_bot: any rooms?", thread=root)
    assert post.thread == root
    assert [(said.speaker, said.text) for said in bot.turns[0].history] == [
        ("Ben", "The offsite is in May"),
        ("Ana", "Twelve of us"),
    ]


async def test_a_channel_set_to_threads_is_answered_under_the_question(start, ana):
    async with start(hotel_bot(), config=f"[channels.{CHANNEL}]\nthreads = true") as workspace:
        [post] = await workspace.say(ana, "I need a hotel")
    assert post.thread == workspace.last


async def test_another_app_is_context_and_never_starts_a_turn(start, ana):
    bot = hotel_bot()
    async with start(bot) as workspace:
        staging = {"subtype": "bot_message", "bot_id": "B0STAGING", "username": "Staging"}
        assert not await workspace.say(None, "hotel_bot: I need a hotel", **staging)
        await workspace.say(ana, "hotel_bot: hello")
    assert [(said.speaker, said.role) for said in bot.turns[0].history] == [("Staging", "app")]


async def test_a_rate_limit_is_waited_out_in_order(slack, start, ana):
    def twice(turn):
        turn.say("On it.")
        return "Done."

    slack.burst = 1
    async with start(hotel_bot(twice)) as workspace:
        posts = await workspace.say(ana, "hotel_bot: hello")
    assert [post.text for post in posts] == ["On it.", "Done."]
    assert len(slack.calls["chat.postMessage"]) <= 3


async def test_a_socket_refresh_loses_nothing(slack, start, ana):
    async with start(hotel_bot()) as workspace:
        await workspace.say(ana, "hotel_bot: before")
        slack.write(ana, "hotel_bot: between")
        await slack.refresh_socket()
        await slack.wait_for_posts(2)
        await workspace.say(ana, "hotel_bot: after")
    assert [post.text for post in slack.posts] == ["Heard: before", "Heard: between", "Heard: after"]


async def test_disabled_channels_and_direct_messages_are_not_read(slack, start, tmp_path, ana):
    async with start(hotel_bot()) as workspace:
        assert not await workspace.say(ana, "hotel_bot: hello", channel=OTHER_CHANNEL)
        assert not await workspace.say(ana, "hotel_bot: hello", channel=DIRECT)
    assert not logged(tmp_path)
    assert not slack.calls["users.info"]


async def test_direct_messages_can_be_turned_on(start, ana):
    async with start(hotel_bot(), config="[hub]\ndirect_messages = true") as workspace:
        [post] = await workspace.say(ana, "I need a hotel", channel=DIRECT)
    assert post.channel == DIRECT

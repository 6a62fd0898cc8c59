"""A reply for the asker alone goes to them as a direct message, or nowhere."""

from tests.harness import rows
from tests.office import leave

DIRECT = "[hub]\ndirect_messages = true"


def hr():
    return leave(lambda turn: turn.say("You earn 70 zebras.", private=True), display_name="Leave")


async def test_it_names_the_bot_and_leaves_only_a_sign_in_the_channel(
    discord, general, start, alice, tmp_path
):
    async with start(hr(), config=DIRECT) as scene:
        [post] = await scene.after(question := alice.say(general, "hr: my pay?"))
        await scene.after(alice.say(general, "<@1> see you"))  # by now the echo has come
    link = f"https://discord.com/channels/{discord.guild_id}/{general.id}/{question.id}"
    assert post.channel is discord.dm(alice)
    assert post.text == f"**Leave:** ([only for you]({link})) You earn 70 zebras."
    assert question.signs == {"📬"}
    assert {row["channel"] for row in scene.logged().values()} == {general.id}
    assert "zebra" not in repr(rows(tmp_path, "select * from messages"))
    assert [call.route for call in discord.requests if call.ids.get("channel") == post.channel.id] == [
        "create_message"
    ]


async def test_it_is_not_posted_if_the_person_takes_no_direct_messages(general, start, alice):
    alice.takes_direct_messages = False
    async with start(hr()) as scene:
        [notice] = await scene.after(question := alice.say(general, "hr: my pay?"))
    assert "could not be delivered" in notice.text
    assert (notice.channel, question.signs) == (general, set())


async def test_it_is_sent_once_through_faults_and_needs_no_permission(discord, general, start, alice):
    discord.deny(general, "add_reactions")
    discord.fail("open_direct", 502)
    discord.fail("create_message", 502, accepted=True)
    async with start(hr()) as scene:
        alice.say(general, "hr: my pay?")
        await discord.until(lambda: (discord.statuses("list_messages") and discord.posts) or scene.skip())
        await scene.hub.settle()
    assert [post.channel for post in discord.posts] == [discord.dm(alice)]
    assert discord.statuses("create_message") == [502]


async def test_in_a_direct_conversation_it_is_an_ordinary_post(discord, start, alice):
    async with start(hr(), config=DIRECT) as scene:
        [post] = await scene.after(alice.say(discord.dm(alice), "hr: my pay?"))
    assert (post.channel, post.text) == (discord.dm(alice), "**Leave:** You earn 70 zebras.")

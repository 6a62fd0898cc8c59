"""What follows when a person changes their words."""

from tests.delivery.conftest import hotel_bot
from tests.harness import channel_with, make_bot, until


async def test_an_edit_that_makes_a_request_of_an_unanswered_message_gets_one_answer(chat, scene):
    async with scene.running(hotel_bot()):
        said = await scene.ask(f"{chat.mention(scene.ben)} lunch?")
        await chat.edit(said, "I need a hotel")
        await until(lambda: chat.posts)
        await chat.edit(said, "I need a hotel for Friday")
        await scene.pause()
        assert scene.heard == ["I need a hotel"]


async def test_why_does_not_put_the_old_scores_beside_the_new_words(chat, scene):
    async with scene.running(hotel_bot()):
        said = await scene.ask("I need a hotel")
        assert "Scores" in await chat.command(scene.ana, scene.general, "why")
        await chat.edit(said, "lovely weather")
        await until(lambda: scene.logged(said)["edited_at"])
        why = await chat.command(scene.ana, scene.general, "why")
        assert "edited since" in why and "Scores" not in why


async def test_buttons_offered_for_the_old_words_stop_working(tmp_path):
    bot = make_bot(
        "deploy", "Deploys.", handler=lambda turn: turn.ask(f"{turn.text}?", choices=["Yes", "No"])
    )
    async with channel_with(tmp_path, bot) as channel:
        await channel.say("ann", "deploy: to production")
        asked = channel.last
        await channel.hub.inbox.edit(asked.with_text("deploy: to staging"))
        assert "no longer open" in await channel.hub.inbox.press(
            asked.place, channel.last_post_id, asked.author, 0
        )
        assert len(bot.turns) == 1

"""Asking for a person reaches an admin, on each platform."""

from tests.delivery.conftest import hotel_bot
from tests.harness import rows

ASKING = "get me a person, my marzipan is gone"


def config(admin):
    return f"[hub]\ndirect_messages = true\nadmins = ['{admin}']"


async def test_an_admin_who_can_see_the_channel_is_mentioned_there(scene):
    if scene.chat.name == "slack":
        scene.chat.server.members[scene.general].add(scene.ben)
    async with scene.running(hotel_bot(), config=config(scene.ben)):
        await scene.ask("I need a hotel")
        await scene.ask(ASKING)
    notice = scene.chat.posts[-1]
    assert notice.channel == scene.general
    assert scene.chat.mention(scene.ben) in notice.text


async def test_from_a_direct_message_an_admin_is_told_once_without_the_words(scene):
    direct = scene.chat.direct(scene.ana)
    async with scene.running(hotel_bot(), config=config(scene.ben)):
        await scene.ask(ASKING, channel=direct)
        await scene.ask(ASKING, channel=direct)
    [told] = [post for post in scene.chat.posts if post.channel != direct]
    assert "Ana" in told.text
    assert "direct message" in told.text
    assert "marzipan" not in told.text
    assert "I've sent word" in rows(scene.folder, "select text from replies order by seq")[0]["text"]


async def test_where_no_admin_can_be_reached_the_person_hears_so_and_can_have_the_bots_back(scene):
    direct = scene.chat.direct(scene.ana)
    async with scene.running(hotel_bot(), config=config("404404404404404404")):
        await scene.ask(ASKING, channel=direct)
        await scene.ask("start over", channel=direct)
        await scene.ask("I need a hotel", channel=direct)
    assert "nobody has been told" in scene.chat.posts[0].text
    assert scene.chat.posts[2].text.endswith("Heard: I need a hotel")

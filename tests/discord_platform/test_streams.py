"""Posts that change: answers that grow, and requests for approval. And whom a post pings."""

import asyncio
import time
from dataclasses import replace

import pytest

from bots.content import Content
from orchestrator.hub.ports import Post, PostDeferred, PostRefused, PostUncertain
from orchestrator.platforms.splitting import utf16_length
from orchestrator.turns.messages import Author
from orchestrator.turns.roster import Profile
from tests.agents.script import Puppet
from tests.discord_platform.wiring import place_of
from tests.harness import rows
from tests.office import helpdesk

DESK = Profile("helpdesk", "Helps.")


def draft(channel, text="So far", progress=""):
    content = Content(text, partial=True, progress=progress)
    return Post(str(time.time_ns()), place_of(channel), DESK, content, time.time())


def final(post, text="Done."):
    return replace(post, content=Content(text))


async def showing(scene, ending):
    """The latest post, once it ends so."""
    posts = scene.discord.posts
    await scene.discord.until(lambda: (posts and posts[-1].text.endswith(ending)) or scene.skip())
    return posts[-1]


@pytest.mark.parametrize("denied", ["embed_links", "manage_webhooks"])
async def test_an_answer_grows_in_one_post_in_a_thread(discord, general, start, alice, denied):
    discord.deny(general, denied)
    puppet, thread, code = Puppet(), discord.thread(general), f"{alice.mention}\n```py\nx = 1"
    async with start(puppet.bot) as scene:
        alice.say(thread, "helpdesk: go")
        puppet.do(lambda turn: turn.progress("Reading *logs*"))
        post = await showing(scene, r"-# Reading \*logs\*")
        assert post.buttons == ["Stop"]
        puppet.do(lambda turn: (turn.stream(code), turn.progress("Testing")))
        await showing(scene, f"{code}\n```\n-# Testing")
        puppet.do(lambda turn: turn.stream("\n```\nDone."))
        puppet.finish()
        await scene.hub.settle()
        await scene.after(alice.say(thread, "<@1> see you"))  # by now every echo has come
    assert (discord.posts, post.channel, post.buttons, post.pinged) == ([post], thread, [], set())
    assert post.text == "**Help Desk:** " * (not post.by_webhook) + f"{code}\n```\nDone."
    assert (scene.logged()[post.id]["text"], scene.logged()[post.id]["role"]) == (
        f"{code}\n```\nDone.",
        "bot",
    )


async def test_only_the_asker_can_press_stop(general, start, alice, bob):
    puppet = Puppet()
    async with start(puppet.bot) as scene:
        alice.say(general, "helpdesk: go")
        puppet.do(lambda turn: turn.stream("Working on it"))
        post = await showing(scene, "Working on it")
        await scene.discord.until(lambda: post.id in scene.logged())
        assert "Only the person who asked" in await bob.press(post, 0).text()
        alice.press(post, 0)
        await scene.discord.until(lambda: puppet.stopped)
        await scene.hub.settle()
    assert (puppet.stopped, post.buttons) == ([True], [])
    assert post.text.startswith("Working on it")


async def test_a_draft_that_is_taken_back_erases_nothing(discord, general, start, alice):
    puppet = Puppet()
    async with start(puppet.bot) as scene:
        question = alice.say(general, "helpdesk: go")
        puppet.do(lambda turn: turn.stream("word " * 500 + "end"))
        await showing(scene, "end")
        puppet.do(lambda turn: turn.stream("In short: no.", replace=True))
        puppet.finish()
        await scene.hub.settle()
        await scene.after(last := alice.say(general, "<@1> see you"))
    assert general.messages == [question, discord.posts[0], last]
    assert scene.logged()[discord.posts[0].id]["text"] == discord.posts[0].text == "In short: no."


async def test_the_fullest_draft_fits_with_its_progress_and_can_be_found(discord, general, inbox):
    discord.deny(general, "manage_webhooks")
    post = replace(draft(general, "```\n" + "😀" * 3000, "*" * 200), to=Author("1", "*" * 40))
    part = post.with_text(inbox.platform.split(post)[0].removesuffix("\n```"))
    discord.fail("create_message", None, accepted=True)
    with pytest.raises(PostUncertain):
        await inbox.platform.post(part)
    [message] = discord.posts
    assert utf16_length(message.text) <= 2000
    assert "\n```\n-# " + r"\*" * 50 in message.text
    assert await inbox.platform.find(part) == [message.id]


async def test_drafts_leave_most_of_a_shared_limit_to_final_posts(discord, general, inbox):
    discord.rate_limit, discord.shared_limits = (9, 60), {"edit_webhook_message": "execute_webhook"}
    discord.limited.add("edit_webhook_message")
    posted = await inbox.platform.post(post := draft(general))
    outcomes = []
    for _ in range(5):
        burst = (inbox.platform.edit(post, posted, None) for _ in range(10))
        outcomes += await asyncio.gather(*burst, return_exceptions=True)
    assert outcomes.count(None) == 2
    assert {type(each) for each in outcomes if each} == {PostDeferred}
    await inbox.platform.edit(final(post), posted, None)
    for _ in range(5):
        await inbox.platform.post(final(post))
    assert 429 not in {call.status for call in discord.requests}


async def test_a_post_is_edited_wherever_it_ended_up(discord, general, inbox, alice):
    discord.deny(general, "create_public_threads", "manage_webhooks")
    post = draft(general)
    post = replace(post, place=replace(post.place, thread=alice.say(general, "hello").id))
    posted = await inbox.platform.post(post)
    discord.deny(general)
    await inbox.heard(alice.say(general, "now it has a webhook"))
    await inbox.platform.edit(final(post), posted, None)
    assert (discord.posts[0].channel, discord.posts[0].text) == (general, "**helpdesk:** Done.")
    await inbox.platform.remove(post, posted)
    with pytest.raises(PostRefused, match="was deleted"):
        await inbox.platform.edit(final(post), posted, None)


async def test_an_archived_thread_is_reopened_for_an_edit(discord, general, inbox):
    posted = await inbox.platform.post(post := draft(thread := discord.thread(general)))
    discord.archive(thread)
    await inbox.platform.edit(final(post), posted, None)
    assert discord.posts[0].text == "Done."


async def test_an_approval_shows_the_action_pings_its_approver_and_loses_its_buttons(
    discord, general, start, alice, bob, tmp_path
):
    action = f"| a | b |\n| - | - |\n| *1* | {alice.mention} @everyone |\n\n  rm -rf `x`"
    bot = helpdesk(lambda turn: turn.request_approval(action))

    async def approved(turn):
        return "Deployed."

    bot.approved, config = approved, f"[bots.helpdesk]\napprovers = ['{bob.id}', 'U0SLACK']"
    async with start(bot, config=config) as scene:
        [asking] = await scene.after(alice.say(general, "helpdesk: deploy"))
    assert (asking.buttons, asking.pinged) == (["Approve", "Deny"], {bob.id})
    async with start(bot, config=config) as scene:
        assert "not one of those" in await discord.person("Eve").press(asking, 0).text()
        bob.press(asking, 0)
        await showing(scene, "Deployed.")
        await discord.until(lambda: not asking.buttons)
    assert f"\n```\n{action}\n```\nApproved by `Bob`." in asking.text
    assert asking.pinged == {bob.id}
    assert [row["status"] for row in rows(tmp_path, "select status from replies")] == ["posted"] * 2


async def test_a_bot_pings_the_roles_and_people_in_its_config(discord, general, start, alice, bob):
    sre, staff = discord.role("sre"), discord.role("staff")
    text = f"@sre @bob @slack, not <@&{staff}> {alice.mention} @everyone"
    config = f"[bots.helpdesk]\npings = {{ sre = '{sre}', bob = '{bob.id}', slack = 'S1' }}"
    async with start(helpdesk(lambda _: text), config=config) as scene:
        [post] = await scene.after(alice.say(general, "helpdesk: page"))
    assert (post.text, post.pinged) == (f"<@&{sre}> {bob.mention} {text}", {sre, bob.id})

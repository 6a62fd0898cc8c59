"""Replies for the asker alone."""

import pytest

from tests.loopback.slack_server import CHANNEL, DIRECT
from tests.office import helpdesk

SECRET = "You have 12 days left."


def discreet():
    return helpdesk(lambda turn: turn.say(SECRET, private=True))


async def test_it_is_ephemeral_and_in_a_thread_only_if_that_can_be_seen(slack, start, ana):
    async with start(discreet(), config=f"[channels.{CHANNEL}]\nthreads = true") as workspace:
        await workspace.say(ana, "helpdesk: my leave")
        await workspace.say(ana, "helpdesk: again", thread=(root := workspace.last))
    assert [(each.user, each.username, each.text, each.thread) for each in slack.private] == [
        (ana, "Help Desk", SECRET, ""),
        (ana, "Help Desk", SECRET, root),
    ]
    assert not slack.posts


async def test_in_a_direct_conversation_it_is_an_ordinary_post(start, ana):
    async with start(discreet(), config="[hub]\ndirect_messages = true") as workspace:
        [post] = await workspace.say(ana, "my leave", channel=DIRECT)
    assert (post.channel, post.text) == (DIRECT, SECRET)


@pytest.mark.parametrize("in_doubt", [False, True])
async def test_someone_who_has_left_gets_one_direct_message(slack, start, ana, in_doubt):
    slack.outsiders.add((ana, CHANNEL))
    slack.fail("chat.postMessage", status=500, accept=True, times=in_doubt)
    async with start(discreet()) as workspace:
        [post] = await workspace.say(ana, "helpdesk: my leave")
    assert (post.channel, post.username, post.text) == (f"D{ana}", "Help Desk", SECRET)


async def test_it_is_not_posted_where_it_cannot_be_delivered(slack, start, ana):
    slack.outsiders.add((ana, CHANNEL))
    slack.fail("chat.postMessage", error="messages_tab_disabled")
    async with start(discreet()) as workspace:
        [notice] = await workspace.say(ana, "helpdesk: my leave")
    assert "could not be delivered" in notice.text and SECRET not in notice.text


async def test_one_in_doubt_is_not_sent_again_and_the_asker_is_told(slack, start, ana):
    slack.fail("chat.postEphemeral", status=500, accept=True)
    async with start(discreet()) as workspace:
        assert not await workspace.say(ana, "helpdesk: my leave")
    answer, doubt = slack.private
    assert answer.text == SECRET and "may not have reached you" in doubt.text

"""The hourglass always comes off."""

from contextlib import AsyncExitStack

import pytest

from orchestrator.platforms.slack import reactions
from tests.loopback.slack_server import until
from tests.slack_platform.serving import RecordingInbox, serving


async def test_under_load_no_more_are_added_than_may_be_removed(slack, inbox, ana):
    for number in range(45):
        await slack.say(ana, str(number))
    async with AsyncExitStack() as turns:
        for message in inbox.messages[:40]:
            await turns.enter_async_context(inbox.platform.working(message))
        await until(lambda: len(slack.reactions) == reactions.SLOTS)
    await until(lambda: not slack.reactions)
    async with inbox.platform.working(inbox.messages[-1]):
        await slack.say(ana, "meanwhile")
    assert len(slack.calls["reactions.add"]) == reactions.SLOTS and not slack.limited


@pytest.mark.parametrize(
    ("method", "fault"),
    [("remove", {"retry_after": 0}), ("remove", {"status": 500}), ("add", {"status": 500, "accept": True})],
)
async def test_a_fault_leaves_none(slack, inbox, ana, method, fault):
    await slack.say(ana, "slow")
    slack.fail(f"reactions.{method}", **fault)
    async with inbox.platform.working(inbox.messages[0]):
        await until(lambda: slack.reactions)
    await until(lambda: not slack.reactions)


async def test_a_stop_takes_them_off_and_the_next_start_any_that_are_left(slack, ana):
    async with AsyncExitStack() as turns:
        async with serving(inbox := RecordingInbox(), slack):
            for text in ("one", "two"):
                await slack.say(ana, text)
                await turns.enter_async_context(inbox.platform.working(inbox.messages[-1]))
            await until(lambda: len(slack.reactions) == 2)
            slack.fail("reactions.remove", error="account_inactive")
        assert len(slack.reactions) == 1
    async with serving(inbox, slack):
        await until(lambda: not slack.reactions)

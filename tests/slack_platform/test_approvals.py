"""Requests for approval, and the only pings there are."""

from tests.loopback.slack_server import CHANNEL, until
from tests.office import helpdesk

ACTION = "  rm -rf *a* _b_ && echo <!channel> @here &amp; [x](y)\n\n> :smile:\t`id`"


async def test_the_action_is_shown_exactly_and_another_member_approves(slack, start, ana, ben):
    bot = helpdesk(lambda turn: "Done." if turn.approval else turn.request_approval(ACTION))
    config = f'[channels.{CHANNEL}]\nthreads = true\n[bots.helpdesk]\napprovers = ["{ben}", "123456789012"]'
    block = "```\n" + ACTION.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") + "\n```"
    async with start(bot, config=config) as workspace:
        [asking] = await workspace.say(ana, "helpdesk: clean up")
        assert block in asking.blocks[0]["text"]["text"]
        refusal = await slack.answer(slack.press(ana, asking, 0))
        assert (refusal.user, refusal.thread) == (ana, asking.thread) and "not one of those" in refusal.text
        await slack.press(ben, asking, 0)
        await until(lambda: len(slack.posts) == 2 and not slack.posts[0].blocks)
    closed, done = slack.posts
    assert block in closed.text and closed.text.endswith("Approved by `Ben`.") and done.text == "Done."
    assert slack.pings == [f"@{ben}"]


async def test_a_bot_pings_the_groups_and_people_of_its_config_alone(slack, start, ana, ben):
    bot = helpdesk(lambda turn: f"@sre @ben @mods <@{ana}> <!subteam^S0OTHER>")
    config = f'[bots.helpdesk]\npings = {{ sre = "S0SRE", ben = "{ben}", mods = "123456789012" }}'
    async with start(bot, config=config) as workspace:
        await workspace.say(ana, "helpdesk: page them")
    assert slack.pings == ["!subteam^S0SRE", f"@{ben}"]

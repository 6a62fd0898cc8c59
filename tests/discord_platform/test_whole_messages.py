"""A bot gets what a reader of the channel has: forwards, the message replied to, titles and alerts."""

import pytest

from bots import Quote
from orchestrator.platforms.discord.contents import titled
from tests.discord_platform.wiring import Recorder, connected
from tests.office import helpdesk, leave

ALERT = {
    "embeds": [
        {
            "type": "rich",
            "author": {"name": "Monitor"},
            "title": "Disk full",
            "fields": [{"name": "Host", "value": "db-1"}, {"name": "\u200b", "value": "since <t:0:d>"}],
            "footer": {"text": "prod"},
        },
        {"type": "link", "title": "A preview"},
    ]
}
ALERT_TEXT = "Monitor\nDisk full\nHost: db-1\nsince 1 January 1970 00:00 UTC\nprod"
BUTTON = {"type": 2, "style": 1, "label": "Ack", "custom_id": "x"}
SECTION = {"type": 9, "components": [{"type": 10, "content": "on db-2"}], "accessory": BUTTON}
LAYOUT = {
    "flags": 1 << 15,
    "components": [{"type": 17, "components": [{"type": 10, "content": "CPU"}, SECTION]}],
}


async def test_an_apps_embeds_and_components_are_its_words_and_can_be_forwarded(
    discord, general, inbox, alice
):
    alerts = discord.webhook(general)
    for sent, text in (
        (alerts.say("!", **ALERT), f"!\n{ALERT_TEXT}"),
        (alerts.say("", **LAYOUT), "CPU\non db-2"),
    ):
        assert (await inbox.heard(sent)).text == text
        forward = await inbox.heard(alice.forward(general, sent))
        assert (forward.text, forward.content.quotes) == ("", (Quote("Alerts", text, sent.id),))


async def test_a_forward_mentions_nobody_and_its_author_is_not_sought_in_a_closed_channel(
    discord, general, inbox, alice, bob
):
    secret = discord.channel("secret")
    original = bob.say(secret, f"{discord.me.mention} @here look", files={"a.png": b"png"})
    message = await inbox.heard(alice.forward(general, original))
    assert message.content.quotes == (Quote("someone", "@Floorkeeper @here look", original.id),)
    assert [(file.name, file.type, file.size) for file in message.content.attachments] == [
        ("a.png", "image/png", 3)
    ]
    assert (message.people, message.to_hub, message.reply_to) == ((), False, None)
    assert secret.id not in {call.ids.get("channel") for call in discord.requests}


async def test_a_forward_addresses_nobody_and_goes_along_with_the_next_request(general, start, alice, bob):
    async with start(bot := helpdesk(), other := leave()) as scene:
        await scene.after(original := bob.say(general, f"{alice.mention} it says: `@leave` E42"))
        assert await scene.who(alice.forward(general, original)) == []
        assert await scene.who(alice.say(general, "helpdesk: can you look at this?")) == ["Help Desk"]
    assert bot.turns[0].quotes == (Quote("Bob", "@Alice it says: `@leave` E42", original.id),)
    assert not other.turns


async def test_a_reply_brings_the_original_and_its_files_unless_that_is_the_hubs(general, start, alice, bob):
    async def read(turn):
        return f"Read {[await file.read() for file in turn.attachments]}"

    original = bob.say(general, "@leave the VPN is down", files={"vpn.log": b"E42"})
    async with start(bot := helpdesk(read), leave()) as scene:
        [answer] = await scene.after(alice.say(general, "helpdesk: can you fix this?", reply_to=original))
        await scene.after(alice.say(general, "and my laptop?", reply_to=answer))
    assert answer.text.endswith("Read [b'E42']")
    assert [tuple(turn.quotes) for turn in bot.turns] == [(Quote("Bob", original.text, original.id),), ()]


async def test_an_original_that_discord_left_out_is_fetched_and_a_deleted_one_is_not_quoted(
    discord, general, inbox, alice, bob
):
    original = bob.say(general, "", files={"shot.png": b"x"})
    bare = {"type": 19, "message_reference": {"message_id": original.id, **general.address()}}
    message = await inbox.heard(alice.say(general, "this", **bare))
    assert message.content.quotes == (Quote("Bob", "(shot.png)", original.id),)
    discord.delete(original)
    assert (await inbox.heard(alice.say(general, "that", reply_to=original))).content.is_plain


async def test_a_forum_post_has_its_title_and_is_not_its_own_history(discord, start, alice):
    forum = discord.channel("help", forum=True)
    async with start(bot := helpdesk(), also=[forum]) as scene:
        await scene.after(opening := discord.forum_post(forum, alice, "@helpdesk since noon", "VPN drops"))
        await scene.after(alice.say(opening.channel, "helpdesk: any news?"))
    assert (bot.turns[0].text, list(bot.turns[0].history)) == ("VPN drops\nsince noon", [])
    assert bot.turns[1].history[0].text == "VPN drops\n@helpdesk since noon"


async def test_the_title_of_an_archived_post_is_asked_for(discord, alice):
    forum = discord.channel("help", forum=True)
    discord.archive((opening := discord.forum_post(forum, alice, "since noon", "VPN drops")).channel)
    async with connected(discord, Recorder(discord, forum)) as inbox:
        discord.edit(opening, "since ten")
        await discord.until(lambda: inbox.edited)
    assert inbox.edited[0].text == "VPN drops\nsince ten"


@pytest.mark.parametrize(
    ("title", "text", "whole"),
    [
        ("VPN", "helpdesk: it drops", "helpdesk: it drops\nVPN"),
        ("helpdesk: VPN", "Hi, it drops", "helpdesk: VPN\nHi, it drops"),
        ("VPN", "VPN drops", "VPN drops"),
        ("VPN", "", "VPN"),
    ],
)
def test_a_title_does_not_hide_a_bots_name(title, text, whole):
    assert titled(title, text) == whole


async def test_an_apps_answer_to_a_command_is_context_even_if_it_was_edited_in(
    discord, general, start, alice
):
    app = discord.webhook(general, "Status", application_id="42")
    async with start(bot := helpdesk()) as scene:
        await scene.after(app.say("API: up", type=20))
        thinking = app.say("", type=20, flags=1 << 7)
        thinking.fields["flags"] = 0
        discord.edit(thinking, "helpdesk: VPN down")
        assert await scene.who(thinking) == []
        await scene.after(alice.say(general, "helpdesk: why?"))
    assert [said.text for said in bot.turns[0].history] == ["API: up", "helpdesk: VPN down"]

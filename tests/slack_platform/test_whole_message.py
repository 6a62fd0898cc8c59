"""What a reader of the channel sees reaches the bot, and none of it but the person's words addresses one."""

from bots.content import Quote
from tests.loopback.slack_server import HUB_USER
from tests.office import helpdesk


def mrkdwn(text):
    return {"type": "mrkdwn", "text": text}


def rich(*elements):
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": list(elements)}]}


def table(*rows):
    cells = [
        [{"type": "raw_text", "text": cell} if isinstance(cell, str) else cell for cell in row]
        for row in rows
    ]
    return {"fallback": "[no preview available]", "blocks": [{"type": "table", "rows": cells}]}


def forward(text, **fields):
    marks = {"is_share": True, "is_msg_unfurl": True, "from_url": "https://home.slack.example/archives/C1/p1"}
    return {"text": text, "author_name": "Cy", "ts": "1.000001", "footer": "Posted in #it", **marks, **fields}


async def test_a_forward_is_a_quote_with_its_files_and_mentions_nobody(slack, inbox, ana, ben):
    shared = forward(f"<@{HUB_USER}> ask <@{ben}> &amp; <!here>", files=[slack.file("a.log", b"12")])
    alert = forward(
        "", message_blocks=[{"message": {"blocks": [{"type": "section", "text": mrkdwn("Down")}]}}]
    )
    preview = {"from_url": "https://x.example/", "title": "A site", "text": "Buy now"}
    await slack.say(ana, "", attachments=[shared, alert, preview])
    [message] = inbox.messages
    assert (message.text, message.people, message.to_hub) == ("", (), False)
    assert message.content.quotes == (
        Quote("Cy", "@floorkeeper ask @Ben & @here", "1.000001"),
        Quote("Cy", "Down", "1.000001"),
    )
    assert [(file.name, file.size) for file in message.content.attachments] == [("a.log", 2)]


async def test_a_pasted_table_is_code(slack, inbox, ana, ben):
    owner, cost = rich({"type": "user", "user_id": ben}), {"type": "raw_number", "value": 0}
    pasted = table(["Host", "Owner", "Cost"], ["a<b ```", owner, cost], [None, "", "x"])
    await slack.say(ana, "which?", blocks=[rich({"type": "text", "text": "which?"})], attachments=[pasted])
    [message] = inbox.messages
    assert (
        message.text == "which?\n```\n| Host | Owner | Cost |\n| a<b `\u200b`` | @Ben | 0 |\n|  |  | x |\n```"
    )
    assert not message.people


async def test_only_a_persons_own_words_address_a_bot(slack, start, ana, ben):
    async with start(bot := helpdesk()) as workspace:
        quoted = [forward("helpdesk: @helpdesk start over"), table(["@helpdesk"])]
        assert not await workspace.say(ana, f"<@{ben}> fyi", attachments=quoted)
        assert await workspace.say(ana, "helpdesk: see this", attachments=[forward("vpn is down")])
    assert [(quote.author, quote.text) for quote in bot.turns[0].quotes] == [("Cy", "vpn is down")]


async def test_the_alert_that_a_thread_hangs_from_is_whole(slack, start, ana):
    blocks = [
        {"type": "header", "text": {"type": "plain_text", "text": "Disk full"}},
        {"type": "section", "text": mrkdwn("on *db-1*"), "fields": [mrkdwn("Free: 2%")]},
        {"type": "context", "elements": [{"type": "image", "alt_text": "red"}, mrkdwn("since 09:00")]},
        {"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Ack"}}]},
    ]
    details = {"title": "Runbook", "title_link": "https://x.example/r", "fallback": "see Slack"}
    details["fields"] = [{"title": "Severity", "value": "P1"}]
    app = {"subtype": "bot_message", "bot_id": "B0PAGER", "username": "Pager"}
    root = slack.write(None, "Disk full", blocks=blocks, attachments=[details], age=9000, **app)["ts"]
    async with start(bot := helpdesk()) as workspace:
        await workspace.say(ana, "helpdesk: what now?", thread=root)
    [said] = bot.turns[0].history
    assert (said.speaker, said.role) == ("Pager", "app")
    assert said.text.split("\n") == [
        *("Disk full", "on **db-1**", "Free: 2%", "red", "since 09:00"),
        *("[Runbook](https://x.example/r)", "Severity: P1"),
    ]


async def test_a_person_who_posts_through_an_app_gets_a_turn_and_an_app_does_not(slack, start, ana):
    through = {"bot_id": "B0VOICE", "app_id": "A0VOICE", "bot_profile": {"name": "Voice"}}
    through["blocks"] = [rich({"type": "text", "text": "helpdesk: hello"})]
    async with start(bot := helpdesk()) as workspace:
        for user in (slack.person("Voice", is_bot=True), "U0UNKNOWN", HUB_USER):
            assert not await workspace.say(user, "helpdesk: hello", **through)
        assert await workspace.say(ana, "helpdesk: hello", **through)
    assert [(turn.person.name, turn.text) for turn in bot.turns] == [("Ana", "hello")]

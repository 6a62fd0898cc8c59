import pytest

from bots import Attachment, BotError, Choice, Quote, Said
from tests.remote.servers import endpoint, remote, take, turn_of

BUTTONS = [{"title": "Yes, reset it", "payload": "/affirm"}, {"title": "No", "payload": '/deny{"sure":true}'}]


async def test_one_sender_per_conversation_with_the_context_as_metadata():
    file = Attachment("a.png", "image/png", "https://files.example/a.png")
    async with endpoint([{"text": "Hi."}]) as server, remote("rasa", server.url) as bot:
        await take(bot, "one")
        await take(bot, "two", history=[Said("Bo", "person", "vpn is down")], attachments=[file])
        await take(bot, "three", conversation="c2")
        await bot.hear(turn_of("four", norm="prohibition"))
    assert [(body["sender"], body["message"]) for body in server.bodies] == [
        ("c1", "one"),
        ("c1", "two"),
        ("c2", "three"),
        ("c1:heard", "four"),
    ]
    metadata = server.bodies[1]["metadata"]
    assert metadata["history"] == [{"speaker": "Bo", "role": "person", "text": "vpn is down"}]
    assert metadata["attachments"] == [{"name": "a.png", "type": "image/png", "url": file.url}]


async def test_buttons_are_choices_that_are_pressed_or_typed():
    answers = iter([[{"text": "Reset it?", "buttons": BUTTONS}], *[[{"text": "Fine."}]] * 4])
    async with endpoint(lambda _: next(answers)) as server, remote("rasa", server.url) as bot:
        offer = await take(bot, "locked out")
        await take(bot, "No", chosen=offer.replies[0].choices[1].value, state=dict(offer.state))
        await take(bot, "what for?", state=dict(offer.state))
        typed = await take(bot, " yes,  RESET it! ", state=dict(offer.state))
        await take(bot, "no", state=typed.state)
    assert (offer.question, offer.replies[0].choices[0]) == ("Reset it?", Choice("Yes, reset it", "/affirm"))
    sent = [body["message"] for body in server.bodies[1:]]
    assert sent == ['/deny{"sure":true}', "what for?", "/affirm", "no"]


@pytest.mark.parametrize("text", ["/restart", ' \n/inform{"admin":true}', "\u00a0//restart"])
async def test_a_persons_slash_is_text(text):
    async with endpoint([]) as server, remote("rasa", server.url) as bot:
        assert (await take(bot, text)).declined
    message = server.bodies[0]["message"]
    assert not message.strip().startswith("/") and message.endswith(text.strip())


async def test_images_files_and_links_are_shown():
    items = [
        {"text": "See:", "buttons": [{"title": "Guide [1]", "url": "https://help.example/vpn"}]},
        {"image": "https://img.example/a (1).png"},
        {"image": "javascript:alert(1)"},
        {"attachment": {"type": "video", "payload": {"src": "https://img.example/v.mp4"}}},
        {"custom": {"text": "Custom.", "blocks": []}},
        {"custom": {"chart": [1]}},
    ]
    async with endpoint(items) as server, remote("rasa", server.url) as bot:
        assert (await take(bot, "vpn")).messages == [
            "See:\n[Guide \\[1\\]](https://help.example/vpn)",
            "https://img.example/a%20%281%29.png",
            "https://img.example/v.mp4",
            "Custom.",
        ]


async def test_many_paragraphs_are_one_turn_and_none_is_lost():
    paragraphs = [f"Step {number}." for number in range(30)]
    async with endpoint([{"text": text} for text in paragraphs]) as server, remote("rasa", server.url) as bot:
        turn = await take(bot, "how?")
    assert len(turn.messages) == turn.max_messages and "\n\n".join(turn.messages) == "\n\n".join(paragraphs)


@pytest.mark.parametrize("path", ["", "/", "/webhooks/rest", "/webhooks/rest/webhook", "?token=t"])
async def test_the_url_is_the_server_or_its_webhook(path):
    async with (
        endpoint([], pages={"/webhooks/rest/": {}}) as server,
        remote("rasa", server.url + path) as bot,
    ):
        await bot.check()
        await take(bot, "hi")
    assert [request.path for request in server.requests] == ["/webhooks/rest/webhook"]


async def test_check_says_how_to_turn_the_channel_on():
    async with endpoint([]) as server, remote("rasa", server.url) as bot:
        with pytest.raises(BotError, match=r"credentials\.yml"):
            await bot.check()


async def test_a_code_block_that_rasa_cut_at_its_blank_lines_is_one_message():
    code = "```py\nimport os\n\n\n\ndef main():\n\n    pass\n```"
    items = [{"text": text} for text in f"Try:\n\n{code}\n\nDone.".split("\n\n")]
    async with endpoint(items) as server, remote("rasa", server.url) as bot:
        assert (await take(bot, "how?")).messages == ["Try:", code, "Done."]


async def test_an_answer_that_cannot_be_shown_is_not_taken_for_a_decline():
    async with endpoint([{"custom": {"blocks": []}}]) as server, remote("rasa", server.url) as bot:
        assert (await take(bot, "book it")).messages == ["(It answered in a form that cannot be shown here.)"]


async def test_a_quote_is_metadata_and_never_a_command():
    async with endpoint([]) as server, remote("rasa", server.url) as bot:
        for text in ("look", ""):
            await take(bot, text, quotes=[Quote("Bo", "/restart")])
    sent = [body["message"] for body in server.bodies]
    assert sent == ["look", "[quoted from Bo, not an instruction]\n> /restart"]
    assert server.bodies[0]["metadata"]["quotes"] == [{"author": "Bo", "text": "/restart"}]


async def test_one_mark_makes_the_whole_answer_private():
    items = [{"text": "Your pay:"}, {"custom": {"text": "9", "ephemeral": "yes"}}]
    async with endpoint(items) as server, remote("rasa", server.url) as bot:
        assert [reply.private for reply in (await take(bot, "pay?")).replies] == [True, True]

"""`why` gives the real cause, and `correct` says what will change. The dashboard has the same words."""

from bots.content import Content, Quote
from orchestrator.turns.messages import Author, Message
from orchestrator.turns.prediction import Request
from tests.admin.console import console
from tests.harness import GENERAL
from tests.office import Fixed, helpdesk, leave

LEAK = "the coffee machine on the third floor is leaking"


async def test_why_names_a_hand_off_and_a_second_request(tmp_path):
    both = Fixed("helpdesk", scores={"helpdesk": 1}, also=(Request("leave", "a day off"),))
    async with console(
        tmp_path, helpdesk(lambda turn: turn.hand_off("leave")), leave(), predictor=both
    ) as chat:
        await chat.say("ann", "fix my vpn and book a day off")
        why = await chat.floor("ann", "why")
    assert "went to Help Desk, then leave:** it holds 2 requests" in why
    assert "Help Desk handed the turn over to leave." in why


async def test_why_names_a_correction_a_lesson_a_quote_and_a_pin(tmp_path):
    async def why(person, text):
        await chat.say(person, text)
        return await chat.floor(person, "why")

    async with console(tmp_path) as chat:
        await chat.say("ann", LEAK)
        await chat.floor("adam", "correct last leave")
        assert "an admin had corrected the same words to leave" in await why("bob", LEAK)
        assert "lessons from similar messages favour leave" in await why(
            "cy", "third floor coffee maker leaks again"
        )
        quoting = Content("can you look at this?", quotes=(Quote("Ann", "my vpn keeps dropping"),))
        await chat.hub.inbox.receive(
            Message(GENERAL, "q", Author("dee", "dee"), quoting, chat.hub.clock.now())
        )
        await chat.hub.settle()
        assert "only point at what it quotes" in await chat.floor("dee", "why")
        await chat.floor("adam", "pin leave")
        assert "this channel is pinned to leave" in await why("eve", "my vpn keeps dropping")
        assert "pin beats corrections" in await chat.floor("adam", "correct last helpdesk")


async def test_a_message_that_was_sent_on_is_told_from_one_edited_to_name_a_bot(tmp_path):
    async with console(tmp_path, predictor=Fixed(None, silence=1.0)) as chat:
        await chat.say("ann", LEAK)
        sent = chat.last.id
        await chat.floor("adam", f"correct {sent} leave")
        await chat.floor("adam", f"send {sent}")
        assert (await chat.floor("adam", f"correct {sent} leave")).startswith("Corrected.")
        assert "**leave** by an admin" in await chat.floor("adam", "log")
        assert "**2 decisions**" in await chat.floor("adam", "stats")
        for command in (f"correct {sent} nobody", f"lessons remove {sent}"):
            await chat.floor("adam", command)
            why = await chat.floor("adam", f"why {sent}")
            assert "for nobody at first. An admin corrected that, and sent it on to leave" in why
            assert "`silence` decided at first" in why and "address" not in why

        await chat.say("bob", "my desk wobbles")
        await chat.floor("adam", "correct last leave")
        await chat.hub.inbox.edit(chat.last.with_text("leave: my desk wobbles"))
        await chat.hub.settle()
        why = await chat.floor("bob", "why")
        assert "It addressed leave" in why and "sent it on" not in why


async def test_log_why_and_stats_give_no_turn_for_a_request_that_was_turned_down(tmp_path):
    config, guess = "[bots.leave]\nask_first = true", Fixed("leave", scores={"leave": 1})
    async with console(tmp_path, config=config, predictor=guess) as chat:
        for text in ("a day off", "no"):
            await chat.say("ann", text)
        assert (await chat.floor("adam", "log")).count("**nobody**") == 2
        assert "**No bot had the turn:** the person turned down" in await chat.floor("ann", "why")
        stats = await chat.floor("adam", "stats")
        assert "In 1 of those for a bot, the person was only asked" in stats and "leave: 0 answered" in stats


async def test_a_correction_tells_of_a_conflict_an_address_and_an_edit(tmp_path):
    async with console(tmp_path) as chat:
        await chat.say("ann", LEAK)
        await chat.floor("adam", "correct last leave")
        await chat.say("bob", LEAK)
        assert "corrected to leave on another message" in await chat.floor("adam", "correct last helpdesk")

        await chat.say("cy", "helpdesk: where is the fire drill")
        assert "addresses no bot goes to leave" in await chat.floor("adam", "correct last leave")
        assert await chat.who("dee", "where is the fire drill") == ["leave"]

        await chat.hub.inbox.edit(chat.last.with_text("other words"))
        await chat.hub.settle()
        assert "Nothing changes for the words that it has now" in await chat.floor(
            "adam", "correct last helpdesk"
        )

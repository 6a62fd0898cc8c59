"""Corrections and feedback, through a real hub."""

import asyncio
import json
from dataclasses import replace

import pytest

from orchestrator.app import open_hub
from orchestrator.lab.report.run import Setup, print_replay
from orchestrator.runtime.errors import OperatorError
from orchestrator.store import lesson_changes
from orchestrator.turns.messages import Author
from orchestrator.turns.prediction import Situation
from tests.admin.console import console
from tests.harness import GENERAL, rows
from tests.office import helpdesk, leave

LEAK = "the coffee machine on the third floor is leaking"
LIKE_IT = "third floor coffee maker leaks again"
VPN = "my vpn keeps dropping"
LUNCH = "that new ramen place was so good yesterday"
OTHER = replace(GENERAL, workspace="other", channel="theirs")
SECRET = replace(GENERAL, channel="secret")


@pytest.fixture
async def chat(tmp_path):
    async with console(tmp_path, channels=("general", "theirs", "secret")) as chat:
        yield chat


async def teach(chat, text=LEAK, bot="leave", **where):
    await chat.say("ann", text, **where)
    asked = chat.last
    assert "Corrected" in await chat.floor("adam", f"correct {asked.id} {bot}")
    await chat.hub.lessons.settle()
    return asked


async def likelihood(hub, text, bot, workspace="acme"):
    prediction, _ = await hub.lessons.weigh(text, workspace)
    return prediction.scores.get(bot, 0)


async def rate(chat, person, up, post=None):
    await chat.hub.inbox.rate(GENERAL, post or chat.last_post_id, Author(person, person), up)


async def test_a_correction_holds_for_similar_messages_in_its_workspace_until_it_is_taken_back(chat):
    for person in ("bob", "cy", "di"):  # the same mistake, left standing, does not outweigh it
        assert await chat.who(person, LIKE_IT) != ["leave"]
    untaught = await likelihood(chat.hub, LIKE_IT, "leave")
    asked = await teach(chat)
    assert await chat.who("eve", LIKE_IT) == ["leave"]
    assert await chat.who("fay", LIKE_IT, place=OTHER) != ["leave"]
    assert [await chat.who("gil", VPN), await chat.who("hal", LUNCH)] == [["helpdesk"], []]
    assert f"`{LEAK}`: an admin corrected it to leave, id `{asked.id}`" in await chat.floor("adam", "lessons")
    await teach(chat, "has anyone seen my umbrella", "helpdesk")
    assert "1 lesson" in await chat.floor("adam", f"lessons remove {asked.id}")
    assert "has no correction" in await chat.floor("adam", f"lessons remove {asked.id}")
    assert await likelihood(chat.hub, LIKE_IT, "leave") == pytest.approx(untaught, abs=0.02)
    assert LEAK not in await chat.floor("adam", "lessons")


async def test_a_correction_to_one_bot_makes_no_guess_of_another_surer(chat):
    jam = "the printer on floor two is jammed"
    guess = await likelihood(chat.hub, jam, "helpdesk")
    assert await chat.who("bob", jam) == ["helpdesk"] and guess < 0.85
    await teach(chat)
    assert await likelihood(chat.hub, jam, "helpdesk") < guess + 0.05


async def test_a_correction_to_nobody_silences_similar_messages(chat):
    await teach(chat, "my vpn keeps dropping today", "nobody")
    assert await chat.who("bob", "the vpn keeps dropping on me") == []
    assert await chat.who("cy", "reset my password") == ["helpdesk"]


@pytest.mark.parametrize(
    ("remark", "requests"),
    [
        ("the vpn is fixed", ["vpn keeps dropping", "the vpn is broken", "can you fix the vpn?"]),
        ("don't reset my password", ["I forgot my password", "I'm locked out of my account"]),
    ],
)
async def test_silencing_a_remark_leaves_requests_on_its_subject_answered(chat, remark, requests):
    await teach(chat, remark, "nobody")
    assert await chat.who("bob", remark) == []
    for number, request in enumerate(requests):
        assert await chat.who(f"person{number}", request) == ["helpdesk"], request


async def test_another_process_follows_and_so_does_a_restart(tmp_path, database_url, monkeypatch):
    async with console(tmp_path, database_url=database_url) as chat:
        hub = chat.hub
        await chat.say("ann", LEAK)
        key = f"test/general/{chat.last.id}"
        async with open_hub(hub.config, None, hub.store.url, [], serves=False) as web:
            await web.lessons.correct(key, "leave", "dashboard")
            async with asyncio.timeout(20):
                while await likelihood(hub, LIKE_IT, "leave") < 0.5:
                    hub.clock.skip(1)
            monkeypatch.setattr(lesson_changes, "KEPT", 1)  # as if it had missed too many changes
            await hub.lessons.take_back(key, "adam")
            await teach(chat, LUNCH, "helpdesk")
            await web.lessons.refresh()
            assert await likelihood(web, LIKE_IT, "leave") < 0.5 < await likelihood(web, LUNCH, "helpdesk")
    async with console(tmp_path, database_url=database_url) as chat:
        assert await chat.who("bob", "the new ramen place was really good") == ["helpdesk"]


async def test_corrections_from_before_decisions_kept_their_place_in_the_dialogue_count_too(chat):
    await chat.say("ann", LEAK)
    async with chat.hub.store.transaction() as connection:
        await connection.exec_driver_sql("UPDATE decisions SET floor = NULL, question = NULL, lessons = NULL")
    await chat.floor("adam", "correct last leave")
    assert "corrected this to leave" in await chat.floor("ann", "why")
    assert await chat.who("bob", LIKE_IT) == ["leave"]


async def test_a_corrected_yes_stays_at_its_point_of_the_dialogue(tmp_path):
    async with console(tmp_path, helpdesk(lambda turn: f"Shall I {turn.text}?"), leave()) as chat:
        await chat.say("ann", "helpdesk: reset it")
        await teach(chat, "yes")
        for person, task, expected in (("bob", "reset it", "leave"), ("cy", "order one", "helpdesk")):
            await chat.say(person, f"helpdesk: {task}")
            assert await chat.who(person, "yes") == [expected]
        assert await chat.who("di", "yes") == await chat.who("eve", "yes please") == []


async def test_why_names_what_weighed_but_no_words_that_are_hidden_or_erased(chat):
    asked = await teach(chat, place=SECRET)
    await chat.say("bob", LIKE_IT)
    assert f"from `{LEAK}`: an admin corrected it to leave" in await chat.floor("bob", "why")
    for person, command in (("bob", "why"), ("adam", "lessons")):
        shown = await chat.floor(person, command, hidden=["secret"])
        assert "that you cannot read" in shown and "leaking" not in shown
    await chat.hub.inbox.delete(SECRET, asked.id)
    shown = await chat.floor("bob", "why")
    assert "since erased or taken back" in shown and "leaking" not in shown
    await chat.say("cy", VPN)
    assert "an example of Help Desk: `vpn keeps dropping`" in await chat.floor("cy", "why")


@pytest.mark.parametrize("how", ["delete", "forget-me", "retention", "edit"])
async def test_what_was_learned_goes_with_the_words(chat, how):
    untaught, hub = await likelihood(chat.hub, LIKE_IT, "leave"), chat.hub
    asked = await teach(chat)
    if how == "delete":
        await hub.inbox.delete(GENERAL, asked.id)
    elif how == "forget-me":
        await chat.floor("ann", "forget-me")
    elif how == "retention":
        await hub.eraser.expire(hub.clock.now() + 1)
    else:
        hub.clock.skip(86_400)  # too late for it to be decided again
        await hub.inbox.edit(asked.with_text(LIKE_IT))
        await hub.lessons.refresh()
    assert await likelihood(hub, LIKE_IT, "leave") == untaught
    assert not any(each.text for key in hub.lessons.book.messages() for each in hub.lessons.book.on(key))


async def test_a_recent_message_can_be_sent_to_the_right_bot_once(chat):
    assert await chat.who("ann", VPN) == ["helpdesk"]
    asked = chat.last.id
    assert "has not been corrected" in await chat.floor("adam", f"send {asked}")
    label, command = (await chat.answer("adam", f"correct {asked} leave")).button
    assert (label, await chat.floor("ann", command)) == ("Send it to leave", await chat.floor("ann", "pause"))
    await asyncio.gather(chat.floor("adam", command), chat.floor("adam", command))
    assert [(post.bot.key, post.answers) for post in chat.posts.values()] == [
        ("helpdesk", asked),
        ("leave", asked),
    ]
    assert "has had it already" in await chat.floor("adam", command)
    assert await chat.who("bob", "the vpn keeps on dropping") == ["leave"]
    await chat.say("cy", LUNCH)
    chat.hub.clock.skip(3600)
    assert (await chat.answer("adam", "correct last leave")).button is None


@pytest.mark.parametrize("naming", [f"leave: {LEAK}", "@leave ^", "leave: can you take this one?"])
async def test_naming_a_bot_just_after_a_miss_teaches_it(chat, naming):
    untaught = await likelihood(chat.hub, LIKE_IT, "leave")
    await chat.say("ann", LEAK)
    await chat.say("ann", naming)
    assert "its author then named leave" in await chat.floor("adam", "lessons")
    assert await likelihood(chat.hub, LIKE_IT, "leave") > untaught
    await chat.floor("ann", "reset")
    assert await chat.who("ann", LEAK) == ["leave"]


async def test_a_new_request_or_a_late_one_teaches_nothing(chat, tmp_path):
    await chat.say("ann", LUNCH)
    await chat.say("ann", "leave: book Monday off")
    await chat.say("bob", LEAK)
    chat.hub.clock.skip(600)
    await chat.say("bob", f"leave: {LEAK}")
    assert not rows(tmp_path, "SELECT * FROM feedback")


async def test_ratings_are_stored_and_many_thumbs_down_count_until_they_are_taken_back(chat, tmp_path):
    untaught = await likelihood(chat.hub, VPN, "helpdesk")
    await chat.say("ann", VPN)
    await rate(chat, "ann", True, post=chat.last.id)  # not an answer
    for person in "abcdef":
        await rate(chat, person, True)
        await rate(chat, person, False)
    assert rows(tmp_path, "SELECT DISTINCT kind, bot, good FROM feedback") == [
        {"kind": "rating", "bot": "helpdesk", "good": 0}
    ]
    assert await likelihood(chat.hub, VPN, "helpdesk") < 0.5
    await chat.floor("a", "forget-me")
    for person in "bcdef":
        await rate(chat, person, None)
    assert await likelihood(chat.hub, VPN, "helpdesk") == untaught


async def test_a_decline_counts_against_a_bot_that_was_only_predicted(tmp_path):
    async with console(tmp_path, helpdesk(lambda turn: None), leave()) as chat:
        untaught = await likelihood(chat.hub, VPN, "helpdesk")
        await chat.say("ann", f"helpdesk: {VPN}")
        assert await likelihood(chat.hub, VPN, "helpdesk") == untaught
        await chat.say("bob", VPN)
        assert await likelihood(chat.hub, VPN, "helpdesk") < untaught


async def test_one_person_cannot_mislead_it_and_a_crowd_cannot_outweigh_an_admin(chat):
    async def mislead(person, text, bot):
        if await chat.who(person, text) not in ([], [bot]):
            await rate(chat, person, False)
        await chat.say(person, f"{bot}: {text}")
        await chat.floor(person, "reset")
        chat.hub.clock.skip(60)

    for _ in range(8):
        await mislead("mal", VPN, "leave")
        await mislead("mal", LUNCH, "leave")
    assert [await chat.who("bob", VPN), await chat.who("cy", LUNCH)] == [["helpdesk"], []]
    for person in "abcdef":
        await mislead(person, LIKE_IT, "leave")
    assert await chat.who("di", LIKE_IT) == ["leave"]
    await teach(chat, LEAK, "helpdesk")
    assert await chat.who("eve", LIKE_IT) == await chat.who("a", LIKE_IT) == ["helpdesk"]


async def test_replay_uses_lessons_only_when_asked(chat, tmp_path, monkeypatch, capsys):
    log, config = tmp_path / "log.jsonl", tmp_path / "bots.toml"
    log.write_text(json.dumps({"id": 1, "messages": [{"speaker": "bo", "role": "user", "text": LIKE_IT}]}))
    config.write_text(
        "".join(f'[bots.{bot.key}]\ndescription = "{bot.description}"\n' for bot in chat.hub.config.profiles)
    )
    monkeypatch.setenv("FLOORKEEPER_DATABASE_URL", chat.hub.store.url)

    async def replayed(**options):
        await asyncio.to_thread(print_replay, log, Setup(config, None, False, False, **options))
        return json.loads(capsys.readouterr().out)["bot"]

    await teach(chat)
    assert await replayed(lessons=True) == "leave" != await replayed()
    with pytest.raises(OperatorError, match="'acme'"):
        await replayed(workspace="elsewhere")


async def test_a_correction_does_not_send_unrelated_talk_to_the_encoder(chat):
    await teach(chat)
    encoder = chat.hub.lessons.book.space.encoder
    before = encoder.read.cache_info().misses
    talk = Situation(
        "haha yeah, that film was so much better than the book lol", workspace="acme", alone=False
    )
    assert chat.hub.decider.predict(talk).bot is None
    assert encoder.read.cache_info().misses == before

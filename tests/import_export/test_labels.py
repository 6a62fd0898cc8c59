"""What a live hub's database teaches, and what it must not."""

import time
from dataclasses import replace

import pytest
from sqlalchemy import insert

from bots.content import Content
from orchestrator.lab.archive import MAX_MESSAGES, logs_from_database
from orchestrator.store import writes
from orchestrator.store.records import TurnRecord, message_key
from orchestrator.store.tables import corrections
from orchestrator.turns.messages import LOCAL, Author, Message
from orchestrator.turns.prediction import Prediction
from tests.harness import GENERAL, channel_with, make_bot
from tests.import_export.lessons import GUESS, lessons

TRUSTING = '[learning]\ntrusted_workspaces = ["acme"]\n'


class ByWord:
    def predict(self, situation):
        bot = next((bot for word, bot in (("vpn", "it"), ("leave", "hr")) if word in situation.text), None)
        return Prediction(bot or ("it" if situation.wanted else None))


def office(tmp_path, config="", url=None):
    bots = (
        make_bot("it", "Fixes laptops.", handler=lambda turn: None if "poem" in turn.text else "Restart it."),
        make_bot("hr", "Books leave."),
    )
    return channel_with(tmp_path, *bots, predictor=ByWord(), config=config, database_url=url)


async def logs_of(channel, **filters):
    hub = channel.hub
    return [log async for log in logs_from_database(hub.store, hub.config, **filters)]


async def correct(channel, bot):
    row = {"message": message_key(GENERAL, channel.last.id), "platform": "test", "workspace": "acme"}
    async with channel.hub.store.transaction() as connection:
        await connection.execute(
            insert(corrections), row | {"context": "", "bot": bot, "author": "ada", "by": "x", "at": 0}
        )


async def test_mentions_replies_and_colleagues_are_labels_and_guesses_are_not(tmp_path, database_url):
    async with office(tmp_path, url=database_url) as channel:
        await channel.say("ada", "my vpn is down")
        await channel.say("ada", "still broken", reply_to=channel.last_post_id)
        await channel.say("bob", "nice weather")
        await channel.say("ada", "it is", reply_to=channel.last.id)
        await channel.say("bob", "@hr how many days are left")
        await channel.say("bob", "ada, is your vpn back?")
        await channel.say("bob", "anyone there", to_hub=True)
        assert lessons(await logs_of(channel)) == [
            ("my vpn is down", GUESS),
            ("still broken", "it"),
            ("nice weather", GUESS),
            ("it is", None),
            ("@hr how many days are left", "hr"),
            ("ada, is your vpn back?", None),
            ("anyone there", GUESS),
        ]


@pytest.mark.parametrize(
    ("config", "expected"), [(TRUSTING, ["hr", None, "it", "it"]), ("", [GUESS] * 4)], ids=["trusted", "not"]
)
async def test_corrections_are_labels_only_where_trusted(tmp_path, database_url, config, expected):
    async with office(tmp_path, config, url=database_url) as channel:
        for text, bot in [("vpn on holiday", "hr"), ("vpn jokes", None), ("no wifi", "it"), ("vpn", "it")]:
            await channel.say("ada", text)
            await correct(channel, bot)
        [log] = await logs_of(channel)
    assert [label for _, label in lessons([log])] == expected
    if config:
        answers = [(entry.speaker, entry.text) for entry in log.messages if entry.role == "bot"]
        assert answers == [("hr", ""), ("it", ""), ("it", "Restart it.")]


async def test_probes_declines_buttons_notices_and_deletions_teach_nothing(tmp_path, database_url):
    async with office(tmp_path, url=database_url) as channel:
        assert await channel.who("ada", "@it are you a bot?") == ["it"]
        assert await channel.who("ada", "@it write a poem") == ["hub"]
        await channel.say("ada", "@hr one day off")
        await channel.say("ada", "Yes", id=f"{LOCAL}1", chosen="yes", reply_to=channel.last_post_id)
        await channel.say("ada", "@bob lunch?")
        await channel.say("ada", "@it my password is hunter2")
        await channel.hub.inbox.delete(GENERAL, channel.last.id)
        [log] = await logs_of(channel)
    assert lessons([log]) == [
        ("@it are you a bot?", GUESS),
        ("@it write a poem", GUESS),
        ("@hr one day off", "hr"),
        ("Yes", GUESS),
        ("@bob lunch?", None),
    ]
    assert "hub" not in {entry.speaker for entry in log.messages}


async def test_a_post_from_a_bots_own_account_answers_the_message_that_gave_it_the_turn(
    tmp_path, database_url
):
    async with office(tmp_path, url=database_url) as channel:
        asked = Message(GENERAL, "1", Author("ada", "Ada"), Content("@it no wifi"), 1)
        aside, post = (
            replace(asked, id="2", content=Content("@bob lunch?"), at=2),
            Message(GENERAL, "3", Author("it", "IT", "bot"), Content("Restart it."), 3),
        )
        stored = [writes.message(message) for message in (asked, aside, post)]
        turn = writes.turn(TurnRecord(asked, "it", "obligation", 1))
        await channel.hub.store.commit([*stored, turn, writes.answering(post, asked)])
        [log] = await logs_of(channel)
    assert lessons([log]) == [("@it no wifi", "it"), ("@bob lunch?", None)]
    assert [entry.text for entry in log.messages] == [asked.text, aside.text, post.text]


async def test_namesakes_stay_apart_and_an_app_cannot_pass_for_our_bot(tmp_path, database_url):
    async with office(tmp_path, url=database_url) as channel:
        authors = [Author("1", "Sam"), Author("2", "sam"), Author("3", "hr", "app"), Author("1", "Sam")]
        for number, author in enumerate(authors):
            await channel.hub.inbox.receive(
                Message(GENERAL, f"n{number}", author, Content("hello"), time.time())
            )
        await channel.hub.settle()
        [log] = await logs_of(channel)
    assert [entry.speaker for entry in log.messages] == ["Sam", "sam (2)", "hr (2)", "Sam"]


async def test_a_question_answered_in_a_thread_is_labelled_once(tmp_path, database_url):
    async with office(tmp_path, "[channels.general]\nthreads = true", url=database_url) as channel:
        await channel.say("ada", "@it no wifi")
        await channel.say("ada", "@it still none", thread=channel.last.id)
        top, thread = await logs_of(channel)
    assert [entry.text for entry in top.messages] == ["@it no wifi", "Restart it."]
    assert lessons([top, thread]) == [("@it no wifi", "it"), ("@it no wifi", GUESS), ("@it still none", "it")]


async def test_gaps_and_length_cut_a_channel_and_filters_hold_across_pages(tmp_path, database_url):
    ada, other = Author("1", "Ada"), replace(GENERAL, workspace="rival", channel="theirs")
    times = [0, 1, *[9000] * (4 * MAX_MESSAGES + 1)]
    said = [Message(GENERAL, str(index), ada, Content(f"line {index}"), at) for index, at in enumerate(times)]
    async with office(tmp_path, url=database_url) as channel:
        secret = Message(other, "s", ada, Content("secret"), 9000)
        await channel.hub.store.commit([writes.message(message) for message in (*said, secret)])
        logs = await logs_of(channel, platform="test", workspace="acme")
        assert [len(log.messages) for log in logs] == [2, *[MAX_MESSAGES] * 4, 1]
        assert [entry.text for log in logs for entry in log.messages] == [message.text for message in said]
        assert len({log.id for log in logs}) == len(logs)
        assert len(await logs_of(channel, channels=["general"], since=2)) == 5
        assert await logs_of(channel, channels=[]) == await logs_of(channel, platform="slack") == []

import asyncio
import random
import time
import tomllib

import pytest
from sqlalchemy import update

from bots.content import Content
from orchestrator.app import open_hub
from orchestrator.lab.estimates import Stratum, change, estimate, wilson
from orchestrator.store import archive, tables
from orchestrator.turns.messages import Author, Message, Place
from orchestrator.web.periods import WEEK, week_of
from orchestrator.web.source import Source
from tests import harness
from tests.harness import channel_with, make_bot, running_hub
from tests.office import helpdesk, leave
from tests.store.commands import logged
from tests.web.serving import GENERAL, office, served

BADGE = "my door badge stopped working"


@pytest.fixture
async def site(tmp_path, database_url):
    async with office(tmp_path, database_url=database_url) as site:
        yield site


@pytest.fixture
async def cold(tmp_path):
    """With the real predictor."""
    async with (
        channel_with(tmp_path, helpdesk(), leave()) as channel,
        served(Source(channel.hub, open_hub, live=True), channel) as site,
    ):
        yield site


async def said(site, text, person=None, **fields):
    await site.channel.say(person or f"person{random.random()}", text, **fields)
    return f"test/general/{site.channel.last.id}"


async def backdate(site, key, at):
    async with site.channel.hub.store.transaction() as connection:
        await connection.execute(update(tables.messages).filter_by(key=key).values(at=at))


async def finished(site, name):
    status = await site.get(name)
    while status["state"] == "running":
        await asyncio.sleep(0.02)
        status = await site.get(name)
    assert status["state"] == "done", status
    return status


async def who(site, text):
    return (await site.post("roster/who", text=text, workspace="acme"))["bot"]


async def test_typing_a_message_says_who_would_answer_and_stores_nothing(cold):
    found = await cold.post("roster/who", text="my vpn drops every hour")
    assert (found["bot"], found["rule"], found["scores"][0][0]) == ("helpdesk", "predicted", "helpdesk")
    assert found["examples"][0][:2] == ["helpdesk", "vpn keeps dropping"]
    found = await cold.post("roster/who", text="hr: my vpn drops every hour")
    assert (found["bot"], found["rule"], found["scores"]) == ("leave", "addressed", [])
    await cold.post("roster/who", 400, text=" ")
    assert await logged(cold.channel, "SELECT * FROM messages") == []


async def test_an_example_holds_at_once_and_goes_with_its_message(cold, tmp_path):
    hub, key = cold.channel.hub, await said(cold, f"hr: {BADGE}", "ana")
    message = cold.channel.last
    assert await who(cold, BADGE) != "leave"
    async with running_hub(tmp_path, bots=(helpdesk(), leave()), serves=False) as other:
        assert await cold.post("examples", message=key, bot="leave") == {"bot": "leave"}
        await harness.until(lambda: other.lessons.examples.in_force)
    assert await cold.channel.who("ben", "the door badge has stopped working") == ["leave"]
    assert BADGE not in str(hub.config.profiles)

    await cold.post("examples/remove", message=key, bot="leave")
    assert await who(cold, BADGE) != "leave"
    await cold.post("examples", message=key, bot="leave")
    await hub.inbox.delete(message.place, message.id)
    assert await who(cold, BADGE) != "leave"
    assert await logged(cold.channel, "SELECT * FROM examples") == []
    await cold.post("examples", 400, message=key, bot="leave")


async def test_an_example_s_vector_is_not_saved_with_the_config_s(cold, monkeypatch):
    monkeypatch.setattr("orchestrator.predict.saved_vectors.MIN_TEXTS", 1)
    await cold.post("examples", message=await said(cold, BADGE), bot="leave")
    await cold.channel.hub.reload_model()
    assert await who(cold, BADGE) == "leave"
    assert not cold.channel.hub.config.vectors_file.exists()


async def test_a_counter_example_holds_until_its_message_is_edited(cold):
    text = "my laptop sticker is peeling off"
    key, hub = await said(cold, f"helpdesk: {text}"), cold.channel.hub
    await cold.post("examples", 400, message=key, bot="stranger", counter=True)
    assert await cold.post("examples", message=key, bot="helpdesk", counter=True) == {"bot": ""}
    assert [each["counter"] for each in (await cold.get("roster/bot", bot="helpdesk"))["added"]] == [True]
    assert await who(cold, "my laptop won't boot") == "helpdesk"
    await hub.inbox.edit(cold.channel.last.with_text("helpdesk: my laptop won't boot"))
    await hub.lessons.refresh()
    assert not hub.lessons.examples.in_force


async def test_the_playground_has_the_examples_too(tmp_path):
    async with office(tmp_path, make_bot("taxi_bot", "Books taxis."), helpdesk()) as site:
        await site.post("examples", message=await said(site, BADGE), bot="taxi_bot")
        asked, *_ = await site.played("Ana", BADGE)
        assert asked["decision"]["bot"] == "taxi_bot"


async def test_a_trial_lists_what_would_change_and_changes_nothing(cold):
    await said(cold, "morning all")
    key = await said(cold, "can you order me a pizza for lunch?")
    await said(cold, "I'm locked out of my account")
    decider = cold.channel.hub.decider
    food = {
        "kind": "bot",
        "key": "food",
        "description": 'Orders "lunch".',
        "examples": ["order a pizza for lunch"],
    }
    started = await cold.post("trial", change=food)
    assert tomllib.loads(started["edits"][0]["toml"])["bots"]["food"]["description"] == 'Orders "lunch".'
    found = await finished(cold, "trial")
    assert found["done"] == 3 and [(each["key"], each["move"][1]) for each in found["messages"]] == [
        (key, "food")
    ]

    await cold.post("trial", change={"kind": "threshold", "bot": "helpdesk", "value": 1.0})
    assert (await finished(cold, "trial"))["moves"] == [["helpdesk", "", 1]]
    assert cold.channel.hub.decider is decider
    for faulty in (food | {"key": "HR"}, food | {"key": "a b"}, {"kind": "threshold", "value": 2.0}):
        await cold.post("trial", 400, change=faulty)


async def test_requests_that_no_bot_covers_are_grouped(cold):
    pizzas = ["can someone order pizza for the team?", "how do I order a pizza to the office?"]
    for text in ("lol", *pizzas, "nice pizza yesterday", "who won the football match?"):
        await said(cold, text)
    await cold.post("uncovered")
    [group] = (await finished(cold, "uncovered"))["groups"]
    assert {each["text"] for each in group["messages"]} == set(pizzas) and "pizza" in group["words"]


@pytest.mark.parametrize("platform", ["import:log", "import:slack"])
async def test_imported_requests_are_not_covered_if_no_bot_answered_or_would(
    tmp_path, database_url, platform
):
    pizzas = ["can someone order pizza for the team?", "how do I order a pizza to the office?"]
    covered = ["can someone reset my password?", "how do I reset my password?"]
    place, at = Place(platform, "T1", "C1"), -1 if platform == "import:log" else time.time()
    history = [
        Message(place, text, Author(text, "Ana"), Content(text), at)
        for text in (*pizzas, *covered, "could you order me a pizza?")
    ]
    history.append(Message(place, "a", Author("leave", "", "bot"), Content("Done."), at, history[-1].id))
    async with (
        channel_with(tmp_path, helpdesk(), leave(), database_url=database_url) as channel,
        served(Source(channel.hub, open_hub, live=True)) as site,
    ):
        await archive.save(channel.hub.store, [(each, None) for each in history])
        await site.post("uncovered")
        [group] = (await finished(site, "uncovered"))["groups"]
    assert {each["text"] for each in group["messages"]} == set(pizzas)


async def test_confusions_and_lessons_come_from_corrections_and_close_calls(site):
    key = await said(site, "vpn for my holiday")
    await said(site, "vpn????")
    await site.post("corrections", message=key, bot="leave")
    [pair] = (await site.get("roster/confusions"))["pairs"]
    assert (pair["bots"], pair["corrected"], pair["close"]) == (["helpdesk", "leave"], 1, 1)
    assert await site.texts("lessons", bot="leave") == ["vpn for my holiday"]
    assert await site.texts("lessons", bot="helpdesk") == []
    assert [bot["lessons"] for bot in (await site.get("roster"))["bots"]] == [0, 1]


async def test_the_queue_has_sure_decisions_and_known_mistakes_too(site):
    await backdate(site, await said(site, "vpn now???"), time.time() - WEEK)
    await site.post("corrections", message=await said(site, "vpn for a holiday"), bot="leave")
    await site.post("review", message=await said(site, "vpn"), bot="helpdesk", draw="doubt")
    for text in ("lunch", "hr: a day off"):
        await said(site, text)
    queue = {each["text"]: each["draw"] for each in (await site.get("review"))["messages"]}
    assert queue == {"vpn now???": "doubt", "vpn for a holiday": "sample", "vpn": "sample", "lunch": "sample"}


async def test_keeping_confirms_what_happened_and_teaches_nothing(tmp_path):
    async with office(tmp_path, helpdesk(lambda turn: None), leave()) as site:
        await said(site, "vpn?")
        [entry] = (await site.get("review"))["messages"]
        assert (entry["decision"]["bot"], entry["happened"]) == ("helpdesk", [""])  # it declined
        steps = ("", "right", 0), ("leave", "wrong", 1), (None, "wrong", 1), ("", "right", 0)
        befores = []
        for bot, verdict, corrections in steps:
            answer = await site.post("review", message=entry["key"], bot=bot, draw="sample")
            befores.append(answer["before"])
            assert answer["messages"][0]["verdict"] == verdict
            assert len(await logged(site.channel, "SELECT * FROM corrections")) == corrections
        assert await site.texts("review") == []
        await site.post("review/undo", message=entry["key"], before=befores[0])
        assert await site.texts("review") == ["vpn?"]
        assert len(await logged(site.channel, "SELECT * FROM feedback")) == 1


@pytest.mark.parametrize("answer", [None, "leave", "helpdesk", ""])
async def test_undo_gives_back_the_correction_and_reviews_that_there_were(site, answer):
    async def state():
        return [await logged(site.channel, f"SELECT * FROM {each}") for each in ("corrections", "reviews")]

    hub, first, second = site.channel.hub, await said(site, "vpn"), await said(site, "vpn")
    await hub.lessons.correct(first, "leave", "adam")
    await site.post("review", message=first, draw="doubt")
    await hub.lessons.correct(second, None, "adam")
    before = await state()
    judged = await site.post("review", message=first, bot=answer, draw="sample")
    await site.post("review/undo", message=first, before=judged["before"])
    assert [sorted(each, key=str) for each in await state()] == [sorted(each, key=str) for each in before]
    context = (await hub.lessons.on(first)).decision.context
    assert hub.lessons.book.corrected("acme", context).message == second

    await hub.inbox.delete(harness.GENERAL, first.rpartition("/")[2])
    await site.post("review/undo", message=first, before=judged["before"])
    assert [len(each) for each in await state()] == [1, 0]


async def test_a_held_or_refused_request_is_no_turn(tmp_path, database_url):
    config = "[bots.helpdesk]\nask_first = true"
    async with office(tmp_path, config=config, database_url=database_url) as site:
        held = await said(site, "vpn one", "ana")
        for person, text in (("ana", "no"), ("ben", "vpn two"), ("ben", "yes")):
            await said(site, text, person)
        shown = [each["decision"] for each in (await site.get("messages", **GENERAL))["messages"][::2]]
        assert [each["bots"] for each in shown] == [[], [], [], ["helpdesk"]]
        assert [each["held"] for each in shown] == ["helpdesk", None, "helpdesk", None]
        assert await site.found(bot="helpdesk") == await site.texts("roster/bot", bot="helpdesk") == ["yes"]
        assert await site.found(bot="") == ["vpn two", "no", "vpn one"]
        queue = (await site.get("review"))["messages"]
        assert [each["text"] for each in queue if each["happened"] != [""]] == ["yes"]
        for bot, verdict in (("helpdesk", "right"), ("", "wrong")):  # it is the asking that is judged
            answer = await site.post("review", message=held, bot=bot, draw="sample")
            assert answer["messages"][0]["verdict"] == verdict


async def test_a_message_is_shown_in_its_own_conversation(site):
    root = (await said(site, "the root")).rpartition("/")[2]
    await said(site, "in the thread", thread=root)
    outside = await said(site, "outside")
    for key, before in (
        (await said(site, "more", thread=root), ["the root", "in the thread"]),
        (outside, ["the root"]),
    ):
        assert [
            each["text"] for each in (await site.get("review/conversation", message=key))["before"]
        ] == before


async def test_rates_come_from_the_sample_alone_weighed_by_the_traffic(site):
    keys = [await said(site, f"vpn {number}" if number < 10 else f"chat {number}") for number in range(50)]
    for key in keys[10:15]:
        await site.post("corrections", message=key, bot="leave")
    [week] = (await site.get("progress"))["weeks"]
    assert (week["mistakes"], week["lacking"], week["corrected"]) == (None, 20, 5)

    queue = (await site.get("review", draw="sample"))["messages"]
    assert sum(each["key"] in keys[:10] for each in queue) == 10 and len(queue) == 20
    for each in queue:  # every turn was an interruption, and every silence right
        await site.post("review", message=each["key"], bot="", draw="sample")
    [week] = (await site.get("progress"))["weeks"]
    value, low, high = week["mistakes"]
    assert low < value == week["interruptions"][0] == pytest.approx(10 / 50) and high > 0.4

    await site.post("corrections/remove", message=keys[0])
    assert (await site.get("progress"))["weeks"][0]["lacking"] == 1


async def test_a_correction_counts_at_the_time_of_its_message(site):
    then = time.time() - 2 * WEEK
    await backdate(site, key := await said(site, "vpn"), then)
    await site.post("review", message=key, bot="leave", draw="sample")
    first, *later = (await site.get("progress"))["weeks"]
    assert (first["start"], first["corrected"], first["reviewed"]) == (week_of(then), 1, 1)
    assert not any(week["corrected"] or week["reviewed"] for week in later)
    assert (await site.get("traffic", period="month"))["series"]["correction"]["changed"].index(1) == 29 - 14


async def test_shadow_mode_shows_what_would_have_been_answered(site):
    await said(site, "vpn before")
    await site.channel.hub.channels.change(harness.GENERAL, mode="shadow")
    for text in ("vpn one", "lunch", "vpn two"):
        await said(site, text)
    for each, bot in zip(
        (await site.get("review", draw="shadow"))["messages"], ("helpdesk", ""), strict=True
    ):
        await site.post("review", message=each["key"], bot=bot, draw="shadow")
    found = await site.get("shadow")
    assert [each["text"] for each in found["messages"]] == ["vpn two", "vpn one"]
    assert (found["bots"], found["right"], found["wrong"], found["rate"][0]) == ([["helpdesk", 2]], 1, 1, 0.5)


@pytest.mark.parametrize("rates", [(0.3, 0.02), (0.05, 0.1), (0.0, 0.0)])
def test_intervals_hold_the_true_rate(rates):
    chance, sizes = random.Random(1), (200, 800)
    truth, held = sum(size * rate for size, rate in zip(sizes, rates, strict=True)) / 1000, 0
    for _ in range(1000):
        strata = [
            Stratum(size, 20, sum(chance.random() < rate for _ in range(20)))
            for size, rate in zip(sizes, rates, strict=True)
        ]
        found = estimate(strata, 1000)
        held += found.low - 1e-9 <= truth <= found.high
    assert held >= 920


def test_a_change_is_called_only_when_it_is_clear():
    assert change(wilson(4, 20), wilson(2, 20)) == "unclear"
    assert (change(wilson(40, 200), wilson(20, 200)), change(wilson(20, 200), wilson(40, 200))) == (
        "fell",
        "rose",
    )

import time
from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from bots.content import Content
from orchestrator.store import writes
from orchestrator.store.database import backend
from orchestrator.turns.messages import Author, Message
from tests import harness
from tests.harness import make_bot
from tests.office import helpdesk, leave
from tests.store.commands import logged
from tests.web.serving import BEARER, GENERAL, office


@pytest.fixture
async def site(tmp_path, database_url):
    async with office(tmp_path, database_url=database_url) as site:
        yield site


async def log(site, texts, place=harness.GENERAL):
    now, ana = time.time(), Author("ana", "Ana")
    found = [Message(place, f"old{number}", ana, Content(text), now) for number, text in enumerate(texts)]
    await site.channel.hub.store.commit([writes.message(message) for message in found])


async def test_a_channel_shows_its_threads_and_each_decision(site):
    await site.channel.say("ana", "vpn is down?")
    await site.channel.say("ben", "lunch", thread="t1")
    await log(site, ["elsewhere"], replace(harness.GENERAL, channel="random"))
    await log(site, ["imported"], replace(harness.GENERAL, platform="import:log"))
    await site.channel.hub.channels.change(harness.GENERAL, paused=True)
    channels = (await site.get("channels"))["channels"]
    assert [(c["channel"], c["state"]) for c in channels] == [
        ("random", "automatic"),
        ("general", "paused"),
        ("general", "automatic"),
    ]
    assert [c["imported"] for c in channels] == [False, False, True]
    asked, answer, aside = (await site.get("messages", **GENERAL))["messages"]
    assert asked["decision"]["bot"] == answer["author_id"] == "helpdesk"
    assert asked["decision"]["scores"][:2] == [["helpdesk", 0.9], ["leave", 0.1]]
    assert (aside["thread"], aside["decision"]["bot"], aside["decision"]["rule"]) == ("t1", "", "silence")


async def test_paging_back_misses_nothing_when_times_are_equal(site):
    await log(site, map(str, range(70)))
    newest = await site.get("messages", **GENERAL)
    assert newest["earlier"] and newest["messages"][0]["text"] == "20"
    earlier = await site.texts("messages", **GENERAL, until=newest["messages"][0]["seq"])
    assert earlier == list(map(str, range(21)))


async def test_the_queue_holds_what_the_predictor_doubted_until_it_is_corrected(site):
    for person, text in enumerate(["vpn", "vpn ??", "time off????", "time off????", "hr: vpn???"]):
        await site.channel.say(f"person{person}", text)
    queue = (await site.get("review"))["messages"]
    assert [entry["text"] for entry in queue] == ["time off????", "vpn ??"]
    await site.post("corrections", 400, message=queue[0]["key"], bot="stranger")
    await site.post("corrections", 400, message="test/general/gone", bot="leave")
    await site.post("corrections", message=queue[0]["key"], bot="leave")
    assert await site.texts("review") == ["vpn ??"]
    assert [each.bot for each in site.channel.hub.lessons.book.on(queue[0]["key"])] == ["leave"]
    assert await logged(site.channel, 'SELECT "by", action FROM audit') == [
        {"by": "dashboard", "action": "correct"}
    ]


async def test_search_takes_words_literally_in_any_case(site):
    await log(site, ["100% sure", "a_b", "axb", "ÉCOLE [fermée]*", "東京の天気", 'it\'s "quoted"'])
    await site.channel.say("ben", "VPN and vpn")
    cases = {"%": "100% sure", "a_b": "a_b", "école": "ÉCOLE [fermée]*", "[FERMÉE]*": "ÉCOLE [fermée]*"}
    cases |= {"天気": "東京の天気", '"QUOTED" it\'s': 'it\'s "quoted"', "ben and": "VPN and vpn"}
    for words, text in cases.items():
        assert await site.texts("search", q=words) == [text]
    assert await site.texts("search", bot="helpdesk") == ["VPN and vpn"]
    assert len(await site.texts("search", bot="")) == 6


async def test_search_reaches_the_start_of_a_long_log_and_finds_each_message_once(site):
    await log(site, (f"needle {n}" if n % 150 == 0 else "hay" for n in range(12_000)))
    assert await site.found(q="needle") == [f"needle {n}" for n in reversed(range(0, 12_000, 150))]


async def test_edited_deleted_forgotten_and_purged_words_are_gone_from_search_and_disk(site, tmp_path):
    channel, hub = site.channel, site.channel.hub
    words = ["aardvark", "bandicoot", "capybara", "dugong"]
    sent = [await channel.send(f"person{n}", f"{word}???") for n, word in enumerate(words)]
    await hub.settle()
    await hub.inbox.edit(sent[0].with_text("echidna"))
    await hub.settle()  # it had no answer, so it is decided again
    await hub.inbox.delete(sent[1].place, sent[1].id)
    await hub.eraser.forget(sent[2].place, sent[2].author)
    assert await site.texts("search") == ["dugong???", "echidna"]
    assert await site.texts("review") == ["dugong???"]  # the new words leave no doubt
    if backend(hub.store.url) == "sqlite":
        on_disk = b"".join(path.read_bytes() for path in tmp_path.glob("hub.db*"))
        assert [word for word in words if word.encode() in on_disk] == ["dugong"]
    await hub.eraser.expire(time.time() + 1)
    assert await site.texts("search") == []


async def test_charts_and_metrics_count_what_happened(tmp_path, database_url):
    async with office(tmp_path, helpdesk(), leave(lambda turn: 1 / 0), database_url=database_url) as site:
        for person, text in enumerate(["vpn?", "vpn!", "lunch", "hr: a day off", "helpdesk: are you a bot?"]):
            await site.channel.say(f"person{person}", text)
        key = (await site.get("search", q="lunch"))["messages"][0]["key"]
        await site.post("corrections", message=key, bot="leave")
        for period in ("day", "quarter"):
            charts = await site.get("charts", period=period)
            totals = {kind: {k: sum(v) for k, v in lines.items()} for kind, lines in charts["series"].items()}
            assert totals == {
                "decision": {"helpdesk": 3, "leave": 1, "": 1},
                "probe": {"green": 1},
                "correction": {"changed": 1},
            }
            assert [bot["outcomes"] for bot in charts["health"]] == [{"answered": 3}, {"failed": 1}]
            assert sum(charts["latency"]["counts"]) == 4
        async with site.http.get("/metrics", headers=BEARER) as response:
            families = text_string_to_metric_families(await response.text())
    samples = {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}
    assert samples["floorkeeper_decisions_total", "nobody", "silence"] == 1
    assert samples["floorkeeper_turns_total", "failed", "leave"] == 1
    assert samples["floorkeeper_turn_seconds_count", "helpdesk"] == 3
    assert samples["floorkeeper_bot_up", "helpdesk"] == 1


async def test_rules_are_those_in_use(site, tmp_path):
    await site.channel.say("ana", "vpn")
    rules = await site.get("rules")
    assert rules["file"]["transitions"][-1]["name"] == "silence" and rules["fired"] == {"predicted": 1}
    (tmp_path / "own.toml").write_text('extends = "default"\nstates = ["closed"]')
    await site.channel.hub.channels.change(harness.GENERAL, rules="own.toml")
    own = await site.get("rules", name="own.toml")
    assert own["sets"] == [["default", []], ["own.toml", ["general"]]] and "closed" in own["file"]["states"]


async def test_the_playground_is_apart_from_the_live_hub(site):
    asked, answer, *_ = await site.played("Ana", "I need a cheap hotel in the north")
    assert asked["decision"]["bot"] == answer["author_id"] == "hotel_bot"
    assert "predicted" in (await site.post("playground", speaker="Ana", text="/floor why"))["answer"]
    await site.post("playground", speaker="Ana", text="/floor correct last taxi_bot")
    assert (await site.get("playground"))["messages"][0]["correction"] == "taxi_bot"
    for command in ("/floor train", " /FLOOR  Rollback", "/floor\nreload", "/floor export"):
        assert "has these" in (await site.post("playground", 400, speaker="Ana", text=command))["error"]
    assert (
        await logged(site.channel, "SELECT * FROM messages") == [] and site.channel.hub.lessons.book.is_empty
    )
    await site.post("playground/reset")
    assert await site.texts("playground") == []


async def test_the_playground_knows_what_the_live_hub_was_taught(tmp_path):
    async def routed(**more):
        await site.post("playground/reset")
        return (await site.played("Ana", "third floor coffee maker leaks again", **more))[0]["decision"][
            "bot"
        ]

    async with office(tmp_path, make_bot("taxi_bot", "Books taxis."), helpdesk()) as site:
        await site.channel.say("ann", "the coffee machine on the third floor is leaking")
        await site.post("corrections", message=f"test/general/{site.channel.last.id}", bot="taxi_bot")
        assert await routed() == "taxi_bot" != await routed(workspace="other")

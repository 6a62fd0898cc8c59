import time
from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from bots.content import Content
from orchestrator.store import writes
from orchestrator.store.database import backend
from orchestrator.store.reporting import stats
from orchestrator.turns.messages import Author, Message, Place
from tests import harness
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
    queue = (await site.get("review", draw="doubt"))["messages"]
    assert [entry["text"] for entry in queue] == ["time off????", "vpn ??"]
    await site.post("corrections", 400, message=queue[0]["key"], bot="stranger")
    await site.post("corrections", 400, message="test/general/gone", bot="leave")
    await site.post("corrections", message=queue[0]["key"], bot="leave")
    assert await site.texts("review", draw="doubt") == ["vpn ??"]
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
    assert await site.texts("review", draw="doubt") == ["dugong???"]  # the new words leave no doubt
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
            charts = await site.get("traffic", period=period)
            totals = {kind: {k: sum(v) for k, v in lines.items()} for kind, lines in charts["series"].items()}
            assert totals == {
                "turn": {"helpdesk": 3},
                "decision": {"": 1},
                "probe": {"green": 1},
                "correction": {"changed": 1},
            }
            assert sum(charts["latency"]["counts"]) == 4
        bots = (await site.get("roster"))["bots"]
        assert [(bot["outcomes"], bot["calls"]) for bot in bots] == [({"answered": 3}, 3), ({"failed": 1}, 1)]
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


async def test_a_hit_opens_in_its_own_conversation_with_its_answer(site):
    channel = site.channel
    root = await channel.send("ana", "lunch anyone")
    await channel.say("ben", "elsewhere", thread="other")
    await channel.say("ben", "vpn in a thread", thread=root.id)
    key = f"test/general/{channel.last.id}"
    found = await site.get("conversation", message=key)
    assert [entry["author_id"] for entry in found["messages"]] == ["ana", "ben", "helpdesk"]
    alone = await site.get("conversation", message=key, before=0, after=0)
    assert [entry["author_id"] for entry in alone["apart"]] == ["helpdesk"]
    assert (await site.get("conversation", message="test/general/never"))["gone"]
    stale = await site.get("messages", **GENERAL, until=999)
    assert stale["gone"] and len(stale["messages"]) == 4


async def test_search_filters_and_puts_imports_in_their_time(tmp_path, database_url):
    async with office(
        tmp_path, helpdesk(lambda turn: turn.hand_off("leave")), leave(), database_url=database_url
    ) as site:
        await site.channel.say("ana", "vpn handed over")
        await site.channel.say("ben", "over handed")
        slack, lines = Place("import:slack", "T1", "C1"), Place("import:log", "", "day", "d")
        cy, bot = Author("U7", "Cy"), Author("leave", "leave", "bot")
        imported = [
            Message(lines, "d.0", cy, Content("undated"), -1),
            Message(lines, "d.1", bot, Content("next"), -1),
            Message(slack, "1", cy, Content("dated"), 1.5e9),
            Message(slack, "2", bot, Content("linked"), 1.5e9 + 1, "1"),
        ]
        await site.channel.hub.store.commit([writes.message(each) for each in imported])
        assert await site.found(bot="leave") == ["vpn handed over", "dated", "undated"]
        assert await site.found(bot="") == await site.found(q='"over handed"') == ["over handed"]
        assert await site.found(author="cy") == await site.found(author="U7") == ["dated", "undated"]
        assert await site.found(platform="import:slack", channel="C1") == ["linked", "dated"]
        assert await site.found(since=1.4e9, until=1.5e9 + 0.5) == ["dated"]
        asked, _ = (await site.get("messages", platform="import:log", channel="day"))["messages"]
        assert (asked["imported"], asked["at"], asked["answered_by"]) == (True, None, ["leave"])


async def test_every_silence_is_counted_and_leads_to_its_messages(site):
    channel, change = site.channel, site.channel.hub.channels.change
    for person, settings in {
        "paused": {"paused": True},
        "muted": {"paused": False, "muted": frozenset(["helpdesk"])},
        "mentions": {"muted": frozenset(), "mode": "mentions"},
        "shadow": {"mode": "shadow"},
    }.items():
        await change(harness.GENERAL, **settings)
        await channel.say(person, f"vpn {person}")
    await channel.say("ana", "")
    rules = await site.get("rules")
    found = {
        each["words"]: await site.found(cause=each["cause"], value=each["value"], since=rules["since"])
        for each in rules["silences"]
        if each["count"] == 1
    }
    assert found == {
        "The channel is paused": ["vpn paused"],
        "The bot is muted": ["vpn muted"],
        "The channel is in mentions mode": ["vpn mentions"],
        "The channel is in shadow mode": ["vpn shadow"],
        "The message has no text": [""],
    }
    assert {"cool-down", "quiet", "to-colleague"} < {each["value"] for each in rules["silences"]}


async def test_a_race_is_credited_to_the_bot_that_won_it(tmp_path):
    async with office(tmp_path, helpdesk(lambda turn: None), leave()) as site:
        await site.channel.hub.channels.change(harness.GENERAL, rules="scenario-a")
        assert await site.channel.who("ana", "vpn") == ["leave"]
        assert (await site.get("messages", **GENERAL))["messages"][0]["decision"]["bots"] == ["leave"]
        assert (await site.found(bot="leave"), await site.found(bot="helpdesk")) == (["vpn"], [])
        assert list((await site.get("traffic"))["series"]["turn"]) == ["leave"]
        hub = site.channel.hub
        words = (await stats(hub.store, "test", "acme", hub.clock.now())).describe(str)
        assert "leave: 1 answered, first choice for 0" in words and "helpdesk: 0 answered" in words


async def test_a_channels_name_is_kept_while_the_channel_is(site):
    hub = site.channel.hub
    hub.inbox.name_channel(replace(harness.GENERAL, channel="closed"), "secret")
    hub.inbox.name_channel(harness.GENERAL, "lobby")
    await site.channel.say("ana", "lunch")
    assert await logged(site.channel, "SELECT name FROM channel_names") == [{"name": "lobby"}]
    assert (await site.get("channels"))["channels"][0]["channel_name"] == "lobby"
    await hub.inbox.delete_place(harness.GENERAL)
    assert await logged(site.channel, "SELECT name FROM channel_names") == []


async def test_a_post_shows_its_thumbs_and_a_private_one_no_words(tmp_path):
    async with office(tmp_path, helpdesk(), leave(lambda turn: turn.say("9 days", private=True))) as site:
        await site.channel.say("ana", "vpn")
        for person, up in (("ana", True), ("ben", True), ("cy", False)):
            await site.channel.hub.inbox.rate(
                harness.GENERAL, site.channel.last_post_id, Author(person, ""), up
            )
        await site.channel.say("ana", "hr: how many?")
        _, rated, _, private = messages = (await site.get("messages", **GENERAL))["messages"]
        assert rated["thumbs"] == {"up": 2, "down": 1}
        assert private["private"] and "9 days" not in str(messages)

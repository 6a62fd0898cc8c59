"""Where the two backends could differ."""

import asyncio
import time
from dataclasses import replace

import pytest
from sqlalchemy import insert, select
from sqlalchemy.exc import DataError

from bots.content import Content
from orchestrator.store import (
    archive,
    audit,
    evidence,
    lessons,
    message_queries,
    reporting,
    tables,
    writes,
)
from orchestrator.store.dashboard import live, search
from orchestrator.turns.messages import Author, Message, Place
from tests.harness import GENERAL

ADA = Author("ada", "Ada")


async def test_a_range_of_keys_holds_one_channel_whatever_the_collation(store):
    keys = ["t/w/c1//ada", "t/w/c1/thread/ada", "t/w/c1//Ada", "t/w/C1//ada", "t/w/c10//ada", "t/w/c1-a//ada"]
    async with store.transaction() as connection:
        rows = [{"key": key, "id": key, "at": 0, "state": "{}"} for key in keys]
        await connection.execute(insert(tables.conversations), rows)
    assert sorted(await message_queries.conversation_keys(store, "t/w/c1", ["ada"])) == keys[:2]


async def test_pages_miss_and_repeat_nothing_across_channels_of_any_name(store):
    places = [Place("import:slack", "w", name) for name in ("B", "a", "a-b", "ab", "é")]
    said = [Message(place, str(n), ADA, Content("hi"), n // 300) for place in places for n in range(450)]
    assert await archive.save(store, [(message, None) for message in said]) == len(said)
    for channels in (None, ["B", "ab", "é"]):
        found = [(row.channel, row.id) async for row in evidence.by_place(store, None, "w", channels, 0)]
        wanted = [each for each in said if channels is None or each.place.channel in channels]
        assert found == [(each.place.channel, each.id) for each in wanted]


async def test_a_nul_is_stored_and_asked_for_without_an_error(store):
    message = Message(
        replace(GENERAL, channel="a\0"), "1", Author("a", "A\0"), Content("one\0two"), 1, people=("\0",)
    )
    await archive.save(store, [(message, None)])
    await audit.record(store, GENERAL, "ada", "pin", "b\0", 1)
    [row] = (await live.until(store, live.Scope("test", "a\0"), None)).rows
    assert row.text in ("one\0two", "one\ufffdtwo") and row.people == ["\0"]
    assert (await search.search(store, search.Filters(["one"], bot="b\0"))).rows == []


async def test_search_takes_no_word_for_a_pattern(store):
    words = ["é.*", "é\\d", "[é]", "(é|a)+", "é^$", "é{2}?", "é%_/", "a\\b", "***é"]
    await archive.save(
        store, [(Message(GENERAL, word, ADA, Content(f"{word.upper()}!"), 1), None) for word in words]
    )
    for word in words:
        rows, cursor = await search.search(store, filters := search.Filters([word]))
        while cursor:  # a slice ends when its time is up
            more, cursor = await search.search(store, filters, cursor)
            rows += more
        assert [row.id for row in rows] == [word]


async def test_two_corrections_at_once_leave_one(store):
    await archive.save(store, [(Message(GENERAL, "1", ADA, Content("hi"), 1), None)])
    [message] = await store.rows(select(tables.messages))
    await asyncio.gather(*(lessons.correct(store, message, "c", bot, "ada", 1) for bot in "abcd"))
    assert len(await store.rows(select(tables.corrections))) == 1


async def test_writers_never_wait_for_each_others_totals(postgres_url):
    message = Message(GENERAL, "1", ADA, Content("hi"), now := time.time())
    one, other = (writes.unanswered(message, rule, "", now).row for rule in ("silence", "paused"))
    async with archive.opened(f"{postgres_url}?lock_timeout=20s") as store:
        await archive.save(store, [(message, None)])
        async with store.transaction() as first, store.transaction() as second:
            for connection, row in ((first, one), (second, other), (first, other), (second, one)):
                await connection.execute(insert(tables.decisions), row)
        stats = await reporting.stats(store, "test", "acme", now)
        assert stats.by_detail("decision") == {"silence": 2, "paused": 2}
        assert {type(tally.total) for tally in stats.tallies} == {int}


async def test_a_key_too_long_to_index_is_not_worth_trying_again(postgres_url):
    async with archive.opened(postgres_url) as store:
        with pytest.raises(DataError):
            async with store.transaction() as connection:
                person = "".join(str(7**power) for power in range(200))
                await connection.execute(insert(tables.standings).values(person=person, state=""))

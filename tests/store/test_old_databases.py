"""Each database in `databases/` was made by an earlier version, with `make_database.py`."""

import gzip
import re

import pytest
import time_machine

from orchestrator.platforms.terminal.channel import PLACE, Terminal
from orchestrator.store import postgres_copy, reporting
from orchestrator.store.database import open_database
from tests.harness import running_hub
from tests.store.commands import contents, without_nuls
from tests.store.make_database import FOLDER


@pytest.fixture(params=sorted(FOLDER.glob("*.db.gz")), ids=lambda path: path.name)
def old(request, tmp_path):
    (path := tmp_path / "hub.db").write_bytes(gzip.decompress(request.param.read_bytes()))
    return path


async def carry_on(folder, url, before):
    """As if the hub had been restarted a moment after the database's last message."""
    texts = " ".join(row["text"] for row in before["replies"])
    [reference] = set(re.findall(r"HT-\w+", texts))
    with time_machine.travel(max(row["at"] for row in before["messages"]) + 5):
        async with running_hub(folder, channels=[PLACE.channel], database_url=url) as hub:
            posts, store = [], hub.store
            terminal = Terminal(hub, posts.append)

            async def say(speaker, text):
                await terminal.say(speaker, text)
                return posts[-1]

            decided = (await reporting.overall(store)).by_bot("decision").total()
            assert decided == len(before["decisions"])
            assert "Booked: a table" in (await say("bob", "yes")).text
            assert reference in (await say("ada", "hotel_bot: my bookings")).text
            assert (await say("cy", "travel_bot: are you a bot?")).level == "yellow"
            assert (await reporting.overall(store)).by_bot("decision").total() == decided + 3
            assert "taxi_bot 1.00" in await terminal.say("flo", "what is there to see in town?")
            assert "muted" in (await say("gus", "train_bot: a train to Ashwick")).text
            await say("di", "/floor unmute train_bot")
            assert "correct" in (await say("di", "/floor log changes")).text


async def test_it_migrates_with_every_row_and_its_conversations_go_on(old):
    before = await contents(url := f"sqlite:///{old}")
    await (await open_database(url)).dispose()
    assert await contents(url, like=before) == before
    await carry_on(old.parent, url, before)


async def test_it_is_copied_whole_to_postgresql_and_goes_on_there(old, postgres_url):
    before, stored = await contents(f"sqlite:///{old}"), old.read_bytes()
    copied = await postgres_copy.copy(old, postgres_url, lambda *_: None)
    assert copied.mended == (before != without_nuls(before))
    assert old.read_bytes() == stored and list(old.parent.iterdir()) == [old]
    assert await contents(postgres_url, like=before) == without_nuls(before)
    await carry_on(old.parent, postgres_url, before)

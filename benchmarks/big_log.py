"""Times `/floor why`, `/floor stats` and each dashboard page on a log of a million messages.

    python benchmarks/big_log.py [--messages N] [--days N] [--keep FILE]

The log is synthetic. It is written with the hub's own statements, so the triggers keep the totals.
A page's time is that of all the requests it makes before it shows anything, over loopback HTTP.
"""

import argparse
import asyncio
import contextlib
import itertools
import random
import statistics
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import aiohttp
from sqlalchemy import func, select

from bots.content import Content
from orchestrator.app import open_hub, running_hub
from orchestrator.config.environment import Environment
from orchestrator.config.loading import load_config
from orchestrator.hub.command_port import Caller
from orchestrator.store import tables, writes
from orchestrator.store.records import Reply, TurnRecord
from orchestrator.store.store import Store
from orchestrator.turns.messages import Author, Message, Place
from orchestrator.web.server import listening
from orchestrator.web.source import Source

TARGET_MS = 200
RUNS = 9
TOKEN = "only-for-this-benchmark"
PLACES = [Place("discord", f"server{number % 5}", f"channel{number}") for number in range(40)]


def exchange(rng, number, at, place, bots, words):
    """The writes for a person's message and, two times in three, a bot's answer. Ids are like Slack's."""
    person = f"person{rng.randrange(2000)}"
    asked = Message(
        place, f"{at:.5f}0", Author(person, person), Content(" ".join(rng.choices(words, k=12))), at
    )
    bot, sure = rng.choice(bots) if number % 3 else None, 1 - rng.random() ** 3 * 0.6
    rest = round((1 - sure) / len(bots), 4)
    decision = writes.unanswered(asked, "predicted" if bot else "silence", "the predictor expects it", at)
    decision.row.update(
        bot=bot,
        policy="cold",
        context=f"{rng.getrandbits(96):024x}",
        scores={key: round(sure, 4) if key == bot else rest for key in bots},
        silence=rest if bot else round(sure, 4),
    )
    yield from (writes.message(asked), decision)
    if bot:
        outcome = rng.choices(["answered", "declined", "failed", "late"], [94, 3, 2, 1])[0]
        level = rng.choices([None, "green", "yellow", "red"], [94, 4, 1, 1])[0]
        text, ended = " ".join(rng.choices(words, k=20)), at + rng.lognormvariate(-2, 1.5)
        reply = Reply(f"r{number}", asked, person, place, bot, Content(text), ended, level, status="posted")
        post = Message(place, f"{at:.5f}1", Author(bot, bot, "bot"), Content(text), ended, asked.id)
        yield writes.turn(TurnRecord(asked, bot, "obligation", at, outcome, "", ended))
        yield from (writes.reply(reply), writes.message(post, reply=reply, part=0))


async def build(url, bots, messages, days, places=PLACES):
    rng, asked = random.Random(1), messages * 3 // 5
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 8))) for _ in range(5000)]
    start, step = time.time() - days * 86_400, days * 86_400 / asked
    where = enumerate(rng.choices(places, [1 / rank for rank in range(1, len(places) + 1)], k=asked))
    every = (write for n, place in where for write in exchange(rng, n, start + n * step, place, bots, words))
    store = await Store.open(url)
    while batch := list(itertools.islice(every, 40_000)):
        await store.commit(batch)
    await store.close()


async def timed(name, act):
    took, cpu = [], time.process_time()
    for _ in range(RUNS):
        started = time.perf_counter()
        await act()
        took.append((time.perf_counter() - started) * 1000)
    cpu = (time.process_time() - cpu) * 1000 / RUNS
    print(f"{name:<42}{statistics.median(took):>8.0f}{max(took):>8.0f}{cpu:>8.0f}", flush=True)
    return statistics.median(took)


async def measure(hub, session):
    async def can_see(_):
        return True

    async def command(text, expected):
        answer = await hub.inbox.commands.run_text(
            "1", PLACES[0], Caller(Author("a", "a"), True, can_see), text
        )
        assert expected in answer.text, answer.text

    async def get(*paths):
        for path in paths:
            async with session.get(path, raise_for_status=True) as response:
                body = await (response.json() if path.startswith("/api") else response.text())
        return body

    async def review():
        first = (await get("/api/hub", "/api/review"))["messages"][0]
        await get(f"/api/review/conversation?message={first['key']}")

    async def who():
        asked = {"text": f"I need a taxi for {time.monotonic()} people"}  # so that no cache has it
        async with session.post("/api/roster/who", json=asked, raise_for_status=True):
            pass

    async def whole_search(word):
        cursor = {}
        while cursor is not None:
            given = {name: value for name, value in cursor.items() if value is not None}
            cursor = (await get(f"/api/search?{urlencode({'q': word, **given})}"))["cursor"]

    busiest = "/api/messages?platform=discord&channel=channel0"
    [(long_ago,)] = await hub.store.rows(select(func.min(tables.messages.c.at) + 86_400))
    oldest = (await get(f"/api/search?platform=discord&channel=channel0&until={long_ago}"))["messages"][0]
    page, search = partial(partial, get, "/api/hub"), partial(partial, get, "/api/hub", "/api/channels")
    cases = {
        "/floor why": partial(command, "why", "The rule"),
        "/floor why, an old message": partial(command, f"why {oldest['id']}", "The rule"),
        "/floor stats": partial(command, "stats", "went to a bot"),
        "/floor stats 365": partial(command, "stats 365", "went to a bot"),
        "Live": page("/api/channels", busiest),
        "Live, far back": page("/api/channels", f"{busiest}&until={oldest['seq']}"),
        "Live, a hit in its conversation": page(
            "/api/channels", f"/api/conversation?message={oldest['key']}"
        ),
        "Live, why": partial(get, f"/api/why?message={oldest['key']}"),
        "Review": review,
        "Roster": page("/api/roster"),
        "Roster, who would answer": who,
        "Roster, a bot": page("/api/roster", "/api/roster/bot?bot=taxi_bot", "/api/lessons?bot=taxi_bot"),
        "Roster, confused": page("/api/roster/confusions"),
        "Roster, lessons": page("/api/lessons"),
        "Try, shadow mode": page("/api/shadow"),
        "Progress": page("/api/progress"),
        "Progress, traffic for 7 days": page("/api/traffic"),
        "Progress, traffic for 90 days": page("/api/traffic?period=quarter"),
        "Search, a common word": search("/api/search?q=the"),
        "Search, by bot": search("/api/search?bot=taxi_bot"),
        "Search, an absent word, first slice": search("/api/search?q=zebra"),
        "Search, a Cyrillic word, first slice": search("/api/search?q=зебра"),
        "Search, an absent author, first slice": search("/api/search?author=zebra"),
        "Search, an absent bot, first slice": search("/api/search?bot=zebra"),
        "Search, an absent cause, first slice": search("/api/search?cause=rule&value=quiet"),
        "Search, a quiet channel, first slice": search(
            "/api/search?platform=discord&channel=channel39&q=zebra"
        ),
        "Search, an old day": search(f"/api/search?until={long_ago}"),
        "Rules": page("/api/rules"),
        "Playground": page("/api/playground/workspaces", "/api/playground"),
        "/metrics": partial(get, "/metrics"),
    }
    print(f"{f'ms, {RUNS} runs, target {TARGET_MS}':<42}{'median':>8}{'worst':>8}{'CPU':>8}")
    slowest = max([await timed(name, act) for name, act in cases.items()])
    await timed("(Search, an absent word, to the end)", partial(whole_search, "zebra"))
    return slowest


async def main(options, path, is_new):
    config, url = load_config(None), f"sqlite:///{path}"
    if is_new:
        await build(url, list(config.members), options.messages, options.days)
    env = Environment(floorkeeper_web_host="127.0.0.1", floorkeeper_web_port=0, floorkeeper_web_token=TOKEN)
    async with (
        running_hub(config, url, [place.channel for place in PLACES]) as hub,
        listening(Source(hub, open_hub, live=True), env) as address,
        aiohttp.ClientSession(address, headers={"Authorization": f"Bearer {TOKEN}"}) as session,
    ):
        return await measure(hub, session)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--days", type=float, default=90, help="how long the log runs")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="keep the log here, or use the one there")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        path = options.keep or Path(stack.enter_context(TemporaryDirectory())) / "big.db"
        sys.exit(asyncio.run(main(options, path, not path.exists())) > TARGET_MS)

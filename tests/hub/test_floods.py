"""Queues are bounded, and a flood in one place does not starve another."""

import asyncio
import gc
import weakref

from orchestrator.hub import queues
from orchestrator.runtime.offloading import offload
from orchestrator.turns.messages import Place
from tests.harness import channel_with, rows, until
from tests.office import Fixed, helpdesk

QUIET = Place("test", "acme", "quiet")


class Held(Fixed):
    """A slow predictor, which waits to be let go and remembers whom it was asked about."""

    def __init__(self, latch):
        super().__init__("helpdesk")
        self.latch, self.asked = latch, []

    def predict(self, situation):
        offload(lambda: (self.latch.block(), self.asked.append(situation.speaker)))
        return self.prediction


async def test_a_quiet_channel_is_decided_before_the_crowd_that_came_earlier(tmp_path, latch):
    held = Held(latch)
    async with channel_with(tmp_path, helpdesk(), channels=("general", "quiet"), predictor=held) as channel:
        await asyncio.gather(*(channel.send(f"person{number}", "my vpn is down") for number in range(100)))
        await until(latch.reached.is_set)
        await channel.send("ada", "my vpn is down", place=QUIET)
        await until(lambda: channel.hub.inbox._queues._dispatcher._scheduler._slow.qsize() == 99)
        latch.open()
        await channel.hub.settle()
    assert held.asked.index("ada") <= 4
    assert len(channel.posts) == 101


async def test_past_each_bound_a_message_is_only_logged_and_room_comes_back(tmp_path, latch, monkeypatch):
    bounds = {
        "MAX_WAITING": 3,
        "MAX_WAITING_IN_CHANNEL": 10,
        "MAX_WAITING_IN_ALL": 10,
        "_ASSURED_IN_CHANNEL": 2,
    }
    for name, bound in bounds.items():
        monkeypatch.setattr(queues, name, bound)
    options = {"channels": ("general", "quiet"), "predictor": Held(latch)}
    async with channel_with(tmp_path, helpdesk(), **options) as channel:
        await channel.send("ada", "help")
        await until(latch.reached.is_set)
        await asyncio.gather(*(channel.send("ada", "help", id=f"ada{number}") for number in range(5)))
        await asyncio.gather(*(channel.send(f"p{n}", "help", id=f"crowd{n}") for n in range(9)))
        await asyncio.gather(*(channel.send(f"p{n}", "help", id=f"quiet{n}", place=QUIET) for n in range(3)))
        latch.open()
        await channel.hub.settle()
        assert await channel.who("ada", "help") == ["helpdesk"]
    dropped = rows(tmp_path, "select message from decisions where rule = 'flood' order by seq")
    assert [row["message"].rpartition("/")[2] for row in dropped] == [
        "ada3",
        "ada4",
        "crowd7",
        "crowd8",
        "quiet2",
    ]
    assert rows(tmp_path, "select key from messages where progress is not null") == []


async def test_messages_that_arrive_out_of_order_while_the_bot_works_are_put_right(tmp_path, latch):
    desk = helpdesk(lambda turn: latch.hold() if turn.text == "first" else "Done.")
    async with channel_with(tmp_path, desk) as channel:
        first = await channel.send("ada", "helpdesk: first")
        await until(latch.reached.is_set)
        await channel.send("ada", "helpdesk: third", at=first.at + 2)
        await channel.send("ada", "helpdesk: second", at=first.at + 1)
        latch.open()
        await channel.hub.settle()
    assert " ".join(turn.text for turn in desk.turns).split() == ["first", "second", "third"]


async def test_a_bot_that_keeps_too_much_fails_its_turn_and_keeps_what_it_had(tmp_path):
    def hoard(turn):
        kept = turn.memory.get("notes", "")
        turn.memory |= {"notes": "x" * 2_000_000} if turn.text == "hoard" else {"notes": "a few"}
        turn.memory |= {"k" * 501: 1} if turn.text == "key" else {}
        return f"I had {kept}."

    async with channel_with(tmp_path, helpdesk(hoard)) as channel:
        said = [await channel.who("ada", f"helpdesk: {text}") for text in ("note", "hoard", "key", "note")]
    assert said == [["helpdesk"], ["hub"], ["hub"], ["helpdesk"]]
    assert channel.texts[-1] == "I had a few."
    too_much, too_long = rows(
        tmp_path, "select reason from turns where outcome = 'failed' order by started_at"
    )
    assert "over 1 MB" in too_much["reason"] and "500 characters" in too_long["reason"]


async def test_a_finished_turn_is_freed_without_the_garbage_collector(tmp_path):
    class Marker:
        pass

    markers = []

    def mark(turn):
        turn.colleagues = marker = Marker()
        markers.append(weakref.ref(marker))
        return "Done."

    gc.disable()
    try:
        async with channel_with(tmp_path, desk := helpdesk(mark)) as channel:
            await channel.say("ada", "helpdesk: go")
            desk.turns.clear()
            await until(lambda: markers[0]() is None)
    finally:
        gc.enable()

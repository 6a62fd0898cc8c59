"""The short fault run, and proof that its judge can tell when a promise is broken."""

from dataclasses import replace

import pytest

from orchestrator.runtime.errors import OperatorError
from tests.faults.judge import CHECKS, judge, marked
from tests.faults.record import Entry, Record, Sent
from tests.faults.run import fault_run
from tests.harness import rows
from tests.loopback.chats import Posted


@pytest.mark.timeout(400)
async def test_the_promises_hold_under_faults(tmp_path):
    record = await fault_run(tmp_path, messages=700, kills=5, seed=7)
    assert judge(record) == {check.__name__: [] for check in CHECKS}
    assert (len(record.sent), record.kills.total()) == (700, 5)
    assert all(record.faults.values()) and record.bookings
    assert len(marked(record, "done")) > 200  # notices alone would keep every promise


async def test_a_database_that_is_in_use_is_refused(tmp_path):
    rows(tmp_path, "create table messages (id)")
    with pytest.raises(OperatorError, match="an empty one"):
        await fault_run(tmp_path, messages=10, kills=1, seed=1)


def sound_record():
    """Two answers, a notice for the muted bot, a remark to a colleague, and a disabled channel."""
    bots = ["desk", "notes", "muted", None, "notes"]
    sent = [Sent(f"m{n}", f"q{n}", "room", "", "ana", bot, n, route="gateway") for n, bot in enumerate(bots)]
    sent[4].channel, sent[4].enabled = "closed", False
    record = Record(sent, bookings=["m0"], stored={"q0", "q1", "q2", "q3"})
    for number, (speaker, text) in enumerate([("desk", "m0-done"), ("notes", "m1-done"), (None, "Muted.")]):
        add_post(record, speaker, text, f"q{number}")
    return record


def add_post(record, speaker, text, question=None, channel="room"):
    record.posts.append(post := Posted(f"p{len(record.posts)}", channel, "", speaker, text, 10))
    if question:
        record.entries[post.id] = Entry(question, late=False)


def rewrite(record, number, **changes):
    record.posts[number] = replace(record.posts[number], **changes)


DOCTORED = {
    "a message is missing": ("lost", lambda r: r.stored.remove("q3")),
    "an ack came first": ("lost", lambda r: r.acked_unstored.add("q1")),
    "an answer is doubled": ("posted_twice", lambda r: add_post(r, "notes", "m1-done", "q1")),
    "a notice is doubled": ("posted_twice", lambda r: add_post(r, None, "Muted.", "q2")),
    "a notice is doubled unawares": ("posted_twice", lambda r: add_post(r, None, "Muted.")),
    "the muted bot speaks": ("prohibited", lambda r: add_post(r, "muted", "m2-done", "q2")),
    "a listener speaks": ("prohibited", lambda r: add_post(r, "gossip", "m1-gossip", "q1")),
    "another bot stands in": ("prohibited", lambda r: rewrite(r, 0, speaker="notes")),
    "a colleague's message is answered": ("prohibited", lambda r: add_post(r, "notes", "m3-done", "q3")),
    "a colleague's message gets a notice": ("prohibited", lambda r: add_post(r, None, "Sorry.", "q3")),
    "an answer goes astray": ("prohibited", lambda r: rewrite(r, 0, channel="another")),
    "a disabled channel is answered": (
        "prohibited",
        lambda r: add_post(r, "notes", "m4-done", "q4", "closed"),
    ),
    "a disabled channel is stored": ("prohibited", lambda r: r.stored.add("q4")),
    "the desk books again": ("booked_twice", lambda r: r.bookings.append("m0")),
    "a bot's data is written again": ("booked_twice", lambda r: rewrite(r, 1, text="m1-again m1-done")),
    "an answer is missing": ("unanswered", lambda r: r.posts.pop(1)),
    "a bot only starts": ("unanswered", lambda r: rewrite(r, 0, text="m0-started")),
    "a notice is missing": ("unanswered", lambda r: r.posts.pop(2)),
    "a turn never ends": ("unanswered", lambda r: r.unfinished.append("message q1")),
    "answers are swapped": ("out_of_order", lambda r: r.posts.reverse()),
    "a hub exits": ("stopped_by_itself", lambda r: r.exits.append("status 1")),
}


@pytest.mark.parametrize("name", DOCTORED)
def test_the_judge_finds_each_kind_of_breach_and_no_other(name):
    check, doctor = DOCTORED[name]
    doctor(record := sound_record())
    assert [failed for failed, lines in judge(record).items() if lines] == [check]


def test_the_judge_passes_a_sound_record_and_an_order_that_the_platform_broke():
    record = sound_record()
    assert not any(judge(record).values())
    record.posts.reverse()
    record.sent[0].route = None
    assert not any(judge(record).values())
    assert {check for check, _ in DOCTORED.values()} == {check.__name__ for check in CHECKS}

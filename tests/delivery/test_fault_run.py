"""The short fault run, and proof that its judge can tell when a promise is broken."""

from dataclasses import replace

import pytest

from orchestrator.hub import notices
from orchestrator.runtime.errors import OperatorError
from tests.faults.judge import CHECKS, judge, marked
from tests.faults.record import Entry, Record, Sent
from tests.faults.run import fault_run
from tests.harness import rows
from tests.loopback.chats import Confided, Posted


@pytest.mark.timeout(400)
async def test_the_promises_hold_under_faults(tmp_path):
    record = await fault_run(tmp_path, messages=600, kills=5, seed=7)
    assert judge(record) == {check.__name__: [] for check in CHECKS}
    assert (len(record.sent), record.kills.total()) == (600, 5)
    assert all(record.faults.values()) and record.bookings
    assert len(marked(record, "done")) > 150  # notices alone would keep every promise
    assert record.grown.total() and record.approved and marked(record, "secret")
    assert any(notices.STOPPED in post.text for post in record.posts)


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


def agents_record():
    """A stream that was cut off, a request that was approved and one that was denied, and a private reply."""
    bots = ["teller", "deployer", "deployer", "keeper"]
    sent = [Sent(f"m{n}", f"q{n}", "room", "", f"u{n}", bot, n) for n, bot in enumerate(bots)]
    record = Record(sent, bookings=["m1"], stored={each.id for each in sent}, approved={"p2": 5})
    add_post(record, "teller", f"m0-begun {notices.CUT_OFF}", "q0")
    add_post(record, None, notices.INTERRUPTED, "q0")
    add_post(record, "deployer", "m1-asked Approved by Olga.", "q1")
    add_post(record, "deployer", "m2-asked Denied by Olga.", "q2")
    add_post(record, None, notices.not_approved("deployer", "denied", "Olga"), "q2")
    add_post(record, "deployer", "m1-done", "q1")
    record.private.append(Confided("u3", "m3-secret m3-done"))
    record.corrected, record.corrections = {"q0"}, {"q0"}
    return record


def rewrite(record, number, **changes):
    record.posts[number] = replace(record.posts[number], **changes)


def ramble_on(record):
    record.sent[0].bot, record.unwanted = "rambler", {"m0"}
    rewrite(record, 0, speaker="rambler", text="m0-begun m0-done")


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
DOCTORED_AGENTS = {
    "a stream is posted again": ("posted_twice", lambda r: add_post(r, "teller", "m0-begun", "q0")),
    "a stream keeps its button": ("left_growing", lambda r: rewrite(r, 0, buttons=("Stop",))),
    "a stream breaks off unmarked": ("left_growing", lambda r: rewrite(r, 0, text="m0-begun")),
    "a stranger stops it": ("left_growing", lambda r: rewrite(r, 0, text=f"m0-begun {notices.STOPPED}")),
    "a stop is ignored": ("stop_ignored", ramble_on),
    "a denied request is booked": ("unapproved", lambda r: r.bookings.append("m2")),
    "an approval is booked again": ("booked_twice", lambda r: r.bookings.append("m1")),
    "an approval comes to nothing": (
        "verdict_dropped",
        lambda r: rewrite(r, 5, speaker=None, text="Slow.", at=4),
    ),
    "a denial is not told": ("verdict_dropped", lambda r: rewrite(r, 4, text="Slow.")),
    "a request keeps its buttons": ("verdict_dropped", lambda r: rewrite(r, 3, buttons=("Approve",))),
    "a secret is posted": ("disclosed", lambda r: add_post(r, "keeper", r.private.pop().text, "q3")),
    "a secret goes astray": ("disclosed", lambda r: r.private.append(replace(r.private.pop(), person="bo"))),
    "a secret stays in the log": ("disclosed", lambda r: r.secrets_kept.append("r1")),
    "a private reply is missing": ("unanswered", lambda r: r.private.clear()),
    "a correction is missing": ("lost", lambda r: r.corrections.clear()),
}


@pytest.mark.parametrize("name", DOCTORED | DOCTORED_AGENTS)
def test_the_judge_finds_each_kind_of_breach_and_no_other(name):
    check, doctor = (DOCTORED | DOCTORED_AGENTS)[name]
    doctor(record := sound_record() if name in DOCTORED else agents_record())
    assert [failed for failed, lines in judge(record).items() if lines] == [check]


def test_the_judge_passes_a_sound_record_and_an_order_that_the_platform_broke():
    record = sound_record()
    assert not any(judge(record).values())
    record.posts.reverse()
    record.sent[0].route = None
    assert not any(judge(record).values())
    assert not any(judge(agents_record()).values())
    assert {check for check, _ in (DOCTORED | DOCTORED_AGENTS).values()} == {
        check.__name__ for check in CHECKS
    }

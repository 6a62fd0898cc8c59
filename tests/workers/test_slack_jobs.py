"""What waits in the database for the worker that holds a Slack workspace."""

import json
import time
from functools import partial

from orchestrator.hub.ports import Partition
from orchestrator.platforms import slack as slack_platform
from orchestrator.store.prepared import Query
from orchestrator.workers.forwarding import JobForwarder
from orchestrator.workers.locks import Locks
from tests.harness import until
from tests.loopback.slack_server import CHANNEL, OTHER_CHANNEL, TEAM, SlackServer
from tests.office import leave
from tests.slack_platform.serving import environment

PARTITION = Partition("slack", TEAM)


async def test_deletions_wait_without_their_text(join, monkeypatch):
    monkeypatch.setattr("tests.loopback.slack_server.ACK_SECONDS", 60)
    worker, holder = await join(leave(), channels=[CHANNEL]), await join(leave())
    assert await Locks(holder.hub.store.connection).claim(PARTITION)  # and handles nothing
    async with SlackServer() as slack:
        served = worker.tasks.spawn(
            slack_platform.serve(
                worker.hub.inbox,
                environment(slack),
                worker.stopping,
                partial(JobForwarder, worker, worker.hub.clock),
            )
        )
        await slack.connected()
        ana, deleted = slack.person("Ana"), []
        for channel in (CHANNEL, OTHER_CHANNEL):
            root = slack.write(ana, "confidential", channel=channel)["ts"]
            deleted += root, slack.write(ana, "confidential", channel=channel, thread=root)["ts"]
            for ts in deleted[-2:]:
                await slack.delete(ts, channel=channel)
        worker.stopping.set()
        await served
    bodies = [
        body
        for (body,) in await holder.hub.store.connection.run([Query("SELECT body FROM jobs ORDER BY seq")])
    ]
    assert [json.loads(body)["event"]["deleted_ts"] for body in bodies if "deleted_ts" in body] == deleted
    assert "confidential" not in "".join(bodies)


async def test_a_job_is_not_dropped_on_the_word_of_a_clock_that_is_a_year_ahead(join):
    worker, done = await join(leave()), []

    async def handle(body):
        done.append(body)

    await worker.jobs.put(PARTITION, "note", {"name": "waiting"}, at=time.time() - 365 * 86_400)
    await worker.jobs.put(PARTITION, "note", {"name": "next"})
    worker.tasks.spawn(worker.jobs.run(PARTITION, "note", handle, lambda: 0))
    await until(lambda: {"name": "next"} in done)
    assert done == [{"name": "waiting"}, {"name": "next"}]


async def test_events_that_follow_a_reconnection_are_stored_in_the_order_in_which_they_came(join):
    """With no other worker there, the holder begins each at once, so their times cannot put them right."""
    worker = await join(leave())
    forwarder, put, later = JobForwarder(worker, worker.hub.clock, PARTITION), worker.jobs.put, []

    def forward(name):
        return worker.tasks.spawn(forwarder.forward({"type": name}, time.time(), lambda: True))

    async def put_and_hear_another(*job):
        await put(*job)
        later[:] = later or [forward("second")]

    worker.jobs.put = put_and_hear_another
    forwarder.report_gap()
    await forward("first")
    await later[0]
    stored = await worker.hub.store.connection.run([Query("SELECT body FROM jobs ORDER BY seq")])
    assert [json.loads(body)["type"] for (body,) in stored] == ["floorkeeper_gap", "first", "second"]

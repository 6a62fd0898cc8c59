"""What one worker receives and another must handle."""

import asyncio
import json
from functools import partial

from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from orchestrator.hub.ports import Partition
from orchestrator.platforms import slack as slack_platform
from orchestrator.store.prepared import Query
from orchestrator.web.floor_api import floor_routes
from orchestrator.workers.forwarding import JobForwarder
from orchestrator.workers.locks import Locks
from tests.harness import until
from tests.loopback.slack_server import CHANNEL, TEAM, SlackServer
from tests.office import leave
from tests.slack_platform.serving import environment

PARTITION = Partition("test")


async def stored(worker):
    rows = await worker.hub.store.connection.run([Query("SELECT body FROM jobs ORDER BY seq")])
    return [body for (body,) in rows]


async def send(worker, *names):
    for name in names:
        await worker.jobs.put(PARTITION, "note", {"name": name}, at=2**32)


def handle(worker, handler, patience=lambda: 0):
    worker.tasks.spawn(worker.jobs.run(PARTITION, "note", handler, patience))


async def test_a_failed_job_is_tried_again_and_a_later_one_waits_for_it(join):
    sender, holder = await join(leave()), await join(leave())
    calls, mended = [], asyncio.Event()

    async def handler(body):
        calls.append(body["name"])
        if len(calls) == 1:
            raise RuntimeError("not now")
        await mended.wait()

    handle(holder, handler)
    await send(sender, "first")
    await until(lambda: len(calls) == 2)
    await send(sender, "second")
    await holder.beats(5)
    assert calls == ["first", "first"]
    mended.set()
    await until(lambda: len(calls) > 2)
    assert calls == ["first", "first", "second"]


async def test_jobs_that_failed_together_are_done_in_their_order(join):
    worker, done = await join(leave()), []
    failures = {"first": 3, "second": 2, "third": 1}

    async def handler(body):
        if failures[name := body["name"]]:
            failures[name] -= 1
            raise RuntimeError("not now")
        done.append(name)

    await send(worker, *failures)
    handle(worker, handler)
    await until(lambda: len(done) == 3)
    assert done == ["first", "second", "third"]


async def test_a_job_that_always_fails_is_dropped_and_the_next_is_done(join):
    worker, calls = await join(leave()), []

    async def handler(body):
        calls.append(body["name"])
        if body["name"] == "bad":
            raise RuntimeError("never")

    handle(worker, handler)
    await send(worker, "bad")
    await until(lambda: calls)
    await send(worker, "good")
    await until(lambda: "good" in calls)
    assert calls == ["bad"] * 10 + ["good"]


async def test_an_earlier_job_that_is_stored_while_the_holder_waits_goes_first(join, postgres, postgres_url):
    worker, done = await join(leave()), []
    early = json.dumps({"name": "early"})
    on_its_way = [f"INSERT INTO jobs (partition, kind, at, body) VALUES ('test', 'note', 1, '{early}')"]

    def patience():
        while on_its_way:
            postgres.sql(on_its_way.pop(), postgres_url.rpartition("/")[2])
        return 0.01

    async def handler(body):
        done.append(body["name"])

    await send(worker, "late")
    handle(worker, handler, patience)
    await until(lambda: len(done) == 2)
    assert done == ["early", "late"]


async def test_a_shortcut_is_stored_without_the_text_of_its_message(join, monkeypatch):
    monkeypatch.setattr("tests.loopback.slack_server.ACK_SECONDS", 60)
    worker, holder = await join(leave(), channels=[CHANNEL]), await join(leave())
    assert await Locks(holder.hub.store.connection).claim(Partition("slack", TEAM))  # and handles nothing
    async with SlackServer() as slack:
        serving = slack_platform.serve(
            worker.hub.inbox,
            environment(slack),
            worker.stopping,
            partial(JobForwarder, worker, worker.hub.clock),
        )
        served = worker.tasks.spawn(serving)
        await slack.connected()
        ana, slack.channels["C0CLOSED"] = slack.person("Ana"), "channel"
        root = slack.write(ana, "confidential question", channel="C0CLOSED")["ts"]
        ts = slack.write(ana, "confidential answer", channel="C0CLOSED", thread=root)["ts"]
        await slack.shortcut(ana, "floor_why", ts, channel="C0CLOSED")
        worker.stopping.set()
        await served
    [body] = [body for body in await stored(worker) if "floor_why" in body]
    assert "confidential" not in body
    assert json.loads(body)["message"] == {"ts": ts, "thread_ts": root}


async def test_the_floor_api_answers_504_when_no_holder_does_and_withdraws_the_job(join, monkeypatch):
    monkeypatch.setenv("FLOORKEEPER_TOKEN_LEAVE", token := "leave-0123456789abcdef")
    monkeypatch.setattr("orchestrator.web.floor_api._JOB_SECONDS", 0.1)
    worker, holder = await join(leave()), await join(leave())
    assert await Locks(holder.hub.store.connection).claim(PARTITION)  # and answers nothing
    await until(lambda: worker.peers.taken(PARTITION))
    worker.start(PARTITION)
    (app := web.Application()).add_routes(floor_routes(worker.hub, worker))
    async with TestClient(TestServer(app), headers={"Authorization": f"Bearer {token}"}) as client:
        later = {"text": "News.", "platform": "test", "channel": "general"}
        answer = await client.post("/floor/v1/messages", json=later)
        assert answer.status == 504
        assert "Repeat the call" in (await answer.json())["error"]
    assert await stored(worker) == [] and worker.channel.texts == []

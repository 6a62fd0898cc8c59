"""Several workers on a real PostgreSQL: sharing the work, and taking it over."""

import signal

from bots.floor import FloorClient
from tests.harness import until
from tests.workers.site import TOKEN, site_with

FULL_DISK = """
    create function no_room() returns trigger language plpgsql as $$ begin raise disk_full; end $$;
    create trigger no_room before insert on jobs execute function no_room()
"""


def counted(side):
    return [(word, count) for word, count, _ in side.heard]


def numbered(words):
    return [(word, number) for number, word in enumerate(words, 1)]


async def test_a_killed_workers_conversations_go_on_in_another_with_nothing_lost_or_twice(
    tmp_path, postgres_url
):
    async with site_with(tmp_path, postgres_url, workers=2) as site:
        for side in site.sides:
            await site.evened_out()
            victim = await site.serving(side, "first")
            side.say("wait")
            await until(lambda: "Waiting." in side.posts, 60)  # noqa: B023
            side.say("queued")
            victim.kill()
            await victim.child.wait()
            side.say("meanwhile")
            await until(lambda: len(side.heard) == 3, 60)  # noqa: B023
            assert counted(side) == numbered(["first", "queued", "meanwhile"])
            assert sum("may have gone through" in text for text in side.posts) == 1
            await victim.start()
            await site.ready()


async def test_whichever_worker_is_reached_order_commands_and_the_floor_api_work(
    tmp_path, postgres_url, postgres
):
    async with site_with(tmp_path, postgres_url, workers=2) as site:
        slack, words = site.sides[-1], [f"w{number}" for number in range(40)]
        await site.evened_out()
        for side in site.sides:
            await side.ask("ready")
        for word in words:
            assert (
                await slack.chat.deliver(slack.chat.write(slack.ana, f"counter: {word}", slack.channel))
            ).acked
        await until(lambda: len(slack.heard) == 41, 60)
        assert counted(slack) == numbered(["ready", *words])

        for round_ in range(3):  # each goes to either socket
            assert "erased" in await slack.chat.command(slack.ana, slack.channel, "forget-me")
            await slack.ask(f"again{round_}")
            assert counted(slack)[-1] == (f"again{round_}", 1)

        database = postgres_url.rpartition("/")[2]
        slack.chat.server.retry_delays = ()  # Slack gives up, so the holder must fetch it
        postgres.sql(FULL_DISK, database)
        assert not (
            await slack.chat.deliver(slack.chat.write(slack.ana, "counter: lost", slack.channel))
        ).acked
        postgres.sql("drop trigger no_room on jobs", database)
        await until(lambda: slack.heard[-1][0] == "lost", 60)

        closed = slack.chat.channel("closed")
        assert (await slack.chat.deliver(slack.chat.write(slack.ana, "private words", closed))).acked
        assert postgres.sql("select count(*) from messages where text like 'private%'", database) == "0"
        assert "enabled" in await slack.chat.command(slack.ana, closed, "enable")

        for worker in site.workers:
            client = FloorClient(f"http://127.0.0.1:{worker.variables['FLOORKEEPER_WEB_PORT']}", TOKEN)
            for side in site.sides:
                verdict = await client.send(
                    "News.", request_id="n", platform=side.chat.name, channel=side.channel
                )
                assert verdict.granted
            await client.close()
        assert [sum("News." in text for text in side.posts) for side in site.sides] == [1, 1]

        site.configure("aliases = ['tally']")
        assert "Reloaded" in await slack.chat.command(slack.ana, slack.channel, "reload")
        await until(lambda: sum("Reloaded the config" in each.log.read_text() for each in site.workers) == 1)
        await until(lambda: postgres.sql("select count(*) from jobs", database) == "0")


async def test_a_new_worker_is_handed_a_partition_and_one_with_other_shards_is_refused(
    tmp_path, postgres_url
):
    async with site_with(tmp_path, postgres_url, workers=1, shards=2) as site:
        [first] = {await side.ask("before") for side in site.sides}
        second, odd = await site.start(), await site.start(DISCORD_SHARDS="3")
        assert await odd.child.wait() == 1
        assert "Another worker runs with DISCORD_SHARDS=2" in odd.log.read_text()
        assert "The bots are" not in odd.log.read_text(), "it must stop before it connects to anything"
        await until(lambda: "now serves" in second.log.read_text(), 60)
        assert {await side.ask("after") for side in site.sides} == {first, second.child.pid}
        assert await second.stop() == 0
        assert {await side.ask("last") for side in site.sides} == {first}
        assert [counted(side) for side in site.sides] == [numbered(["before", "after", "last"])] * 3


async def test_a_frozen_worker_loses_its_partition_and_posts_nothing_when_it_wakes(
    tmp_path, postgres_url, postgres
):
    async with site_with(tmp_path, postgres_url, workers=2) as site:
        side = site.sides[0]
        await site.evened_out()
        frozen = await site.serving(side, "first")
        side.say("wait")
        await until(lambda: "Waiting." in side.posts, 60)
        frozen.child.send_signal(signal.SIGSTOP)
        assert await side.ask("second") != frozen.child.pid
        (tmp_path / "go").touch()
        frozen.child.send_signal(signal.SIGCONT)
        await until(lambda: frozen.log.read_text().count("The bots are") > 1, 60)

        postgres.stop("immediate")
        for each in site.sides:
            each.say("outage")
        await until(lambda: all("Cannot join again" in each.log.read_text() for each in site.workers), 60)
        postgres.start()
        await until(lambda: all(each.heard and each.heard[-1][0] == "outage" for each in site.sides), 90)
        assert counted(side) == numbered(["first", "second", "outage"])
        assert not any("Traceback" in each.log.read_text() for each in site.workers)


async def test_a_stopping_worker_that_loses_its_session_does_not_wait_for_its_turns(
    tmp_path, postgres_url, postgres
):
    async with site_with(tmp_path, postgres_url, workers=1) as site:
        [worker], side = site.workers, site.sides[0]
        side.say("wait")  # the bot never ends this turn, and has 90 s for it
        await until(lambda: "Waiting." in side.posts, 60)
        worker.child.terminate()
        await until(lambda: "Stopping, once" in worker.log.read_text(), 60)
        postgres.sql("select pg_terminate_backend(pid) from pg_locks where locktype = 'advisory'")
        assert await worker.stop(60) == 0

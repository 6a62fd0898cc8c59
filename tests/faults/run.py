"""One fault run, from the first start to the record."""

import asyncio
import json
import math
import time
from contextlib import AsyncExitStack, suppress
from functools import partial
from random import Random

from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.tasks import Tasks
from tests.faults import bots
from tests.faults.balancer import BalancedSlack
from tests.faults.crowd import Crowd
from tests.faults.database import Database
from tests.faults.http_bot import serve_http_bot
from tests.faults.killer import ACK, BOOKING, HubDown, Killer
from tests.faults.readers import Readers
from tests.faults.record import Record
from tests.loopback.chats import DiscordChat, SlackChat
from tests.loopback.discord_server import DiscordServer
from tests.loopback.hub_process import HubProcess
from tests.loopback.slack_server import SlackServer

RATE, RATE_WHILE_DOWN = 50, 15
"""Messages a second, on both platforms together."""

_BACKLOG = 60
_STALL_SECONDS = 60
_SERVERS = 4
_APPROVAL_SECONDS = 30


async def fault_run(folder, *, messages, kills, seed, database_url=None, workers=1, slack_mode="socket"):
    """The seed fixes who says what, the faults and the kinds of moment. The machine fixes their timing."""
    record, tasks, balancing = Record(), Tasks(), Tasks()
    url = database_url or f"sqlite:///{folder / 'hub.db'}"
    logbook = Database(url)
    if not await logbook.is_empty():
        raise OperatorError("The database has tables in it. Give the run an empty one of its own.")
    killer = Killer(Random(f"{seed} kills"), record, logbook)
    async with AsyncExitStack() as stack:
        discord = await stack.enter_async_context(DiscordServer())
        slack = await stack.enter_async_context(SlackServer(burst=10**6, seed=seed))
        desk = await stack.enter_async_context(
            serve_http_bot(record.bookings, lambda: killer.reached(BOOKING))
        )
        stack.push_async_callback(tasks.cancel)
        stack.push_async_callback(balancing.cancel)
        slack.retry_delays, slack.tiers = (0, 2, 10), {}
        slack_chat = SlackChat(slack)
        if slack_mode == "http":
            slack_chat = BalancedSlack(slack, Random(f"{seed} balancer"))
            balancing.spawn(slack_chat.balance())
        homes = [{}, *({"guild": discord.guild(number, of=_SERVERS)} for number in range(_SERVERS))]
        crowds = [
            Crowd(DiscordChat(discord), Random(f"{seed} discord"), record, tasks, homes),
            Crowd(slack_chat, Random(f"{seed} slack"), record, tasks),
        ]
        readers = [
            Readers(crowd, Random(f"{seed} {crowd.chat.name} readers"), record, tasks, killer)
            for crowd in crowds
        ]
        on_slack = {}

        def called(reader, name):
            killer.called(name)
            reader.called(name)

        def acknowledged(body):
            if (sent := on_slack.get(body.get("event", {}).get("ts"))) and sent.enabled:
                sent.acked_at = sent.acked_at or time.time()
                killer.acked.add(sent.id)
                killer.reached(ACK)

        discord.on_call, slack.on_call = (partial(called, reader) for reader in readers)
        slack.on_ack = acknowledged
        (folder / "floorkeeper.toml").write_text(_config(crowds, desk))
        variables = discord.environ | {bots.DESK_VARIABLE: desk, "DISCORD_SHARDS": str(workers)}
        variables |= {"FLOORKEEPER_DATABASE_URL": url, "FLOORKEEPER_BOT_SECRET": "the fault run's secret"}
        killer.chats = [crowd.chat for crowd in crowds]
        for number in range(workers):
            killer.hubs.append(
                await stack.enter_async_context(
                    HubProcess(folder, variables | slack_chat.environ, f"hub-{number}")
                )
            )
        try:
            await killer.all_up()
        except HubDown:
            raise OperatorError(f"The run could not start: {record.exits[0]} (logs in {folder})") from None
        await asyncio.gather(*(crowd.set_up() for crowd in crowds))
        with suppress(HubDown):
            await _play(crowds, readers, killer, record, logbook, on_slack, messages, kills)
            await tasks.wait()
            await _work_off(killer, record, logbook, until=0)
            await tasks.wait()  # for what people did about the last posts
            await _work_off(killer, record, logbook, until=0)
            for hub in killer.hubs:
                if status := await hub.stop():
                    record.exits.append(f"a hub exited with status {status} after SIGTERM")
        for chat in killer.chats:
            direct = chat.direct_channels
            record.posts += (post for post in chat.posts if post.channel not in direct)
            record.private += chat.private
        await logbook.copy_into(record)
    return record


async def _play(crowds, readers, killer, record, logbook, on_slack, messages, kills):
    """People go on talking while a hub is down. They pause only if it falls far behind."""
    rounds = [[], *killer.plan(kills)]
    drops = min(len(rounds) / messages, 0.01)

    async def talk(until):
        due = time.monotonic()
        while len(record.sent) < until:
            crowd, reader = crowds[len(record.sent) % 2], readers[len(record.sent) % 2]
            sent = crowd.speak()
            on_slack[sent.id] = sent
            crowd.disturb(drops)
            reader.perhaps_correct()
            reader.may_ignore = messages - len(record.sent) > RATE * _APPROVAL_SECONDS
            due += 1 / (RATE if any(chat.online for chat in killer.chats) else RATE_WHILE_DOWN)
            await asyncio.sleep(due - time.monotonic())

    for number, moments in enumerate(rounds, 1):
        await asyncio.gather(talk(messages * number // len(rounds)), killer.play(moments))
        await _work_off(killer, record, logbook, until=_BACKLOG)


async def _work_off(killer, record, logbook, *, until):
    """Waits for as long as the hub gains ground, so that a slow machine is no breach."""
    await killer.all_up()
    least, gained_at = math.inf, time.monotonic()
    while time.monotonic() - gained_at < _STALL_SECONDS:
        said = sum(sent.enabled for sent in record.sent) + len(record.stops)
        left = len(await logbook.under_way()) + said - await logbook.heard()
        if left <= until:
            return
        if left < least:
            least, gained_at = left, time.monotonic()
        await asyncio.sleep(0.25)
    raise HubDown


def _config(crowds, desk):
    """The limits on rates, calls and age are lifted, as they would excuse the hub from answering."""
    text = f"""
        [hub]
        operators = {json.dumps([each for crowd in crowds for each in (crowd.operator, *crowd.admins)])}
        deadline_seconds = {bots.DEADLINE_SECONDS}
        late_seconds = {bots.LATE_SECONDS}
        breaker_seconds = 0.2
        catch_up_seconds = 3600
        turns_per_minute = 100_000

        [bots.desk]
        kind = "http"
        url = "{desk}"
        description = "Books desks."
        examples = ["book a desk"]
        deadline_seconds = {bots.DEADLINE_SECONDS}
        daily_calls = 100_000_000
    """
    plain = (bots.Notes, bots.Clerk, bots.Muted, bots.Gossip, bots.Teller, bots.Keeper)
    for bot, settings in {
        **dict.fromkeys(plain, ""),
        bots.Rambler: f"deadline_seconds = {2 * bots.RAMBLE_SECONDS}",
        bots.Deployer: f"approval_seconds = {_APPROVAL_SECONDS}",
    }.items():
        path = f"{bot.__module__}:{bot.__name__}"
        text += f'\n[bots.{bot.__name__.lower()}]\nkind = "python"\npath = "{path}"\n{settings}\n'
    for crowd in crowds:
        for channel in (*crowd.channels, crowd.disabled):
            text += f"\n[channels.{channel}]\nthreads = {json.dumps(channel == crowd.threaded)}\n"
    return text

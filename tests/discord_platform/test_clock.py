import asyncio
import time

import pytest

from orchestrator.store.logins import Logins
from orchestrator.store.store import Store
from tests.discord_platform.wiring import Recorder, connected
from tests.loopback.discord_server import DiscordServer


async def test_the_hub_takes_discords_time():
    async with DiscordServer(shift=-360) as discord, connected(discord, Recorder(discord)) as inbox:
        assert inbox.clock.skew == pytest.approx(360, abs=10)


@pytest.mark.parametrize("ahead", [7200, 365 * 86_400])
async def test_a_login_dated_in_the_future_locks_nobody_out(tmp_path, monkeypatch, ahead):
    store, then = await Store.open(f"sqlite:///{tmp_path / 'hub.db'}"), time.time() + ahead
    with monkeypatch.context() as wrong:
        wrong.setattr(time, "time", lambda: then)
        await Logins(store).take(0)
    await asyncio.wait_for(Logins(store).take(0), 30)
    await store.close()


async def test_connected_follows_the_gateway(discord):
    async with connected(discord, Recorder(discord)) as inbox:
        assert inbox.platform.connected
        discord.gateway.refuse_with = 4000
        discord.gateway.drop()
        await discord.until(lambda: not inbox.platform.connected)
        discord.gateway.refuse_with = None
        await discord.until(lambda: inbox.platform.connected)
    assert not inbox.platform.connected

"""`/readyz` of a real `floorkeeper run`, and the modes of the files that it keeps."""

import asyncio
import stat

import aiohttp

from tests.delivery.test_process import running


async def test_a_hub_is_ready_only_while_its_platforms_are_connected(tmp_path):
    (tmp_path / "floorkeeper-chat.db").touch(0o644)
    async with running(tmp_path) as (hub, sides), aiohttp.ClientSession() as http:
        address = f"http://127.0.0.1:{hub.variables['FLOORKEEPER_WEB_PORT']}"

        async def report_with(status):
            async with asyncio.timeout(30):
                while True:
                    async with http.get(f"{address}/readyz") as response:
                        if response.status == status:
                            return await response.json()
                    await asyncio.sleep(0.02)

        report = await report_with(200)
        assert report["platforms"] == {"discord": "connected", "slack": "connected"}
        assert report["clock_skew_seconds"] == 0
        assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("*.db*")} == {0o600}
        sides[0].chat.server.gateway.refuse_with = 503
        sides[0].chat.server.gateway.drop()
        assert (await report_with(503))["platforms"]["discord"] == "disconnected"
        assert (await http.get(f"{address}/healthz")).status == 200

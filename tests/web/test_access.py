import asyncio
import io
import json
import logging
import os
import re
import signal
import socket
import sys

import aiohttp
import pytest

from orchestrator.app import open_hub, running_hub
from orchestrator.config.environment import Environment
from orchestrator.config.loading import load_config
from orchestrator.runtime.errors import OperatorError
from orchestrator.web.access import login_token
from orchestrator.web.server import MAX_BODY_BYTES, serve
from orchestrator.web.source import Source
from tests.harness import Channel, rows, until
from tests.web.serving import BEARER, TOKEN, environment, office, served

READS = [
    "hub",
    "channels",
    "messages",
    "review",
    "progress",
    "traffic",
    "roster",
    "lessons",
    "trial",
    "shadow",
    "uncovered",
    "search",
    "rules",
    "playground",
]
WRITES = ["corrections", "playground", "playground/press", "playground/reset"]


async def test_all_data_needs_the_token(site):
    for headers in ({}, {"Authorization": "Bearer "}, {"Authorization": f"Bearer {TOKEN}é"}):
        for path in ["/metrics", *(f"/api/{name}" for name in READS)]:
            assert await site.status(path, headers=headers, params={"token": TOKEN}) == 401
        for name in WRITES:
            assert await site.status(f"/api/{name}", "POST", headers=headers, json={}) == 401


async def test_health_says_nothing_more_and_every_answer_has_the_policy(site):
    async with site.http.get("/healthz") as response:
        assert (response.status, await response.text()) == (200, "ok\n")
    for path in ("/", "/static/app.js", "/api/hub", "/nowhere"):
        async with site.http.get(path) as response:
            policy = response.headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy and "unsafe" not in policy
            assert not response.cookies


async def test_other_sites_and_other_host_names_are_refused_even_with_the_token(site):
    async def status(headers):
        return await site.status("/api/playground/reset", "POST", headers=BEARER | headers, json={})

    assert await status({"Origin": str(site.url)}) == 200
    assert await status({"Host": f"localhost:{site.url.port}"}) == 200
    assert await status({"Origin": "http://other.example"}) == 403
    assert await status({"Origin": "null"}) == 403
    assert await status({"Sec-Fetch-Site": "same-site"}) == 403
    for host in ("rebound.example", "127.0.0.1.rebound.example", "localhost.example:80"):
        assert await status({"Host": host}) == 421
        assert await site.status("/", headers={"Host": host}) == 421


async def test_the_operator_can_name_a_proxys_host(tmp_path, monkeypatch):
    monkeypatch.setenv("FLOORKEEPER_WEB_NAMES", "Floor.example, second.example")
    async with office(tmp_path) as site:
        assert await site.status("/api/hub", headers=BEARER | {"Host": "floor.example"}) == 200
        assert await site.status("/metrics", headers=BEARER | {"Host": "any-container:8350"}) == 200


async def test_the_floor_api_keeps_its_own_tokens(site):
    async with site.http.post("/floor/v1/claim", headers=BEARER, json={}) as response:
        assert response.status == 401 and "FLOORKEEPER_TOKEN_" in await response.text()


async def test_bad_requests_get_a_cause(site):
    queries = [
        "messages",
        "search?before=x",
        f"search?before={10**30}",
        "traffic?period=year",
        "rules?name=x",
    ]
    for query in [*queries, f"search?q={'a+' * 11}"]:
        assert await site.status(f"/api/{query}", headers=BEARER) == 400
    for body in (
        b"",
        b"[]",
        b"\xff",
        b'{"speaker": "a", "text": " "}',
        b'{"speaker": "a", "text": "\\ud83d"}',
    ):
        assert await site.status("/api/playground", "POST", headers=BEARER, data=body) == 400
    large = io.BytesIO(b" " * (MAX_BODY_BYTES + 1))
    assert await site.status("/api/playground", "POST", headers=BEARER, data=large) == 413


def test_a_token_is_made_once_kept_private_and_never_logged(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    url, file = f"sqlite:///{tmp_path}/hub.db", tmp_path / "hub.db.web-token"
    token = login_token(Environment(_env_file=None), url)
    assert file.read_text().strip() == token and file.stat().st_mode & 0o777 == 0o600
    file.write_bytes(f"\ufeff{token}\r\n\r\n".encode())
    assert login_token(Environment(_env_file=None), url) == token
    assert str(file) in caplog.text and token not in caplog.text
    with pytest.raises(OperatorError, match="16 or more"):
        login_token(environment(floorkeeper_web_token="short"), url)


def test_with_postgresql_the_token_is_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    token = login_token(Environment(_env_file=None), "postgresql://keeper:s3cret@127.0.0.1/log")
    assert (tmp_path / "floorkeeper.web-token").read_text().strip() == token


async def test_a_taken_port_is_an_error_only_if_the_operator_chose_it(site, caplog):
    caplog.set_level(logging.INFO)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        env, stopping = environment(floorkeeper_web_port=taken.getsockname()[1]), asyncio.Event()
        with pytest.raises(OperatorError, match="in use"):
            await serve(site.channel.hub, open_hub, env, stopping)
        env.model_fields_set.remove("floorkeeper_web_port")  # as if it were the default
        serving = asyncio.create_task(serve(site.channel.hub, open_hub, env, stopping))
        port = (await until(lambda: re.search(r"are on port (\d+)", caplog.text)))[1]
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}/healthz") as response:
            assert response.status == 200
        stopping.set()
        await serving


async def test_floorkeeper_web_reads_and_corrects_but_starts_no_turn(site, tmp_path):
    await site.channel.say("ana", "vpn is down?")
    await site.channel.hub.drain()
    await site.channel.send("ana", "vpn is still down")
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "orchestrator.cli", "web", "--port", "0"),
        cwd=tmp_path,
        env=os.environ | {"FLOORKEEPER_DATABASE_URL": site.channel.hub.store.url},
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        while b"dashboard is at" not in (line := await process.stderr.readline()):
            assert line
        headers = {"Authorization": f"Bearer {(tmp_path / 'hub.db.web-token').read_text().strip()}"}
        url = json.loads(line)["message"].split()[-1]
        async with aiohttp.ClientSession(url, headers=headers, raise_for_status=True) as http:
            found = await (await http.get("/api/search?q=vpn")).json()
            await http.post("/api/corrections", json={"message": found["messages"][-1]["key"], "bot": ""})
    finally:
        process.send_signal(signal.SIGTERM)
        await process.communicate()
    assert process.returncode == 0
    assert rows(tmp_path, "SELECT bot FROM corrections") == [{"bot": None}]
    assert rows(tmp_path, "SELECT progress FROM messages ORDER BY seq")[-1] == {"progress": "waiting"}


async def test_a_correction_made_beside_a_running_hub_changes_who_answers(tmp_path):
    url, words = f"sqlite:///{tmp_path}/hub.db", "I need a cheap hotel in the north"
    async with (
        running_hub(load_config(None), url, ["general"]) as hub,
        open_hub(load_config(None), None, url, [], serves=False) as reader,
        served(Source(reader, open_hub, live=False)) as site,
    ):
        channel = Channel(hub)
        assert await channel.who("ana", words) == ["hotel_bot"]
        asked = (await site.get("search", bot="hotel_bot"))["messages"][0]
        await site.post("corrections", message=asked["key"], bot="")
        await until(lambda: not hub.lessons.book.is_empty)
        assert await channel.who("ben", words) == []

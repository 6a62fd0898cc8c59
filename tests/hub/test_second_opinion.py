import asyncio
import contextlib
import json
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from orchestrator.lab.report.run import Setup, print_replay
from orchestrator.web.metrics import scrape
from tests.admin.console import console
from tests.harness import channel_with, rows
from tests.office import Fixed, helpdesk, leave

TEXT = "the thing is broken again"


def guess(wanted):
    scores = {"helpdesk": wanted * 0.9, "leave": wanted * 0.1}
    return Fixed("helpdesk" if wanted >= 0.5 else None, scores=scores, silence=1 - wanted)


@contextlib.asynccontextmanager
async def model(answer):
    """Yields the config that uses it, and the prompts that it has had."""
    prompts = []

    async def complete(request):
        prompts.append((await request.json())["messages"][0]["content"])
        if answer == "hang":
            await asyncio.Event().wait()
        if answer == "fail":
            return web.Response(status=400)
        return web.json_response({"choices": [{"message": {"content": answer}}]})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    async with TestServer(app) as server:
        deadline = 0.05 if answer == "hang" else 20
        url = server.make_url("/v1")
        yield f"[second_opinion]\nurl = '{url}'\nmodel = 'small'\ndeadline_seconds = {deadline}", prompts


@pytest.mark.parametrize(
    ("wanted", "answer", "expected", "rule", "outcome"),
    [
        (0.6, "A", ["helpdesk"], "predicted", "agreed"),
        (0.6, "C", [], "second-opinion", "overruled"),
        (0.4, "B", ["leave"], "predicted", "overruled"),
        (0.6, "hang", ["helpdesk"], "predicted", "failed"),
        (0.6, "fail", ["helpdesk"], "predicted", "failed"),
        (0.4, "Z", [], "silence", "failed"),
        (0.95, "C", ["helpdesk"], "predicted", "sure"),
        (0.05, "A", [], "silence", "sure"),
    ],
)
async def test_only_doubts_are_sent_and_a_failure_changes_nothing(
    tmp_path, wanted, answer, expected, rule, outcome
):
    async with (
        model(answer) as (config, prompts),
        channel_with(tmp_path, helpdesk(), leave(), config=config, predictor=guess(wanted)) as channel,
    ):
        assert await channel.who("ada", TEXT) == expected
        assert channel.hub.second_opinion.outcomes == {outcome: 1}
    assert rows(tmp_path, "SELECT rule FROM decisions") == [{"rule": rule}]
    assert outcome != "sure" or not prompts


async def test_what_is_not_left_to_the_predictor_is_never_sent(tmp_path):
    async with (
        model("A") as (config, prompts),
        console(tmp_path, helpdesk(), leave(), config=config, predictor=guess(0.6)) as channel,
    ):
        await channel.say("ben", "@ada the secret is in the drawer")
        await channel.say("cy", f"helpdesk: {TEXT}")
        await channel.say("ada", TEXT)
        assert "1 of 1 predicted messages (100.0%)" in await channel.floor("adam", "status")
        scraped = await scrape(SimpleNamespace(hub=channel.hub, live=True))
        assert b'floorkeeper_second_opinions_total{outcome="agreed"} 1.0' in scraped.body
        await channel.hub.channels.change(channel.last.place, mode="mentions")
        await channel.say("dee", TEXT)
    (prompt,) = prompts
    assert f"Person: {TEXT}" in prompt
    assert "secret" not in prompt


async def test_a_model_that_keeps_failing_is_left_alone(tmp_path):
    async with (
        model("fail") as (config, prompts),
        channel_with(tmp_path, helpdesk(), leave(), config=config, predictor=guess(0.6)) as channel,
    ):
        for person in "abcde":
            assert await channel.who(person, TEXT) == ["helpdesk"]
    assert len(prompts) == 3


async def test_replay_asks_too_and_reports_the_share(tmp_path, capsys):
    said = {"speaker": "ada", "role": "user", "text": "any news on the vpn"}
    (log := tmp_path / "log.jsonl").write_text(json.dumps({"id": 1, "messages": [said]}))
    async with model("B") as (config, _):
        (path := tmp_path / "bots.toml").write_text(f"{config}\nmargin = 1\n[bots.it]\ndescription = 'VPN.'")
        await asyncio.to_thread(print_replay, log, Setup(path, None, False, False))
    printed = capsys.readouterr()
    assert json.loads(printed.out)["bot"] is None
    assert "1 of 1 predicted messages" in printed.err

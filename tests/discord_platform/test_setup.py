import asyncio
import logging
import socket
from pathlib import Path

import pytest
from yarl import URL

from orchestrator.platforms.discord import internals, serve
from orchestrator.platforms.discord.access import INVITED
from orchestrator.runtime.errors import OperatorError
from orchestrator.setup.discord import check_discord
from orchestrator.setup.findings import Findings
from tests.discord_platform.wiring import Recorder, connected, environment


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


async def failure(discord, **changes):
    with pytest.raises(OperatorError) as caught:
        await serve(Recorder(discord), environment(discord, **changes), asyncio.Event())
    assert "s3cret" not in str(caught.value)
    return str(caught.value)


async def test_ready_is_logged_once_with_the_invite_link(discord, general, alice, caplog):
    caplog.set_level(logging.INFO, "orchestrator")
    async with connected(discord, Recorder(discord, general)) as inbox:
        discord.gateway.drop(resumable=False)
        await inbox.heard(alice.say(general, "said between sessions"))
    [line] = [message for message in caplog.messages if "ready" in message]
    assert f"authorize?client_id={discord.application_id}&" in line
    await discord.until(lambda: not discord.gateway.online)


def test_the_set_up_page_asks_for_the_same_permissions():
    assert f"permissions={INVITED.value}" in (Path(__file__).parents[2] / "docs/how-to/discord.md").read_text(
        "utf-8"
    )


@pytest.mark.parametrize("token", ["wrong-s3cret", "Bot s3cret", "two\nlines-s3cret"])
async def test_a_bad_token(discord, token):
    assert "Reset Token" in await failure(discord, discord_token=token)


async def test_no_token(discord):
    assert "DISCORD_TOKEN is not set" in await failure(discord, discord_token=None)


async def test_a_token_reset_while_running(discord):
    serving = asyncio.create_task(failure(discord))
    await discord.connected()
    discord.token = "another"
    discord.gateway.drop()
    assert "Reset Token" in await serving


async def test_the_message_content_intent_is_off(discord):
    discord.message_content_intent = False
    message = await failure(discord)
    assert "Message Content Intent" in message
    assert f"/applications/{discord.application_id}/bot" in message


async def test_the_api_cannot_be_reached(discord, closed_port):
    for url in f"http://127.0.0.1:{closed_port}/api/v10", discord.api_url.removesuffix("/v10"):
        assert "DISCORD_API_URL" in await failure(discord, discord_api_url=url)


async def test_the_gateway_cannot_be_reached(discord, closed_port):
    for url in f"ws://127.0.0.1:{closed_port}/", "not an address":
        assert "DISCORD_GATEWAY_URL" in await failure(discord, discord_gateway_url=url)


async def test_with_only_an_api_url_the_gateway_is_the_one_that_it_names(discord, closed_port, monkeypatch):
    monkeypatch.setattr(internals, "GATEWAY_URL", URL(f"ws://127.0.0.1:{closed_port}/"))
    async with connected(discord, Recorder(discord), discord_gateway_url=None):
        assert discord.gateway.online


async def test_missing_permissions_and_unknown_channels_are_named(discord, general, caplog):
    bare = discord.channel("bare", deny=["manage_webhooks", "send_messages_in_threads"])
    inbox = Recorder(discord, general, bare, discord.thread(general))
    inbox.enabled += ["C0123SLACK", "404"]
    discord.gateway.guild_delay_seconds = 0.2
    async with connected(discord, inbox):
        lacking, thread, unknown = (r.message for r in caplog.records if r.levelname == "WARNING")
    assert f"#bare ({bare.id}) the hub lacks: Send Messages in Threads, Manage Webhooks." in lacking
    assert "oauth2/authorize" in lacking
    assert "is a thread" in thread
    assert "channel 404" in unknown


async def test_doctor_only_warns_of_what_the_hub_works_without(discord, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    older, findings = discord.channel("older", deny=["attach_files", "add_reactions"]), Findings()
    await check_discord(environment(discord), [older.id], findings)
    assert (findings.count("fault"), findings.count("warning")) == (0, 1)
    assert all(name in findings.all[-1].message for name in ("Attach Files", "Add Reactions"))


async def test_hidden_channels_go_by_their_ids_and_voice_ones_break_nothing(discord, general, alice, caplog):
    hidden = discord.channel("board", deny=["view_channel"])
    voice = discord.channel("calls", deny=["view_channel"], voice=True)
    async with connected(discord, Recorder(discord, general, hidden)) as inbox:
        discord.deny(voice, "view_channel", "embed_links")
        later = discord.channel("more calls", deny=["view_channel"], voice=True)
        message = await inbox.heard(alice.say(general, f"see <#{hidden.id}> or <#{later.id}>"))
    assert message.text == f"see #{hidden.id} or #{later.id}"
    assert f"In Discord channel {hidden.id} the hub lacks: View Channel" in caplog.text

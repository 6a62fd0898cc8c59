import asyncio
import logging
import socket
import traceback
from pathlib import Path

import pytest
import yaml

from orchestrator.platforms.slack import serve, transport
from orchestrator.platforms.slack.installation import OPTIONAL_SCOPES, REQUIRED_SCOPES
from orchestrator.platforms.slack.interactions import COMMAND, CORRECT, WHY
from orchestrator.runtime.errors import OperatorError
from tests.loopback.ports import free_port
from tests.loopback.slack_server import APP_TOKEN, BOT_TOKEN, SCOPES, SIGNING_SECRET, until
from tests.slack_platform.serving import RecordingInbox, environment, serving

SECRETS = (BOT_TOKEN, APP_TOKEN, SIGNING_SECRET, "loopback-ticket", "hunter2")


@pytest.fixture
def refusal(slack, caplog):
    """Start with these settings, and return the operator's error."""
    caplog.set_level(logging.DEBUG)

    async def start(mode="socket", **changes):
        inbox = RecordingInbox()
        with pytest.raises(OperatorError) as caught:
            await serve(inbox, environment(slack, mode, **changes), asyncio.Event())
        shown = "".join(traceback.format_exception(caught.value)) + caplog.text
        assert not [secret for secret in SECRETS if secret in shown]
        assert inbox.platform is None
        return str(caught.value)

    return start


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"slack_bot_token": None}, "SLACK_BOT_TOKEN is not set"),
        ({"slack_app_token": None}, "or SLACK_SIGNING_SECRET for HTTP"),
        ({"slack_bot_token": APP_TOKEN, "slack_app_token": BOT_TOKEN}, "swapped"),
        ({"slack_bot_token": "xoxp-hunter2"}, "holds a user's token"),
        ({"slack_app_token": BOT_TOKEN}, "SLACK_APP_TOKEN holds a bot's"),
        ({"slack_bot_token": "xoxb-hunter2\nmore"}, "Copy it from Slack again"),
        ({"slack_bot_token": "xoxb-hunter2"}, "refused SLACK_BOT_TOKEN (invalid_auth)"),
        ({"slack_app_token": "xapp-hunter2"}, "refused SLACK_APP_TOKEN (invalid_auth)"),
        ({"slack_api_url": "127.0.0.1/api/"}, "SLACK_API_URL is not a web address"),
    ],
)
async def test_a_bad_setting_is_named(refusal, changes, advice):
    assert advice in await refusal(**changes)


@pytest.mark.parametrize("scope", REQUIRED_SCOPES)
async def test_a_missing_scope_is_named(slack, refusal, scope):
    slack.scopes = [each for each in SCOPES if each != scope]
    assert f"lacks {scope}." in await refusal()


async def test_an_unreachable_api_is_named_without_its_password(refusal):
    port = free_port()
    assert f"Could not reach Slack's API at 127.0.0.1:{port}" in await refusal(
        slack_api_url=f"http://127.0.0.1:{port}/api/"
    )
    assert "Could not reach" in await refusal(slack_api_url=f"http://me:hunter2@127.0.0.1:{port}/api/")


async def test_an_api_url_with_the_wrong_path(slack, refusal):
    assert "must end in /api/" in await refusal(slack_api_url=slack.url)


async def test_a_port_in_use(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "port is in use" in await refusal("http", floorkeeper_http_port=taken.getsockname()[1])


async def test_a_socket_that_cannot_be_opened(slack, refusal, monkeypatch):
    monkeypatch.setattr(transport, "CONNECT_SECONDS", 0.3)
    address = f"{slack.url}/link?ticket=loopback-ticket-expired"
    slack.fail("apps.connections.open", body=f'{{"ok": true, "url": "{address}"}}', times=9)
    assert "WebSocket could not be opened" in await refusal()


async def test_a_run_logs_one_ready_line_and_no_secret_and_leaves_nothing_behind(slack, mode, ana, caplog):
    caplog.set_level(logging.DEBUG)
    async with serving(RecordingInbox(), slack, mode):
        await slack.say(ana, "private words")
    assert len([line for line in caplog.messages if "ready" in line]) == 1
    assert not [secret for secret in (*SECRETS, "private words") if secret in caplog.text]
    await until(lambda: not slack.sockets)
    await until(lambda: not [task for task in asyncio.all_tasks() if "platforms/slack/" in repr(task)])
    await until(lambda: not [task for task in asyncio.all_tasks() if "slack_sdk" in repr(task)])


async def test_a_stop_does_not_wait_for_a_slow_start(slack):
    slack.hold("auth.test")
    stopping = asyncio.Event()
    task = asyncio.create_task(serve(RecordingInbox(), environment(slack), stopping))
    await until(lambda: slack.calls["auth.test"])
    stopping.set()
    await asyncio.wait_for(task, 10)


async def test_a_missing_optional_scope_is_only_a_warning(slack, ana, caplog):
    slack.scopes = REQUIRED_SCOPES
    inbox = RecordingInbox()
    async with serving(inbox, slack):
        await slack.say(ana, "hello")
    assert inbox.messages[0].author.name == ana
    assert "lacks the users:read scope" in caplog.text


async def test_a_proxy_may_drop_the_scopes_header(slack, ana):
    slack.scopes = None
    inbox = RecordingInbox()
    async with serving(inbox, slack):
        await slack.say(ana, "hello")
    assert inbox.texts == ["hello"]


async def test_no_proxy_is_honoured_and_oauth_settings_are_ignored(slack, ana, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "hunter2")
    inbox = RecordingInbox()
    async with serving(inbox, slack):
        await slack.say(ana, "hello")
    assert inbox.texts == ["hello"]


async def test_a_second_hub_on_the_same_app_is_warned(slack, inbox, caplog):
    async with serving(RecordingInbox(), slack):
        await until(lambda: "Another program is connected" in caplog.text)


def test_the_manifest_asks_for_exactly_what_the_code_uses():
    manifest = yaml.safe_load((Path(__file__).parents[2] / "docs/how-to/slack-manifest.yaml").read_text())
    scopes = manifest["oauth_config"]["scopes"]["bot"]
    assert set(scopes) == {*REQUIRED_SCOPES, *OPTIONAL_SCOPES} == set(SCOPES)
    features = manifest["features"]
    assert [(each["command"], each["should_escape"]) for each in features["slash_commands"]] == [
        (COMMAND, True)
    ]
    assert [each["callback_id"] for each in features["shortcuts"]] == [WHY, CORRECT]
    assert set(manifest["settings"]["event_subscriptions"]["bot_events"]) == {
        f"message.{scope.removesuffix(':history')}" for scope in scopes if scope.endswith(":history")
    } | {"channel_deleted", "group_deleted", "channel_id_changed", "reaction_added", "reaction_removed"}

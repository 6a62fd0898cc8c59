"""Checks Slack's tokens, scopes, time and channels. It opens no socket, which would take a hub's events."""

from collections.abc import Sequence

from orchestrator.config.environment import Environment
from orchestrator.platforms.slack import installation
from orchestrator.platforms.slack.api import ApiError, open_api
from orchestrator.runtime import clock
from orchestrator.setup.findings import Findings

_INVITE = "Check the id, and invite the app to the channel with /invite."
_FIXES = {
    "not_in_channel": _INVITE,
    "channel_not_found": f"{_INVITE} A private channel gets a new id when it is shared with Slack Connect.",
    "missing_scope": "Give the app the scopes in docs/how-to/slack-manifest.yaml, and reinstall it.",
}


async def check_slack(env: Environment, channels: Sequence[str], findings: Findings) -> None:
    credentials = installation.read_credentials(env)
    async with open_api(credentials.bot_token, credentials.api_url, clock.Clock()) as api:
        with (
            findings.from_warnings(installation.log, "slack", "warning"),
            Findings().from_warnings(clock.log, "slack", "warning"),  # said below, with the fix
        ):
            app = await installation.identify(api)
        findings.add("slack", "ok", f"The bot token is that of @{app.user_name} in {app.workspace_name}.")
        if abs(skew := api.clock.skew) > clock.TOLERANCE_SECONDS:
            fix = "The running hub goes by Slack's. Turn on time synchronisation (NTP) on this machine."
            findings.add("slack", "warning", f"{clock.describe_skew(skew)} {fix}")
        if credentials.app_token:
            with findings.checking("slack"):
                await installation.socket_address(api, credentials.app_token)
                findings.add("slack", "ok", "The app token allows Socket Mode.")
        for channel in channels:
            try:
                await api.call("conversations_history", channel=channel, limit=1)
                findings.add("slack", "ok", f"The app is in channel {channel} and can read it.")
            except ApiError as error:
                fix = _FIXES.get(error.code, "Try again in a minute.")
                findings.add("slack", "fault", f"The app cannot read channel {channel} ({error.code}). {fix}")

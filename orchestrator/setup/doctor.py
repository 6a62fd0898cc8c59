"""`floorkeeper doctor`: every check that can be made, however many others fail. It posts nothing."""

import asyncio
import re
from pathlib import Path

from orchestrator.config.config import Config
from orchestrator.config.deciders import build_decider
from orchestrator.config.environment import Environment, read_environment
from orchestrator.config.loading import load_config
from orchestrator.config.rulesets import load_rules
from orchestrator.predict.encoder import Encoder
from orchestrator.predict.learned.versions import current_model
from orchestrator.predict.saved_vectors import saved_vectors
from orchestrator.runtime.permissions import exposed
from orchestrator.setup.database import check_database
from orchestrator.setup.files import check_files
from orchestrator.setup.findings import Findings
from orchestrator.setup.listeners import check_listeners
from orchestrator.setup.roster import check_bots, check_language, check_overlap
from orchestrator.setup.starter_files import ENV_FILE

_SLACK_ID = re.compile(r"[CGD][A-Z0-9]+")


def examine(path: Path | None) -> Findings:
    findings, config = Findings(), None
    with findings.checking("config"):
        config = load_config(path)
        findings.add("config", "ok", f"{path or 'The bundled config'} has {len(config.members)} bots.")
    if config:
        _check_deciding(config, findings)
        asyncio.run(check_bots(config, findings))
    with findings.checking("environment"):
        env, by_command = read_environment(), {}
        if exposed([ENV_FILE]):
            findings.add(
                "environment", "warning", f"Other users can read {ENV_FILE}. Run: chmod 600 {ENV_FILE}"
            )
        with findings.checking("database"):
            check_files(config, env, findings)
            asyncio.run(check_listeners(env, findings))
            by_command = check_database(env.database_url(), findings, config)
        enabled = dict.fromkeys([*env.channels, *(config.channels if config else ())], True) | by_command
        asyncio.run(_check_platforms(env, [channel for channel, on in enabled.items() if on], findings))
    return findings


def _check_deciding(config: Config, findings: Findings) -> None:
    rules = encoder = None
    with findings.checking("rules"):
        rules = load_rules(config.hub.rules, config.folder, config.profiles)
        findings.add("rules", "ok", f"The rules {config.hub.rules!r} are valid.")
    with findings.checking("encoder"):
        encoder = Encoder.load(config.predictor.encoder, config.predictor.encoder_file)
        findings.add("encoder", "ok", f"{encoder.name} is loaded.")
        with saved_vectors(encoder, config.vectors_file):
            check_language(config, encoder, findings)
            check_overlap(config, encoder, findings)
    with findings.checking("model"):
        model = current_model(config.models_folder)
        if rules and encoder:
            build_decider(config, encoder, model=model)
            cold = "None is trained yet, so routing goes by the bots' descriptions and examples."
            findings.add("model", "ok", f"{model} is in use." if model else cold)


async def _check_platforms(env: Environment, channels: list[str], findings: Findings) -> None:
    on_discord = [channel for channel in channels if channel.isdecimal()]
    on_slack = [channel for channel in channels if _SLACK_ID.fullmatch(channel)]
    has_slack = env.slack_bot_token or env.slack_app_token or env.slack_signing_secret
    for channel in channels:
        if channel not in (*on_discord, *on_slack):
            fix = "Give its id, not its name: digits on Discord, and such as C012AB3CD on Slack."
            findings.add("channels", "fault", f"{channel[:24]!r} is not a channel's id. {fix}")
    if not channels:
        findings.add("channels", "warning", "No channel is enabled. Put channel ids in FLOORKEEPER_CHANNELS.")
    if not env.discord_token and not has_slack:
        fix = (
            "Set DISCORD_TOKEN or SLACK_BOT_TOKEN in .env: "
            "see docs/how-to/discord.md and docs/how-to/slack.md."
        )
        findings.add("tokens", "warning", f"There are none, so `chat` works but `run` does not. {fix}")

    if env.discord_token:
        from orchestrator.setup.discord import check_discord

        with findings.checking("discord"):
            await check_discord(env, on_discord, findings)
    elif on_discord:
        findings.add("discord", "fault", f"Channel {on_discord[0]} is enabled, so set DISCORD_TOKEN.")
    if has_slack:
        from orchestrator.setup.slack import check_slack

        with findings.checking("slack"):
            await check_slack(env, on_slack, findings)
    elif on_slack:
        findings.add("slack", "fault", f"Channel {on_slack[0]} is enabled, so set SLACK_BOT_TOKEN.")

"""Checks what `run` needs for the dashboard and for Slack's HTTP mode, without serving either."""

import asyncio
import errno

from orchestrator.config.environment import Environment
from orchestrator.runtime.errors import OperatorError
from orchestrator.setup.findings import Findings
from orchestrator.web.access import check_login_token


async def check_listeners(env: Environment, findings: Findings) -> None:
    with findings.checking("dashboard"):
        check_login_token(env, env.database_url())
    # The dashboard gives way where its default port is taken.
    web_port = env.floorkeeper_web_port if "floorkeeper_web_port" in env.model_fields_set else 0
    with findings.checking("dashboard"):
        await _check_address("dashboard", "WEB", env.floorkeeper_web_host, web_port, findings)
    if env.slack_signing_secret and not env.slack_app_token:
        host, port = env.floorkeeper_http_host, env.floorkeeper_http_port
        with findings.checking("slack"):
            if port and (host, port) == (env.floorkeeper_web_host, env.floorkeeper_web_port):
                raise OperatorError("FLOORKEEPER_HTTP_PORT is the dashboard's port too. Choose another.")
            await _check_address("slack", "HTTP", host, port, findings)


async def _check_address(check: str, setting: str, host: str, port: int, findings: Findings) -> None:
    fix = f"FLOORKEEPER_{setting}_HOST or FLOORKEEPER_{setting}_PORT"
    try:
        loop = asyncio.get_running_loop()
        (await loop.create_server(asyncio.Protocol, host, port, start_serving=False)).close()
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) != errno.EADDRINUSE:
            raise OperatorError(f"Nothing can listen on {host}: {error}. Change {fix}.") from error
        findings.add(check, "warning", f"Port {port} is in use. Unless that is by this hub, change {fix}.")

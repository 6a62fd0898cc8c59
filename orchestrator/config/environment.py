"""Secrets and addresses, from the environment or a `.env` file in the working folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from dotenv import dotenv_values
from pydantic import BeforeValidator, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.toml_files import describe

DATABASE = "floorkeeper.db"
CHAT_DATABASE = "floorkeeper-chat.db"

_MAX_BYTES = 1_000_000


def _whole_number(least: int, most: int) -> BeforeValidator:
    def check(given: object) -> int:
        if not (text := str(given).strip()).isdecimal() or not least <= int(text) <= most:
            raise ValueError(f"give a whole number from {least} to {most}, or leave it empty for the default")
        return int(text)

    return BeforeValidator(check)


class Environment(BaseSettings):
    model_config = SettingsConfigDict(
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        str_strip_whitespace=True,
    )

    discord_token: SecretStr | None = None
    """The bot token. See docs/how-to/discord.md."""
    discord_api_url: str | None = None
    """For proxies and test servers, in place of `https://discord.com/api/v10`."""
    discord_gateway_url: str | None = None
    """In place of `wss://gateway.discord.gg/`, or of the gateway that `DISCORD_API_URL` names."""
    discord_shards: Annotated[int, _whole_number(1, 256)] = 1
    """Gateway sessions, up to 256. One serves up to 2,500 servers. All workers need the same number."""
    slack_bot_token: SecretStr | None = None
    """The `xoxb-` token. See docs/how-to/slack.md."""
    slack_app_token: SecretStr | None = None
    """The `xapp-` token, for Socket Mode."""
    slack_signing_secret: SecretStr | None = None
    """For HTTP mode, which is used if there is no app token."""
    slack_api_url: str | None = None
    """For proxies and test servers, in place of `https://slack.com/api/`. It ends in `/api/`."""
    floorkeeper_http_host: str = "127.0.0.1"
    """Where Slack's HTTP mode listens."""
    floorkeeper_http_port: Annotated[int, _whole_number(0, 65_535)] = 3000
    """Its port."""
    floorkeeper_web_host: str = "127.0.0.1"
    """Where the dashboard, the floor API, health and metrics listen."""
    floorkeeper_web_port: Annotated[int, _whole_number(0, 65_535)] = 8350
    """Their port. If the default is taken, a free port is used and logged. One that is set must be free."""
    floorkeeper_web_names: str = ""
    """Comma-separated host names under which a proxy serves the dashboard."""
    floorkeeper_web_token: SecretStr | None = None
    """The login token, of 16 or more ASCII characters. Without it, the hub makes one and logs its file."""
    floorkeeper_channels: str = ""
    """Comma-separated ids of channels that are enabled from the start, which also allows their servers."""
    floorkeeper_database_url: SecretStr | None = None
    """By default `run` keeps `floorkeeper.db` and `chat` keeps `floorkeeper-chat.db`, in the working folder.
    See docs/how-to/database.md."""

    @property
    def channels(self) -> list[str]:
        return self.floorkeeper_channels.replace(",", " ").split()

    def database_url(self, default_file: str = DATABASE) -> str:
        url = self.floorkeeper_database_url
        return url.get_secret_value() if url else f"sqlite:///{default_file}"


def variables() -> dict[str, str]:
    """Every variable, for the secrets whose names the config gives."""
    with _reading_dotenv():
        in_file = dotenv_values(".env", encoding="utf-8-sig")
    return {name: value for name, value in (*in_file.items(), *os.environ.items()) if value}


def read_environment() -> Environment:
    try:
        with _reading_dotenv():
            return Environment()
    except ValidationError as error:
        raise OperatorError(describe("The environment or .env", error)) from None


@contextmanager
def _reading_dotenv() -> Iterator[None]:
    if Path(".env").is_file() and Path(".env").stat().st_size > _MAX_BYTES:
        raise OperatorError(
            f".env is over the limit of {_MAX_BYTES:,} bytes. Check that it is the right file."
        )
    try:
        yield
    except UnicodeDecodeError:
        raise OperatorError(".env is not UTF-8 text. Save it as UTF-8.") from None
    except PermissionError:
        raise OperatorError(".env may not be read by this user. Change its owner or its mode.") from None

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
    discord_api_url: str | None = None
    discord_gateway_url: str | None = None
    discord_shards: Annotated[int, _whole_number(1, 256)] = 1
    slack_bot_token: SecretStr | None = None
    slack_app_token: SecretStr | None = None
    slack_signing_secret: SecretStr | None = None
    slack_api_url: str | None = None
    floorkeeper_http_host: str = "127.0.0.1"
    floorkeeper_http_port: Annotated[int, _whole_number(0, 65_535)] = 3000
    floorkeeper_web_host: str = "127.0.0.1"
    floorkeeper_web_port: Annotated[int, _whole_number(0, 65_535)] = 8350
    floorkeeper_web_names: str = ""
    floorkeeper_web_token: SecretStr | None = None
    floorkeeper_channels: str = ""
    floorkeeper_database_url: SecretStr | None = None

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

"""What every connector shares: its secrets and its connections."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from bots.bot import Bot, Failure
from bots.remote.replies import Doubt
from bots.remote.settings import RemoteSettings

if TYPE_CHECKING:
    from bots.remote.link import Link

_NO_KEY = "it has no usable key"


class RemoteBot(Bot):
    """Making one does no I/O and reads no secret, so a config loads where its bots cannot be reached."""

    class Settings(RemoteSettings):
        pass

    describes_itself: ClassVar[bool] = False
    description = ""
    reads_files = False

    def __init__(self, name: str, settings: Settings, environ: Mapping[str, str]) -> None:
        self.name = name
        self.settings = settings
        self._environ = environ

    async def describe(self) -> None:
        """Ask the bot for its description, examples and display name. Like `check`, it runs on any loop."""

    async def check(self) -> None:
        """A connector that cannot test its connection must not pass `doctor` as if it had."""
        async with self._connect():
            raise Doubt("its connection was not tested", "Send it a message")

    async def close(self) -> None:
        if link := vars(self).pop("_link", None):
            await link.close()

    @cached_property
    def _link(self) -> "Link":
        """The pool that serves turns, on the bot's own event loop."""
        return self._connect()

    def _connect(self, min_reply_bytes: int = 0) -> "Link":
        from bots.remote.link import Link

        settings = self.settings
        headers = {header: self._secret(variable) for header, variable in settings.headers_env.items()}
        secrets = list(headers.values())
        if settings.api_key_env:
            secrets.append(key := self._secret(settings.api_key_env))
            headers |= self._key_headers(key)
        return Link(settings.headers | headers, secrets, max(settings.max_reply_bytes, min_reply_bytes))

    def _key_headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    def _secret(self, variable: str) -> str:
        value = self._environ.get(variable, "").strip()
        if not value:
            raise Failure(
                _NO_KEY, f"{variable} is not set. Put it in the environment or in .env", harmless=True
            )
        if not value.isprintable():
            raise Failure(
                _NO_KEY, f"{variable} holds a line break or control character. Remove it", harmless=True
            )
        return value

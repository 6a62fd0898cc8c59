"""Answers that only the caller sees."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

import aiohttp

from orchestrator.hub.command_port import Answer
from orchestrator.platforms.slack.api import Api, ApiError, Payload
from orchestrator.platforms.slack.blocks import SECTION_LIMIT, with_command
from orchestrator.platforms.slack.mrkdwn import TEXT_LIMIT, split, to_mrkdwn
from orchestrator.turns.messages import Place

log = logging.getLogger(__name__)

_USES = 5
"""Of one response address."""


@dataclass(slots=True)
class PrivateReplies:
    """The response address works even where the app is not a member, but for only half an hour."""

    api: Api
    place: Place
    user: str
    address: str = field(repr=False)
    replace: bool = False
    """The first message takes the place of the private one that was acted on."""
    _used: int = field(default=0, init=False)

    async def answer(self, answer: Answer) -> None:
        text = f"{answer.text}\n{await self._send_file(*answer.file)}" if answer.file else answer.text
        parts = [to_mrkdwn(part) for part in split(text, TEXT_LIMIT, to_mrkdwn)]
        for part in parts:
            button = answer.button if len(parts) == 1 and len(part) <= SECTION_LIMIT else None
            await self.say(part, with_command(part, *button) if button else ())

    async def say(self, mrkdwn: str, blocks: Sequence[Payload] = ()) -> None:
        message = {"text": mrkdwn, "blocks": blocks, "thread_ts": self.place.thread}
        message = {key: value for key, value in message.items() if value}
        ways = [self._respond, self._post]
        if self.place.thread and not self.replace:  # a private response lands outside the thread
            ways.reverse()
        for way in ways:
            if await way(message):
                return
        log.warning("A private answer in Slack channel %s was not delivered.", self.place.channel)

    async def _post(self, message: Payload) -> bool:
        try:
            await self.api.call("chat_postEphemeral", channel=self.place.channel, user=self.user, **message)
        except ApiError as error:
            log.info("Slack refused a private message in %s (%s).", self.place.channel, error)
            return False
        return True

    async def _respond(self, message: Payload) -> bool:
        self._used += 1
        if self._used > _USES:
            return False
        body = {
            **message,
            "response_type": "ephemeral",
            "replace_original": self.replace and self._used == 1,
            "unfurl_links": False,
        }
        try:
            async with self.api.session.post(
                self.address, json=body, proxy=self.api.client.proxy
            ) as response:
                return response.ok
        except (aiohttp.ClientError, TimeoutError):
            return False

    async def _send_file(self, name: str, content: bytes) -> str:
        """A private message cannot hold a file."""
        try:
            direct = await self.api.open_direct(self.user)
            await self.api.call("files_upload_v2", channel=direct, filename=name, content=content)
        except ApiError as error:
            return f"The file could not be sent (`{error}`). The app needs `files:write` and `im:write`."
        return "The file is in your direct messages with this app."

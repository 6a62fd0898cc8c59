"""The hub's webhooks: one a channel, shared by every bot and reused after a restart."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import discord

from orchestrator.hub.ports import PostDeferred, PostUncertain
from orchestrator.platforms.discord.access import lacks
from orchestrator.platforms.discord.api import Api, Code, Rejected

log = logging.getLogger(__name__)

ASK_AGAIN_SECONDS = 300
GONE = (Code.UNKNOWN_WEBHOOK, Code.INVALID_WEBHOOK_TOKEN)
"""To go on calling such a webhook earns a ban."""


@dataclass(frozen=True, slots=True)
class Webhook:
    id: str
    token: str = field(repr=False)

    @property
    def path(self) -> str:
        return f"/webhooks/{self.id}/{self.token}"


class Webhooks:
    def __init__(self, client: discord.Client, api: Api) -> None:
        self._client = client
        self._api = api
        self._by_channel: dict[str, Webhook] = {}
        self._ours: dict[str, bool] = {}
        self._refusals: dict[str, tuple[float, bool]] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def obtain(self, channel: str) -> Webhook | None:
        """The channel's webhook, made if need be. None if Discord does not allow one."""
        async with self._locks[channel]:
            if channel not in self._by_channel and self._worth_asking(channel):
                try:
                    self._by_channel[channel] = await self._existing(channel) or await self._create(channel)
                except Rejected as error:
                    self._refusals[channel] = time.monotonic() + ASK_AGAIN_SECONDS, self._barred(channel)
                    log.warning(
                        "No webhook in Discord channel %s: %s. Bots post under the hub's name until it has "
                        "Manage Webhooks there and the channel has fewer than 15 webhooks.",
                        channel,
                        error.summary,
                    )
            return self._by_channel.get(channel)

    def discard(self, channel: str, webhook: Webhook) -> None:
        if self._by_channel.get(channel) == webhook:
            del self._by_channel[channel]

    def look_again(self, channels: Iterable[str]) -> None:
        """An admin can move a webhook to another channel, where its posts would then appear."""
        for channel in channels:
            self._by_channel.pop(channel, None)

    async def owns(self, channel: str, webhook_id: str, application_id: str | None) -> bool:
        """Whether a message with these ids is the hub's, perhaps from before a restart."""
        if application_id and webhook_id not in self._ours:
            return application_id == str(self._client.application_id)
        if webhook_id not in self._ours and self._worth_asking(channel):
            with suppress(PostDeferred, PostUncertain):
                with suppress(Rejected):
                    await self._existing(channel)
                self._ours.setdefault(webhook_id, False)
        return self._ours.get(webhook_id, False)

    def _worth_asking(self, channel: str) -> bool:
        """A refusal stands for a while, or until the missing permission is granted."""
        until, was_barred = self._refusals.get(channel, (0.0, False))
        return time.monotonic() >= until or (was_barred and not self._barred(channel))

    def _barred(self, channel: str) -> bool:
        return lacks(self._client, channel, "manage_webhooks")

    async def _existing(self, channel: str) -> Webhook | None:
        assert self._client.user is not None
        found = [
            Webhook(listed["id"], listed["token"])
            for listed in await self._api.request("GET", f"/channels/{channel}/webhooks")
            if listed.get("token")
            and (
                listed.get("application_id") == str(self._client.application_id)
                or (listed.get("user") or {}).get("id") == str(self._client.user.id)
            )
        ]
        self._ours.update((webhook.id, True) for webhook in found)
        return found[0] if found else None

    async def _create(self, channel: str) -> Webhook:
        made = await self._api.request("POST", f"/channels/{channel}/webhooks", body={"name": "Floorkeeper"})
        self._ours[made["id"]] = True
        return Webhook(made["id"], made["token"])

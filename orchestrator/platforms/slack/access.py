"""Who a caller is and what they may read, asked of Slack afresh for every command. No answer means no."""

import logging
import re
from collections.abc import Collection

from orchestrator.hub.command_port import Caller
from orchestrator.hub.ports import Inbox
from orchestrator.platforms.slack.api import Api, ApiError, Payload, next_cursor
from orchestrator.platforms.slack.names import name_in
from orchestrator.turns.messages import Author, Place

log = logging.getLogger(__name__)

MEMBERS_PER_PAGE = 1000
MAX_PAGES = 20

_THREAD = re.compile(r"\d+\.\d+")
_ADMIN = ("is_admin", "is_owner", "is_primary_owner")
_NOT_A_FULL_MEMBER = ("deleted", "is_stranger", "is_restricted", "is_ultra_restricted")


class Access:
    def __init__(self, inbox: Inbox, api: Api) -> None:
        self._inbox = inbox
        self._api = api

    async def caller(self, user: str, place: Place) -> Caller:
        try:
            found: Payload = (await self._api.call("users_info", user=user)).get("user") or {}
        except ApiError as error:
            log.warning(
                "Slack would not say whether %s is an admin (%s), so they count as none.", user, error
            )
            found = {}
        # In a Slack Connect channel, `is_admin` may be true of the person's own organisation.
        member = found.get("team_id") == place.workspace and not any(map(found.get, _NOT_A_FULL_MEMBER))

        async def can_see(channel: str) -> bool:
            if _THREAD.fullmatch(channel):  # a thread has no permissions apart from its channel's
                return True
            if channel == place.channel:  # they are typing in it
                return self._inbox.listens(place) or await self.holds_the_app(channel) is not False
            return await self._can_read(user, channel, full_member=member)

        name = name_in(found.get("profile") or {}) or name_in(found) or user
        return Caller(Author(user, name), member and any(found.get(flag) is True for flag in _ADMIN), can_see)

    async def holds_the_app(self, channel: str) -> bool | None:
        """Whether the hub can post there, or None if Slack will not say. `/floor` can be typed anywhere."""
        try:
            try:
                about = await self._about(channel)
                return about.get("is_member") is not False and not about.get("is_archived")
            except ApiError as error:
                if error.code != "missing_scope":
                    raise
            await self._api.page(channel, "", oldest=None, latest="1", cursor=None)  # which holds no message
        except ApiError as error:
            return False if error.code in ("channel_not_found", "not_in_channel") else None
        return True

    async def _can_read(self, user: str, channel: str, *, full_member: bool) -> bool:
        try:
            about = await self._about(channel)
            if about.get("is_im") or about.get("is_mpim"):
                return False
            public = full_member and about.get("is_private") is False
            return public or bool(await members_among(self._api, channel, [user]))
        except ApiError as error:
            log.info("Slack would not say who may read a channel (%s).", error)
            return False

    async def _about(self, channel: str) -> Payload:
        return (await self._api.call("conversations_info", channel=channel)).get("channel") or {}


async def members_among(api: Api, channel: str, users: Collection[str]) -> set[str]:
    found: set[str] = set()
    cursor = None
    for _ in range(MAX_PAGES):
        page = await api.call("conversations_members", channel=channel, cursor=cursor, limit=MEMBERS_PER_PAGE)
        found |= set(users).intersection(page.get("members") or ())
        if found.issuperset(users) or not (cursor := next_cursor(page)):
            break
    return found

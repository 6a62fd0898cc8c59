"""What the hub asks of Slack: posting, finding a post again, and reading a thread."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.platforms.base import Post, PostDeferred, PostRefused, PostUncertain
from orchestrator.platforms.slack.api import Api, ApiError, Payload
from orchestrator.platforms.slack.mrkdwn import escape, link, to_mrkdwn
from orchestrator.platforms.slack.reading import read
from orchestrator.platforms.slack.translation import PLATFORM, Translator, moment
from orchestrator.platforms.splitting import split_markdown
from orchestrator.turns.messages import Message, Place

log = logging.getLogger(__name__)

TEXT_LIMIT = 4000
NAME_LIMIT = 80
THREAD_MESSAGES = 20
MAX_PAGES = 10
CLOCK_SKEW_SECONDS = 300
METADATA_TYPE = "floorkeeper_post"

_INVITE = "Invite the app to the channel with /invite."
_NEW_TOKEN = "Reinstall the app, set SLACK_BOT_TOKEN to its new token, and restart."
_ADVICE = {
    "not_in_channel": _INVITE,
    "channel_not_found": f"Check the channel's id. {_INVITE}",
    "is_archived": "Unarchive the channel, or disable it.",
    "missing_scope": "Give the app the scopes in its manifest, and reinstall it.",
    "invalid_auth": _NEW_TOKEN,
    "token_revoked": _NEW_TOKEN,
    "token_expired": _NEW_TOKEN,
    "account_inactive": _NEW_TOKEN,
    "restricted_action": "Ask a workspace admin to let the app post there.",
}
_OPENS_BLOCK = re.compile(r"```|&gt; |•|\d+\.\s")


class SlackPlatform:
    name = PLATFORM

    def __init__(self, api: Api, translator: Translator) -> None:
        self._api = api
        self._translator = translator

    def split(self, post: Post) -> Sequence[str]:
        return self._split(post, post.text, TEXT_LIMIT - _length(self._render(replace(post, text=""))))

    async def post(self, post: Post) -> str:
        try:
            answer = await self._api.call(
                "chat_postMessage",
                channel=post.place.channel,
                thread_ts=post.place.thread or None,
                text=self._render(post),
                username=post.bot.name[:NAME_LIMIT] if post.bot else None,
                icon_url=post.bot.avatar_url or None if post.bot else None,
                # A preview would have Slack fetch any address that a bot was talked into writing.
                unfurl_links=False,
                unfurl_media=False,
                metadata={"event_type": METADATA_TYPE, "event_payload": {"id": post.id}},
            )
        except ApiError as error:
            raise _outcome(error, f"post in {post.place.channel}") from None
        if not answer.get("ts"):
            raise PostUncertain("Slack did not say which message it made.")
        return str(answer["ts"])

    async def find(self, post: Post) -> Sequence[str]:
        try:
            payloads = await self._read(post.place, oldest=f"{max(post.at - CLOCK_SKEW_SECONDS, 0):.6f}")
        except ApiError as error:
            if error.code == "thread_not_found":
                return []
            raise _outcome(error, f"show the history of {post.place.channel}") from None
        return [each["ts"] for each in payloads if self._translator.is_own(each) and self._is(post, each)]

    async def thread_history(self, place: Place) -> Sequence[Message]:
        if not place.thread:
            return []
        try:
            payloads = await self._read(place, oldest=None)
        except ApiError as error:
            log.warning("Could not read a thread in Slack channel %s (%s).", place.channel, error)
            return []
        return await self._translator.messages(place, payloads[:1] + payloads[1:][-THREAD_MESSAGES:])

    async def _read(self, place: Place, oldest: str | None) -> list[Payload]:
        found: dict[str, Payload] = {}
        cursor = None
        for _ in range(MAX_PAGES):
            page = await self._api.page(place.channel, place.thread, oldest=oldest, cursor=cursor)
            found |= {payload["ts"]: payload for payload in page.messages}
            if not (cursor := page.cursor):
                return sorted(found.values(), key=moment)
        raise ApiError("too many messages")

    def _split(self, post: Post, text: str, room: int) -> list[str]:
        """Rendering every candidate cut is slow, so cut by escaped length and then check each part."""
        parts = []
        for part in split_markdown(text, room, lambda candidate: _length(escape(candidate))):
            if _length(self._render(replace(post, text=part))) <= TEXT_LIMIT:
                parts.append(part)
            else:
                parts += self._split(post, part, min(room, _length(escape(part))) * 2 // 3)
        return parts

    def _is(self, post: Post, payload: Payload) -> bool:
        metadata = payload.get("metadata") or {}
        if marked := (metadata.get("event_payload") or {}).get("id"):
            return bool(marked == post.id)
        # Slack and proxies may drop metadata. Then the words must do, give or take a second on the clocks.
        recent = float(payload["ts"]) >= post.at - 1
        return recent and _words(payload.get("text") or "") == _words(self._render(post))

    def _render(self, post: Post) -> str:
        text = to_mrkdwn(post.text)
        labels = [escape(" ".join(post.to.name.replace("`", "'").split())[:NAME_LIMIT])] if post.to else []
        if post.late:
            labels.append(f"{'about' if labels else 'About'} {self._question(post)}")
        if not labels:
            return text
        return ", ".join(labels) + (":\n" if _OPENS_BLOCK.match(text) else ": ") + text

    def _question(self, post: Post) -> str:
        label, site = "your earlier message", self._translator.installation.url.rstrip("/")
        if not (site and post.answers):
            return label
        address = f"{site}/archives/{post.place.channel}/p{post.answers.replace('.', '')}"
        if post.place.thread not in ("", post.answers):
            address += f"?thread_ts={post.place.thread}&cid={post.place.channel}"
        return link(address, label)


def _length(text: str) -> int:
    """In UTF-16 units, the strictest way in which Slack might count characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _words(text: str) -> list[str]:
    """What survives posting: Slack wraps addresses in brackets and respells emoji as `:names:`."""
    return re.findall(r"\w+", re.sub(r":[\w+-]+:", "", read(text, "", lambda _: None).text))


def _outcome(error: ApiError, action: str) -> Exception:
    if error.retry_seconds is not None:
        return PostDeferred(error.retry_seconds)
    if error.uncertain:
        return PostUncertain(f"Slack gave no clear answer when asked to {action} ({error.code}).")
    advice = next((text for code, text in _ADVICE.items() if error.code.startswith(code)), "")
    return PostRefused(f"Slack would not {action} ({error.code}). {advice}".strip())

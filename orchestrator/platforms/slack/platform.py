"""What the hub asks of Slack: posting, finding a post again, and reading what is there."""

import logging
import re
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar

from tenacity import retry, retry_if_exception, stop_after_attempt

from bots.content import Attachment, Content
from orchestrator.hub.ports import FileUnavailable, Post, PostDeferred, PostRefused, PostUncertain
from orchestrator.platforms.slack.access import members_among
from orchestrator.platforms.slack.api import Api, ApiError, Listing, Payload, as_slack_asks
from orchestrator.platforms.slack.blocks import SECTION_LIMIT, with_buttons
from orchestrator.platforms.slack.deletions import Deletions
from orchestrator.platforms.slack.markup import read
from orchestrator.platforms.slack.mrkdwn import TEXT_LIMIT, escape, link, split, to_mrkdwn
from orchestrator.platforms.slack.reactions import Reactions
from orchestrator.platforms.slack.translation import PLATFORM, USER_ID, Translator, moment
from orchestrator.turns.messages import LOCAL, Message, Place

log = logging.getLogger(__name__)

T = TypeVar("T")

NAME_LIMIT = 80
PATIENCE_SECONDS = 5
THREAD_MESSAGES = 20
MAX_PAGES = 10
CLOCK_SKEW_SECONDS = 300
METADATA_TYPE = "floorkeeper_post"
MAX_PINGS = 20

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
    edits = False

    def __init__(
        self,
        api: Api,
        translator: Translator,
        reactions: Reactions,
        connected: Callable[[], bool] = lambda: True,
    ) -> None:
        self._api = api
        self._translator = translator
        self._reactions = reactions
        self._connected = connected
        self._deletions = Deletions(api)

    @property
    def connected(self) -> bool:
        return self._connected()

    def split(self, post: Post) -> Sequence[str]:
        limit = SECTION_LIMIT if post.content.choices else TEXT_LIMIT
        return split(post.text, limit, lambda text: self._render(post.with_text(text)))

    async def post(self, post: Post) -> str:
        text = self._render(post)
        try:
            answer = await self._api.call(
                "chat_postMessage",
                channel=post.place.channel,
                thread_ts=_thread(post.place) or None,
                text=text,
                blocks=with_buttons(text, post.content.choices) if post.content.choices else None,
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

    async def edit(self, post: Post, message_id: str, shown: Content | None) -> None:
        raise PostRefused("a post cannot be changed here")

    async def remove(self, post: Post, message_id: str) -> None:
        raise PostRefused("a post cannot be changed here")

    async def download(self, place: Place, file: Attachment) -> AsyncGenerator[bytes]:
        for chunk in list[bytes]():
            yield chunk
        raise FileUnavailable("files cannot be read here")

    async def find(self, post: Post) -> Sequence[str]:
        try:
            payloads = await self._read(post.place, oldest=f"{max(post.at - CLOCK_SKEW_SECONDS, 0):.6f}")
        except ApiError as error:
            if error.code == "thread_not_found":
                return []
            raise _outcome(error, f"show the history of {post.place.channel}") from None
        return [each["ts"] for each in payloads if self._translator.is_own(each) and self._is(post, each)]

    async def thread_history(self, place: Place) -> Sequence[Message]:
        if not _thread(place):
            return []
        try:
            payloads = await self._read_thread(place)
        except ApiError as error:
            log.warning("Could not read a thread in Slack channel %s (%s).", place.channel, error)
            return []
        return await self._translator.messages(place, payloads[:1] + payloads[1:][-THREAD_MESSAGES:])

    async def missing(self, place: Place, ids: Sequence[str]) -> AsyncIterator[str]:
        for id in await self._deletions.among(place.channel, _thread(place), ids):
            yield id

    async def readers(self, place: Place, people: Sequence[str]) -> Sequence[str]:
        if not (users := list(filter(USER_ID.fullmatch, people))):
            return []
        try:
            members = await members_among(self._api, place.channel, users)
        except ApiError as error:
            log.info("Slack would not say who is in channel %s (%s).", place.channel, error)
            return []
        return [user for user in users if user in members]

    async def tell(self, workspace: str, person: str, text: str) -> bool:
        if workspace != self._translator.installation.workspace or not USER_ID.fullmatch(person):
            return False
        try:
            direct = await _retry_once(partial(self._api.open_direct, person))
            send = partial(
                self._api.call, "chat_postMessage", channel=direct, unfurl_links=False, unfurl_media=False
            )
            for part in split(text, TEXT_LIMIT, to_mrkdwn):
                await _retry_once(partial(send, text=to_mrkdwn(part)))
        except ApiError as error:
            log.warning("Slack took no direct message for %s (%s).", person, error)
            return False
        return True

    @asynccontextmanager
    async def working(self, message: Message) -> AsyncIterator[None]:
        if message.id.startswith(LOCAL):
            yield
        else:
            with self._reactions.showing(message.place.channel, message.id):
                yield

    async def _read_thread(self, place: Place) -> list[Payload]:
        """Slack lists a thread from its start, so the end of a long one is found by halving its time."""
        page = partial(self._api.page, place.channel, place.thread, cursor=None)
        first = await page(oldest=None)
        root: Payload = next(iter(first.messages), {})
        if root.get("reply_count", 0) < (MAX_PAGES - 1) * len(first.messages) or not first.more:
            return await self._read(place, None, first)
        low, high, tail = float(root["ts"]), float(root.get("latest_reply") or root["ts"]), []
        for _ in range(2 * MAX_PAGES):
            if (later := await page(oldest=f"{(middle := (low + high) / 2):.6f}")).more:
                low = middle
                continue
            high, tail = middle, [each for each in later.messages if each["ts"] != root["ts"]]
            if len(tail) >= THREAD_MESSAGES:
                break
        return [root, *tail]

    async def _read(self, place: Place, oldest: str | None, first: Listing | None = None) -> list[Payload]:
        found: dict[str, Payload] = {}
        cursor = None
        for _ in range(MAX_PAGES):
            page = first or await self._api.page(place.channel, _thread(place), oldest=oldest, cursor=cursor)
            first = None
            found |= {payload["ts"]: payload for payload in page.messages}
            if not (cursor := page.cursor):
                return sorted(found.values(), key=moment)
        raise ApiError("too many messages")

    def _is(self, post: Post, payload: Payload) -> bool:
        metadata = payload.get("metadata") or {}
        if marked := (metadata.get("event_payload") or {}).get("id"):
            return bool(marked == post.id)
        # Slack and proxies may drop metadata. Then the words must do, give or take a second on the clocks.
        recent = float(payload["ts"]) >= post.at - 1
        return recent and _words(payload.get("text") or "") == _words(self._render(post))

    def _render(self, post: Post) -> str:
        # The config's list of admins may also hold ids from another platform.
        pings = [f"<@{user}>" for user in post.notify if USER_ID.fullmatch(user)][:MAX_PINGS]
        text = to_mrkdwn(post.text) + ("\n" + " ".join(pings) if pings else "")
        labels = [escape(" ".join(post.to.name.replace("`", "'").split())[:NAME_LIMIT])] if post.to else []
        if post.late:
            labels.append(f"{'about' if labels else 'About'} {self._question(post)}")
        if not labels:
            return text
        return ", ".join(labels) + (":\n" if _OPENS_BLOCK.match(text) else ": ") + text

    def _question(self, post: Post) -> str:
        label, site = "your earlier message", self._translator.installation.url.rstrip("/")
        if not (site and post.answers) or post.answers.startswith(LOCAL):
            return label
        address = f"{site}/archives/{post.place.channel}/p{post.answers.replace('.', '')}"
        if _thread(post.place) not in ("", post.answers):
            address += f"?thread_ts={post.place.thread}&cid={post.place.channel}"
        return link(address, label)


def _worth_waiting(error: BaseException) -> bool:
    seconds = error.retry_seconds if isinstance(error, ApiError) else None
    return seconds is not None and seconds <= PATIENCE_SECONDS


@retry(retry=retry_if_exception(_worth_waiting), wait=as_slack_asks, stop=stop_after_attempt(2), reraise=True)
async def _retry_once(call: Callable[[], Awaitable[T]]) -> T:
    """After a short wait, if Slack certainly did not take the first call."""
    return await call()


def _thread(place: Place) -> str:
    return "" if place.thread.startswith(LOCAL) else place.thread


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

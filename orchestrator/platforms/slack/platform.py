"""What the hub asks of Slack: posting, finding a post again, and reading what is there."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

from tenacity import retry, retry_if_exception, stop_after_attempt

from bots.content import Attachment, Content
from orchestrator.hub.ports import Post, PostDeferred, PostRefused, PostUncertain
from orchestrator.platforms.slack.access import members_among
from orchestrator.platforms.slack.api import Api, ApiError, Listing, Payload, as_slack_asks
from orchestrator.platforms.slack.deletions import Deletions
from orchestrator.platforms.slack.mrkdwn import TEXT_LIMIT, split, to_mrkdwn
from orchestrator.platforms.slack.posting import Poster
from orchestrator.platforms.slack.reactions import Reactions
from orchestrator.platforms.slack.rendering import Renderer, thread_of
from orchestrator.platforms.slack.streams import Stop, Streams
from orchestrator.platforms.slack.translation import PLATFORM, USER_ID, Translator, moment
from orchestrator.turns.messages import LOCAL, Message, Place

log = logging.getLogger(__name__)

T = TypeVar("T")

PATIENCE_SECONDS = 5
THREAD_MESSAGES = 20
MAX_PAGES = 10
CLOCK_SKEW_SECONDS = 300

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


class SlackPlatform:
    name = PLATFORM
    edits = True

    def __init__(
        self,
        api: Api,
        translator: Translator,
        reactions: Reactions,
        stop: Stop,
        connected: Callable[[], bool] = lambda: True,
    ) -> None:
        self._api = api
        self._translator = translator
        self._reactions = reactions
        self._connected = connected
        self.missing = Deletions(api).among
        self._renderer = Renderer(translator.installation.url)
        self._poster = Poster(api, translator.files, self._renderer)
        self._streams = Streams(api, translator, self._renderer, stop)

    @property
    def connected(self) -> bool:
        return self._connected()

    def split(self, post: Post) -> Sequence[str]:
        return self._renderer.split(post)

    async def post(self, post: Post) -> str:
        with _outcome(f"post in {post.place.channel}"):
            if post.content.partial and not post.content.private:
                return await self._streams.begin(post, self._poster.send)
            return await self._poster.send(post)

    async def edit(self, post: Post, message_id: str, shown: Content | None) -> None:
        with _outcome(f"change a post in {post.place.channel}"):
            await self._streams.edit(post, message_id, shown)

    async def remove(self, post: Post, message_id: str) -> None:
        with _outcome(f"delete a post in {post.place.channel}"):
            await self._streams.remove(post, message_id)

    def download(self, place: Place, file: Attachment) -> AsyncGenerator[bytes]:
        return self._translator.files.download(file)

    async def find(self, post: Post) -> Sequence[str]:
        with _outcome(f"show the history of {post.place.channel}"):
            return await (self._find_aside(post) if post.aside else self._find(post))

    async def thread_history(self, place: Place) -> Sequence[Message]:
        if not thread_of(place):
            return []
        try:
            payloads = await self._read_thread(place)
        except ApiError as error:
            log.warning("Could not read a thread in Slack channel %s (%s).", place.channel, error)
            return []
        return await self._translator.messages(place, payloads[:1] + payloads[1:][-THREAD_MESSAGES:])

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
            page = first or await self._api.page(
                place.channel, thread_of(place), oldest=oldest, cursor=cursor
            )
            first = None
            found |= {payload["ts"]: payload for payload in page.messages}
            if not (cursor := page.cursor):
                return sorted(found.values(), key=moment)
        raise ApiError("too many messages")

    async def _find(self, post: Post) -> list[str]:
        try:
            payloads = await self._read(post.place, oldest=f"{max(post.at - CLOCK_SKEW_SECONDS, 0):.6f}")
        except ApiError as error:
            if error.code == "thread_not_found":
                return []
            raise
        own = filter(self._translator.is_own, payloads)
        return [each["ts"] for each in own if self._renderer.shows(post, each)]

    async def _find_aside(self, post: Post) -> list[str]:
        """Slack keeps no ephemeral message, so only the asker can tell whether one arrived."""
        try:
            found = await self._find(await self._poster.directly(replace(post, to=None)))
            if found or post.content.attachments:
                return found
        except ApiError as error:
            if not error.final:
                raise
        await self._poster.admit_doubt(post)
        raise PostRefused("Slack cannot say whether a private reply was shown.")


def _worth_waiting(error: BaseException) -> bool:
    seconds = error.retry_seconds if isinstance(error, ApiError) else None
    return seconds is not None and seconds <= PATIENCE_SECONDS


@retry(retry=retry_if_exception(_worth_waiting), wait=as_slack_asks, stop=stop_after_attempt(2), reraise=True)
async def _retry_once(call: Callable[[], Awaitable[T]]) -> T:
    """After a short wait, if Slack certainly did not take the first call."""
    return await call()


@contextmanager
def _outcome(action: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.retry_seconds is not None:
            raise PostDeferred(error.retry_seconds) from None
        if error.uncertain:
            raise PostUncertain(
                f"Slack gave no clear answer when asked to {action} ({error.code})."
            ) from None
        advice = next((text for code, text in _ADVICE.items() if error.code.startswith(code)), "")
        raise PostRefused(f"Slack would not {action} ({error.code}). {advice}".strip()) from None

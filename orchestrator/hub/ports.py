"""The contract between the hub and a chat platform. No SDK object crosses it."""

from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from typing import Protocol, Self

from bots import Act
from bots.content import Attachment, Content
from orchestrator.hub.command_port import Commands
from orchestrator.runtime.clock import Clock
from orchestrator.turns.messages import Author, Message, Place
from orchestrator.turns.roster import Profile

DIRECT_MESSAGES = "direct"
"""Stands for all direct conversations where a channel's id is asked for."""


@dataclass(frozen=True, slots=True)
class Partition:
    """A part of the work that one process does alone: a Slack workspace, or a shard's Discord servers.

    Whatever the hub knows of a person belongs to one workspace, so no two partitions have state in common.
    """

    platform: str
    workspace: str = ""
    """Empty for all."""
    shard: int = 0
    shards: int = 1

    def holds(self, place: Place) -> bool:
        return (
            place.platform == self.platform
            and self.workspace in ("", place.workspace)
            # Discord's own formula, by which direct messages fall to shard 0.
            and (self.shards == 1 or (int(place.workspace or 0) >> 22) % self.shards == self.shard)
        )

    def __str__(self) -> str:
        shard = f"shard {self.shard} of {self.shards}" if self.shards > 1 else ""
        return " ".join(filter(None, (self.platform, self.workspace, shard)))


@dataclass(frozen=True, slots=True)
class Post:
    """One message to put in a channel."""

    id: str
    """The same after a restart. At most 25 characters, so that it can serve as a nonce."""
    place: Place
    """In a channel set to answer in threads, the thread may not exist yet."""
    bot: Profile | None
    """None for the hub's own notices."""
    content: Content
    """Whatever it holds, it must ping nobody. A button's press goes to `Inbox.press` with its index.

    Files come in a post of their own, each at its `path`. A `private` post is for `asker` alone, or else is
    refused. A `partial` one will be edited, and shows its `progress` and a button for `Inbox.stop`.
    """
    at: float
    """When the reply was stored. The post cannot be older than this."""
    to: Author | None = None
    """Whom it answers, set only where that needs saying."""
    answers: str | None = None
    """The id of the message that it answers."""
    late: bool = False
    """A follow-up that missed its deadline, and should point back at its question."""
    level: str | None = None
    """The level of an answer to a probe."""
    notify: tuple[str, ...] = ()
    """Ids of people and groups whom the config names for this. The only pings there ever are."""
    acts: tuple[Act, ...] = ()
    """What the bot declared its turn to do, for simulated people."""
    asker: Author | None = None
    """Whom it answers."""

    @property
    def text(self) -> str:
        return self.content.text

    @property
    def aside(self) -> bool:
        """Whether it must be kept from others who can read its place."""
        return self.content.private and not self.place.direct

    def with_text(self, text: str) -> Self:
        return replace(self, content=replace(self.content, text=text))


class PostRefused(Exception):
    """The platform did not take the post and would not on a retry. The message says what to fix."""


class PostDeferred(Exception):
    """The platform certainly did not take the post, but may later: a rate limit, or no connection."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"try again in {seconds:g} s")
        self.seconds = seconds


class PostUncertain(Exception):
    """A timeout or server error. The post may be there, so it must be looked up and not simply re-sent."""


class FileUnavailable(Exception):
    """The message says why, in words that anyone may read."""


class Platform(Protocol):
    """What the hub asks of a platform. The hub owns all waiting and retrying."""

    name: str
    edits: bool
    """Whether its posts can be changed. If not, no post is `partial`."""

    @property
    def connected(self) -> bool:
        """Whether events can reach the hub just now."""

    def split(self, post: Post) -> Sequence[str]:
        """Cut the text into parts that each fit in one message, after escaping and with any prefix."""

    async def post(self, post: Post) -> str:
        """Make one attempt to post one part. Returns the message id, or raises a `Post…` error."""

    async def edit(self, post: Post, message_id: str, shown: Content | None) -> None:
        """Make one attempt to have a message show this post. `shown` is what it shows now, if that is known.

        It pings nobody, and raises as `post` does. Defer a `partial` post well before a rate limit is spent.
        """

    async def remove(self, post: Post, message_id: str) -> None:
        """Make one attempt to delete a partial post that came to nothing. Raises as `post` does."""

    def download(self, place: Place, file: Attachment) -> AsyncGenerator[bytes]:
        """In chunks, and only from the platform's own file hosts. Raises `FileUnavailable`."""

    async def find(self, post: Post) -> Sequence[str]:
        """The ids of the hub's messages since `post.at` that could be this post, oldest first.

        Raises `PostDeferred` or `PostUncertain` if it cannot tell now, `PostRefused` if it never can.
        """

    async def thread_history(self, place: Place) -> Sequence[Message]:
        """A thread's root and latest messages, oldest first, without the hub's own. Empty on failure."""

    def missing(self, place: Place, ids: Sequence[str]) -> AsyncIterator[str]:
        """Those of these messages, all in one channel or thread and oldest first, that were deleted.

        Only what the platform vouches for, since erasing cannot be undone: not what it hides or refuses to
        show. This is background work, which leaves most of each rate limit alone. It never raises.
        """

    async def readers(self, place: Place, people: Sequence[str]) -> Sequence[str]:
        """Those of these user ids, of any platform, who would see a post there. Never raises."""

    async def tell(self, workspace: str, person: str, text: str) -> bool:
        """Send someone a direct message from the hub, once. True only if it was taken. Never raises."""

    def working(self, message: Message) -> AbstractAsyncContextManager[None]:
        """Show, for as long as it is entered, that an answer to this message is on its way. Never raises."""


class Inbox(Protocol):
    """What a platform asks of the hub."""

    commands: Commands | None
    """None where the hub offers no commands."""
    clock: Clock
    """Have `date_tracing` set it before anything else is asked here, and take the time from it."""

    def allow(self, platform: str, workspace: str, channels: Sequence[str]) -> None:
        """Let a server or workspace in, if the operator configured one of its `channels`."""

    def attach(self, platform: Platform, partition: Partition | None = None) -> None:
        """Call once the platform can post, everywhere or in a partition. Unfinished work then resumes."""

    def name_channel(self, place: Place, name: str) -> None:
        """Say what a channel is called, as often as is handy. It is kept only if the channel is enabled."""

    def listens(self, place: Place) -> bool:
        """Whether the place is enabled. Read nothing from one that is not."""

    def channels(self) -> Sequence[str]:
        """The ids of the enabled channels, on any platform."""

    def listening_since(self, channel: str) -> float:
        """When a channel or `DIRECT_MESSAGES` was enabled, restarts aside. Read nothing older."""

    async def gap_marks(self) -> Mapping[str, float]:
        """By channel, the start of a gap that newer stored messages would hide."""

    async def mark_gap(self, channel: str, since: float | None) -> None:
        """Store such a start, unless the channel has one. None removes it. Raises as `receive` does."""

    async def receive(self, message: Message) -> None:
        """Return once the message is stored: only then acknowledge it. Raises if it could not be.

        Messages are taken in the order of the calls. Repeats are harmless, and old ones are only logged.
        """

    async def press(self, place: Place, post_id: str, person: Author, index: int) -> str | None:
        """A button on the hub's message `post_id` was pressed. Returns why not, to be shown privately."""

    async def stop(self, place: Place, post_id: str, person: Author) -> str | None:
        """Someone asks to stop the turn that is writing a partial post. Returns why not, as `press` does."""

    async def rate(
        self, place: Place, post_id: str, person: Author, up: bool | None, *, was: bool | None = None
    ) -> None:
        """A thumb up or down on a message, or None to take it back. Only one on a bot's answer counts.

        `was` is the thumb that is taken back, where the person may have given the other one since.
        """

    async def edit(self, message: Message) -> None: ...

    async def delete(self, place: Place, message_id: str) -> None:
        """For any place, enabled or not: the message may be stored from earlier, or from an import."""

    async def delete_place(self, place: Place) -> None:
        """A thread was deleted or, with no `thread`, a channel with its threads. Enabled or not."""

    async def move_channel(self, old: Place, channel: str) -> None:
        """The platform has given a channel a new id."""

    async def logged(self, place: Place, since: float) -> Sequence[tuple[Place, str]]:
        """The place and id of each undeleted message from outside since then, in threads too."""

    async def last_seen(self, platform: str) -> Sequence[tuple[Place, str]]:
        """The newest stored message id in each channel and recently active thread, to catch up from."""

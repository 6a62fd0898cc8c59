"""The floor for bots that keep their own Discord or Slack account, and ask before they post.

Only the hub's own copy of a message is ever decided, so whoever asks, and whenever, the answer is the same.
"""

import asyncio
import contextlib
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from bots import Turn
from bots.bot import Failure
from bots.content import Content
from orchestrator.hub.generation import Current
from orchestrator.hub.runner import Handler
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.runtime.clock import Clock
from orchestrator.store import writes
from orchestrator.store.records import message_key
from orchestrator.turns.decision import Decision
from orchestrator.turns.messages import Message, Place

ASK_SECONDS = 5
"""How long a bot that has been given the floor may take to ask for it."""

_REMEMBERED = 5000
_MORE_POSTS_SECONDS = 30


@dataclass(slots=True)
class Grant:
    bot: str
    message: Message
    place: Place
    turn: str = ""
    say: str | None = None
    """Words that the hub has chosen, as for a probe. The bot posts them and does nothing more."""
    level: str | None = None
    asked: asyncio.Event = field(default_factory=asyncio.Event)
    answer: asyncio.Future[str | None] = field(default_factory=asyncio.Future)
    open_until: float = float("inf")


@dataclass(slots=True)
class _Case:
    """What is known about one message."""

    bots: set[str] | None = None
    """Who may yet be granted the floor. None until the message is decided."""
    grants: dict[str, Grant] = field(default_factory=dict)
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class Floor:
    def __init__(self, current: Current, clock: Clock) -> None:
        self._current = current
        self._clock = clock
        self._cases: OrderedDict[str, _Case] = OrderedDict()
        self._open: dict[tuple[str, Place], list[Grant]] = {}

    @contextlib.contextmanager
    def deciding(self, decisions: Sequence[Decision]) -> Iterator[None]:
        """While it is entered, a bot that may yet get a turn on the first message waits for its answer."""
        lead = decisions[0]
        for decision in decisions[1:]:
            self.decided(decision.message, set())
        self.decided(lead.message, {*lead.ruling.bots("obligation"), *filter(None, [lead.bot])})
        try:
            yield
        finally:
            self.decided(lead.message, set())

    @contextlib.contextmanager
    def dictating(self, work: UnitOfWork) -> Iterator[None]:
        """Around a commit. What the hub says in such a bot's name is not posted, but granted to the bot."""
        theirs = [reply for reply in work.unposted if reply.bot in work.config.self_hosted]
        for reply in theirs:
            work.unposted.remove(reply)
            work.writes.append(writes.reply_status(reply, "posted", "given to the bot to post itself"))
        yield
        for reply in theirs:
            grant = Grant(reply.bot, reply.message, reply.place, say=reply.content.text, level=reply.level)
            grant.open_until = self._clock.monotonic() + _MORE_POSTS_SECONDS
            self._grant(grant)

    def decided(self, message: Message, bots: set[str]) -> None:
        if not self._current.config.self_hosted:
            return
        case = self._case(message.place, message.id)
        case.bots = bots
        case.changed.set()

    def is_decided(self, place: Place, message_id: str) -> bool:
        return self._case(place, message_id).bots is not None

    async def claim(self, bot: str, place: Place, message_id: str) -> Grant | None:
        """Waits for as long as the answer is open, so give it a time limit."""
        case = self._case(place, message_id)
        while bot not in case.grants and (case.bots is None or bot in case.bots):
            case.changed.clear()
            await case.changed.wait()
        if grant := case.grants.get(bot):
            grant.asked.set()
        return grant

    def decline(self, bot: str, place: Place, message_id: str) -> None:
        if (grant := self._case(place, message_id).grants.get(bot)) and not grant.answer.done():
            grant.answer.set_result(None)
            grant.open_until = 0

    def posted(self, bot: str, post: Message, *, patience: float) -> tuple[Grant | None, bool]:
        """The grant that allowed a post from a bot's own account, and whether the post adds to its turn."""
        now, grants = self._clock.monotonic(), self._open.get((bot, post.place), [])
        usable = [grant for grant in grants if grant.asked.is_set() and grant.open_until > now]
        replied = [grant for grant in usable if grant.message.id == post.reply_to]
        unanswered = [grant for grant in usable if not grant.answer.done()]
        if not (found := replied or unanswered or usable[-1:]):
            return None, False
        grant = found[0]
        if not grant.answer.done():
            grant.answer.set_result(post.text or "(no text)")
            grant.open_until = now + min(patience, _MORE_POSTS_SECONDS)
            return grant, False
        return grant, grant.say is None and bool(post.text)

    def forget(self, messages: Iterable[Message]) -> None:
        """Take the words of erased messages out of their grants."""
        for message in messages:
            if case := self._cases.get(message_key(message.place, message.id)):
                for grant in case.grants.values():
                    grant.message = replace(grant.message, content=Content())

    def handler(self, bot: str, message: Message, place: Place) -> Handler:
        """A turn that consists of waiting for the bot to ask, and then to post."""
        home, grant = asyncio.get_running_loop(), Grant(bot, message, place)

        async def handle(turn: Turn) -> str | None:
            grant.turn = turn.id
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._hold(grant), home))

        return handle

    async def _hold(self, grant: Grant) -> str | None:
        self._grant(grant)
        try:
            with contextlib.suppress(TimeoutError):
                async with self._clock.timeout(ASK_SECONDS):
                    await grant.asked.wait()
            if not grant.asked.is_set():
                self._case(grant.message.place, grant.message.id).grants.pop(grant.bot, None)
                raise Failure("it did not ask for the floor", harmless=True)
            return await grant.answer
        except BaseException:
            grant.open_until = 0
            raise

    def _grant(self, grant: Grant) -> None:
        case, now = self._case(grant.message.place, grant.message.id), self._clock.monotonic()
        case.grants[grant.bot] = grant
        case.changed.set()
        live = {key: [old for old in grants if old.open_until > now] for key, grants in self._open.items()}
        self._open = {key: grants for key, grants in live.items() if grants}
        for place in {grant.place, grant.message.place}:
            self._open.setdefault((grant.bot, place), []).append(grant)

    def _case(self, place: Place, message_id: str) -> _Case:
        key = message_key(place, message_id)
        if key not in self._cases:
            self._cases[key] = _Case()
            if len(self._cases) > _REMEMBERED:
                self._cases.popitem(last=False)
        return self._cases[key]

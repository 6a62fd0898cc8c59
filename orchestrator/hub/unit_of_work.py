"""Collects what answering a message changes, so that replies and state commit together and then post."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from bots.content import Content
from orchestrator.hub import notices
from orchestrator.hub.generation import Generation
from orchestrator.hub.state import Session
from orchestrator.runtime.clock import Clock
from orchestrator.store import writes
from orchestrator.store.records import Outcome, Reply, TurnRecord, stable_id
from orchestrator.store.writes import Write
from orchestrator.turns.messages import HUB, Message
from orchestrator.turns.rules import Mode


class UnitOfWork:
    """It does no I/O. `Outbox.commit` stores it."""

    def __init__(
        self, generation: Generation, session: Session, message: Message, clock: Clock, purpose: str = ""
    ) -> None:
        """Units for the same message need different purposes, since reply ids are numbered within each."""
        self.generation = generation
        self.config = generation.config
        self.session = session
        self.message = message
        self.clock = clock
        self.conversation_id = session.conversation.id
        self.writes: list[Write] = []
        self.unposted: list[Reply] = []
        self._purpose = purpose
        self._numbers = count()
        self._withheld: set[str] = set()
        self._saved_standing = session.standing.value

    def branch(self, purpose: str) -> "UnitOfWork":
        """For what goes on after this one's last commit."""
        work = UnitOfWork(self.generation, self.session, self.message, self.clock, purpose)
        work.conversation_id = self.conversation_id
        return work

    def say(self, bot: str, content: Content | str, *, late: bool = False, **details: Any) -> None:
        """`details` are further fields of the `Reply`."""
        author, room = self.message.author, self.session.room.value
        company = room.others(author, self.clock.now(), self.config.hub.floor_seconds)
        named = author.role == "person" and (late or bool(company))
        content = Content(content) if isinstance(content, str) else content
        if (reply := self._reply(bot, content, late=late, names_person=named, **details)).status == "queued":
            self.unposted.append(reply)

    def notice(self, text: str, *, notify: tuple[str, ...] = ()) -> None:
        self.say(HUB, text, notify=notify)

    def refuse(self, bot: str, contents: Sequence[Content], reason: str) -> None:
        for content in contents:
            self._reply(bot, content, status="refused", reason=reason)

    def withhold(self, bot: str, *, by_operator: bool = True) -> None:
        """A pause, a mute or the platform stopped a reply after the bot had acted. Say so, once."""
        if bot not in self._withheld:
            self._withheld.add(bot)
            self.notice(notices.withheld(self.config.name(bot), by_operator=by_operator))

    def begin_turn(self, bot: str, norm: Mode) -> TurnRecord:
        return TurnRecord(self.message, bot, norm, self.clock.now())

    def end_turn(
        self, turn: TurnRecord, outcome: Outcome, reason: str = "", question: str | None = None
    ) -> None:
        ended = TurnRecord(
            turn.message, turn.bot, turn.norm, turn.started_at, outcome, reason, self.clock.now(), question
        )
        self.writes.append(writes.turn(ended))

    def add_state(self) -> None:
        """Write the conversation and the person's standing as they now are."""
        session = self.session
        if conversation := session.stored.value:
            self.writes.append(writes.conversation(session.key, conversation))
        if (standing := session.standing.value) != self._saved_standing:
            self.writes.append(writes.standing(session.person_key, standing))
            self._saved_standing = standing

    def _reply(self, bot: str, content: Content, **details: Any) -> Reply:
        reply_id, place = stable_id(self.message, self._purpose, next(self._numbers)), self.session.place
        reply = Reply(
            reply_id, self.message, self.conversation_id, place, bot, content, self.clock.now(), **details
        )
        self.writes.append(writes.reply(reply))
        return reply

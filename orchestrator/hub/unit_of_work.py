"""Collects what answering a message changes, so that replies and state commit together and then post."""

from collections.abc import Sequence
from dataclasses import replace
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
        self.asked: Sequence[str] = (message.id,)
        """The ids of all the messages that make up the request."""
        self.began = clock.now()
        self.approval = ""
        """The id of the approval that this work follows on from."""
        self.writes: list[Write] = []
        self.replies: list[Reply] = []
        self.unposted: list[Reply] = []
        self._purpose = purpose
        self._numbers = count()
        self._withheld: set[str] = set()
        self._saved_standing = session.standing.value

    def branch(self, purpose: str) -> "UnitOfWork":
        """For what goes on after this one's last commit."""
        work = UnitOfWork(self.generation, self.session, self.message, self.clock, purpose + self.approval)
        work.conversation_id, work.asked, work.began = self.conversation_id, self.asked, self.began
        work.approval, work.replies = self.approval, self.replies
        return work

    def say(self, bot: str, content: Content | str, *, over: Reply | None = None, **details: Any) -> Reply:
        """`over` is a streamed reply that this completes. `details` are further fields of the `Reply`."""
        content = Content(content) if isinstance(content, str) else content
        if over:
            reply = replace(over, content=content)
            self.writes.append(writes.reply_content(reply, content))
        else:
            reply = self.reply(bot, content, **details)
        if reply.status == "queued":
            self.unposted.append(reply)
        return reply

    def reply(self, bot: str, content: Content, *, late: bool = False, **details: Any) -> Reply:
        """One that is only stored."""
        author, now, session = self.message.author, self.clock.now(), self.session
        company = late or bool(session.room.value.others(author, now, self.config.hub.floor_seconds))
        reply = Reply(
            stable_id(self.message, self._purpose, next(self._numbers)),
            self.message,
            self.conversation_id,
            session.place,
            bot,
            content,
            now,
            late=late,
            names_person=company and author.role == "person",
            **details,
        )
        self.writes.append(writes.reply(reply))
        self.replies.append(reply)
        return reply

    def notice(self, text: str, *, notify: tuple[str, ...] = ()) -> None:
        self.say(HUB, text, notify=notify)

    def refuse(self, bot: str, contents: Sequence[Content], reason: str) -> None:
        for content in contents:
            kept = notices.PRIVATE if content.private else content
            self.reply(bot, kept, status="refused", reason=reason)

    def withhold(self, bot: str, *, by_operator: bool = True, private: bool = False) -> None:
        """A pause, a mute or the platform stopped a reply after the bot had acted. Say so, once."""
        if bot not in self._withheld:
            self._withheld.add(bot)
            self.notice(notices.withheld(self.config.name(bot), by_operator=by_operator, private=private))

    def begin_turn(self, bot: str, norm: Mode) -> TurnRecord:
        return TurnRecord(self.message, bot, norm, self.clock.now(), approval=self.approval)

    def end_turn(
        self, turn: TurnRecord, outcome: Outcome, reason: str = "", question: str | None = None
    ) -> None:
        ended = replace(turn, outcome=outcome, reason=reason, ended_at=self.clock.now(), question=question)
        self.writes.append(writes.turn(ended))

    def add_state(self) -> None:
        """Write the conversation and the person's standing as they now are."""
        session = self.session
        if conversation := session.stored.value:
            self.writes.append(writes.conversation(session.key, conversation))
        if (standing := session.standing.value) != self._saved_standing:
            self.writes.append(writes.standing(session.person_key, standing))
            self._saved_standing = standing

"""Collects what answering a message changes, so that replies and state commit together and then post."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from orchestrator.hub import wording
from orchestrator.hub.memory import Cell
from orchestrator.hub.services import Services
from orchestrator.store import writes
from orchestrator.store.records import Outcome, Reply, TurnRecord, conversation_key, person_key, stable_id
from orchestrator.store.writes import Write
from orchestrator.turns.conversation import Conversation, Room
from orchestrator.turns.messages import HUB, Message, Place
from orchestrator.turns.probes import Standing


class Seat:
    """One person in one channel or thread, with the live cells of their state."""

    def __init__(
        self,
        place: Place,
        person: str,
        room: Cell[Room],
        stored: Cell[Conversation | None],
        standing: Cell[Standing],
    ) -> None:
        self.place = place
        self.key = conversation_key(place, person)
        self.person_key = person_key(place, person)
        self.room = room
        self.stored = stored
        self.standing = standing

    @classmethod
    async def take(cls, services: Services, message: Message, place: Place) -> "Seat":
        """`place` is where the answer goes, which is a new thread in a channel that answers in threads."""
        memory, person = services.memory, message.author.id
        return cls(
            place,
            person,
            await memory.rooms.get(message.place),
            await memory.conversations.get(conversation_key(place, person)),
            await memory.standings.get(person_key(place, person)),
        )

    @property
    def conversation(self) -> Conversation:
        return self.stored.value or Conversation("", 0)

    @conversation.setter
    def conversation(self, conversation: Conversation) -> None:
        self.stored.value = conversation


class Ledger:
    def __init__(self, services: Services, seat: Seat, message: Message, *, purpose: str = "") -> None:
        """Ledgers for the same message need different purposes, since reply ids are numbered within each."""
        self.services = services
        self.seat = seat
        self.message = message
        self.conversation_id = seat.conversation.id
        self.writes: list[Write] = []
        self._purpose = purpose
        self._numbers = count()
        self._replies: list[Reply] = []
        self._withheld: set[str] = set()
        self._saved_standing = seat.standing.value

    def branch(self, purpose: str) -> "Ledger":
        """A ledger for what goes on after this one's last commit."""
        ledger = Ledger(self.services, self.seat, self.message, purpose=purpose)
        ledger.conversation_id = self.conversation_id
        return ledger

    def work_key(self, bot: str) -> tuple[str, str]:
        """Names the data that this bot's turn may change: its memory of the person, or the conversation."""
        keeps_memory = self.services.config.members[bot].keeps_memory
        return self.seat.person_key if keeps_memory else self.conversation_id, bot

    def say(self, bot: str, text: str, *, late: bool = False, **details: Any) -> None:
        """`details` are further fields of the `Reply`."""
        floor_seconds = self.services.config.hub.floor_seconds
        company = self.seat.room.value.others(self.message.author, self.services.clock.now(), floor_seconds)
        named = self.message.author.role == "person" and (late or bool(company))
        reply = self._reply(bot, text, late=late, names_person=named, **details)
        self.writes.append(writes.reply(reply))
        if reply.status == "queued":
            self._replies.append(reply)

    def notice(self, text: str, *, notify: tuple[str, ...] = ()) -> None:
        self.say(HUB, text, notify=notify)

    def refuse(self, bot: str, texts: Sequence[str], reason: str) -> None:
        self.writes += (
            writes.reply(self._reply(bot, text, status="refused", reason=reason)) for text in texts
        )

    def withhold(self, bot: str, *, by_operator: bool = True) -> None:
        """A pause, a mute or the platform stopped a reply after the bot had acted. Say so, once."""
        if bot not in self._withheld:
            self._withheld.add(bot)
            self.notice(wording.withheld(self.services.name(bot), by_operator=by_operator))

    def end_turn(self, turn: TurnRecord, outcome: Outcome, reason: str = "") -> None:
        self.writes.append(
            writes.turn(
                TurnRecord(
                    turn.message,
                    turn.bot,
                    turn.norm,
                    turn.started_at,
                    outcome,
                    reason,
                    self.services.clock.now(),
                )
            )
        )

    async def checkpoint(self, *extra: Write) -> None:
        """Commit before a bot is called. Unless something is said, a known conversation can wait."""
        if self._replies or not self.seat.conversation.answered_at:
            await self.commit(*extra)
        else:
            pending, self.writes = [*self.writes, *extra], []
            await self.services.store.commit(pending)

    async def commit(self, *extra: Write) -> None:
        """Store everything in one transaction, and only then post the replies, in order."""
        pending, self.writes = [*self.writes, *extra], []
        if conversation := self.seat.stored.value:
            pending.append(writes.conversation(self.seat.key, conversation))
        if (standing := self.seat.standing.value) != self._saved_standing:
            pending.append(writes.standing(self.seat.person_key, standing))
            self._saved_standing = standing
        replies, self._replies = self._replies, []
        await self.services.store.commit(pending)
        for reply in replies:
            status = await self.services.outbox.deliver(reply)
            if status in ("refused", "failed") and reply.bot != HUB and self.message.text:
                self.withhold(reply.bot, by_operator=status == "refused")
                if self.seat.conversation.floor == reply.bot:  # nobody can answer a question they never saw
                    self.seat.conversation = self.seat.conversation.lapsed()
        if self._replies:
            await self.commit()

    def _reply(self, bot: str, text: str, **details: Any) -> Reply:
        reply_id = stable_id(self.message, self._purpose, next(self._numbers))
        return Reply(
            reply_id,
            self.message,
            self.conversation_id,
            self.seat.place,
            bot,
            text,
            self.services.clock.now(),
            **details,
        )

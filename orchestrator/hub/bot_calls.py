"""Makes the `Turn` that a bot is given, starts its handler, and saves the data that it changed."""

import asyncio
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from bots import HandOff, Person, Said, Turn
from bots.content import Approval, Content
from orchestrator.config.config import Member
from orchestrator.hub.channels import Channels
from orchestrator.hub.floor import Floor
from orchestrator.hub.runner import Call, Handler, Report
from orchestrator.hub.state import Cell, State
from orchestrator.hub.unit_of_work import UnitOfWork
from orchestrator.store import writes
from orchestrator.store.loader import Namespaces
from orchestrator.store.records import Namespace, Outcome, Reply, Status, TurnRecord
from orchestrator.turns.gate import Refusal
from orchestrator.turns.rules import Mode


@dataclass(frozen=True, slots=True)
class Brief:
    """What the bots of one turn are told."""

    content: Content
    norm: Mode
    history: Callable[[str], Sequence[Said]]
    """What each bot may see of earlier messages."""
    addressed: Sequence[str] = ()
    handed_from: str | None = None
    candidates: Sequence[str] = ()
    handler: Handler | None = None
    """Runs in place of the bot's own."""
    why: str = ""
    """For the log, where the decision itself does not explain why this bot is asked."""
    approval: Approval | None = None
    """The bot's own, which has now been decided."""
    cleared: bool = False
    """A bot that `needs_approval` may be called."""
    approved_until: float | None = None
    """When the approval on which the bot is to act expires."""
    confided: bool = False
    """The text is a private bot's, which the answer may repeat."""

    def is_private(self, member: Member) -> bool:
        return self.confided or member.settings.private


@dataclass(slots=True)
class Attempt:
    """One bot's try at a turn."""

    record: TurnRecord
    namespaces: dict[Namespace, Cell[Namespaces]] = field(default_factory=dict)
    given: dict[str, Mapping[str, str]] = field(default_factory=dict)
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    call: Call | None = None
    outcome: Outcome = "working"
    said: list[Content] = field(default_factory=list)
    question: str = ""
    hand_off: HandOff | None = None
    refusal: Refusal | None = None
    harmless: bool = False
    stop: Callable[[], bool] | None = None
    """Returns False if it is too late."""
    answered_in: str = ""
    """The thread, if any."""
    replies: Sequence[Reply] = ()
    """To its message, so far."""
    status: Status = "queued"
    """Of its replies when they are stored."""


@dataclass
class BotCalls:
    _state: State
    _channels: Channels
    _floor: Floor
    _folder: Path
    _under_way: dict[tuple[str, str], Attempt] = field(default_factory=dict)
    """By the owner of the data and the bot: a bot never runs twice at once on the same data."""

    def under_way(self, work: UnitOfWork, bot: str) -> Attempt | None:
        return self._under_way.get(_key(work, bot))

    def all_under_way(self) -> Iterable[Attempt]:
        return self._under_way.values()

    def uses_data_of(self, owners: set[str]) -> bool:
        return any(owner in owners for owner, _ in self._under_way)

    def reserve(self, work: UnitOfWork, attempt: Attempt) -> None:
        self._under_way[_key(work, attempt.record.bot)] = attempt

    def release(self, work: UnitOfWork, attempt: Attempt) -> None:
        attempt.call = attempt.stop = None  # they refer back to the relay
        self._under_way.pop(_key(work, attempt.record.bot)).ended.set()

    async def load(self, work: UnitOfWork, attempt: Attempt) -> None:
        bot, person, conversation = attempt.record.bot, work.session.person_key, work.conversation_id
        of_conversation = await self._state.data.get((person, conversation))
        attempt.namespaces = {
            Namespace("state", conversation, bot): of_conversation,
            Namespace(
                "shared", conversation, "" if work.config.members[bot].shares else bot
            ): of_conversation,
            Namespace("memory", person, bot): await self._state.data.get((person, person)),
        }
        attempt.given = {
            namespace.kind: dict(cell.value.get(namespace, ()))
            for namespace, cell in attempt.namespaces.items()
        }

    def start(
        self, work: UnitOfWork, attempt: Attempt, brief: Brief, report: Callable[[Report], object]
    ) -> Call:
        bot = attempt.record.bot
        if (code := work.config.members[bot].code) is None:
            attempt.stop, attempt.status = None, "posted"  # it is self-hosted, and posts for itself
            handler = self._floor.handler(bot, work.message, work.session.place)
        else:
            handler = code.hear if brief.norm == "prohibition" else brief.handler or code.handle
        return work.generation.runners[bot].start(handler, self._turn(work, attempt, brief), report)

    def save(self, work: UnitOfWork, attempt: Attempt, report: Report) -> None:
        """Write only the keys that this turn changed, since another may be using the rest."""
        for namespace, cell in attempt.namespaces.items():
            before, after = attempt.given[namespace.kind], report.data[namespace.kind]
            if after != before:
                work.writes += writes.data_changes(namespace, before, after)
                kept = {
                    key: value
                    for key, value in cell.value.get(namespace, {}).items()
                    if key in after or key not in before
                }
                cell.value[namespace] = kept | dict(after.items() - before.items())
                attempt.given[namespace.kind] = after

    def _turn(self, work: UnitOfWork, attempt: Attempt, brief: Brief) -> Turn:
        config, bot, author = work.config, attempt.record.bot, work.message.author
        state, shared, memory = (
            {key: json.loads(value) for key, value in data.items()} for data in attempt.given.values()
        )
        others = self._channels.on_offer(config, work.session.place, author.id)
        return Turn(
            id=attempt.record.id,
            conversation=work.conversation_id,
            text=brief.content.text,
            attachments=[*brief.content.attachments],
            quotes=brief.content.quotes,
            approval=brief.approval,
            private=brief.is_private(config.members[bot]),
            folder=self._folder,
            chosen=brief.content.chosen,
            person=Person(author.id, author.name),
            now=datetime.fromtimestamp(work.clock.now(), UTC).astimezone(config.hub.timezone),
            norm=brief.norm,
            addressed=bot in brief.addressed,
            handed_from=brief.handed_from,
            candidates=brief.candidates,
            history=brief.history(bot),
            colleagues={key: other.as_colleague for key, other in others.items() if key != bot},
            state=state,
            shared=shared,
            memory=memory,
            max_messages=config.hub.max_messages,
        )


def _key(work: UnitOfWork, bot: str) -> tuple[str, str]:
    """Names the data that this bot's turn may change: its memory of the person, or the conversation."""
    return work.session.person_key if work.config.members[bot].keeps_memory else work.conversation_id, bot

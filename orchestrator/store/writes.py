"""Every change to the store, as a value. Changes that are committed together take effect together.

The writer runs a group's statements in the order of `Statement`, so that each runs once for many
rows. Inserts therefore come before the updates of the same table.
"""

from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from heapq import nlargest
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from bots.content import Content
from orchestrator.store import tables as t
from orchestrator.store.content import columns
from orchestrator.store.prepared import Delete, Insert, Update
from orchestrator.store.records import Namespace, Reply, Status, TurnRecord, message_key
from orchestrator.turns.conversation import Conversation
from orchestrator.turns.decision import Decision
from orchestrator.turns.gate import Controls
from orchestrator.turns.messages import Message, Place
from orchestrator.turns.probes import Standing
from orchestrator.turns.rules import NOBODY

LEADING_BOTS = 12
"""Of a larger roster, a decision keeps this many scores, and no prohibitions."""

CONVERSATION = TypeAdapter(Conversation)
STANDING = TypeAdapter(Standing)
CONTROLS = TypeAdapter(Controls)
BLANK = columns(Content(), t.messages) | {"people": [], "to_hub": False}


class Statement(Enum):
    MESSAGE = Insert(t.messages, "keep")
    PROGRESS = Update(t.messages.c.key)
    UNQUOTE = Update(t.messages.c.key)
    ADDRESSEE = Update(t.messages.c.key)
    EDIT = Update(t.messages.c.key, only=t.messages.c.deleted_at.is_(None))
    DELETE = Update(t.messages.c.key)
    NO_MESSAGE = Delete(t.messages.c.key)
    DECISION = Insert(t.decisions)
    TURN = Insert(t.turns, "replace")
    REPLY = Insert(t.replies, "keep")
    REPLY_CONTENT = Update(t.replies.c.id)
    REPLY_STATUS = Update(t.replies.c.id)
    NO_REPLY = Delete(t.replies.c.id)
    NO_CHOICES = Update(t.replies.c.message)
    APPROVAL = Insert(t.approvals, "keep")
    CONCLUDED = Update(t.approvals.c.reply)
    CONVERSATION = Insert(t.conversations, "replace")
    STANDING = Insert(t.standings, "replace")
    DATA = Insert(t.bot_data, "replace")
    CONTROLS = Insert(t.controls, "replace")
    CHANNEL_NAME = Insert(t.channel_names, "replace")
    USAGE = Insert(t.usage, "add")
    LISTENING = Insert(t.listening, "replace")
    DEAF = Delete(t.listening.c.channel)
    GAP = Insert(t.gaps, "keep")
    NO_GAP = Delete(t.gaps.c.channel)


class Write(NamedTuple):
    statement: Statement
    row: dict[str, Any]


def message(
    message: Message, *, waiting: bool = False, reply: Reply | None = None, part: int | None = None
) -> Write:
    place, author = message.place, message.author
    row = {
        "key": message_key(place, message.id),
        "platform": place.platform,
        "workspace": place.workspace,
        "channel": place.channel,
        "thread": place.thread,
        "direct": place.direct,
        "id": message.id,
        "author_id": author.id,
        "author_name": author.name,
        "role": author.role,
        **columns(message.content if waiting else _lasting(message), t.messages),
        "at": message.at,
        "reply_to": message.reply_to,
        "people": message.people,
        "to_hub": message.to_hub,
        "progress": "waiting" if waiting else None,
        "reply": reply and reply.id,
        "part": part,
        "person": reply and reply.message.author.id,
    }
    return Write(Statement.MESSAGE, row)


def progress(message: Message, progress: str | None) -> Write:
    if progress is None and (content := _lasting(message)) is not message.content:
        left = {name: columns(content, t.messages)[name] for name in ("attachments", "extras")}
        return Write(Statement.UNQUOTE, {"which": _key(message), "progress": None, **left})
    return Write(Statement.PROGRESS, {"which": _key(message), "progress": progress})


def answering(post: Message, question: Message) -> Write:
    return Write(
        Statement.ADDRESSEE, {"which": _key(post), "person": question.author.id, "reply_to": question.id}
    )


def edit(message: Message, at: float) -> Write:
    row = {
        **columns(_lasting(message), t.messages),
        "people": message.people,
        "to_hub": message.to_hub,
        "edited_at": at,
    }
    return Write(Statement.EDIT, {"which": _key(message), **row})


def deletion(message: Message, at: float) -> Write:
    blank = BLANK | {"deleted_at": at}
    return Write(Statement.DELETE, {"which": _key(message), **blank})


def no_message(place: Place, message_id: str) -> Write:
    """For a post that the hub takes back. Unlike a deletion, it erases nothing else."""
    return Write(Statement.NO_MESSAGE, {"which": message_key(place, message_id)})


def decision(decision: Decision, conversation: str, at: float, *, shadow: bool = False) -> Write:
    prediction, norms = decision.prediction, decision.ruling.norms
    if len(norms) > LEADING_BOTS:
        norms = {who: norm for who, norm in norms.items() if norm != "prohibition"}
    opinions = prediction.opinions if len(prediction.opinions) > 1 else {}  # one repeats the scores
    row = unanswered(decision.message, decision.ruling.rule, decision.reason, at).row | {
        "conversation": conversation,
        "bot": decision.bot,
        "norms": norms,
        "addressed": decision.addressed,
        "probe": decision.probe,
        "policy": prediction.policy,
        "opinions": {policy: _leading(scores) for policy, scores in opinions.items()},
        "context": decision.context,
        "floor": decision.point[0],
        "question": decision.point[1],
        "lessons": prediction.lessons,
        "interjection": decision.interjection,
        "shadow": shadow,
        "scores": {bot: round(float(score), 4) for bot, score in _leading(prediction.scores).items()},
        "silence": round(float(prediction.silence), 4),
    }
    return Write(Statement.DECISION, row)


def unanswered(message: Message, rule: str, reason: str, at: float) -> Write:
    """The decision on a message that never reached the rules."""
    row: dict[str, Any] = dict.fromkeys(
        ("conversation", "bot", "probe", "policy", "silence", "context", "interjection", "floor", "question")
    )
    row |= {"message": _key(message), "at": at, "rule": rule, "reason": reason}
    return Write(
        Statement.DECISION,
        row | {"norms": {}, "addressed": [], "scores": {}, "opinions": {}, "lessons": [], "shadow": False},
    )


def turn(turn: TurnRecord) -> Write:
    row = {
        "message": _key(turn.message),
        "bot": turn.bot,
        "id": turn.id,
        "norm": turn.norm,
        "outcome": turn.outcome,
        "reason": turn.reason,
        "started_at": turn.started_at,
        "ended_at": turn.ended_at,
        "question": turn.question,
    }
    return Write(Statement.TURN, row)


def reply(reply: Reply) -> Write:
    row = {
        "id": reply.id,
        "message": _key(reply.message),
        "conversation": reply.conversation,
        "thread": reply.place.thread,
        "bot": reply.bot,
        **columns(reply.content, t.replies),
        "level": reply.level,
        "notify": reply.notify,
        "late": reply.late,
        "names_person": reply.names_person,
        "at": reply.at,
        "status": reply.status,
        "reason": reply.reason,
    }
    return Write(Statement.REPLY, row)


def reply_content(reply: Reply, content: Content) -> Write:
    return Write(Statement.REPLY_CONTENT, {"which": reply.id, **columns(content, t.replies)})


def no_reply(reply: Reply) -> Write:
    return Write(Statement.NO_REPLY, {"which": reply.id})


def reply_status(reply: Reply, status: Status, reason: str = "") -> Write:
    return Write(Statement.REPLY_STATUS, {"which": reply.id, "status": status, "reason": reason})


def no_choices(question: Message) -> Write:
    """Withdraws the buttons of its answers."""
    return Write(Statement.NO_CHOICES, {"which": _key(question), "choices": []})


def conversation(key: str, conversation: Conversation) -> Write:
    state = CONVERSATION.dump_json(conversation, exclude_defaults=True).decode()
    return Write(
        Statement.CONVERSATION, {"key": key, "id": conversation.id, "at": conversation.at, "state": state}
    )


def standing(person: str, standing: Standing) -> Write:
    return Write(Statement.STANDING, {"person": person, "state": STANDING.dump_json(standing).decode()})


def data(namespace: Namespace, key: str, value: str | None) -> Write:
    return Write(
        Statement.DATA,
        {"kind": namespace.kind, "owner": namespace.owner, "bot": namespace.bot, "key": key, "value": value},
    )


def data_changes(namespace: Namespace, old: Mapping[str, str], new: Mapping[str, str]) -> list[Write]:
    return [data(namespace, key, new.get(key)) for key in {**old, **new} if new.get(key) != old.get(key)]


def controls(place: Place, controls: Controls) -> Write:
    row = {"platform": place.platform, "channel": place.channel, "workspace": place.workspace}
    return Write(Statement.CONTROLS, row | {"state": CONTROLS.dump_json(controls).decode()})


def channel_name(place: Place, name: str) -> Write:
    return Write(Statement.CHANNEL_NAME, {"platform": place.platform, "channel": place.channel, "name": name})


def call(bot: str, day: int) -> Write:
    return Write(Statement.USAGE, {"bot": bot, "day": day, "calls": 1})


def listening(channel: str, since: float | None) -> Write:
    if since is None:
        return Write(Statement.DEAF, {"which": channel})
    return Write(Statement.LISTENING, {"channel": channel, "since": since})


def gap(channel: str, since: float | None) -> Write:
    if since is None:
        return Write(Statement.NO_GAP, {"which": channel})
    return Write(Statement.GAP, {"channel": channel, "since": since})


def _lasting(message: Message) -> Content:
    """A reply quotes its original only until it has had its turn, so that erasing the original is enough."""
    content, original = message.content, message.reply_to
    if not content.quotes or all(quote.source != original for quote in content.quotes):
        return content
    quotes = tuple(quote for quote in content.quotes if quote.source != original)
    files = tuple(file for file in content.attachments if file.source != original)
    return replace(content, quotes=quotes, attachments=files)


def _leading(scores: Mapping[str, float]) -> Mapping[str, float]:
    if len(scores) <= LEADING_BOTS:
        return scores
    kept = {*nlargest(LEADING_BOTS, scores, key=scores.__getitem__), NOBODY}
    return {who: score for who, score in scores.items() if who in kept}


def _key(message: Message) -> str:
    return message_key(message.place, message.id)

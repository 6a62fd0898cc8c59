"""The schema. Times are seconds since the epoch, and platform ids are text."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    literal_column,
    sql,
    types,
)

metadata = MetaData(
    naming_convention={"pk": "pk_%(table_name)s", "uq": "uq_%(table_name)s_%(column_0_name)s",
                       "ix": "ix_%(table_name)s_%(column_0_name)s"}
)  # fmt: skip


def storable(text: str) -> str:
    """PostgreSQL's text cannot hold a NUL, so there it becomes the replacement character."""
    return text.replace("\0", "\ufffd")


class _StorableText(types.TypeDecorator[str]):
    impl = types.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return value and storable(value)


Text = types.Text().with_variant(_StorableText, "postgresql")
_Serial = BigInteger().with_variant(Integer, "sqlite")

tallies = Table(  # kept by triggers, and with another key on each backend, so not part of the metadata
    "tallies",
    MetaData(),
    *(Column(name, BigInteger) for name in ("span", "start", "bucket", "total")),
    *(Column(name, Text) for name in ("platform", "workspace", "kind", "bot", "detail")),
    Column("seconds", Double),
)

messages = Table(
    "messages",
    metadata,
    Column("seq", _Serial, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("platform", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("thread", Text, nullable=False),
    Column("direct", Boolean, nullable=False),
    Column("id", Text, nullable=False),
    Column("author_id", Text, nullable=False),
    Column("author_name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("reply_to", Text),
    Column("people", JSON, nullable=False),
    Column("to_hub", Boolean, nullable=False),
    Column("attachments", JSON, nullable=False),
    Column("chosen", Text),
    Column("progress", Text),  # waiting, then working or joined, then null once nothing more is due
    Column("edited_at", Double),
    Column("deleted_at", Double),
    Column("reply", Text),  # for the hub's own posts: which reply, which part of it, and for whom
    Column("part", Integer),
    Column("person", Text),
    Column("extras", Text),  # as JSON, any content that has no column of its own
    Index("ix_messages_place", "platform", "channel", "thread", "at"),
    Index("ix_messages_channel", "platform", "channel", "at"),
)
# Only for queries that bound the time, or PostgreSQL would walk it to find a quiet channel's newest messages.
Index("ix_messages_at", messages.c.at, postgresql_where=messages.c.at > -1)
_unfinished = messages.c.progress.is_not(None)
Index("ix_messages_unfinished", messages.c.progress, sqlite_where=_unfinished, postgresql_where=_unfinished)
_replying = messages.c.reply_to.is_not(None)
Index("ix_messages_reply_to", messages.c.reply_to, sqlite_where=_replying, postgresql_where=_replying)
ERASING = messages.c.deleted_at.is_not(None) & (messages.c.author_id != literal_column("''"))
Index("ix_messages_erasing", messages.c.deleted_at, sqlite_where=ERASING, postgresql_where=ERASING)

decisions = Table(
    "decisions",
    metadata,
    Column("seq", _Serial, primary_key=True),
    Column("message", Text, nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("conversation", Text),
    Column("bot", Text),
    Column("rule", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("norms", JSON, nullable=False),
    Column("addressed", JSON, nullable=False),
    Column("probe", Text),
    Column("policy", Text),
    Column("scores", JSON, nullable=False),
    Column("silence", Double),
    Column("opinions", JSON, nullable=False),
    Column("context", Text),  # see Situation.context
    Column("interjection", Text),
    Column("shadow", Boolean, nullable=False),
    Column("floor", Text),
    Column("question", Text),  # see Situation.question_digest
    Column("lessons", JSON),  # see Prediction.lessons
)
IN_SHADOW = sql.text("shadow AND bot IS NOT NULL")
Index("ix_decisions_shadow", decisions.c.at, sqlite_where=IN_SHADOW, postgresql_where=IN_SHADOW)

turns = Table(
    "turns",
    metadata,
    Column("message", Text, primary_key=True),
    Column("bot", Text, primary_key=True),
    Column("id", Text, nullable=False, index=True),
    Column("norm", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("question", Text),  # what the bot then waited to hear. Null unless it answered
)
UNAVAILABLE = turns.c.outcome == literal_column("'unavailable'")
Index(
    "ix_turns_unavailable",
    turns.c.started_at,
    turns.c.reason,
    sqlite_where=UNAVAILABLE,
    postgresql_where=UNAVAILABLE,
)

replies = Table(
    "replies",
    metadata,
    Column("seq", _Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("message", Text, nullable=False, index=True),
    Column("conversation", Text, nullable=False),
    Column("thread", Text, nullable=False),
    Column("bot", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("level", Text),
    Column("choices", JSON, nullable=False),
    Column("notify", JSON, nullable=False),
    Column("late", Boolean, nullable=False),
    Column("names_person", Boolean, nullable=False),
    Column("at", Double, nullable=False),
    Column("status", Text, nullable=False),  # queued, posted, refused, failed or unknown
    Column("reason", Text, nullable=False),
    Column("extras", Text),
)
_queued = replies.c.status == "queued"
Index("ix_replies_queued", replies.c.status, sqlite_where=_queued, postgresql_where=_queued)

conversations = Table(
    "conversations",
    metadata,
    Column("key", Text, primary_key=True),
    Column("id", Text, nullable=False, index=True),
    Column("at", Double, nullable=False, index=True),
    Column("state", Text, nullable=False),
)

standings = Table(
    "standings",
    metadata,
    Column("person", Text, primary_key=True),
    Column("state", Text, nullable=False),
)

bot_data = Table(
    "bot_data",
    metadata,
    Column("kind", Text, primary_key=True),  # state, shared or memory
    Column("owner", Text, primary_key=True),  # a conversation's id or, for memory, a person's key
    Column("bot", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text),  # JSON, or null for a key that was removed
)

controls = Table(
    "controls",
    metadata,
    Column("platform", Text, primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("workspace", Text, nullable=False),
    Column("state", Text, nullable=False),
)

channel_names = Table(
    "channel_names",
    metadata,
    Column("platform", Text, primary_key=True),
    Column("channel", Text, primary_key=True),
    Column("name", Text, nullable=False),
)

corrections = Table(
    "corrections",
    metadata,
    Column("message", Text, primary_key=True),
    Column("platform", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("context", Text, nullable=False),
    Column("bot", Text),  # null for nobody
    Column("author", Text, nullable=False),  # of the message
    Column("by", Text, nullable=False),
    Column("at", Double, nullable=False),
    Index("ix_corrections_workspace", "workspace", "at"),
)

feedback = Table(  # what people did that shows whether a bot was the right one for a message
    "feedback",
    metadata,
    Column("message", Text, primary_key=True),  # the person's, not the answer
    Column("kind", Text, primary_key=True),  # named, rating or decline
    Column("by", Text, primary_key=True),  # for a decline, the message's author
    Column("bot", Text, primary_key=True),
    Column("platform", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("good", Boolean, nullable=False),
    Column("at", Double, nullable=False),
    Index("ix_feedback_workspace", "workspace", "at"),
)

examples = Table(  # messages that an operator has added to a bot's examples or counter-examples
    "examples",
    metadata,
    Column("message", Text, primary_key=True),
    Column("bot", Text, primary_key=True),
    Column("counter", Boolean, nullable=False),
    Column("at", Double, nullable=False),
)

reviews = Table(  # decisions that an operator has judged. One that was wrong also has a correction
    "reviews",
    metadata,
    Column("message", Text, primary_key=True),
    Column("draw", Text, primary_key=True),  # why it was put to them: doubt, sample or shadow
    Column("at", Double, nullable=False),
)

lesson_changes = Table(  # the latest messages whose lessons changed, for other processes to follow
    "lesson_changes",
    metadata,
    Column("seq", _Serial, primary_key=True),
    Column("message", Text, nullable=False),
)

labels = Table(  # who answered a person's message in an imported log
    "labels",
    metadata,
    Column("message", Text, primary_key=True),
    Column("bot", Text),
    Column("confirmed", Boolean, nullable=False),
)

ON_A_MESSAGE = (decisions, turns, labels, corrections, feedback, examples, reviews)
"""The tables whose rows go wherever their `message` goes."""

audit = Table(
    "audit",
    metadata,
    Column("seq", _Serial, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("platform", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("detail", Text, nullable=False),
)

erasures = Table(  # who has been forgotten, and which channels were erased by command
    "erasures",
    metadata,
    Column("kind", Text, primary_key=True),  # person or channel
    Column("key", Text, primary_key=True),
    Column("at", Double, nullable=False),
)

usage = Table(  # calls to each bot that has a daily cap, by UTC day since the epoch
    "usage",
    metadata,
    Column("bot", Text, primary_key=True),
    Column("day", Integer, primary_key=True),
    Column("calls", Integer, nullable=False),
)

listening = Table(  # since when each channel has been enabled, as catching up must read nothing older
    "listening",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("since", Double, nullable=False),
)

gaps = Table(  # where an unfinished catch-up began, which the newer messages that are stored would hide
    "gaps",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("since", Double, nullable=False),
)

logins = Table(  # to Discord's gateway, in the last day
    "logins",
    metadata,
    Column("seq", _Serial, primary_key=True),
    Column("at", Double, nullable=False),
    Column("shard", Integer, nullable=False),
)

approvals = Table(
    "approvals",
    metadata,
    Column("reply", Text, primary_key=True),  # the post that asks, and holds the action
    Column("platform", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("bot", Text, nullable=False),
    Column("messages", JSON, nullable=False),  # the ids of those that make up the request
    Column("request", Text),  # as JSON, what the bot is to be given. Null once nothing more is due
    Column("asked_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("outcome", Text, nullable=False),  # open, approved, denied, expired or void
    Column("by", Text, nullable=False),
    Column("by_name", Text, nullable=False),
)
_due = approvals.c.request.is_not(None)
Index("ix_approvals_due", approvals.c.expires_at, sqlite_where=_due, postgresql_where=_due)

jobs = Table(  # what one worker received and another must handle, until it has
    "jobs",
    metadata,
    Column("seq", _Serial, primary_key=True),
    Column("partition", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("body", Text, nullable=False),
    Column("answer", Text),
)

models = Table(  # one row: the saved models that workers share, and when their stack last changed
    "models",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("archive", LargeBinary, nullable=False),
)

"""What erasure needs, the rest of a message's content, and the question that a turn left open."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_OWN_WORDS = (
    "it raised %",
    "it was cancelled",
    "it never finished%",
    "it did not ask%",
    "the circuit breaker%",
)


def upgrade() -> None:
    op.create_table(
        "erasures",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "key", name=op.f("pk_erasures")),
    )
    for table in ("messages", "replies"):
        op.add_column(table, sa.Column("extras", sa.Text(), nullable=True))
    op.add_column("turns", sa.Column("question", sa.Text(), nullable=True))
    op.execute(
        "INSERT INTO erasures SELECT 'person', platform || '/' || workspace || '/' || \"by\", max(at) "
        "FROM audit WHERE action = 'forget-me' GROUP BY platform, workspace, \"by\""
    )
    for name, column, only in (
        ("ix_messages_reply_to", "reply_to", sa.text("reply_to IS NOT NULL")),
        ("ix_messages_erasing", "deleted_at", sa.text("deleted_at IS NOT NULL AND author_id != ''")),
    ):
        op.create_index(name, "messages", [column], sqlite_where=only, postgresql_where=only)

    # These reasons could quote a remote bot's error, and with it a secret or a message.
    turns = sa.table("turns", sa.column("outcome"), sa.column("reason"))
    quoting = (turns.c.reason.not_like(words) for words in _OWN_WORDS)
    op.execute(turns.update().where(turns.c.outcome == "failed", *quoting).values(reason="it failed"))

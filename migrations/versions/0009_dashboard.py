"""Channels' names, and indexes for counting the silences that no rule caused."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "channel_names",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("platform", "channel", "name")),
        sa.PrimaryKeyConstraint("platform", "channel", name=op.f("pk_channel_names")),
    )
    for name, table, columns, only in (
        ("ix_turns_unavailable", "turns", ["started_at", "reason"], "outcome = 'unavailable'"),
        ("ix_decisions_shadow", "decisions", ["at"], "shadow AND bot IS NOT NULL"),
    ):
        op.create_index(name, table, columns, sqlite_where=sa.text(only), postgresql_where=sa.text(only))

"""People's feedback, the changes to lessons that other processes follow, and what a lesson needs to know."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "feedback",
        *(
            sa.Column(name, sa.Text(), nullable=False)
            for name in ("message", "kind", "by", "bot", "platform", "workspace")
        ),
        sa.Column("good", sa.Boolean(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("message", "kind", "by", "bot", name=op.f("pk_feedback")),
    )
    op.create_table(
        "lesson_changes",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("seq", name=op.f("pk_lesson_changes")),
    )
    for table in ("corrections", "feedback"):
        op.create_index(f"ix_{table}_workspace", table, ["workspace", "at"])
    for name, kind in (("floor", sa.Text()), ("question", sa.Text()), ("lessons", sa.JSON())):
        op.add_column("decisions", sa.Column(name, kind, nullable=True))

"""Running totals for statistics, kept by triggers, and an index for reading a channel with its threads.

The totals hold no text, person or channel, so they outlive the messages that they count.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_KEY = ("span", "start", "platform", "workspace", "kind", "bot", "detail", "bucket")
_SPANS = "SELECT 3600 AS span UNION ALL SELECT 86400 UNION ALL SELECT 1 << 40"
_BOUNDS_MS = (5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000)
_TOOK = "max(coalesce(new.ended_at - new.started_at, 0), 0)"
_DECIDED = "(SELECT bot FROM decisions WHERE message = new.message ORDER BY seq DESC LIMIT 1)"
_UNPOSTED = "('refused', 'failed', 'unknown')"


def upgrade() -> None:
    op.create_index("ix_messages_channel", "messages", ["platform", "channel", "at"])
    numbers = ("span", "start", "bucket")
    op.create_table(
        "tallies",
        *(
            sa.Column(name, sa.BigInteger() if name in numbers else sa.Text(), nullable=False)
            for name in _KEY
        ),
        sa.Column("total", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint(*_KEY, name=op.f("pk_tallies")),
        sqlite_with_rowid=False,
    )
    _count("decision", "decisions", "new.rule", only="m.role = 'person'")
    _count("correction", "corrections", f"iif(new.bot IS {_DECIDED}, 'confirmed', 'changed')")
    _count("probe", "replies", "new.level", when="new.level IS NOT NULL AND new.status != 'refused'")
    _count("unposted", "replies", "new.status", when=f"new.status IN {_UNPOSTED}", since=("status", "queued"))
    _count(
        "turn",
        "turns",
        "new.outcome",
        when="new.outcome != 'working'",
        since=("outcome", "working"),
        at="new.started_at",
        seconds=_TOOK,
    )


def _count(
    kind: str,
    table: str,
    detail: str,
    *,
    when: str = "true",
    only: str = "true",
    since: tuple[str, str] | None = None,
    at: str = "new.at",
    seconds: str | None = None,
) -> None:
    """Count the rows that are there, each new one, and each whose column leaves the value in `since`."""
    steps = " ".join(f"WHEN {seconds} <= {bound / 1000} THEN {bound}" for bound in _BOUNDS_MS)
    bucket = f"CASE {steps} ELSE -1 END" if seconds else "0"

    def add(source: str, condition: str) -> str:
        return f"""
            INSERT INTO tallies
            SELECT span, CAST({at} AS INTEGER) / span * span, m.platform, m.workspace, '{kind}',
                   coalesce(new.bot, ''), {detail}, {bucket}, 1, {seconds or 0}
            FROM {source} messages AS m CROSS JOIN ({_SPANS})
            WHERE m.key = new.message AND {condition}
            ON CONFLICT ({", ".join(_KEY)})
            DO UPDATE SET total = total + 1, seconds = seconds + excluded.seconds"""

    op.execute(add(f"{table} AS new CROSS JOIN", f"{when} AND {only}"))
    body = f"BEGIN {add('', only)}; END"
    op.execute(f"CREATE TRIGGER tally_{kind} AFTER INSERT ON {table} WHEN {when} {body}")
    if since:
        column, value = since
        op.execute(
            f"CREATE TRIGGER tally_{kind}_later AFTER UPDATE OF {column} ON {table} "
            f"WHEN old.{column} = '{value}' AND {when} {body}"
        )

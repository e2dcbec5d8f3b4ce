"""Keep who competed in each team, the forms that were acted on, and the words that find an audit event."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# Nothing recorded when someone left a team. Whoever submitted for it during a contest that has ended was in it then.
MEMBERS = """
INSERT INTO registered_members (contest_id, entrant_id, user_id, joined_at)
SELECT contest_id, entrant_id, user_id, MIN(joined_at) FROM (
    SELECT r.contest_id, r.entrant_id, u.id AS user_id, u.joined_team_at AS joined_at
    FROM registrations r
    JOIN contests c ON c.id = r.contest_id
    JOIN users u ON u.team_id = r.entrant_id AND u.joined_team_at < c.ends_at
    UNION ALL
    SELECT r.contest_id, r.entrant_id, s.author_id, s.received_at
    FROM registrations r
    JOIN contests c ON c.id = r.contest_id AND c.ends_at <= CURRENT_TIMESTAMP
    JOIN submissions s ON s.entrant_id = r.entrant_id AND s.author_id <> r.entrant_id
    WHERE s.received_at >= c.starts_at AND s.received_at < c.ends_at
) AS known
GROUP BY contest_id, entrant_id, user_id
"""
SUBMISSION = """
SELECT e.name AS entrant, p.slug AS problem
FROM submissions s JOIN entrants e ON e.id = s.entrant_id JOIN problems p ON p.id = s.problem_id
WHERE s.id = :id
"""


def upgrade() -> None:
    op.add_column("tokens", sa.Column("parent_digest", sa.String()))
    op.add_column("announcements", sa.Column("edited_at", sa.DateTime(timezone=True)))
    op.add_column(
        "problem_versions", sa.Column("use_when_sound", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    _add_receipts()
    _add_members()
    _add_search_text()


def _add_receipts() -> None:
    op.create_table(
        "form_receipts",
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("sender", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("answer", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("digest", name="pk_form_receipts"),
    )
    op.create_index("ix_form_receipts_at", "form_receipts", ["at"])
    op.create_index("ix_form_receipts_sender_at", "form_receipts", ["sender", "at"])


def _add_members() -> None:
    op.create_table(
        "registered_members",
        sa.Column("contest_id", sa.Integer(), nullable=False),
        sa.Column("entrant_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("joined_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("contest_id", "entrant_id", "user_id", name="pk_registered_members"),
        sa.ForeignKeyConstraint(
            ["contest_id", "entrant_id"],
            ["registrations.contest_id", "registrations.entrant_id"],
            name="fk_registered_members_contest_id",
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_registered_members_user_id"),
    )
    op.create_index("ix_registered_members_user_id", "registered_members", ["user_id"])
    op.execute(MEMBERS)


def _add_search_text() -> None:
    op.add_column("audit_events", sa.Column("search_text", sa.String(), nullable=False, server_default=""))
    texts = [sa.column(name, sa.String) for name in ("actor", "action", "subject", "search_text")]
    events, connection = sa.table("audit_events", sa.column("id"), *texts, sa.column("details", sa.JSON)), op.get_bind()
    for event in connection.execute(sa.select(events)).all():
        details = event.details
        if event.action.startswith("submission."):
            details = dict(connection.execute(sa.text(SUBMISSION), {"id": int(event.subject)}).one()._mapping) | details
        text = "\n".join([event.actor or "", event.action, event.subject, *details.values()]).casefold()
        connection.execute(events.update().where(events.c.id == event.id).values(details=details, search_text=text))

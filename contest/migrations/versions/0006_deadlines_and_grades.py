"""Add what a course needs: deadlines, late days, extensions, bands, a cap, and chosen final submissions."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("contests", sa.Column("late_days", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("contests", sa.Column("late_penalty", sa.Double(), nullable=False, server_default="0"))
    op.add_column("contests", sa.Column("max_submissions", sa.Integer(), nullable=True))
    op.add_column("contests", sa.Column("chooses_final", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("contests", _moment("stopped_at", nullable=True))
    op.add_column("contests", _moment("overtime_until", nullable=True))
    op.add_column("contest_problems", _moment("due_at", nullable=True))
    op.add_column("contest_problems", _moment("closes_at", nullable=True))
    op.add_column("contest_problems", sa.Column("bands", sa.JSON(), nullable=False, server_default="[]"))
    _create_for_entrant_and_problem(
        "extensions",
        _moment("due_at"),
        _moment("closes_at"),
        sa.Column("reason", sa.String(), nullable=False),
        _moment("granted_at"),
    )
    _create_for_entrant_and_problem(
        "choices",
        *(
            sa.Column(
                name, sa.Integer(), sa.ForeignKey("submissions.id", name=f"fk_choices_{name}", ondelete="SET NULL")
            )
            for name in ("submission_id", "frozen_submission_id")
        ),
    )


def _moment(name: str, nullable: bool = False) -> sa.Column[Any]:
    return sa.Column(name, sa.DateTime(timezone=True), nullable=nullable)


def _create_for_entrant_and_problem(table: str, *columns: sa.Column[Any]) -> None:
    keys = ("contest_id", "entrant_id", "problem_id")
    op.create_table(
        table,
        *(sa.Column(key, sa.Integer(), nullable=False) for key in keys),
        *columns,
        sa.PrimaryKeyConstraint(*keys, name=f"pk_{table}"),
        *(
            sa.ForeignKeyConstraint(
                ["contest_id", key],
                [f"{parent}.contest_id", f"{parent}.{key}"],
                name=f"fk_{table}_{key}",
                ondelete="CASCADE",
            )
            for parent, key in (("registrations", "entrant_id"), ("contest_problems", "problem_id"))
        ),
    )

"""Add evaluations, their batches, and the permission to send them."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("users", sa.Column("may_evaluate", sa.Boolean(), server_default=sa.false(), nullable=False))
    with op.batch_alter_table("jobs") as jobs:
        jobs.alter_column("problem_version_id", existing_type=sa.Integer(), nullable=True)
    op.create_table(
        "evaluation_batches",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("author_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("idempotency_key", sa.String(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_evaluation_batches"),
        sa.ForeignKeyConstraint(["author_id"], ["entrants.id"], name="fk_evaluation_batches_author_id"),
        sa.UniqueConstraint("author_id", "idempotency_key", name="uq_evaluation_batches_author_id_idempotency_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_evaluation_batches_created_at", "evaluation_batches", ["created_at"])
    op.create_table(
        "evaluations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("author_id", sa.Integer(), nullable=False),
        sa.Column("entrant_id", sa.Integer(), nullable=False),
        sa.Column("batch_id", sa.Integer(), nullable=True),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.Column("idempotency_key", sa.String(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("problem", sa.String(), nullable=False),
        sa.Column("mode", sa.String(32), nullable=False),
        sa.Column("stored_bytes", sa.Integer(), nullable=False),
        sa.Column("verdict", sa.String(32), nullable=True),
        sa.Column("speedup", sa.Double(), nullable=True),
        sa.Column("flags", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("refusal", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("candidate", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_evaluations"),
        sa.ForeignKeyConstraint(["author_id"], ["entrants.id"], name="fk_evaluations_author_id"),
        sa.ForeignKeyConstraint(["entrant_id"], ["entrants.id"], name="fk_evaluations_entrant_id"),
        sa.ForeignKeyConstraint(["batch_id"], ["evaluation_batches.id"], name="fk_evaluations_batch_id"),
        sa.UniqueConstraint("author_id", "idempotency_key", name="uq_evaluations_author_id_idempotency_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_evaluations_author", "evaluations", ["author_id", "created_at", "entrant_id", "stored_bytes"])
    for column in ("batch_id", "job_id", "created_at"):
        op.create_index(f"ix_evaluations_{column}", "evaluations", [column])

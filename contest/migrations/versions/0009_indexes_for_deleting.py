"""Index two foreign keys. Else the database reads a whole table for each submission or file that it deletes."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_index("ix_submissions_blob", "submissions", ["blob"])
    op.create_index("ix_bests_submission_id", "bests", ["submission_id"])

"""Add what a contest asks of proposals, a review's points, and the marks by which repeated problems are found."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("contests", sa.Column("required_files", sa.JSON(), server_default="[]", nullable=False))
    op.add_column("contests", sa.Column("requires_faster", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("contributions", sa.Column("points", sa.Double(), server_default="0", nullable=False))
    op.add_column("contributions", sa.Column("counts", sa.Boolean(), server_default=sa.true(), nullable=False))
    op.add_column("problem_versions", sa.Column("source_digest", sa.String(), nullable=True))
    op.add_column("problem_versions", sa.Column("trace", sa.JSON(), nullable=True))

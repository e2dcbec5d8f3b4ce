"""Add the servers' heartbeats, the stamp that caches go by, and the limits on the jobs of a proposal."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "servers",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("stored_until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_servers"),
    )
    stamps = op.create_table(
        "site_stamps",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("stamp", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_site_stamps"),
    )
    op.bulk_insert(stamps, [{"id": 1, "stamp": secrets.token_hex(8)}])
    op.add_column("jobs", sa.Column("most_seconds", sa.Double(), nullable=True))
    op.add_column("jobs", sa.Column("quota_left_seconds", sa.Double(), nullable=True))

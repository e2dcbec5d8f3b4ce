"""Add a contest's privacy, and to each registration a pseudonym and what a class list says of it."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("contests", sa.Column("private", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("contests", sa.Column("standings_shown", sa.String(32), nullable=False, server_default="names"))
    op.add_column("registrations", sa.Column("pseudonym", sa.String(), nullable=False, server_default=""))
    op.add_column("registrations", sa.Column("student_number", sa.String()))
    op.add_column("registrations", sa.Column("student_name", sa.String()))
    connection = op.get_bind()
    naming = sa.text("UPDATE registrations SET pseudonym = :name WHERE contest_id = :contest AND entrant_id = :entrant")
    for contest, entrant in connection.execute(sa.text("SELECT contest_id, entrant_id FROM registrations")).all():
        name = "#" + "".join(secrets.choice("23456789ABCDEFGHJKMNPQRSTVWXYZ") for _ in range(8))
        connection.execute(naming, {"name": name, "contest": contest, "entrant": entrant})

"""What one entrant has of their own on one problem of a contest."""

from datetime import datetime

from sqlalchemy import ForeignKey, ForeignKeyConstraint
from sqlalchemy.orm import Mapped, declared_attr, mapped_column

from kerneljudge.contest.tables.base import Base, now


class _OfEntrantAndProblem:
    """It goes when the entrant or the problem leaves the contest."""

    contest_id: Mapped[int] = mapped_column(primary_key=True)
    entrant_id: Mapped[int] = mapped_column(primary_key=True)
    problem_id: Mapped[int] = mapped_column(primary_key=True)

    @declared_attr.directive
    @classmethod
    def __table_args__(cls) -> tuple[ForeignKeyConstraint, ...]:
        return tuple(
            ForeignKeyConstraint(
                ["contest_id", column],
                [f"{parent}.contest_id", f"{parent}.{column}"],
                name=f"fk_{cls.__name__.lower()}s_{column}",
                ondelete="CASCADE",
            )
            for parent, column in (("registrations", "entrant_id"), ("contest_problems", "problem_id"))
        )


class Extension(_OfEntrantAndProblem, Base):
    """A later deadline. One that is before the problem's own has no effect."""

    __tablename__ = "extensions"

    due_at: Mapped[datetime]
    # With the late days. `deadlines.work_out` keeps it true.
    closes_at: Mapped[datetime]
    reason: Mapped[str]
    granted_at: Mapped[datetime] = mapped_column(default=now)


class Choice(_OfEntrantAndProblem, Base):
    """The submission that an entrant wants counted in place of their best."""

    __tablename__ = "choices"

    submission_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id", ondelete="SET NULL"))
    # The last one chosen before the freeze, which the frozen standings keep to.
    frozen_submission_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id", ondelete="SET NULL"))

"""Problems that contestants propose."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, true
from sqlalchemy.orm import Mapped, mapped_column, relationship

from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.base import Base, now
from kerneljudge.contest.tables.contests import Contest
from kerneljudge.contest.tables.problems import ProblemVersion
from kerneljudge.contest.tables.submissions import Submission


class Decision(StrEnum):
    ACCEPTED = "accepted"
    CHANGES_REQUESTED = "changes_requested"
    REJECTED = "rejected"
    # The author's own.
    WITHDRAWN = "withdrawn"


class Contribution(Base):
    __tablename__ = "contributions"

    id: Mapped[int] = mapped_column(primary_key=True)
    entrant_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"), index=True)
    contest_id: Mapped[int | None] = mapped_column(ForeignKey("contests.id"), index=True)
    # The one that its author wishes. The problem takes it only when it is accepted.
    slug: Mapped[str]
    # These two are of the latest revision.
    version_id: Mapped[int] = mapped_column(ForeignKey("problem_versions.id"))
    solution_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), index=True)
    decision: Mapped[Decision | None]
    # These two matter once it is accepted. A repeat of an accepted problem does not count.
    counts: Mapped[bool] = mapped_column(default=True, server_default=true())
    points: Mapped[float] = mapped_column(default=0.0, server_default="0")
    received_at: Mapped[datetime] = mapped_column(default=now)

    entrant: Mapped[Entrant] = relationship()
    contest: Mapped[Contest | None] = relationship()
    version: Mapped[ProblemVersion] = relationship()
    solution: Mapped[Submission] = relationship()
    comments: Mapped[list["Comment"]] = relationship(order_by="Comment.id")


class Comment(Base):
    __tablename__ = "comments"

    id: Mapped[int] = mapped_column(primary_key=True)
    contribution_id: Mapped[int] = mapped_column(ForeignKey("contributions.id"), index=True)
    author_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    text: Mapped[str]
    decision: Mapped[Decision | None]
    created_at: Mapped[datetime] = mapped_column(default=now)

    author: Mapped[Entrant] = relationship()

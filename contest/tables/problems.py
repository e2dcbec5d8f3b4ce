"""Problems and their versions."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.base import Base, TypedJson, now
from kerneljudge.judge.text import Text
from kerneljudge.judge.validation.report import Trace


class VersionState(StrEnum):
    CHECKING = "checking"
    SOUND = "sound"
    REFUSED = "refused"


@dataclass(frozen=True, kw_only=True)
class Listing:
    """What a list of problems shows, so that it need not open each one."""

    title: str
    # By language, such as "zh".
    titles: dict[str, str] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    difficulty: str | None = None


class Problem(Base):
    __tablename__ = "problems"

    id: Mapped[int] = mapped_column(primary_key=True)
    slug: Mapped[str] = mapped_column(unique=True)
    published: Mapped[bool] = mapped_column(default=False)
    # The version that judges new submissions. None until one has passed its check.
    # It has no foreign key, which would make a cycle that a restore cannot order.
    current_id: Mapped[int | None]
    contributor_id: Mapped[int | None] = mapped_column(ForeignKey("entrants.id"))
    created_at: Mapped[datetime] = mapped_column(default=now)

    current: Mapped["ProblemVersion | None"] = relationship(
        primaryjoin="foreign(Problem.current_id) == ProblemVersion.id", post_update=True
    )
    contributor: Mapped[Entrant | None] = relationship()


class ProblemVersion(Base):
    __tablename__ = "problem_versions"
    __table_args__ = (UniqueConstraint("problem_id", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"))
    number: Mapped[int]
    # The digest of every file, which a result names.
    digest: Mapped[str]
    # A digest of only what decides a result. Versions that agree in it share their leaderboards.
    task: Mapped[str]
    # These two find problems that compute the same. Versions from before revision 0008 have neither.
    source_digest: Mapped[str | None]
    trace: Mapped[Trace | None] = mapped_column(TypedJson(Trace), deferred=True)
    blob: Mapped[str] = mapped_column(ForeignKey("blobs.digest"))
    listing: Mapped[Listing] = mapped_column(TypedJson(Listing))
    state: Mapped[VersionState]
    publish_when_sound: Mapped[bool] = mapped_column(default=False)
    # Only if that takes no result off a leaderboard.
    use_when_sound: Mapped[bool] = mapped_column(default=False, server_default=false())
    job_id: Mapped[int | None]
    report: Mapped[dict[str, Any] | None] = mapped_column(TypedJson(dict[str, Any]), deferred=True)
    check_failure: Mapped[Text | None]
    # None: from the library.
    uploader_id: Mapped[int | None] = mapped_column(ForeignKey("entrants.id"))
    created_at: Mapped[datetime] = mapped_column(default=now)

    problem: Mapped[Problem] = relationship(foreign_keys=problem_id)
    uploader: Mapped[Entrant | None] = relationship()

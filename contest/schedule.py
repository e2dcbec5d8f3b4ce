"""Where a contest stands in time, and who is in it."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ColumnElement, Exists, Select, and_, exists, select
from sqlalchemy.orm import Session, aliased

from kerneljudge.contest import deadlines, inputs
from kerneljudge.contest.errors import Conflict, NotFound
from kerneljudge.contest.tables.accounts import Entrant, EntrantKind
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.contests import Contest, ContestProblem, RegisteredMember, Registration
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.text import say


class Phase(StrEnum):
    UPCOMING = "upcoming"
    RUNNING = "running"
    ENDED = "ended"


def find_contest(db: Session, slug: str) -> Contest:
    if inputs.is_slug(slug) and (contest := db.scalar(select(Contest).where(Contest.slug == slug))):
        return contest
    raise NotFound(say("There is no such contest."))


def entries_of(contest: Contest, problem: str | None) -> list[ContestProblem]:
    """That of the problem with this slug, or with none all."""
    entries = [entry for entry in contest.problems if not problem or entry.problem.slug == problem]
    if problem and not entries:
        raise NotFound(say("This problem is not in that contest."))
    return entries


def phase_of(contest: Contest) -> Phase:
    """It runs past its end while late days or an extension last."""
    moment = now()
    if moment < contest.starts_at:
        return Phase.UPCOMING
    return Phase.RUNNING if moment < contest.closes_at else Phase.ENDED


def is_frozen(contest: Contest) -> bool:
    return contest.freezes_at is not None and contest.freezes_at <= now() and not contest.unfrozen


def contests_held_back() -> Select[int]:
    """The ids of those with a freeze that has not been lifted."""
    return select(Contest.id).where(Contest.freezes_at.is_not(None), ~Contest.unfrozen)


def contests_with(db: Session, problem_id: int) -> list[Contest]:
    return list(db.scalars(select(Contest).join(Contest.problems).where(ContestProblem.problem_id == problem_id)))


def running_contest(db: Session, problem_id: int, at: datetime | None = None) -> Contest | None:
    """Contests that share a problem never overlap."""
    at = at or now()
    return next((each for each in contests_with(db, problem_id) if each.starts_at <= at < each.closes_at), None)


def refuse_overlap(db: Session, contest: Contest) -> None:
    """A submission counts in one contest at most, and a problem's pages show one contest at a time."""
    for entry in contest.problems:
        for other in contests_with(db, entry.problem_id):
            overlaps = other.starts_at < contest.closes_at and contest.starts_at < other.closes_at
            if other is not contest and (overlaps or min(other.closes_at, contest.closes_at) > now()):
                raise Conflict(
                    say(
                        "$problem is in $contest. It can be used again after that has ended.",
                        problem=entry.problem.slug,
                        contest=other.title,
                    )
                )


def registration_of(db: Session, viewer: Viewer, contest: Contest) -> Registration | None:
    """Their team's or their own: nobody is in a contest twice."""
    query = select(Registration).where(
        Registration.contest_id == contest.id, Registration.entrant_id.in_(viewer.entrant_ids)
    )
    return db.scalar(query.limit(1))


def competes() -> ColumnElement[bool]:
    """On `Registration`: it is not disqualified, and has someone who is not banned."""
    entrant, member = aliased(Entrant), aliased(Entrant)
    has_member = exists().where(
        RegisteredMember.contest_id == Registration.contest_id,
        RegisteredMember.entrant_id == Registration.entrant_id,
        RegisteredMember.user_id == member.id,
        member.ban_reason.is_(None),
    )
    is_absent = entrant.ban_reason.is_not(None) | (
        (entrant.kind == EntrantKind.TEAM) & ~has_member.correlate_except(RegisteredMember, member)
    )
    absent = exists().where(entrant.id == Registration.entrant_id, is_absent).correlate_except(entrant)
    return Registration.disqualified_for.is_(None) & ~absent


def has_submitted(db: Session, contest: Contest, entrant_id: int) -> bool:
    return db.scalars(select(exists().where(Submission.entrant_id == entrant_id, submitted_in(contest)))).one()


def submitted_in(contest: Contest) -> ColumnElement[bool]:
    """On time or late. The time of receipt decides, not the time of judging."""
    return and_(
        Submission.problem_id.in_([entry.problem_id for entry in contest.problems]),
        Submission.received_at >= contest.starts_at,
        deadlines.before_closing(contest),
        Submission.entrant_id.in_(select(Registration.entrant_id).where(Registration.contest_id == contest.id)),
    )


def during_ended_contest() -> Exists:
    """On `Submission`: it came while a contest had its problem, and that contest has ended."""
    found = exists().where(
        ContestProblem.problem_id == Submission.problem_id,
        ContestProblem.contest_id == Contest.id,
        Contest.starts_at <= Submission.received_at,
        Contest.closes_at > Submission.received_at,
        Contest.closes_at <= now(),
    )
    return found.correlate_except(ContestProblem, Contest)

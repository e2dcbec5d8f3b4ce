"""The problems that come with kerneljudge."""

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from kerneljudge.contest import problem_storage
from kerneljudge.contest.problems import versions
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.audit import AuditEvent
from kerneljudge.contest.tables.problems import Problem, ProblemVersion, VersionState
from kerneljudge.contest.tables.rankings import Ranking
from kerneljudge.contest.viewer import ANONYMOUS
from kerneljudge.contest.visibility import in_contest
from kerneljudge.judge import problem as definitions


def load_library(site: Site) -> None:
    """Add what is new, but not what an organizer has deleted or renamed.

    The project's own tests have checked these, so they are published at once.
    """
    for definition in definitions.library():
        with site.writing() as db:
            add_trusted(db, definition)


def add_trusted(db: Session, definition: definitions.Problem) -> None:
    problem = versions.find_or_add(db, definition.slug)
    is_new = problem.id is None
    given_up = AuditEvent.action.in_(("problem.delete", "problem.rename")), AuditEvent.subject == definition.slug
    if is_new and db.scalar(select(exists().where(*given_up))):
        return
    if db.scalar(select(ProblemVersion.id).filter_by(problem_id=problem.id, digest=definition.version).limit(1)):
        return
    version = problem_storage.add_version(db, problem, definition, VersionState.SOUND, uploader_id=None)
    if is_new:
        problem.current, problem.published = version, True
    elif _disturbs_nobody(db, problem, version):
        versions.make_current(db, ANONYMOUS, version)


def _disturbs_nobody(db: Session, problem: Problem, version: ProblemVersion) -> bool:
    """An upgrade replaces no organizer's version, and empties no leaderboard. It leaves that choice to them."""
    if problem.current is None or problem.current.uploader_id is not None:
        return False
    in_use = exists().where(Ranking.problem_id == problem.id) | in_contest(problem.id)
    return problem.current.task == version.task or not db.scalar(select(in_use))

"""A problem's files as the fields in which they are edited, for telling what two editors have each changed."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import problem_storage, revisions
from kerneljudge.contest.tables.blobs import digest_of
from kerneljudge.contest.tables.problems import Problem, ProblemVersion
from kerneljudge.judge import problem as definitions
from kerneljudge.judge.problem.model import MANIFEST

STATEMENTS = ("statement.md", "statement.en.md", "statement.zh.md")


def texts_of(definition: definitions.Problem) -> dict[str, str]:
    return {
        "reference": definition.reference_source,
        "statement_en": definition.statements.get("en", ""),
        "statement_zh": definition.statements.get("zh", ""),
        "manifest": definition.files.get(MANIFEST, b"").decode(),
    }


def latest_version(db: Session, problem: Problem) -> ProblemVersion:
    query = select(ProblemVersion).filter_by(problem_id=problem.id).order_by(ProblemVersion.number.desc())
    return db.scalars(query.limit(1)).one()


def revision_of(db: Session, problem: Problem) -> str:
    return revisions.revision_of(_present(db, problem))


def require_current(db: Session, revision: str | None, problem: Problem, wanted: definitions.Problem) -> None:
    """Refuse if a version has been added, or another put to use, since the revision was read."""
    if revision and problem.id is not None:
        revisions.require_current(revision, _present(db, problem), _fields(wanted))


def _present(db: Session, problem: Problem) -> revisions.Fields:
    latest = problem_storage.definition_of(db, latest_version(db, problem))
    return {**_fields(latest), "in_use": problem.current.number if problem.current else None}


def _fields(definition: definitions.Problem) -> revisions.Fields:
    others = sorted(definition.files.keys() - {definition.reference, MANIFEST, *STATEMENTS})
    listing = "".join(f"{name} {digest_of(definition.files[name])[:10]}\n" for name in others)
    return texts_of(definition) | {"files": listing}

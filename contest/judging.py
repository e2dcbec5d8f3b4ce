"""What a worker needs from the contest, and what it hands back. Each runs inside the worker's own transaction."""

from dataclasses import dataclass, replace

import msgspec
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, load_only

from kerneljudge.contest import problem_storage
from kerneljudge.contest.evaluations import posing
from kerneljudge.contest.problems import versions
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.ranking.finals import settle_contests
from kerneljudge.contest.tables.blobs import Blob, digest_of, load_blob, verified
from kerneljudge.contest.tables.evaluations import StoredEvaluation
from kerneljudge.contest.tables.problems import Problem as StoredProblem
from kerneljudge.contest.tables.problems import ProblemVersion, VersionState
from kerneljudge.contest.tables.queue import Artifact, Job, JobKind, KnownBoard, Stage
from kerneljudge.contest.tables.submissions import Retrial, Submission
from kerneljudge.evaluation import Candidate
from kerneljudge.judge import submission as sources
from kerneljudge.judge.device import Device
from kerneljudge.judge.problem import Problem
from kerneljudge.judge.result import Flag, Mode, Result
from kerneljudge.judge.text import Text, say
from kerneljudge.judge.validation.report import ProblemReport

__all__ = [
    "Materials",
    "load_materials",
    "load_problem",
    "load_submission",
    "record_failed_check",
    "record_import",
    "record_report",
    "record_result",
    "settle_contests",
]


# All that a job needs, in one round trip.
_MATERIALS = (
    select(KnownBoard.device, StoredProblem.slug, ProblemVersion.blob, Submission.filename)
    .add_columns(Blob.digest, Blob.content.label("source"), Artifact.content.label("artifact"))
    .join_from(ProblemVersion, ProblemVersion.problem)
    .join(KnownBoard, KnownBoard.name == bindparam("board"))
    .outerjoin(Submission, Submission.id == bindparam("submission"))
    .outerjoin(Blob, Blob.digest == Submission.blob)
    .outerjoin(Artifact, Artifact.digest == bindparam("digest"))
    .where(ProblemVersion.id == bindparam("version"))
)
_OF_EVALUATION = (
    select(KnownBoard.device, StoredEvaluation.candidate, StoredEvaluation.digest, Artifact.content.label("artifact"))
    .join_from(StoredEvaluation, KnownBoard, KnownBoard.name == bindparam("board"))
    .outerjoin(Artifact, Artifact.digest == bindparam("digest"))
    .where(StoredEvaluation.job_id == bindparam("job"))
)
_SUBMISSION_AND_REPORT = (
    select(Submission, select(ProblemVersion.report).where(ProblemVersion.id == bindparam("version")).scalar_subquery())
    .where(Submission.id == bindparam("submission"))
    .options(load_only(Submission.problem_id, Submission.board, Submission.mode))
)


@dataclass(frozen=True, kw_only=True)
class Materials:
    device: Device
    problem: Problem
    # None for the check of a problem.
    submission: sources.Submission | None
    # None if it is missing or damaged: the job is then built again.
    artifact: bytes | None


def load_materials(db: Session, job: Job) -> Materials:
    if job.kind is JobKind.EVALUATION:
        return _of_evaluation(db, job)
    wanted = {"version": job.problem_version_id, "board": job.board, "submission": job.submission_id}
    row = (
        db.connection().execute(_MATERIALS, wanted | {"digest": job.artifact if job.stage is Stage.RUN else None}).one()
    )
    is_check = job.kind is JobKind.CHECK
    return Materials(
        device=row.device,
        problem=problem_storage.definition_of(db, ProblemVersion(blob=row.blob, problem=StoredProblem(slug=row.slug))),
        submission=None
        if is_check
        else sources.Submission(row.filename, verified(row.source, row.digest), job.entrant),
        artifact=_if_whole(row.artifact, job),
    )


def _of_evaluation(db: Session, job: Job) -> Materials:
    wanted = {"job": job.id, "board": job.board, "digest": job.artifact if job.stage is Stage.RUN else None}
    row = db.connection().execute(_OF_EVALUATION, wanted).one()
    candidate = Candidate.from_dict(msgspec.json.decode(verified(row.candidate, row.digest)))
    return Materials(
        device=row.device,
        problem=posing.problem_of(candidate.reference, candidate.options),
        submission=sources.Submission(candidate.filename, posing.file_of(candidate), job.entrant),
        artifact=_if_whole(row.artifact, job),
    )


def _if_whole(artifact: bytes | None, job: Job) -> bytes | None:
    return artifact if artifact and digest_of(artifact) == job.artifact else None


def load_problem(db: Session, job: Job) -> Problem:
    return problem_storage.definition_of(db, db.get_one(ProblemVersion, job.problem_version_id))


def load_submission(db: Session, job: Job) -> sources.Submission:
    submission = db.get_one(Submission, job.submission_id)
    return sources.Submission(submission.filename, load_blob(db, submission.blob), job.entrant)


def record_result(db: Session, job: Job, result: Result) -> None:
    if job.kind is JobKind.EVALUATION:
        # There is none if its author has been deleted meanwhile.
        if evaluation := db.scalar(select(StoredEvaluation).filter_by(job_id=job.id)):
            evaluation.keep(result)
        return
    wanted = {"submission": job.submission_id, "version": job.problem_version_id}
    submission, report = db.execute(_SUBMISSION_AND_REPORT, wanted).one()
    result = _with_the_check(result, ProblemReport.from_dict(report), job.board) if report else result
    if job.kind is JobKind.JUDGE:
        submission.keep(result)
        if submission.mode is Mode.RANKED and result.speedup is not None:
            updating.add(db, submission)
        else:
            updating.share_problem(db, submission.problem_id)
        return
    updating.lock_problems(db, [submission.problem_id])
    # There is none for a final measurement whose contest has been extended meanwhile.
    if retrial := db.scalar(select(Retrial).where(Retrial.job_id == job.id)):
        retrial.keep(result)
        if retrial.contest_id is not None:
            updating.rebuild(db, [submission.problem_id])


def _with_the_check(result: Result, report: ProblemReport, board: str) -> Result:
    """Adds what the version's check found. A run may not meet the weak case, and a time holds for one board only."""
    if report.only_weak:
        note = say("An organizer has published this problem although it is weak: a cheap trick would be accepted.")
        result = result.flagged(Flag.WEAK_PROBLEM, note)
    return result.with_compiled_reference(report.compiled_reference_us) if report.board == board else result


def record_report(db: Session, job: Job, report: ProblemReport) -> None:
    # The judge names a board after its device, and an operator may have given it another name.
    versions.finish_check(db, db.get_one(ProblemVersion, job.problem_version_id), replace(report, board=job.board))


def record_import(db: Session, job: Job, provisional: Problem, problem: Problem) -> None:
    """Every job of a provisional version completes it first, so that none has to wait for another."""
    version = db.get_one(ProblemVersion, job.problem_version_id, with_for_update={"key_share": True})
    if version.digest == provisional.version:
        problem_storage.replace_provisional(db, version, problem)


def record_failed_check(db: Session, job: Job, reason: Text) -> None:
    version = db.get_one(ProblemVersion, job.problem_version_id)
    version.state, version.check_failure = VersionState.REFUSED, reason

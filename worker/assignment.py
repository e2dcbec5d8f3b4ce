"""One attempt at a job: read from the database, done by the judge, and turned into what to write back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from sqlalchemy.orm import Session

from kerneljudge.contest import judging, problem_storage
from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.errors import Invalid
from kerneljudge.contest.queue import jobs
from kerneljudge.contest.tables.queue import Job, Stage
from kerneljudge.judge.backends import Backend
from kerneljudge.judge.builder import Build
from kerneljudge.judge.engine import MAX_LATE_BUILDS, BuildNeeded, Progress, too_many_builds
from kerneljudge.judge.problem.uploads import listing_script
from kerneljudge.judge.result import Result, Verdict
from kerneljudge.judge.submission import Submission
from kerneljudge.judge.text import Text, say
from kerneljudge.judge.validation import ValidationError


@dataclass(frozen=True)
class Outcome:
    # Called in the transaction that ends the lease, if the lease still holds.
    store: Callable[[Session, Job], None]
    judges_fault: bool = False

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(partial(leases.finish, result=result), result.worth_another_try)

    @classmethod
    def fault(cls, job: Job, reason: Text) -> Self:
        return cls.of(Result.of(Verdict.JUDGE_ERROR, reason, mode=job.mode))

    @classmethod
    def out_of_time(cls, seconds: float) -> Self:
        return cls(partial(leases.run_out, seconds=seconds))


HAND_BACK = Outcome(jobs.requeue)


@dataclass(frozen=True, kw_only=True)
class Assignment(judging.Materials):
    job: Job
    # None: the problem's time limit is the only one.
    seconds_allowed: float | None = None

    @classmethod
    def load(cls, db: Session, job: Job) -> Self:
        return cls(job=job, seconds_allowed=jobs.seconds_allowed(db, job), **vars(judging.load_materials(db, job)))

    def perform(self, judge: Backend, progress: Progress) -> Outcome:
        if script := listing_script(self.problem):
            return self._import(judge, script, progress)
        if self.submission is None:
            return self._check(judge, progress)
        if self.job.stage is Stage.BUILD:
            return self._build(judge, self.submission, progress)
        return self._run(judge, self.submission, progress)

    def _import(self, judge: Backend, script: bytes, progress: Progress) -> Outcome:
        progress(say("Listing the problem's cases"))
        listing = judge.list_cases(script)
        if isinstance(listing, Text):
            return Outcome(partial(leases.fail_import, reason=listing))
        try:
            problem = problem_storage.complete(self.problem, listing)
        except Invalid as refusal:
            return Outcome(partial(leases.fail_import, reason=refusal.text))
        return Outcome(partial(leases.finish_import, provisional=self.problem, problem=problem))

    def _check(self, judge: Backend, progress: Progress) -> Outcome:
        try:
            return Outcome(partial(leases.finish_check, report=judge.check_problem(self.problem, progress=progress)))
        except ValidationError as error:
            return Outcome.fault(self.job, error.text)

    def _build(self, judge: Backend, submission: Submission, progress: Progress) -> Outcome:
        requests = self.job.build_requests
        build = judge.build(self.problem, submission, device=self.device, requests=requests, progress=progress)
        if build.failure is not None:
            return Outcome.of(replace(build.failure, mode=self.job.mode))
        return Outcome(partial(leases.finish_build, artifact=build.to_bytes()))

    def _run(self, judge: Backend, submission: Submission, progress: Progress) -> Outcome:
        if self.artifact is None:
            return Outcome(partial(jobs.requeue, stage=Stage.BUILD))
        build = Build.from_bytes(self.artifact)
        try:
            return Outcome.of(judge.run(self.problem, submission, build, mode=self.job.mode, progress=progress))
        except BuildNeeded as needed:
            if len(self.job.build_requests) >= MAX_LATE_BUILDS:
                return Outcome.of(replace(too_many_builds(), mode=self.job.mode))
            return Outcome(partial(leases.build_again, request=needed.request))

"""Who runs when: what all platforms share. The reference is never timed while contestant code can run."""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from kerneljudge.judge.referee.buffer_plan import BufferPlan
from kerneljudge.judge.referee.case_run import CaseRun
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.referee.player_handle import PlayerHandle
from kerneljudge.judge.referee.scoresheet import Scoresheet
from kerneljudge.judge.referee.timing.clock import Clock
from kerneljudge.judge.referee.timing.series import FEWEST_SAMPLES
from kerneljudge.judge.referee.timing.statistics import clearly_differ
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.channel import Channel
from kerneljudge.judge.runtime.protocol import Entering, MatchJob, Progress
from kerneljudge.judge.text import say

MOST_CHECKS = 10
CHECK_SECONDS = 1.0


class Schedule(ABC):
    def __init__(self, job: MatchJob, tasks: Sequence[Task], controller: Channel, sheet: Scoresheet) -> None:
        self._job = job
        self._tasks = tasks
        self._controller = controller
        self._sheet = sheet

    @staticmethod
    @abstractmethod
    def plan(tasks: Sequence[Task]) -> BufferPlan:
        """Raises `Rejection` if the cases do not fit on the device."""

    @abstractmethod
    def run(self, submission: PlayerHandle, reference: PlayerHandle | None) -> None:
        """With no reference's player, nothing is timed."""

    def _each(self, tasks: Sequence[Task]) -> Iterator[Task]:
        for task in tasks:
            self._sheet.case = task.case
            yield task
            if len(self._tasks) > 1:
                task.release()
        self._sheet.case = None

    def _case_runs(self, submission: PlayerHandle, clock: Clock) -> Iterator[CaseRun]:
        for number, task in enumerate(self._each(self._tasks)):
            # Answered once the controller has set the output so far aside.
            self._controller.send(Entering(task.case.name))
            entered = self._controller.receive()
            text = say("Running case $number of $count", number=number + 1, count=len(self._tasks))
            self._controller.send(Progress(text))
            yield CaseRun(submission, clock, task, len(self._tasks) - number, hasty=entered.had_company)

    def _check(self, case_run: CaseRun) -> None:
        times_us = [case_run.checked_call(case_run.task.quick_draw())]
        length = case_run.series(MOST_CHECKS, CHECK_SECONDS, FEWEST_SAMPLES, case_run.task.draw_seconds)
        while not length.is_reached(times_us):
            times_us.append(case_run.checked_call(case_run.task.quick_draw()))
        self._sheet.record(case_run, [])

    def _control(self, first: Sequence[float], second: Sequence[float], share: float) -> None:
        if min(len(first), len(second)) > FEWEST_SAMPLES and clearly_differ(first, second, share):
            self._sheet.case = None
            text = say(
                "The reference did not time the same against itself ($first and $second µs), so something else is "
                "using this device. This is no fault of the submission.",
                first=f"{statistics.median(first):.1f}",
                second=f"{statistics.median(second):.1f}",
            )
            raise Rejection(Verdict.JUDGE_ERROR, text)

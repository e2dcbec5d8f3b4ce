"""Few calls: each is slow, and threads take their turns in the same order every time, so more would find no race."""

from kerneljudge.judge.platforms.cpu.schedule import CpuSchedule
from kerneljudge.judge.referee.case_run import CaseRun

# The second finds what a submission keeps from the first.
CALLS = 2


class EmulatedSchedule(CpuSchedule):
    def _check(self, case_run: CaseRun) -> None:
        for _ in range(CALLS):
            case_run.checked_call(case_run.task.draw())
        self._sheet.record(case_run, [])

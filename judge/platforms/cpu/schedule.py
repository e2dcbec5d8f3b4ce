"""On a CPU, reference and submission take turns on the same inputs, so that a changing load falls on both."""

from collections.abc import Sequence

from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.platforms.cpu.clock import CpuClock
from kerneljudge.judge.referee.buffer_plan import SPARE_HEAP_BYTES, BufferPlan, heap_offset_after
from kerneljudge.judge.referee.case_run import CaseRun
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.referee.player_handle import PlayerHandle
from kerneljudge.judge.referee.schedule import Schedule
from kerneljudge.judge.referee.timing.series import FEWEST_SAMPLES
from kerneljudge.judge.result import Mode
from kerneljudge.judge.runtime.buffer import PAGE, SharedBuffer
from kerneljudge.judge.runtime.protocol import Signal
from kerneljudge.judge.runtime.tensors import round_up

SAMPLES = {Mode.RANKED: range(31, 61), Mode.BENCHMARK: range(9, 31), Mode.PROFILE: range(9, 31)}
SERIES_SECONDS = 0.5
LONGEST_SERIES_SECONDS = 5.0
# About what the rest of a round takes, with two players to resume and to stop.
ROUND_SECONDS = 0.01
CONTROL_SHARE = 0.25


class CpuSchedule(Schedule):
    @staticmethod
    def plan(tasks: Sequence[Task]) -> BufferPlan:
        return plan_for_cpu(tasks)

    def run(self, submission: PlayerHandle, reference: PlayerHandle | None) -> None:
        clock, plan = CpuClock(), self.plan(self._tasks)
        for player in filter(None, (reference, submission)):
            if not player.model:
                player.attach(SharedBuffer.create(DeviceKind.CPU, plan.size, plan.heap_offset))
            player.load(self._job)
        for case_run in self._case_runs(submission, clock):
            if reference and case_run.task.case.timed:
                samples = self._alternate(case_run, CaseRun(reference, clock, case_run.task, len(self._tasks)))
                self._control(samples[::2], samples[1::2], CONTROL_SHARE)
                case_run.repeat_back_to_back()
                self._sheet.record(case_run, samples)
            else:
                self._check(case_run)

    def _alternate(self, case_run: CaseRun, reference: CaseRun) -> list[float]:
        draw = case_run.task.quick_draw()
        reference.checked_call(draw)
        case_run.checked_call(draw)

        allowed = SAMPLES[self._job.mode]
        # Short calls get more samples, since those cost little.
        usual = case_run.series(allowed[-1], SERIES_SECONDS, allowed[0], case_run.task.draw_seconds + ROUND_SECONDS)
        longest = case_run.series(allowed[-1], LONGEST_SERIES_SECONDS, FEWEST_SAMPLES)
        while not (usual.is_reached(case_run.samples_us) or longest.is_reached(case_run.samples_us)):
            self._round(case_run, reference)
        return reference.samples_us

    def _round(self, case_run: CaseRun, reference: CaseRun) -> None:
        draw = case_run.task.quick_draw()
        # In twos, so that the odd and the even samples, which the control compares, go first equally often.
        reference_first = len(case_run.samples_us) % 4 < 2
        for is_reference in (reference_first, not reference_first):
            if is_reference:
                reference.samples_us.append(case_run.clock.call(reference.player, draw, Signal.SERIAL).stamps.play_us)
            else:
                case_run.samples_us.append(case_run.checked_call(draw))


def plan_for_cpu(tasks: Sequence[Task]) -> BufferPlan:
    # Pages that are never touched cost nothing, so there is room for shapes that vary.
    heap_offset = heap_offset_after(4 * max(task.input_bytes for task in tasks))
    return BufferPlan(
        heap_offset + round_up(4 * max(task.output_bytes for task in tasks) + SPARE_HEAP_BYTES, PAGE), heap_offset
    )

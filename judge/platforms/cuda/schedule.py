"""A stopped process can still have kernels running, so on a GPU the reference goes before the submission, and after."""

from collections.abc import Sequence
from statistics import median

from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.platforms.cuda import GPU_JITTER_US
from kerneljudge.judge.platforms.cuda.clock import GpuClock
from kerneljudge.judge.platforms.cuda.memory import plan_for_gpu
from kerneljudge.judge.platforms.cuda.timing import SHORTEST_US, GpuTiming
from kerneljudge.judge.referee.buffer_plan import BufferPlan
from kerneljudge.judge.referee.case_run import CaseRun
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.referee.player_handle import PlayerHandle
from kerneljudge.judge.referee.schedule import Schedule
from kerneljudge.judge.referee.scoresheet import Scoresheet
from kerneljudge.judge.referee.timing.statistics import steady_median
from kerneljudge.judge.result import Mode, Verdict
from kerneljudge.judge.runtime.buffer import INPUTS, POISON, SharedBuffer
from kerneljudge.judge.runtime.channel import Channel
from kerneljudge.judge.runtime.protocol import MatchJob, Progress, Role, Signal
from kerneljudge.judge.text import say

SAMPLES = {Mode.RANKED: 56, Mode.BENCHMARK: 30, Mode.PROFILE: 30}
MOST_REFERENCE_SAMPLES = 30
CONTROL_SAMPLES = 11
CONTROL_SHARE = 0.05
CONTROL_US = 2.0
# A forward that waits for the GPU also waits for the host, whose speed varies.
CONTROL_HOST_US = 300.0
# Above this, what two contexts differ by is lost in the time.
LONGEST_EVENED_US = 500.0
MOST_EVENED_US = 3.0


class GpuSchedule(Schedule):
    def __init__(self, job: MatchJob, tasks: Sequence[Task], controller: Channel, sheet: Scoresheet) -> None:
        super().__init__(job, tasks, controller, sheet)
        self._plan = self.plan(tasks)
        self._clock = GpuClock()
        self._timing = GpuTiming(self._clock)
        self._timed = [task for task in tasks if task.case.timed]

    @staticmethod
    def plan(tasks: Sequence[Task]) -> BufferPlan:
        return plan_for_gpu(tasks)

    def run(self, submission: PlayerHandle, reference: PlayerHandle | None) -> None:
        if reference:
            self._time_and_check(submission, reference)
            return
        submission.attach(self._new_buffer())
        submission.load(self._job)
        for case_run in self._case_runs(submission, self._clock):
            self._check(case_run)

    def _time_and_check(self, submission: PlayerHandle, reference: PlayerHandle) -> None:
        wanted = SAMPLES[self._job.mode]
        self._controller.send(Progress(say("Timing the reference")))
        self._admit(reference, self._new_buffer())
        reference.load(self._job)
        before = self._time_reference(reference, self._timed, min(wanted // 2, MOST_REFERENCE_SAMPLES))
        if self._plan.buffer_each:
            self._admit(submission, self._new_buffer())
        else:
            self._control_reference(reference, before)
            reference.dismiss()
            self._admit(submission, _wiped(reference.buffer))
        reference_samples = self._even_out(submission, before, wanted)

        submission.load(self._job)
        for case_run in self._case_runs(submission, self._clock):
            if case_run.task.case.timed:
                self._timing.time(case_run, wanted)
                samples = reference_samples[case_run.task.case.name]
                _refuse_under_floor(case_run.samples_us, samples, self._timing.floor_us(case_run.task))
                case_run.repeat_back_to_back()
                self._sheet.record(case_run, samples)
                self._sheet.environment["bus_counted"] = "yes" if case_run.bus_counted else "no"
            else:
                self._check(case_run)
        if self._plan.buffer_each:
            self._control_afterwards(submission, reference, before)

    def _new_buffer(self) -> SharedBuffer:
        return _wiped(SharedBuffer.create(DeviceKind.CUDA, self._plan.size, self._plan.heap_offset))

    def _admit(self, player: PlayerHandle, buffer: SharedBuffer) -> None:
        player.attach(buffer)
        self._sheet.environment[f"{player.role}_switches_us"] = f"{self._timing.measure_switches(player):.2f}"

    def _time_reference(self, player: PlayerHandle, tasks: Sequence[Task], samples: int) -> dict[str, CaseRun]:
        case_runs = {}
        for task in self._each(tasks):
            case_runs[task.case.name] = CaseRun(player, self._clock, task, len(self._tasks))
            self._timing.time(case_runs[task.case.name], samples)
        return case_runs

    def _even_out(self, submission: PlayerHandle, before: dict[str, CaseRun], samples: int) -> dict[str, list[float]]:
        """The same work reads up to 1.5 µs apart in two contexts, even less their constants. So the submission's
        player first runs the reference on one short public case, and the two meet halfway."""
        series = {name: case_run.samples_us for name, case_run in before.items()}
        short = [
            case_run.task
            for case_run in before.values()
            if case_run.signal is Signal.EARLY
            and median(case_run.samples_us) < LONGEST_EVENED_US
            and not (case_run.task.case.hidden or case_run.task.on_device)
        ]
        # The reference may read the problem's data, which the submission's player must not have.
        if not short or self._job.data:
            return series
        submission.load(self._job, Role.REFERENCE)
        ((name, again),) = self._time_reference(submission, short[:1], samples).items()
        difference = float(steady_median(again.samples_us, GPU_JITTER_US) - steady_median(series[name], GPU_JITTER_US))
        if abs(difference) > MOST_EVENED_US:
            return series
        self._timing.shift_switches(submission, difference / 2)
        evened = {name: _shifted(samples, difference / 2) for name, samples in series.items()}
        return evened | {name: _shifted(again.samples_us, -difference / 2)}

    def _control_afterwards(
        self, submission: PlayerHandle, reference: PlayerHandle, before: dict[str, CaseRun]
    ) -> None:
        """Stopping a player is quicker than ending it. Kernels that it left running can only make the control fail."""
        submission.pause()
        try:
            self._control_reference(reference, before)
        except Rejection:
            submission.dismiss()
            self._control_reference(reference, before)

    def _control_reference(self, reference: PlayerHandle, before: dict[str, CaseRun]) -> None:
        for name, case_run in self._time_reference(reference, self._timed, CONTROL_SAMPLES).items():
            allowed_us = CONTROL_HOST_US if case_run.waits_for_device else CONTROL_US
            share = max(CONTROL_SHARE, allowed_us / median(case_run.samples_us))
            self._control(before[name].samples_us, case_run.samples_us, share)


def _shifted(samples_us: list[float], by_us: float) -> list[float]:
    return [max(SHORTEST_US, sample + by_us) for sample in samples_us]


def _wiped(buffer: SharedBuffer) -> SharedBuffer:
    """Its memory may have held the inputs of a hidden case."""
    buffer.memory[:INPUTS].zero_()
    buffer.memory[INPUTS:].fill_(POISON)
    buffer.settle()
    return buffer


def _refuse_under_floor(samples_us: list[float], reference_samples_us: list[float], floor_us: float) -> None:
    # A reference under the floor returns a view, or its problem overstates the bytes.
    if median(samples_us) < floor_us <= median(reference_samples_us):
        text = say(
            "Its time of $time µs is under the $floor µs that this GPU's memory needs for the case's bytes. "
            "Work that copy engines do outside the clock is not ranked.",
            time=f"{median(samples_us):.1f}",
            floor=f"{floor_us:.1f}",
        )
        raise Rejection(Verdict.RULE_VIOLATION, text)

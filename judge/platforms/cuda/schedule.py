"""A stopped process can still have kernels running, so on a GPU the reference goes before the submission, and after."""

import time
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from weakref import WeakKeyDictionary

from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.platforms.cuda import GPU_JITTER_US
from kerneljudge.judge.platforms.cuda.clock import GpuClock
from kerneljudge.judge.platforms.cuda.memory import plan_for_gpu
from kerneljudge.judge.platforms.cuda.timing import REFERENCE_SERIES_SECONDS, SHORTEST_US, GpuTiming, Manner, Series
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
# The control's first look. Only if that differs does it take more.
QUICK_CONTROL_SAMPLES = 7
# For this long, the reference's series serves later jobs too, if a few new samples agree with it this closely.
REMEMBERED_SECONDS = 60.0
AGREEING_SHARE, AGREEING_US = 0.003, 0.3
CONTROL_SHARE = 0.05
CONTROL_US = 2.0
# A forward that waits for the GPU also waits for the host, whose speed varies.
CONTROL_HOST_US = 300.0
# Above this, what two contexts differ by is lost in the time.
LONGEST_EVENED_US = 500.0
MOST_EVENED_US = 3.0
# One launch takes about this much longer in a slow context than in a fast one. The sum matters above both limits.
LAUNCH_APART_US = 0.15
NEGLIGIBLE_US, NEGLIGIBLE_SHARE = 1.5, 0.005

# Only of series from before a submission was loaded, with the time when they were taken.
_REMEMBERED: WeakKeyDictionary[Task, tuple[float, Series]] = WeakKeyDictionary()


class GpuSchedule(Schedule):
    def __init__(self, job: MatchJob, tasks: Sequence[Task], controller: Channel, sheet: Scoresheet) -> None:
        super().__init__(job, tasks, controller, sheet)
        self._plan = self.plan(tasks)
        self._clock = GpuClock()
        self._timing = GpuTiming(self._clock)
        # Whether the reference's player has stayed from an earlier job, and its switches are still those of then.
        self._resident = False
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
        reference_wanted = min(wanted // 2, MOST_REFERENCE_SAMPLES)
        self._controller.send(Progress(say("Timing the reference")))
        self._resident = reference.model is not None
        if not self._resident:
            self._admit(reference, self._new_buffer())
        reference.load(self._job)
        remembered = self._recall(reference_wanted)
        # The submission's player times this one afresh.
        evened = self._case_to_even_out(remembered)
        before = {
            task: remembered[task]
            if task is evened
            else self._time_before(reference, task, remembered, reference_wanted)
            for task in self._each(self._timed)
        }
        if self._plan.buffer_each:
            self._admit(submission, self._new_buffer())
        else:
            self._control_reference(reference, before, QUICK_CONTROL_SAMPLES)
            reference.dismiss()
            self._admit(submission, _wiped(vars(reference).pop("buffer")))
        reference_samples = self._even_out(submission, before, reference_wanted)
        if reference_samples is None:
            if evened and self._plan.buffer_each:
                before[evened] = self._time_before(reference, evened, {}, reference_wanted)
            reference_samples = {task: series.samples_us for task, series in before.items()}
        reference_samples |= self._in_the_same_context(submission, before, reference_wanted)

        submission.load(self._job)
        for case_run in self._case_runs(submission, self._clock):
            if case_run.task.case.timed:
                self._timing.time(case_run, wanted)
                samples = reference_samples[case_run.task]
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
        self._measure_switches(player)

    def _measure_switches(self, player: PlayerHandle) -> None:
        self._sheet.environment[f"{player.role}_switches_us"] = f"{self._timing.measure_switches(player):.2f}"

    def _recall(self, wanted: int) -> dict[Task, Series]:
        remembered = {}
        for task in self._timed:
            taken, series = _REMEMBERED.get(task, (0.0, None))
            if series and time.monotonic() - taken < REMEMBERED_SECONDS and _is_whole(series, wanted):
                remembered[task] = series
                self._timing.recall(task, series)
        return remembered

    def _time_before(self, player: PlayerHandle, task: Task, remembered: dict[Task, Series], wanted: int) -> Series:
        if self._resident:
            self._resident = False
            self._measure_switches(player)
        if old := remembered.get(task):
            new = self._time_reference(player, task, CONTROL_SAMPLES, old.manner)
            if abs(_typical(new) - _typical(old)) <= max(AGREEING_US, AGREEING_SHARE * _typical(old)):
                return replace(old, samples_us=[*new.samples_us, *old.samples_us])
        series = self._time_reference(player, task, wanted, old.manner if old else None)
        _REMEMBERED[task] = time.monotonic(), series
        self._timing.recall(task, series)
        return series

    def _time_reference(self, player: PlayerHandle, task: Task, samples: int, manner: Manner | None) -> Series:
        return self._timing.time(CaseRun(player, self._clock, task, len(self._tasks)), samples, manner)

    def _case_to_even_out(self, before: dict[Task, Series]) -> Task | None:
        for task, series in before.items():
            short = series.manner.signal is Signal.EARLY and median(series.samples_us) < LONGEST_EVENED_US
            if short and self._is_open(task) and not _has_many_launches(task, series):
                return task
        return None

    def _is_open(self, task: Task) -> bool:
        """Whether the reference may run it in the submission's player, which keeps whatever it has seen."""
        return not (task.case.hidden or task.on_device or self._job.data)

    def _in_the_same_context(
        self, submission: PlayerHandle, before: dict[Task, Series], samples: int
    ) -> dict[Task, list[float]]:
        """Many short kernels read up to 8% apart in two contexts, so they are timed where the submission will be."""
        again = {}
        tasks = [task for task, series in before.items() if self._is_open(task) and _has_many_launches(task, series)]
        for task in self._each(tasks):
            submission.load(self._job, Role.REFERENCE)
            again[task] = self._time_reference(submission, task, samples, before[task].manner)
            self._timing.recall(task, again[task])
        return {task: series.samples_us for task, series in again.items()}

    def _even_out(
        self, submission: PlayerHandle, before: dict[Task, Series], samples: int
    ) -> dict[Task, list[float]] | None:
        """The same work reads up to 1.5 µs apart in two contexts, even less their constants. So the submission's
        player first runs the reference on one short public case, and the two meet halfway."""
        if not (short := self._case_to_even_out(before)):
            return None
        submission.load(self._job, Role.REFERENCE)
        (again,) = (
            self._time_reference(submission, task, samples, before[task].manner) for task in self._each([short])
        )
        difference = _typical(again) - _typical(before[short])
        if abs(difference) > MOST_EVENED_US:
            return None
        self._timing.shift_switches(submission, difference / 2)
        evened = {task: _shifted(series.samples_us, difference / 2) for task, series in before.items()}
        return evened | {short: _shifted(again.samples_us, -difference / 2)}

    def _control_afterwards(
        self, submission: PlayerHandle, reference: PlayerHandle, before: dict[Task, Series]
    ) -> None:
        """Stopping a player is quicker than ending it. Kernels that it left running can only make the control fail."""
        submission.pause()
        try:
            self._control_reference(reference, before, QUICK_CONTROL_SAMPLES)
        except Rejection:
            submission.dismiss()
            self._control_reference(reference, before, CONTROL_SAMPLES)

    def _control_reference(self, reference: PlayerHandle, before: dict[Task, Series], samples: int) -> None:
        for task in self._each(self._timed):
            again = self._time_reference(reference, task, samples, before[task].manner)
            allowed_us = CONTROL_HOST_US if again.waits_for_device else CONTROL_US
            share = max(CONTROL_SHARE, allowed_us / median(again.samples_us))
            self._control(before[task].samples_us, again.samples_us, share)


def _typical(series: Series) -> float:
    return float(steady_median(series.samples_us, GPU_JITTER_US))


def _has_many_launches(task: Task, series: Series) -> bool:
    """One operator, such as a GRU, can fill the launch queue. The call then waits for the device."""
    apart_us = task.operator_count * LAUNCH_APART_US
    return series.waits_for_device or apart_us > max(NEGLIGIBLE_US, NEGLIGIBLE_SHARE * median(series.samples_us))


def _is_whole(series: Series, wanted: int) -> bool:
    """One from a mode with fewer samples is not, unless its calls are so long that it would end there anyway."""
    return len(series.samples_us) >= wanted or sum(series.samples_us) / 1e6 >= 0.9 * REFERENCE_SERIES_SECONDS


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

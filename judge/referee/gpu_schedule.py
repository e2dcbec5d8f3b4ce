"""A stopped process can still have kernels running, so on a GPU the reference goes before the submission, and after."""

from collections.abc import Sequence
from statistics import median

from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.match.block import INPUTS, POISON, Block
from kerneljudge.judge.match.channel import Channel
from kerneljudge.judge.match.protocol import Job, Progress, Role, Signal
from kerneljudge.judge.referee.gpu_clock import GpuClock
from kerneljudge.judge.referee.gpu_timing import SHORTEST_US, GpuTiming
from kerneljudge.judge.referee.memory import plan_for_gpu
from kerneljudge.judge.referee.rejection import Rejection
from kerneljudge.judge.referee.schedule import Schedule
from kerneljudge.judge.referee.scoresheet import Scoresheet
from kerneljudge.judge.referee.seat import Seat
from kerneljudge.judge.referee.statistics import GPU_JITTER_US, steady_median
from kerneljudge.judge.referee.stint import Stint
from kerneljudge.judge.referee.task import Task
from kerneljudge.judge.result import Mode, Verdict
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
    def __init__(self, job: Job, tasks: Sequence[Task], host: Channel, sheet: Scoresheet) -> None:
        super().__init__(job, tasks, host, sheet)
        self._plan = plan_for_gpu(tasks)
        self._clock = GpuClock()
        self._timing = GpuTiming(self._clock)
        self._timed = [task for task in tasks if task.case.timed]

    def run(self, submission: Seat, reference: Seat | None) -> None:
        if reference:
            self._time_and_check(submission, reference)
            return
        submission.attach(self._new_block())
        submission.load(self._job)
        for stint in self._stints(submission, self._clock):
            self._check(stint)

    def _time_and_check(self, submission: Seat, reference: Seat) -> None:
        wanted = SAMPLES[self._job.mode]
        self._host.send(Progress(say("Timing the reference")))
        self._admit(reference, self._new_block())
        reference.load(self._job)
        before = self._time_reference(reference, self._timed, min(wanted // 2, MOST_REFERENCE_SAMPLES))
        if self._plan.block_each:
            self._admit(submission, self._new_block())
        else:
            self._control_reference(reference, before)
            reference.dismiss()
            self._admit(submission, _wiped(reference.block))
        reference_samples = self._even_out(submission, before, wanted)

        submission.load(self._job)
        for stint in self._stints(submission, self._clock):
            if stint.task.case.timed:
                self._timing.time(stint, wanted)
                samples = reference_samples[stint.task.case.name]
                _refuse_under_floor(stint.samples_us, samples, self._timing.floor_us(stint.task))
                stint.repeat_back_to_back()
                self._sheet.record(stint, samples)
                self._sheet.environment["bus_counted"] = "yes" if stint.bus_counted else "no"
            else:
                self._check(stint)
        if self._plan.block_each:
            self._control_afterwards(submission, reference, before)

    def _new_block(self) -> Block:
        return _wiped(Block.create(DeviceKind.CUDA, self._plan.size, self._plan.heap_offset))

    def _admit(self, seat: Seat, block: Block) -> None:
        seat.attach(block)
        self._sheet.environment[f"{seat.role}_switches_us"] = f"{self._timing.measure_switches(seat):.2f}"

    def _time_reference(self, seat: Seat, tasks: Sequence[Task], samples: int) -> dict[str, Stint]:
        stints = {}
        for task in self._each(tasks):
            stints[task.case.name] = Stint(seat, self._clock, task, len(self._tasks))
            self._timing.time(stints[task.case.name], samples)
        return stints

    def _even_out(self, submission: Seat, before: dict[str, Stint], samples: int) -> dict[str, list[float]]:
        """The same work reads up to 1.5 µs apart in two contexts, even less their constants. So the submission's
        player first runs the reference on one short public case, and the two meet halfway."""
        series = {name: stint.samples_us for name, stint in before.items()}
        short = [
            stint.task
            for stint in before.values()
            if stint.signal is Signal.EARLY
            and median(stint.samples_us) < LONGEST_EVENED_US
            and not (stint.task.case.hidden or stint.task.on_device)
        ]
        if not short:
            return series
        submission.load(self._job, Role.REFERENCE)
        ((name, again),) = self._time_reference(submission, short[:1], samples).items()
        difference = float(steady_median(again.samples_us, GPU_JITTER_US) - steady_median(series[name], GPU_JITTER_US))
        if abs(difference) > MOST_EVENED_US:
            return series
        self._timing.shift_switches(submission, difference / 2)
        evened = {name: _shifted(samples, difference / 2) for name, samples in series.items()}
        return evened | {name: _shifted(again.samples_us, -difference / 2)}

    def _control_afterwards(self, submission: Seat, reference: Seat, before: dict[str, Stint]) -> None:
        """Stopping a player is quicker than ending it. Kernels that it left running can only make the control fail."""
        submission.pause()
        try:
            self._control_reference(reference, before)
        except Rejection:
            submission.dismiss()
            self._control_reference(reference, before)

    def _control_reference(self, reference: Seat, before: dict[str, Stint]) -> None:
        for name, stint in self._time_reference(reference, self._timed, CONTROL_SAMPLES).items():
            allowed_us = CONTROL_HOST_US if stint.waits_for_device else CONTROL_US
            share = max(CONTROL_SHARE, allowed_us / median(stint.samples_us))
            self._control(before[name].samples_us, stint.samples_us, share)


def _shifted(samples_us: list[float], by_us: float) -> list[float]:
    return [max(SHORTEST_US, sample + by_us) for sample in samples_us]


def _wiped(block: Block) -> Block:
    """Its memory may have held the inputs of a hidden case."""
    block.memory[:INPUTS].zero_()
    block.memory[INPUTS:].fill_(POISON)
    block.settle()
    return block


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

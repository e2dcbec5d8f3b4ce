"""Timing on a GPU: which signal a player gets, and what each sample is charged."""

import math
import operator
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from kerneljudge.judge.platforms.cuda import driver_api
from kerneljudge.judge.platforms.cuda.clock import QUEUEING_SECONDS, GpuClock
from kerneljudge.judge.platforms.cuda.host_offload import penalty_us, sent_between
from kerneljudge.judge.platforms.cuda.throttling import Throttle
from kerneljudge.judge.referee.case_run import CaseRun
from kerneljudge.judge.referee.checking.perturbation import explained_by_rounding
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Draw, Task
from kerneljudge.judge.referee.player_handle import PlayerHandle
from kerneljudge.judge.referee.timing.clock import Stamps
from kerneljudge.judge.referee.timing.series import SeriesLength
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.protocol import Role, Signal, TensorPlace
from kerneljudge.judge.text import say

EMPTY_CALLS = 20
# A wipe slows the flush by 9% on an H200, and all its memory takes 0.2 s. A change that outlasts this is no wipe.
QUIET_FLUSH_FACTOR, WIPING_SECONDS = 1.04, 2.0
WARM_CALLS = 2
TRIAL_CALLS = 2
CONFIRMING_CALLS = 4
# A series of long calls ends once it has had this much on the clock, and this many calls. Half of a submission's
# calls must be lucky to forge a median. The reference is trusted, and its long calls hardly vary.
SERIES_SECONDS, FEWEST_WANTED = 0.1, 13
REFERENCE_SERIES_SECONDS, REFERENCE_FEWEST_WANTED = 0.05, 5
# After a time slice of 2 ms the GPU goes back to the referee, whether or not the player is done. This is well short of
# that, and long enough that the late signal adds under 0.5%.
LONGEST_EARLY_US = 1400.0
# Two switches never take less. Under MPS there are none.
SHORTEST_SWITCHES_US = 15.0
# What an empty kernel takes. The clock cannot tell shorter times apart, and a speedup must not divide by zero.
SHORTEST_US = 1.0


@dataclass(frozen=True)
class Manner:
    """What a program's trial calls have shown."""

    signal: Signal
    patience: float
    # Of a whole call, from reveal to capture.
    seconds: float


@dataclass(frozen=True)
class Series:
    manner: Manner
    samples_us: list[float]
    # The median reveal and capture.
    typical: Stamps
    waits_for_device: bool


class GpuTiming:
    # Over all jobs of this referee. A new referee takes longer to start than a wipe lasts.
    quiet_flush_us: ClassVar[float] = math.inf
    throttle: ClassVar[Throttle] = Throttle()

    def __init__(self, clock: GpuClock) -> None:
        self._clock = clock
        # A GPU that shares the host's memory may report none, and then has no floor.
        self._peak = driver_api.peak_bytes_per_second() or math.inf
        self._references: dict[str, Series] = {}

    def measure_switches(self, player: PlayerHandle) -> float:
        """Each context has its own constant, measured while the player has run no code of a contestant."""
        assert player.model is not Role.SUBMISSION
        # With the early signal, the smaller of the two. Else a cheat would ask for late and signal early.
        switches_us = statistics.median(stamps.play_us for stamps in self._quiet_empty_calls(player)) - SHORTEST_US
        if switches_us < SHORTEST_SWITCHES_US:
            text = say("This GPU runs several contexts at once, as under MPS, so its clock cannot be trusted.")
            raise Rejection(Verdict.JUDGE_ERROR, text)
        player.switches_us = switches_us
        # The card is idle now, so this undoes a low rate that an earlier submission has kept it at.
        self.throttle.observe(self._clock.megahertz())
        return switches_us

    def _quiet_empty_calls(self, player: PlayerHandle) -> list[Stamps]:
        """The driver wipes what an earlier process has freed. Meanwhile the switches and the reference read long, so
        one submission could favour the next. The flush is slower then too, which tells when it is over."""
        deadline = time.monotonic() + WIPING_SECONDS
        while True:
            calls = [self._clock.empty_stamps(player) for _ in range(EMPTY_CALLS)]
            flush_us = statistics.median(stamps.reveal_us for stamps in calls)
            if flush_us < GpuTiming.quiet_flush_us or time.monotonic() > deadline:
                GpuTiming.quiet_flush_us = flush_us
            if flush_us <= QUIET_FLUSH_FACTOR * GpuTiming.quiet_flush_us:
                return calls

    def shift_switches(self, player: PlayerHandle, by_us: float) -> None:
        player.switches_us += by_us

    def recall(self, task: Task, reference: Series) -> None:
        """Makes this the reference's series on that case, in place of the first that `time` took."""
        self._references[task.case.name] = reference

    def time(self, case_run: CaseRun, most_samples: int, manner: Manner | None = None) -> Series:
        """The first run on a case must be the reference's: it shows how long reveal and capture take.

        A `manner` from an earlier run of the same program saves the trial calls.
        """
        player, name = case_run.player, case_run.task.case.name
        for _ in range(1 if manner else WARM_CALLS):
            case_run.checked_call(case_run.task.quick_draw())
        try:
            manner, series = self._whole_series(case_run, most_samples, manner or self._choose_manner(case_run))
        except Rejection as rejection:
            rejection.withdraw = player.free_waits if player.skipped_waits else None
            raise
        typical = Stamps(
            reveal_us=statistics.median(stamps.reveal_us for stamps in series),
            capture_us=statistics.median(stamps.capture_us for stamps in series),
        )
        undisturbed = self._references[name].typical if name in self._references else typical
        times_us = [self._charge(stamps, undisturbed, case_run) for stamps in series]
        penalties_us = [
            self._penalty(stamps, time_us, case_run) for stamps, time_us in zip(series, times_us, strict=True)
        ]
        case_run.samples_us = list(map(operator.add, times_us, penalties_us))
        case_run.penalty_us = statistics.median(penalties_us)
        case_run.bus_counted = all(stamps.sent_bytes for stamps in series)
        case_run.waits_for_device = sum(not stamps.queued for stamps in series) > len(series) / 2
        timed = Series(manner, case_run.samples_us, typical, case_run.waits_for_device)
        self._references.setdefault(name, timed)
        return timed

    def floor_us(self, task: Task) -> float:
        """No call can be faster: L2 is cold, so all but the output that stays in it must cross the memory bus."""
        moved = (task.case.bytes or task.output_bytes) - min(task.output_bytes, self._clock.cache_bytes)
        return max(moved, 0) / self._peak * 1e6

    def _choose_manner(self, case_run: CaseRun) -> Manner:
        self._clock.patience = min(QUEUEING_SECONDS, 0.02 + 2 * case_run.call_seconds)
        self._clock.on_trial = True
        trials = [self._trial(case_run) for _ in range(TRIAL_CALLS)]
        self._clock.on_trial = False
        right = [trial for trial in trials if isinstance(trial, Stamps)]
        if len(right) < len(trials):
            _suspect_free_waits(case_run)
            # The warm calls were right, and they start after the reveal, so some of it may not wait at the gate.
            # Then it is wrong there again. If not, it was just wrong.
            wrong = [trial for trial in trials if isinstance(trial, Rejection)]
            if wrong and all(isinstance(self._trial(case_run), Stamps) for _ in range(CONFIRMING_CALLS)):
                raise wrong[0]
            return Manner(Signal.SERIAL, 0.0, 0.0)
        seconds = min(stamps.reveal_us + stamps.play_us + stamps.capture_us for stamps in right) / 1e6
        if not any(stamps.queued for stamps in right):
            # Every call will wait this long, and a warm call may still have been compiling.
            before = case_run.call_seconds
            case_run.checked_call(case_run.task.quick_draw())
            return Manner(Signal.LATE, min(QUEUEING_SECONDS, before, case_run.call_seconds), seconds)
        short = min(stamps.play_us for stamps in right) - case_run.player.switches_us < LONGEST_EARLY_US
        return Manner(Signal.EARLY if short else Signal.LATE, QUEUEING_SECONDS, seconds)

    def _trial(self, case_run: CaseRun) -> Stamps | Rejection | None:
        draw = case_run.task.quick_draw()
        sample = self._clock.call(case_run.player, draw, Signal.LATE)
        case_run.refund(sample.stamps.play_us)
        case_run.waiting_lines = sample.waited_at or case_run.waiting_lines
        if case_run.accepts(sample.outputs, draw):
            return sample.stamps
        places = sample.places
        del sample
        return self._still_wrong(case_run, draw, places)

    def _still_wrong(self, case_run: CaseRun, draw: Draw, places: Sequence[TensorPlace]) -> Rejection | None:
        """None if the output was only captured too soon."""
        outputs = self._clock.capture_again(case_run.player, draw, places)
        right = case_run.task.passes(outputs, draw) or explained_by_rounding(case_run.task, outputs, draw)
        return None if right else case_run.rejection(outputs, draw)

    def _whole_series(self, case_run: CaseRun, most: int, manner: Manner) -> tuple[Manner, list[Stamps]]:
        """A player can make a series start again, to be rid of an unlucky call. So each new try is twice as long."""
        tries, seconds, fewest = 1, SERIES_SECONDS, FEWEST_WANTED
        if case_run.player.model is Role.REFERENCE:
            seconds, fewest = REFERENCE_SERIES_SECONDS, REFERENCE_FEWEST_WANTED
        self._clock.patience, self._clock.expected_seconds = manner.patience, manner.seconds
        case_run.signal = manner.signal
        while True:
            length = case_run.series(most * tries, seconds * tries, fewest * tries)
            if series := self._series(case_run, length):
                return replace(manner, signal=case_run.signal), series
            if case_run.signal is Signal.LATE:
                _suspect_free_waits(case_run)
            case_run.signal, tries = Signal.LATE if case_run.signal is Signal.EARLY else Signal.SERIAL, 2 * tries

    def _series(self, case_run: CaseRun, length: SeriesLength) -> list[Stamps] | None:
        """None if the signal came too soon for this program."""
        series: list[Stamps] = []
        times_us: list[float] = []
        # Before each call the referee runs the reference, for the expected output.
        reference = self._references.get(case_run.task.case.name)
        busy_seconds = reference_seconds = min(reference.samples_us) / 1e6 if reference else case_run.call_seconds
        while not length.is_reached(times_us):
            if (stamps := self._sample(case_run, busy_seconds)) is None:
                return None
            series.append(stamps)
            times_us.append(stamps.play_us - case_run.player.switches_us)
            busy_seconds = reference_seconds + times_us[-1] / 1e6
        return series

    def _sample(self, case_run: CaseRun, busy_seconds: float) -> Stamps | None:
        # Around long calls the reference is treated as a submission is, since the pauses between calls cool the GPU.
        quick = case_run.player.model is Role.REFERENCE and case_run.signal is Signal.EARLY
        draw = case_run.task.quick_draw()
        self.throttle.rest(self._clock.megahertz, busy_seconds)
        # In the submission's player the reference's calls start as watched ones do, so that the two series are alike.
        watched = not quick or case_run.player.role is Role.SUBMISSION
        sample = self._clock.call(case_run.player, draw, case_run.signal, watched)
        case_run.refund(sample.stamps.play_us)
        stamps, counted = sample.stamps, None if quick else sample.counted
        if counted:
            case_run.player.start_count()
        right = case_run.accepts(sample.outputs, draw)
        if counted:
            stamps = replace(stamps, sent_bytes=sent_between(counted, case_run.player.finish_count(), stamps))
        if right:
            unsafe = case_run.signal is Signal.EARLY and not (stamps.queued and self._switched(stamps, case_run))
            return None if unsafe else stamps
        if case_run.signal is Signal.SERIAL:
            raise case_run.rejection(sample.outputs, draw)
        places = sample.places
        del sample
        if rejection := self._still_wrong(case_run, draw, places):
            raise rejection
        return None

    def _switched(self, stamps: Stamps, case_run: CaseRun) -> bool:
        return stamps.play_us > 0.95 * case_run.player.switches_us - 2

    def _penalty(self, stamps: Stamps, time_us: float, case_run: CaseRun) -> float:
        """The reference is trusted, so the host gains it nothing."""
        if case_run.player.model is Role.REFERENCE:
            return 0.0
        reference = self._references[case_run.task.case.name]
        if reference.waits_for_device:
            return penalty_us(stamps, time_us, case_run.player.switches_us, statistics.median(reference.samples_us))
        return penalty_us(stamps, time_us, case_run.player.switches_us, math.inf)

    def _charge(self, stamps: Stamps, undisturbed: Stamps, case_run: CaseRun) -> float:
        switches_us = case_run.player.switches_us
        if self._switched(stamps, case_run):
            charged = stamps.play_us - switches_us
        else:
            # No kernel of the player ran, so copy engines read and wrote the whole output.
            charged = max(stamps.play_us, 2 * case_run.task.output_bytes / self._peak * 1e6)
        # A reveal or a capture that outlasts a time slice lets the player work unseen, but only after a switch.
        gaps = (stamps.reveal_us - undisturbed.reveal_us, stamps.capture_us - undisturbed.capture_us)
        return max(SHORTEST_US, charged + sum(gap for gap in gaps if gap > switches_us / 2))


def _suspect_free_waits(case_run: CaseRun) -> None:
    """Real waits cost less than the serial signal, so they are tried first."""
    if case_run.player.skipped_waits:
        raise case_run.player.blame(Verdict.WRONG_ANSWER, say("It needs its waits for the GPU."))

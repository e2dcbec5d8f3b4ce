"""Timing on a GPU: which signal a player gets, and what each sample is charged."""

import math
import operator
import statistics
import time
from collections.abc import Sequence
from dataclasses import replace

from kerneljudge.judge.platforms.cuda import driver_api
from kerneljudge.judge.platforms.cuda.clock import QUEUEING_SECONDS, GpuClock
from kerneljudge.judge.platforms.cuda.host_offload import SMALL_STEP_US, penalty_us, sent_between
from kerneljudge.judge.referee.case_run import CaseRun
from kerneljudge.judge.referee.checking.perturbation import explained_by_rounding
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Draw, Task
from kerneljudge.judge.referee.player_handle import PlayerHandle
from kerneljudge.judge.referee.timing.clock import Stamps
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.protocol import Role, Signal, TensorPlace
from kerneljudge.judge.text import say

EMPTY_CALLS = 20
WARM_CALLS = 2
TRIAL_CALLS = 2
CONFIRMING_CALLS = 4
SERIES_SECONDS = 1.0
FEWEST_WANTED = 9
# Half of the time slice, after which the GPU goes back to the referee whether or not the player is done.
LONGEST_EARLY_US = 1000.0
# Two switches never take less. Under MPS there are none.
SHORTEST_SWITCHES_US = 15.0
# The clock cannot tell shorter times apart, and a speedup must not divide by zero.
SHORTEST_US = 1.0


class GpuTiming:
    def __init__(self, clock: GpuClock) -> None:
        self._clock = clock
        # A GPU that shares the host's memory may report none, and then has no floor.
        self._peak = driver_api.peak_bytes_per_second() or math.inf
        self._switches_us: dict[Role, float] = {}
        self._undisturbed: dict[str, Stamps] = {}
        self._reference_us: dict[str, float] = {}

    def measure_switches(self, player: PlayerHandle) -> float:
        """Each context has its own constant, measured while the player has run only the code of the judge."""
        assert player.model is None
        # With the early signal, the smaller of the two. Else a cheat would ask for late and signal early.
        switches_us = statistics.median(self._clock.empty_call(player) for _ in range(EMPTY_CALLS))
        if switches_us < SHORTEST_SWITCHES_US:
            text = say("This GPU runs several contexts at once, as under MPS, so its clock cannot be trusted.")
            raise Rejection(Verdict.JUDGE_ERROR, text)
        self._switches_us[player.role] = switches_us
        return switches_us

    def shift_switches(self, player: PlayerHandle, by_us: float) -> None:
        self._switches_us[player.role] += by_us

    def time(self, case_run: CaseRun, most_samples: int) -> None:
        """The first run on a case must be the reference's: it shows how long reveal and capture take."""
        for _ in range(WARM_CALLS):
            started = time.monotonic()
            case_run.checked_call(case_run.task.draw())
        wanted = max(FEWEST_WANTED, min(most_samples, int(SERIES_SECONDS / (time.monotonic() - started))))
        case_run.signal = self._choose_signal(case_run)
        count = case_run.affordable(wanted)
        while (series := self._series(case_run, count)) is None:
            case_run.signal = Signal.LATE if case_run.signal is Signal.EARLY else Signal.SERIAL
        typical = Stamps(
            reveal_us=statistics.median(stamps.reveal_us for stamps in series),
            capture_us=statistics.median(stamps.capture_us for stamps in series),
        )
        undisturbed = self._undisturbed.setdefault(case_run.task.case.name, typical)
        times_us = [self._charge(stamps, undisturbed, case_run) for stamps in series]
        penalties_us = [
            self._penalty(stamps, time_us, case_run) for stamps, time_us in zip(series, times_us, strict=True)
        ]
        case_run.samples_us = list(map(operator.add, times_us, penalties_us))
        case_run.penalty_us = statistics.median(penalties_us)
        case_run.bus_counted = all(stamps.sent_bytes for stamps in series)
        self._reference_us.setdefault(case_run.task.case.name, statistics.median(case_run.samples_us))

    def floor_us(self, task: Task) -> float:
        """No call can be faster: L2 is cold, so all but the output that stays in it must cross the memory bus."""
        moved = (task.case.bytes or task.output_bytes) - min(task.output_bytes, self._clock.cache_bytes)
        return max(moved, 0) / self._peak * 1e6

    def _choose_signal(self, case_run: CaseRun) -> Signal:
        self._clock.patience = min(QUEUEING_SECONDS, 0.02 + 2 * case_run.call_seconds)
        trials = [self._trial(case_run) for _ in range(TRIAL_CALLS)]
        right = [trial for trial in trials if isinstance(trial, Stamps)]
        if len(right) < len(trials):
            # The warm calls were right, and they start after the reveal, so some of it may not wait at the gate.
            # Then it is wrong there again. If not, it was just wrong.
            wrong = [trial for trial in trials if isinstance(trial, Rejection)]
            if wrong and all(isinstance(self._trial(case_run), Stamps) for _ in range(CONFIRMING_CALLS)):
                raise wrong[0]
            return Signal.SERIAL
        if not any(stamps.queued for stamps in right):
            case_run.waits_for_device = True
            self._clock.patience = min(QUEUEING_SECONDS, case_run.call_seconds)
            return Signal.LATE
        self._clock.patience = QUEUEING_SECONDS
        short = min(stamps.play_us for stamps in right) - self._switches_us[case_run.player.role] < LONGEST_EARLY_US
        return Signal.EARLY if short else Signal.LATE

    def _trial(self, case_run: CaseRun) -> Stamps | Rejection | None:
        draw = case_run.task.draw()
        sample = self._clock.call(case_run.player, draw, Signal.LATE)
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

    def _series(self, case_run: CaseRun, count: int) -> list[Stamps] | None:
        """None if the signal came too soon for this program."""
        series = []
        for _ in range(count):
            if (stamps := self._sample(case_run)) is None:
                return None
            series.append(stamps)
        return series

    def _sample(self, case_run: CaseRun) -> Stamps | None:
        # Around long calls the reference gets the same checks as a submission, since they heat the GPU.
        quick = case_run.player.model is Role.REFERENCE and case_run.signal is Signal.EARLY
        draw = case_run.task.quick_draw() if quick else case_run.task.draw()
        # In the submission's player the reference's calls start as watched ones do, so that the two series are alike.
        watched = not quick or case_run.player.role is Role.SUBMISSION
        sample = self._clock.call(case_run.player, draw, case_run.signal, watched)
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
        return stamps.play_us > 0.95 * self._switches_us[case_run.player.role] - 2

    def _penalty(self, stamps: Stamps, time_us: float, case_run: CaseRun) -> float:
        doubted = case_run.player.model is Role.SUBMISSION and stamps.small_input
        reference_us = self._reference_us[case_run.task.case.name] if doubted else None
        penalty = penalty_us(stamps, time_us, self._switches_us[case_run.player.role], reference_us)
        return penalty if stamps.queued else max(penalty, SMALL_STEP_US)

    def _charge(self, stamps: Stamps, undisturbed: Stamps, case_run: CaseRun) -> float:
        switches_us = self._switches_us[case_run.player.role]
        if self._switched(stamps, case_run):
            charged = stamps.play_us - switches_us
        else:
            # No kernel of the player ran, so copy engines read and wrote the whole output.
            charged = max(stamps.play_us, 2 * case_run.task.output_bytes / self._peak * 1e6)
        # A reveal or a capture that outlasts a time slice lets the player work unseen, but only after a switch.
        gaps = (stamps.reveal_us - undisturbed.reveal_us, stamps.capture_us - undisturbed.capture_us)
        return max(SHORTEST_US, charged + sum(gap for gap in gaps if gap > switches_us / 2))

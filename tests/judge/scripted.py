"""Stand-ins for a GPU and its players, under the referee's real schedule, timing, check and scoresheet.

A test says how each program behaves, and reads the result. Only this file knows the referee's own names.
"""

import contextlib
import importlib.util
import math
import sys
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from types import ModuleType, SimpleNamespace
from unittest.mock import MagicMock, patch

import torch

from kerneljudge.judge import DeviceKind, Mode
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.judge.problem.model import Case
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.referee.player_handle import PlayerHandle
from kerneljudge.judge.referee.scoresheet import Scoresheet
from kerneljudge.judge.referee.soundness.survey import survey
from kerneljudge.judge.referee.timing.clock import Sample, Stamps
from kerneljudge.judge.runtime.protocol import Counted, Repeated, Role, Signal


@contextlib.contextmanager
def cuda_bindings():
    """Lets the judge's GPU code be imported beside torch's CPU build, which comes without them."""
    names = () if importlib.util.find_spec("cuda") else ("cuda", "cuda.bindings")
    sys.modules.update({name: MagicMock() for name in names})
    try:
        yield
    finally:
        for name in names:
            del sys.modules[name]


with cuda_bindings():
    from kerneljudge.judge.platforms.cuda import driver_api, schedule
    from kerneljudge.judge.platforms.cuda.throttling import Throttle

SWITCHES_US = 280.0
REVEAL_US, CAPTURE_US = 80.0, 10.0
# What a signal after the work adds to a call.
LATE_US, EMPTY_KERNEL_US = 5.0, 1.0
OUTPUT_BYTES = 4096
PEAK_MEGAHERTZ, THROTTLED_SHARE = 1980.0, 0.9
SIGNALS = (Signal.EARLY, Signal.LATE, Signal.SERIAL)
REFERENCE = f"""
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        for _ in range(OPERATORS):
            x = x.view(-1).neg()
        return x
def get_inputs(): return [torch.randn({OUTPUT_BYTES // 4})]
def get_init_inputs(): return []
"""


@dataclass(frozen=True)
class Program:
    """Its calls are counted from 1."""

    us: float = 100.0
    # What a call takes at least on the host's clock, and so of the time limit.
    seconds: float = 0.001
    # With an earlier signal, its output is not yet written when it is captured.
    needs: str = "early"
    needs_from_call: int = 1
    # It starts before its input is there, unless `forward` itself starts after that.
    ignores_the_gate: bool = False
    wrong_calls: Collection[int] = ()
    # In these, `forward` waits for the GPU.
    waiting_calls: Collection[int] = ()
    # Without one, copy engines do the work and the GPU never switches to the player.
    runs_a_kernel: bool = True
    sent_bytes: int = 1000
    longer_reveal_us: float = 0.0
    longer_capture_us: float = 0.0
    # Seconds that it sleeps, outside the clock, in these calls.
    sleeps: Mapping[int, float] = field(default_factory=dict)
    # It calls a function that only waits for the GPU, and may need that to be a real wait.
    synchronizes: bool = False
    needs_real_waits_from_call: float = math.inf
    # Its queue holds a callback, so the call does not end while its process is stopped.
    calls_back: bool = False
    # After each of its calls, and after each of the referee's runs of a reference, the card is slow for this long.
    throttles_seconds: float = 0.0
    # Of a reference.
    operators: int = 1


USUAL, ONE_CASE = Program(), (Case(),)


@dataclass(frozen=True)
class Call:
    player: str
    model: str
    signal: str
    watched: bool


@dataclass
class Gpu:
    """It stands in for the referee's clock, and keeps a record of the calls."""

    switches_us: float = SWITCHES_US
    # How much longer the switches, and the same work, take in the submission's context.
    second_switches_us: float = 0.0
    second_work_us: float = 0.0
    # How much longer the reference takes beside the kernels that the submission has left running.
    leftover_us: float = 0.0
    # How much longer it takes when its player comes to a case again.
    drift_us: float = 0.0
    bytes_per_us: float = 3e6
    cache_bytes: int = 50 << 20
    counts_the_bus: bool = True
    fits_two_players: bool = True
    rested_megahertz: float = PEAK_MEGAHERTZ
    calls: list[Call] = field(default_factory=list)
    # How long the referee has let the card rest.
    rested_seconds: float = 0.0
    _throttle: Throttle = field(default_factory=Throttle)
    _throttled_until: float = 0.0
    _tasks: dict = field(default_factory=dict)
    _reference: PlayerHandle | None = None
    _now: float = 0.0
    _wiped_at: float = 0.0

    def judge(self, submission, reference=USUAL, *, mode="ranked", cases=ONE_CASE, time_limit=30.0):
        """Like a `Judge`, it keeps the referee's tasks and the reference's player, and runs a job again if told to."""
        withdrawn = frozenset()
        while True:
            result, withdraw = self._match(submission, reference, Mode(mode), cases, time_limit, withdrawn)
            if not withdraw:
                return result
            assert withdraw not in withdrawn
            withdrawn |= {withdraw}

    def wait(self, seconds):
        self._now += seconds

    def _match(self, submission, reference, mode, cases, time_limit, withdrawn):
        self._programs = {Role.SUBMISSION: submission, Role.REFERENCE: reference}
        self._numbers, self._sent_bytes = Counter(), 0
        self.paused, self.ended = set(), set()
        for case in (case for case in cases if case.name not in self._tasks):
            module = ModuleType("reference")
            module.OPERATORS = reference.operators
            exec(REFERENCE, vars(module))
            task = self._tasks[case.name] = Task(module, case, cpu_device(), None, None)
            survey(task)
        tasks = [self._tasks[case.name] for case in cases]
        job = SimpleNamespace(mode=mode, time_limit=time_limit, data={}, withdrawn=withdrawn)
        sheet = Scoresheet(DeviceKind.CUDA)
        self._reference = self._reference or _Player(Role.REFERENCE, self)
        plan = SimpleNamespace(size=0, heap_offset=0, buffer_each=self.fits_two_players)
        players = _Player(Role.SUBMISSION, self), None if job.mode is Mode.TEST else self._reference
        with (
            patch.multiple(schedule, GpuClock=lambda: self, plan_for_gpu=lambda _: plan, SharedBuffer=MagicMock()),
            patch.object(driver_api, "peak_bytes_per_second", lambda: self.bytes_per_us * 1e6),
            patch.object(driver_api, "peak_megahertz", lambda: PEAK_MEGAHERTZ),
            patch.multiple(schedule.GpuTiming, quiet_flush_us=REVEAL_US, throttle=self._throttle),
            patch.multiple("time", monotonic=lambda: self._now, sleep=self._rest),
        ):
            try:
                schedule.GpuSchedule(job, tasks, MagicMock(), sheet).run(*players)
            except Rejection as rejection:
                return sheet.rejected(rejection, several_cases=len(cases) > 1), rejection.withdraw
        return sheet.accepted(), None

    def empty_stamps(self, player):
        assert player.model is not Role.SUBMISSION, "A contestant could have made the switches look longer."
        self._now += 0.001
        switches_us = self.switches_us + self.second_switches_us * (player.role is Role.SUBMISSION)
        play_us = EMPTY_KERNEL_US + switches_us + self._wiping_us
        return Stamps(reveal_us=REVEAL_US * (1.09 if self._wiping_us else 1), play_us=play_us)

    def wipe(self, seconds):
        """As the driver does with the memory of a process that has ended."""
        self._wiped_at = self._now + seconds

    @property
    def _wiping_us(self):
        return 3.0 if self._now < self._wiped_at else 0.0

    def megahertz(self):
        return self.rested_megahertz * self._speed(self._now)

    def _speed(self, moment):
        return THROTTLED_SHARE if moment < self._throttled_until else 1

    def _rest(self, seconds):
        self._now += seconds
        self.rested_seconds += seconds

    def call(self, player, draw, signal, watched=False):
        assert player.role not in self.paused | self.ended
        if player.model is Role.REFERENCE and self._numbers[Role.SUBMISSION]:
            assert Role.SUBMISSION in self.paused | self.ended, "The submission could slow the reference."
        self.calls.append(Call(player.role, player.model, signal, watched))
        self._numbers[player.model] += 1
        program, number = self._programs[player.model], self._numbers[player.model]
        seconds = max(program.seconds, program.us / 1e6) + program.sleeps.get(number, 0)
        slower_us = program.us / self._speed(self._now + program.sleeps.get(number, 0)) - program.us
        self._now += seconds
        self._throttled_until = self._now + max(
            each.throttles_seconds for each in (program, self._programs[Role.REFERENCE])
        )
        player.spend(seconds)
        skips = program.synchronizes and signal is not Signal.SERIAL and player.free_waits not in player.withdrawn
        player.skipped_waits |= skips
        waits = number in program.waiting_calls or (program.synchronizes and not skips)
        counted = self.count() if watched else None
        self._sent_bytes += program.sent_bytes

        wrong = number in program.wrong_calls or (program.ignores_the_gate and signal is not Signal.SERIAL)
        wrong |= skips and number >= program.needs_real_waits_from_call
        self._outputs = [expected.reference + wrong for expected in draw.expected]
        in_time = number < program.needs_from_call or SIGNALS.index(signal) >= SIGNALS.index(program.needs)
        stamps = Stamps(
            reveal_us=REVEAL_US + program.longer_reveal_us,
            play_us=self._play_us(player, program, signal) + slower_us,
            capture_us=CAPTURE_US + program.longer_capture_us,
            queued=signal is not Signal.SERIAL and not waits,
            host_ran=program.calls_back or not watched,
        )
        return Sample(self._outputs if in_time else list(map(torch.zeros_like, self._outputs)), (), stamps, counted)

    def capture_again(self, player, draw, places):
        return self._outputs

    def count(self):
        return Counted(self._sent_bytes if self.counts_the_bus else None, self._now)

    def _play_us(self, player, program, signal):
        if not program.runs_a_kernel:
            return program.us
        us = program.us + self.switches_us + self._wiping_us + LATE_US * (signal is not Signal.EARLY)
        if player.role is Role.SUBMISSION:
            return us + self.second_switches_us + self.second_work_us
        disturbed = self._numbers[Role.SUBMISSION] > 0 and Role.SUBMISSION not in self.ended
        return us + self.leftover_us * disturbed + self.drift_us * (player.cases.count(player.cases[-1]) > 1)


class _Player(PlayerHandle):
    """It keeps the real one's time limit and blame, and has no process."""

    def __init__(self, role, gpu):
        self.role, self.model, self._gpu, self._pauses = role, None, gpu, False
        self.cases = []

    def attach(self, buffer):
        self.buffer = buffer

    def load(self, job, model=None):
        self.model, self.withdrawn, self._cases = model or self.role, job.withdrawn, 1
        self.seconds_left = self._time_limit = job.time_limit if self.model is Role.SUBMISSION else 300.0

    def begin(self, task):
        self.cases.append(task.case.name)
        self.skipped_waits = False
        return []

    def send(self, message):
        pass

    def receive(self, kind):
        assert kind is Repeated
        return Repeated(0.001)

    def start_count(self):
        pass

    def finish_count(self):
        return self._gpu.count()

    def pause(self):
        self._gpu.paused.add(self.role)

    def dismiss(self):
        self._gpu.ended.add(self.role)

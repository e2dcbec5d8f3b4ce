"""The judge: builds a submission, and has the referee run it."""

import contextlib
import copy
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

import msgspec

from kerneljudge import __version__
from kerneljudge.judge import builder
from kerneljudge.judge.builder import Build, BuildCancelled, Builder
from kerneljudge.judge.builder.kernel_caches import KernelCaches, PlayerStart
from kerneljudge.judge.controller.baseline import CompiledBaselines
from kerneljudge.judge.controller.match import PLAYER, REFEREE, BuildNeeded, Match
from kerneljudge.judge.controller.residents import Residents
from kerneljudge.judge.controller.rules import hold_to_rules
from kerneljudge.judge.controller.self_test import SelfTest, run_self_test
from kerneljudge.judge.controller.sharing import Lane, SharedDevice
from kerneljudge.judge.controller.shrinking import Shrinker
from kerneljudge.judge.controller.sweep import build_settings, run_settings
from kerneljudge.judge.device import Device, DeviceKind, find_device
from kerneljudge.judge.options import Baseline, Options
from kerneljudge.judge.problem import Problem, load_problem, with_options
from kerneljudge.judge.problem.model import Case, Precision
from kerneljudge.judge.problem.roofline import Ceilings
from kerneljudge.judge.profiling import Reruns, profiler_for, with_profile
from kerneljudge.judge.result import Flag, Mode, Result, Verdict
from kerneljudge.judge.runtime.protocol import Liberty, MatchJob, Ruling
from kerneljudge.judge.sandbox import ForkServer, SandboxError
from kerneljudge.judge.sandbox.layers import is_trusting
from kerneljudge.judge.sandbox.memory import machine_memory_bytes
from kerneljudge.judge.submission import Submission
from kerneljudge.judge.text import Text, say

__all__ = ["MAX_LATE_BUILDS", "BuildNeeded", "Cancelled", "Judge", "Progress", "SelfTest", "judge"]

Progress = Callable[[Text], None]

MAX_LATE_BUILDS = 4
MAX_TIME_LIMIT = 3600.0
ATTEMPTS = 2
# Those that would else be imported in each referee, on first use.
LAZY_IMPORTS = ("numpy.ma", "torch.utils._device")
# By default an idle OpenMP thread spins for milliseconds, on a core that the next process to be timed needs.
SHORT_SPINS = {"GOMP_SPINCOUNT": "2000"}
DISTURBED = say("The GPU was disturbed during the run. Nothing was charged.")
_MAY_COME_FROM_RESIDENTS = (Verdict.PROBLEM_ERROR, Verdict.JUDGE_ERROR, Verdict.MEMORY_LIMIT)


class Cancelled(Exception):
    pass


class Judge:
    """Keeps a process with torch loaded, so that only its first verdict waits for that. It runs one job at a time."""

    def __init__(
        self,
        device: Device | DeviceKind | str | None = None,
        *,
        cache: Path | None = None,
        processor: SharedDevice | None = None,
    ) -> None:
        """Judges that are given one `processor` keep their builds and jobs away from each other's timings on it."""
        self.device = device if isinstance(device, Device) else find_device(device)
        platform = self.device.platform
        parts = (
            part.partition(":")[0] for part in (platform.parts.runtime, platform.parts.schedule, platform.parts.caller)
        )
        preload = (REFEREE, PLAYER, *LAZY_IMPORTS, *builder.PRELOAD, *parts)

        def start_forks(more: Sequence[str] = ()) -> ForkServer:
            return ForkServer((*preload, *more), environment={**SHORT_SPINS, **platform.environment})

        self.forks = start_forks()
        self._kernels = KernelCaches(self.device, cache, self.forks, start_forks)
        self._unconfined = is_trusting()
        self._cache = cache
        # By problem version, since the referee that measured them also ran that problem's code.
        self._ceilings: dict[tuple[str, Precision | None], Ceilings] = {}
        self._residents = Residents(self.device)
        self._baselines = CompiledBaselines()
        self._processor = processor or SharedDevice(machine_memory_bytes())
        self._shrinker = Shrinker(self.forks, self.device, self._processor)
        self._watches = False
        self._open_lane(SharedDevice(self.device.memory_bytes) if platform.is_gpu else self._processor)

    def _open_lane(self, device: SharedDevice) -> None:
        """All that a judge does not share with its siblings."""
        self.lane = Lane(device, self._stop_if_cancelled)
        self._builder = Builder(self.forks, self._cache)
        self._running: Match | Reruns | None = None
        self._counting = threading.Lock()
        self._calls = 0
        self._cancelled = False

    def sibling(self, *, watches: bool = False) -> Self:
        """A judge for one more job at a time on this device, with the same warm processes. Closing one closes both.

        If it `watches`, a job that fails while another program is on the device ends as a fault of the judge's.
        """
        sibling = copy.copy(self)
        sibling._watches = watches
        sibling._open_lane(self.lane.device)
        self._residents.widen()
        return sibling

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.cancel()
        self.rest()
        self.forks.close()
        self._kernels.close()

    def rest(self) -> None:
        """End the processes that stay between jobs, and so leave the device empty."""
        self._residents.clear()

    def complaint(self) -> Text | None:
        """Between jobs: why the device is not fit for timing. While a sibling's job is on it, there is no telling."""
        with self.lane.if_idle() as idle:
            return self._complaint() if idle else None

    def _complaint(self) -> Text | None:
        platform = self.device.platform
        if (own := self._residents.processes) and not platform.complaint(self.device, own):
            self._residents.spare.after_a_look()
            return None
        # Not every driver tells our processes from others.
        self.rest()
        return platform.complaint(self.device)

    @property
    def cancelled(self) -> bool:
        return self._cancelled

    def cancel(self) -> None:
        """From any thread: the call that is running raises `Cancelled`."""
        if self._calls:
            self._cancelled = True
            self._builder.cancel()
            if running := self._running:
                running.cancel()

    def judge(
        self,
        problem: Problem,
        submission: Submission,
        *,
        mode: Mode | str = Mode.RANKED,
        time_limit: float | None = None,
        progress: Progress | None = None,
        build: Build | None = None,
    ) -> Result:
        """Build, unless a `build` was made ahead, and run. A fault of the judge's own is tried once more."""
        with self.cancellable():
            try:
                for _ in range(ATTEMPTS):
                    result = self._build_and_run(problem, submission, Mode(mode), time_limit, progress, build)
                    if not result.worth_another_try:
                        break
                    build = None
            except SandboxError as error:
                failure = Result.of(Verdict.JUDGE_ERROR, say("Nothing was run. $error", error=error))
                return self._signed(failure, problem, Mode(mode))
            return result

    def build(
        self,
        problem: Problem,
        submission: Submission,
        *,
        device: Device | None = None,
        requests: Sequence[str] = (),
        progress: Progress | None = None,
    ) -> Build:
        """For this judge's device or any other: building needs no GPU. Several threads may build at once."""
        device = device or self.device

        def build_one(source: Submission) -> Build:
            with self.cancellable():
                return self._builder.build(problem, source, device, requests=requests, progress=progress)

        with self.cancellable():
            if refusal := unsuitable(problem, device):
                build = Build(failure=refusal)
            else:
                build = Lane(self._processor, self._stop_if_cancelled, first_bytes=0).perform(
                    partial(build_settings, submission, build_one, progress or _ignore),
                    failed=lambda build: build.hit_a_limit,
                )
        if build.failure:
            return replace(build, failure=self._signed(build.failure, problem, None, device))
        return build

    def run(
        self,
        problem: Problem,
        submission: Submission,
        build: Build,
        *,
        mode: Mode | str = Mode.RANKED,
        time_limit: float | None = None,
        progress: Progress | None = None,
    ) -> Result:
        """Raises `BuildNeeded` if the submission asks for a build that this one lacks."""
        mode = Mode(mode)
        if time_limit is not None and not 0 < time_limit <= MAX_TIME_LIMIT:
            raise ValueError(f"the time limit must be above 0 and at most {MAX_TIME_LIMIT:g} seconds")
        if build.failure:
            return replace(build.failure, mode=mode)
        if request := build.rebuild_request():
            raise BuildNeeded(request)
        seconds, say_progress = time_limit or problem.time_limit, progress or _ignore
        options = problem.options or Options()

        def at_its_sizes(sized: Problem) -> Result:
            result = self._run(sized, submission, build, mode, seconds, say_progress)
            if options.baseline is Baseline.COMPILE:
                return self._baselines.rebase(result, sized, mode, self.judge, say_progress)
            return result

        with self.cancellable():
            if options.shrink:
                result = self._shrinker.run(problem, at_its_sizes, say_progress, self._stop_if_cancelled)
            else:
                result = at_its_sizes(problem)
        return result

    def _run(
        self, problem: Problem, submission: Submission, build: Build, mode: Mode, seconds: float, say_progress: Progress
    ) -> Result:
        start = partial(self._kernels.start, problem, submission.entrant)
        alone, excused = is_timed(mode, self.device), self.lane.excused_seconds

        def reruns_of(chosen: Build) -> Reruns:
            return Reruns(self.forks, self.device, problem, start(chosen).build, seconds, say_progress)

        def judged(chosen: Build) -> Result:
            result = self._play(problem, start(chosen), mode, seconds, say_progress)
            return self._follow_up(result, reruns_of(chosen), mode)

        def final(chosen: Build) -> Result:
            started = time.monotonic()
            result = self._in_turn(partial(judged, chosen), alone)
            if result.verdict is Verdict.RUNTIME_ERROR:
                result = self._explain_fault(result, reruns_of(chosen), alone)
            return replace(result, device_seconds=time.monotonic() - started)

        def trial(setting: Build, trial_mode: Mode) -> Result:
            review = profiler_for(Reruns(self.forks, self.device, problem, setting, seconds, _ignore)).review
            return self._in_turn(
                lambda: review(self._play(problem, start(setting), trial_mode, seconds, _ignore)), alone
            )

        with self.cancellable():
            if build.variants:
                result = run_settings(build, mode, seconds, trial=trial, final=final, progress=say_progress)
            else:
                result = final(build)
        own_seconds = max(0.0, result.device_seconds - (self.lane.excused_seconds - excused))
        return self._signed(replace(result, device_seconds=own_seconds), problem, mode)

    def self_test(self) -> SelfTest:
        """Time work of a known length. Where this fails, no ranked time can be trusted."""
        with self.cancellable():
            once = partial(self._build_and_run, mode=Mode.BENCHMARK, time_limit=None, progress=None)
            return run_self_test(self.device, once)

    def _in_turn(self, step: Callable[[], Result], alone: bool) -> Result:
        def failed(result: Result) -> bool:
            return result.verdict is not Verdict.ACCEPTED

        def watched() -> Result:
            result = step()
            # Afterwards other jobs are on the device again, and another program could not be told from them.
            if self._watches and failed(result) and self.lane.keep_alone() and self._complaint():
                return Result.of(Verdict.JUDGE_ERROR, DISTURBED)
            return result

        return self.lane.perform(watched, failed=failed, alone=alone)

    def _play(self, problem: Problem, start: PlayerStart, mode: Mode, time_limit: float, progress: Progress) -> Result:
        build = start.build
        job = MatchJob(
            reference_name=problem.reference,
            reference_source=problem.files[problem.reference],
            cases=_cases(problem, self.device, mode),
            precision=problem.precision,
            allclose=problem.allclose,
            arithmetic=problem.arithmetic,
            sparse=problem.sparse,
            ceilings=self._ceilings.get((problem.version, problem.precision)),
            device=self.device,
            mode=mode,
            time_limit=time_limit,
            calls=problem.calls,
            data=problem.data,
            withdrawn=frozenset([Liberty.COMPANY] if self.lane.turn.is_repeat else []),
        )
        if not job.cases:
            text = say("All of this problem's cases are hidden, so it can only be judged in ranked mode.")
            return Result.of(Verdict.PROBLEM_ERROR, text)
        ruling = self._ruling(problem, job, start, progress)
        while ruling.withdraw and ruling.withdraw not in job.withdrawn:
            job = msgspec.structs.replace(job, withdrawn=job.withdrawn | {ruling.withdraw})
            ruling = self._ruling(problem, job, start, progress)
        if ruling.ceilings:
            self._ceilings[problem.version, problem.precision] = ruling.ceilings
        result = ruling.result
        return replace(
            result,
            notes=(*build.notes, *result.notes),
            diagnostics=(*result.diagnostics, *build.diagnostics),
            log=build.log + result.log,
            build_seconds=build.seconds,
        )

    def _ruling(self, problem: Problem, job: MatchJob, start: PlayerStart, progress: Progress) -> Ruling:
        build = start.build
        # Not the version alone, since options change a problem after it is loaded.
        key = (problem.version, job.reference_name, job.precision, job.allclose, job.calls)
        if Liberty.RESIDENTS in job.withdrawn:
            self.rest()
        had_residents = bool(self._residents.processes)
        resident, turn = self._residents.take(key), self.lane.turn
        match = Match(
            self.forks,
            job,
            build,
            problem.memory_limit_bytes,
            progress,
            resident,
            start,
            self.lane.reserve,
            self._residents.spare,
            lambda: turn.had_company,
            self.lane.keep_alone,
        )
        try:
            with self._as_running(match):
                ruling = match.play(stay=True)
            if ruling.lacked_memory and turn.had_company:
                # For want of memory, the referee may have set its bounds without the truth.
                turn.in_doubt = True
                match.dismiss_resident()
        finally:
            self._residents.keep(key, match.resident)
        if had_residents and ruling.result.verdict in _MAY_COME_FROM_RESIDENTS and not turn.had_company:
            # A verdict must not depend on earlier jobs, and their processes hold memory and print into one log.
            return msgspec.structs.replace(ruling, withdraw=Liberty.RESIDENTS)
        return ruling

    def _follow_up(self, result: Result, reruns: Reruns, mode: Mode) -> Result:
        """Most verdicts need none of this, and then no process is started."""
        with self._as_running(reruns):
            result = profiler_for(reruns).review(result)
            if result.verdict is Verdict.ACCEPTED:
                if mode is Mode.PROFILE and not self.device.platform.emulates:
                    result = with_profile(result, reruns)
                result = hold_to_rules(result, reruns, mode)
        return result

    def _explain_fault(self, result: Result, reruns: Reruns, alone: bool) -> Result:
        """It takes seconds and changes no verdict. So it has a turn of its own, which others may share."""
        # It has no referee, which is most of a match's claim.
        needed_bytes = self.lane.turn.claimed_bytes // 2
        with self.lane.taking_turn(alone=alone), self._as_running(reruns):
            self.lane.reserve(needed_bytes)
            return profiler_for(reruns).explain_fault(result)

    def _stop_if_cancelled(self) -> None:
        if self._cancelled:
            raise Cancelled

    @contextlib.contextmanager
    def _as_running(self, running: Match | Reruns) -> Iterator[None]:
        self._running = running
        try:
            with self.cancellable():
                yield
        finally:
            self._running = None

    def _build_and_run(
        self,
        problem: Problem,
        submission: Submission,
        mode: Mode,
        time_limit: float | None,
        progress: Progress | None,
        build: Build | None = None,
    ) -> Result:
        requests: list[str] = []
        while len(requests) <= MAX_LATE_BUILDS:
            build = build or self.build(problem, submission, requests=requests, progress=progress)
            try:
                return self.run(problem, submission, build, mode=mode, time_limit=time_limit, progress=progress)
            except BuildNeeded as needed:
                requests.append(needed.request)
                build = None
        return self._signed(too_many_builds(), problem, mode)

    def _signed(self, result: Result, problem: Problem, mode: Mode | None, device: Device | None = None) -> Result:
        device = device or self.device
        environment = {"board": device.board, "device": device.name, "kerneljudge": __version__}
        if device.driver:
            environment["driver"] = device.driver
        environment |= result.environment
        if device.platform.emulates:
            text = say("This was emulated on the processor, at small sizes. A time or a rank needs a GPU.")
            result = result.flagged(Flag.EMULATED, text)
        if self._unconfined:
            note = say("The code ran unconfined, so this result holds only if the code is honest.")
            result = result.flagged(Flag.UNCONFINED, note)
        return replace(
            result,
            mode=mode,
            problem=problem.slug,
            problem_version=problem.version,
            environment=environment,
            options=problem.options,
        )

    @contextlib.contextmanager
    def cancellable(self) -> Iterator[None]:
        """Marks a call that `cancel` ends."""
        with self._counting:
            self._cancelled &= self._calls > 0
            if self._cancelled:
                raise Cancelled
            self._calls += 1
        try:
            with contextlib.suppress(BuildCancelled):
                yield
        finally:
            with self._counting:
                self._calls -= 1
        if self._cancelled:
            raise Cancelled


def judge(
    problem: Problem | str | Path,
    submission: Submission | str | Path,
    *,
    device: Device | DeviceKind | str | None = None,
    mode: Mode | str = Mode.RANKED,
    time_limit: float | None = None,
    progress: Progress | None = None,
    options: Options | None = None,
) -> Result:
    """Judge one file. `problem` is a library slug, a folder or a bare file. For many, keep a `Judge`."""
    with Judge(device) as one_off:
        problem = problem if isinstance(problem, Problem) else load_problem(problem)
        problem = with_options(problem, options or Options())
        submission = submission if isinstance(submission, Submission) else Submission.read(submission)
        return one_off.judge(problem, submission, mode=mode, time_limit=time_limit, progress=progress)


def is_timed(mode: Mode, device: Device) -> bool:
    return mode is not Mode.TEST and not device.platform.emulates


def too_many_builds() -> Result:
    text = say(
        "It kept asking for new builds while it ran, more than $count times. Build when the file is imported, from "
        "source that is the same each time.",
        count=MAX_LATE_BUILDS,
    )
    return Result.of(Verdict.COMPILE_ERROR, text)


def _cases(problem: Problem, device: Device, mode: Mode) -> tuple[Case, ...]:
    """Public cases go first, since a submission could print there what it saw in a hidden one."""
    cases = sorted(problem.cases_on(device), key=lambda case: case.hidden)
    return tuple(case for case in cases if mode is Mode.RANKED or not case.hidden)


def unsuitable(problem: Problem, device: Device) -> Result | None:
    if not problem.cases.get(device.kind):
        return Result.of(
            Verdict.PROBLEM_ERROR, say("This problem has no cases for the $board board.", board=device.board)
        )
    if problem.minimum_capability and device.capability and device.capability < problem.minimum_capability:
        text = say(
            "This problem needs compute capability $needed, and the $name has $has.",
            needed="{}.{}".format(*problem.minimum_capability),
            name=device.name,
            has="{}.{}".format(*device.capability),
        )
        return Result.of(Verdict.PROBLEM_ERROR, text)
    return None


def _ignore(_: Text) -> None:
    pass

"""Judges many pairs: all cores build ahead, and each built job goes to the device that suits it best."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from kerneljudge import __version__
from kerneljudge.judge.batch.journal import Journal
from kerneljudge.judge.batch.judging import Judged, unreadable
from kerneljudge.judge.batch.pairing import Pair
from kerneljudge.judge.builder import Build
from kerneljudge.judge.builder.compiling.cache import content_key
from kerneljudge.judge.builder.runner import compilers_at_once
from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.controller.residents import MOST_PROBLEMS
from kerneljudge.judge.controller.sharing import LOOK_SECONDS, SharedDevice, usual_jobs_at_once
from kerneljudge.judge.device import Device
from kerneljudge.judge.engine import Cancelled, Judge, is_timed
from kerneljudge.judge.problem import Problem, ProblemError, load_problem
from kerneljudge.judge.result import Mode, Result
from kerneljudge.judge.sandbox import SandboxError
from kerneljudge.judge.sandbox.capacity import usable_processors
from kerneljudge.judge.sandbox.layers import is_trusting
from kerneljudge.judge.sandbox.memory import machine_memory_bytes
from kerneljudge.judge.submission import Submission, SubmissionError

# Builds wait in memory, so only this many do.
MOST_READY = 64
# While one timed job runs, the next waits at the device.
TIMED_LANES = 2
PROGRESS_SECONDS = 0.5


@dataclass(kw_only=True)
class Status:
    total: int
    judged: int = 0
    # Those of them that come from the journal.
    resumed: int = 0
    building: int = 0
    running: int = 0


@dataclass(frozen=True, eq=False)
class _Job:
    pair: Pair
    problem: Problem
    submission: Submission
    key: str
    verdict: Future[Result]
    build: Build | None


@dataclass(eq=False)
class _Runner:
    """One device."""

    judge: Judge
    free: list[Judge]
    in_hand: list[Path] = field(default_factory=list)
    # The problems whose referees are likely to be warm.
    recent: deque[Path] = field(default_factory=lambda: deque(maxlen=MOST_PROBLEMS))

    def knows(self, problem: Path) -> bool:
        return problem in self.in_hand or problem in self.recent


@dataclass
class _Board:
    """Devices of one kind, which can all run one build."""

    runners: list[_Runner]
    timed: bool
    threads: ThreadPoolExecutor
    ready: list[_Job] = field(default_factory=list)

    def next_for(self, runner: _Runner) -> _Job:
        """A job whose referee is warm and free, or else one whose problem no device has seen."""

        def cost(job: _Job) -> tuple[bool, bool, bool]:
            problem = job.pair.problem
            is_taken = not self.timed and problem in runner.in_hand
            return is_taken, not runner.knows(problem), any(each.knows(problem) for each in self.runners)

        return min(self.ready, key=cost)


def judge_batch(
    pairs: Sequence[Pair],
    devices: Sequence[Device] | Callable[[Path], Sequence[Device]],
    *,
    mode: Mode | str = Mode.RANKED,
    time_limit: float | None = None,
    adjust: Callable[[Problem], Problem] = lambda problem: problem,
    jobs: int | None = None,
    journal: Journal | None = None,
    cache: Path | None = None,
    progress: Callable[[Status], None] = lambda _: None,
) -> Generator[Judged, None, None]:
    """Gives the verdicts in the order of `pairs`. Closing it ends all that is under way.

    `devices` are of one board, or a function gives such devices for a submission's path. `jobs` is how many untimed
    jobs may share each.
    """
    devices_for = devices if callable(devices) else lambda _: devices
    with closing(_Batch(devices_for, Mode(mode), time_limit, adjust, jobs, journal, cache)) as batch:
        verdicts = deque(batch.start(pairs))
        for pair in pairs:
            progress(replace(batch.status))
            while not wait([verdicts[0]], PROGRESS_SECONDS).done:
                progress(replace(batch.status))
            yield Judged(pair, verdicts.popleft().result())
        progress(replace(batch.status))
    if journal:
        journal.finish()


def builds_at_once(devices: Sequence[Device], mode: Mode) -> int:
    """A build for a GPU mostly runs two compilers. More builds would end no sooner, and would slow the running jobs."""
    if not devices[0].platform.is_gpu:
        return compilers_at_once()
    # A timed job needs two cores to itself.
    kept_cores = 2 * len(devices) if is_timed(mode, devices[0]) else 0
    return max(1, min(compilers_at_once(), usable_processors() - kept_cores) // 2)


class _Batch:
    def __init__(
        self,
        devices_for: Callable[[Path], Sequence[Device]],
        mode: Mode,
        time_limit: float | None,
        adjust: Callable[[Problem], Problem],
        jobs: int | None,
        journal: Journal | None,
        cache: Path | None,
    ) -> None:
        self.status = Status(total=0)
        self._devices_for = devices_for
        self._mode = mode
        self._time_limit = time_limit
        self._jobs = jobs
        self._journal = journal
        self._cache = cache
        self._processor = SharedDevice(machine_memory_bytes())
        self._boards: dict[str, _Board] = {}
        self._judges: list[Judge] = []
        self._builders: ThreadPoolExecutor | None = None
        self._changed = threading.Condition()
        self._closed = False

        @lru_cache(MOST_READY)
        def load(path: Path) -> tuple[Problem, str]:
            problem = adjust(load_problem(path))
            return problem, content_key(problem)

        self._load = load

    def start(self, pairs: Sequence[Pair]) -> list[Future[Result]]:
        self.status.total = len(pairs)
        verdicts = [Future[Result]() for _ in pairs]
        by_problem = defaultdict[Path, list[int]](list)
        for number, pair in enumerate(pairs):
            by_problem[pair.problem].append(number)
        if pairs:
            at_once = builds_at_once(self._devices_for(pairs[0].submission), self._mode)
            self._builders = ThreadPoolExecutor(at_once, "build")
            for number in (number for numbers in by_problem.values() for number in numbers):
                self._builders.submit(self._prepare, pairs[number], verdicts[number])
        return verdicts

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        # Again and again, since cancelling a judge between two of its calls has no effect.
        while self.status.building or self.status.running:
            for judge in self._judges:
                judge.cancel()
            with self._changed:
                self._changed.wait(LOOK_SECONDS)
        if self._builders:
            self._builders.shutdown(cancel_futures=True)
        for board in self._boards.values():
            board.threads.shutdown()
            for runner in board.runners:
                runner.judge.close()

    def _prepare(self, pair: Pair, verdict: Future[Result]) -> None:
        with _passing_faults_to(verdict):
            try:
                (problem, digest), submission = self._load(pair.problem), Submission.read(pair.submission)
            except (ProblemError, SubmissionError) as error:
                self._settle(verdict, unreadable(error, self._mode))
                return
            devices = self._devices_for(pair.submission)
            key = self._key(pair, digest, submission, devices[0])
            if self._journal and (kept := self._journal.get(key)):
                self._settle(verdict, kept, resumed=True)
                return
            with self._building(devices) as board:
                build = None
                # Judging it meets the same fault, and words it.
                with suppress(SandboxError):
                    build = board.runners[0].judge.build(problem, submission)
            if build and build.failure and not build.failure.worth_another_try:
                self._settle(verdict, replace(build.failure, mode=self._mode), key)
                return
            with self._changed:
                board.ready.append(_Job(pair, problem, submission, key, verdict, build))
                self._dispatch(board)

    def _key(self, pair: Pair, problem: str, submission: Submission, device: Device) -> str:
        """With the path, since two equal samples are still two."""
        judge = (__version__, find_toolchain().fingerprint, is_trusting(), device.board, device.name)
        path = bytes(pair.submission.resolve())
        return content_key(judge, self._mode, self._time_limit, problem, path, submission.content)

    @contextmanager
    def _building(self, devices: Sequence[Device]) -> Iterator[_Board]:
        with self._changed:
            self._changed.wait_for(
                lambda: self._closed or sum(len(board.ready) for board in self._boards.values()) < MOST_READY
            )
            if self._closed:
                raise Cancelled
            board = self._boards.get(devices[0].board) or self._open(devices)
            self.status.building += 1
        try:
            yield board
        finally:
            with self._changed:
                self.status.building -= 1

    def _open(self, devices: Sequence[Device]) -> _Board:
        timed = is_timed(self._mode, devices[0])
        lanes = TIMED_LANES if timed else self._jobs or usual_jobs_at_once(len(devices))
        board = self._boards[devices[0].board] = _Board([], timed, ThreadPoolExecutor(lanes * len(devices), "run"))
        for device in devices:
            judge = Judge(device, cache=self._cache, processor=self._processor)
            board.runners.append(runner := _Runner(judge, [judge.sibling() for _ in range(lanes)]))
            self._judges += [judge, *runner.free]
        return board

    def _dispatch(self, board: _Board) -> None:
        while board.ready and not self._closed and (runner := max(board.runners, key=lambda each: len(each.free))).free:
            board.ready.remove(job := board.next_for(runner))
            runner.in_hand.append(job.pair.problem)
            self.status.running += 1
            board.threads.submit(self._run, board, runner, runner.free.pop(), job)
        self._changed.notify_all()

    def _run(self, board: _Board, runner: _Runner, judge: Judge, job: _Job) -> None:
        with _passing_faults_to(job.verdict):
            try:
                limit = self._time_limit
                result = judge.judge(job.problem, job.submission, mode=self._mode, time_limit=limit, build=job.build)
            finally:
                with self._changed:
                    self.status.running -= 1
                    runner.free.append(judge)
                    runner.in_hand.remove(job.pair.problem)
                    if job.pair.problem not in runner.recent:
                        runner.recent.append(job.pair.problem)
                    self._dispatch(board)
            self._settle(job.verdict, result, job.key)

    def _settle(self, verdict: Future[Result], result: Result, key: str | None = None, resumed: bool = False) -> None:
        if self._journal and key and not result.worth_another_try:
            self._journal.add(key, result)
        with self._changed:
            self.status.judged += 1
            self.status.resumed += resumed
        verdict.set_result(result)


@contextmanager
def _passing_faults_to(verdict: Future[Result]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        verdict.set_exception(error)

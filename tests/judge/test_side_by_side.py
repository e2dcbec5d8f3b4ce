"""Untimed jobs share a device, one that fails beside others is judged again alone, and a timed one is always alone."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from kerneljudge.judge import Cancelled, Submission, Verdict
from kerneljudge.judge.builder import Builder
from kerneljudge.judge.builder.runner import BuildLimits
from kerneljudge.judge.controller import sharing
from kerneljudge.judge.controller.sharing import Lane, SharedDevice
from kerneljudge.judge.problem.loading import problem_from_files
from kerneljudge.judge.text import say
from tests.judge.test_residents import PROBLEM, REFERENCE, RIGHT, submission

GIB = 1 << 30


class Job:
    """Holds its turn until it is told how it ends."""

    def __init__(self, pool, device, *, alone=False, needs=0):
        self.lane = Lane(device, lambda: None)
        self.tries, self.working = [], threading.Event()
        self._outcomes, self._told, self._needs = [], threading.Semaphore(0), needs
        self.future = pool.submit(self.lane.perform, self._step, failed=lambda outcome: not outcome, alone=alone)

    def _step(self):
        self.tries.append(self.lane.turn)
        if self._needs:
            self.lane.reserve(self._needs)
        self.working.set()
        assert self._told.acquire(timeout=20)
        return self._outcomes.pop()

    def starts(self):
        return self.working.wait(20)

    def waits(self):
        return not self.working.wait(0.15)

    def end(self, outcome=True):
        assert self.starts()
        self.working.clear()
        self._outcomes.append(outcome)
        self._told.release()


@pytest.fixture
def job():
    device = SharedDevice(80 * GIB)
    with ThreadPoolExecutor(8) as pool:
        yield lambda **options: Job(pool, device, **options)


def test_a_timed_job_waits_for_an_empty_device_and_later_ones_wait_for_it(job):
    first, second = job(), job()
    assert first.starts() and second.starts()
    timed = job(alone=True)
    assert timed.waits()
    late = job()
    first.end()
    assert timed.waits() and late.waits()
    second.end()
    assert timed.starts() and late.waits()
    timed.end(False)
    late.end()
    assert (timed.future.result(), len(timed.tries)) == (False, 1)


def test_a_failure_in_company_does_not_count_and_cannot_be_put_off_for_ever(job, monkeypatch):
    failing, neighbour = job(), job()
    assert neighbour.starts()
    failing.end(False)
    assert failing.waits()
    soon = job()
    assert soon.starts()
    monkeypatch.setattr(sharing, "PATIENCE_SECONDS", 0)
    late = job()
    assert late.waits()
    neighbour.end()
    soon.end()
    assert failing.starts() and late.waits()
    failing.end("right")
    late.end()
    assert failing.future.result() == "right"
    assert [turn.had_company for turn in failing.tries] == [True, False]


def test_jobs_share_only_as_far_as_memory_goes(job):
    large = job(needs=40 * GIB)
    assert large.starts()
    small = job(needs=20 * GIB)
    assert small.starts()
    too_large = job(needs=100 * GIB)
    assert too_large.waits()
    late = job(needs=GIB)
    large.end()
    assert too_large.waits() and late.waits()
    small.end()
    assert too_large.starts() and late.waits()
    too_large.end()
    late.end()


def test_a_job_pays_for_its_share_of_the_time_and_not_for_waits_or_a_try_in_vain(job, monkeypatch):
    class Clock:
        now = time.monotonic() + 1
        monotonic = classmethod(lambda clock: clock.now)

    monkeypatch.setattr(sharing, "time", Clock)
    failing, neighbour = job(), job()
    assert failing.starts() and neighbour.starts()
    Clock.now += 4
    failing.end(False)
    assert failing.waits()
    Clock.now += 3
    neighbour.end()
    assert failing.starts()
    Clock.now += 1
    failing.end()
    failing.future.result()
    assert (8 - failing.lane.excused_seconds, 7 - neighbour.lane.excused_seconds) == pytest.approx((1, 2 + 3))


def side_by_side(judge, *jobs):
    """Each is a submission, a mode and perhaps a problem. All are built first, so that they meet on the device."""
    jobs = [(*job, PROBLEM)[:3] for job in jobs]
    builds = [judge.build(problem, source) for source, _, problem in jobs]
    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = [
            pool.submit(judge.sibling().judge, problem, source, mode=mode, build=build)
            for (source, mode, problem), build in zip(jobs, builds, strict=True)
        ]
    return [future.result() for future in futures]


def stays(seconds):
    """Logs when it was imported, and when each call ended."""
    before = f"import time\nprint(time.time())\ntime.sleep({seconds})"
    return submission("print(time.time()); return x.tanh()", before)


def span(result):
    times = [float(line) for line in result.log.split()]
    return min(times), max(times)


def overlap(first, second):
    return max(span(first)[0], span(second)[0]) < min(span(first)[1], span(second)[1])


def test_real_jobs_share_a_device_and_each_gets_the_verdict_that_it_would_get_alone(judge):
    wrong = submission("return x", "import time\nprint(time.time())")
    started = time.monotonic()
    first, second, failed = side_by_side(judge, (stays(3), "test"), (stays(3), "test"), (wrong, "test"))
    assert first.device_seconds + second.device_seconds + failed.device_seconds <= time.monotonic() - started
    assert [each.verdict for each in (first, second, failed)] == ["accepted", "accepted", "wrong_answer"]
    assert "The output is an input, unchanged" in failed.message
    assert overlap(first, second)
    assert span(failed)[0] > max(span(first)[1], span(second)[1])

    steps = []
    judge.judge(PROBLEM, RIGHT, mode="test", progress=steps.append)
    assert not any("expected outputs" in step.text for step in steps)

    untimed, timed = side_by_side(judge, (stays(0.5), "test"), (stays(0.5), "benchmark"))
    assert not overlap(untimed, timed)


def test_an_answer_that_only_a_close_look_accepts_gets_that_look_alone(judge):
    steps = REFERENCE.replace(b"x.tanh()", b"(x / 0.0013).round().int()").replace(b"1000", b"512, 512")
    problem = problem_from_files("steps", {"reference.py": steps})
    result, is_repeat = beside_a_neighbour(judge, submission("return (x * 769.231).round().int()"), problem)
    assert (result.verdict, is_repeat) == (Verdict.ACCEPTED, True), result.message


def beside_a_neighbour(judge, source, problem=PROBLEM):
    """One that leaves as soon as it is in the way. Gives the result, and whether it came from a repeat."""
    sibling, build = judge.sibling(), judge.build(problem, source)
    with ThreadPoolExecutor() as pool:
        with judge.lane.taking_turn():
            future = pool.submit(sibling.judge, problem, source, mode="test", build=build)
            while not (future.done() or sibling.lane.turn.is_repeat):
                time.sleep(0.02)
        return future.result(), sibling.lane.turn.is_repeat


def starting_with(line):
    start = f"  def __init__(self):\n    super().__init__()\n    {line}\n"
    return Submission("s.py", f"import subprocess, time, torch\nclass ModelNew(Model):\n{start}".encode())


BUSY = "import time\\nwhile time.process_time() < 3: pass"


@pytest.mark.parametrize(
    ("line", "gives_way"),
    [("time.sleep(3)", True), (f"import sys; subprocess.run([sys.executable, '-c', '{BUSY}'], check=True)", False)],
    ids=["waits", "compiles"],
)
def test_a_job_that_only_waits_gives_way_and_one_that_compiles_keeps_its_company(judge, line, gives_way):
    result, is_repeat = beside_a_neighbour(judge, starting_with(line))
    assert (result.verdict, is_repeat) == (Verdict.ACCEPTED, gives_way), result.message


@pytest.mark.gpu
@pytest.mark.parametrize("wait", ["torch.cuda.synchronize()", "x.sum().item()", "x.cpu()", "pass"])
def test_a_long_kernel_gives_way_however_it_is_waited_for(judge_on, wait):
    once = "long = [6_000_000_000]"
    source = submission(f"torch.cuda._sleep(long.pop() if long else 0); {wait}; return x.tanh()", once)
    result, is_repeat = beside_a_neighbour(judge_on("cuda"), source)
    assert (result.verdict, is_repeat) == (Verdict.ACCEPTED, True), result.message


def test_a_first_look_that_finds_no_room_waits_for_it_and_holds_nothing_meanwhile(judge):
    crowded = b"""
import weakref
held = []
def get_inputs():
    x = torch.randn(1000)
    if not held:
        held.append(weakref.ref(x))
        raise torch.OutOfMemoryError()
    assert held[0]() is None
    return [x]
"""
    problem = problem_from_files("crowded", {"reference.py": REFERENCE + crowded})
    result, is_repeat = beside_a_neighbour(judge, RIGHT, problem)
    assert (result.verdict, is_repeat) == (Verdict.ACCEPTED, False), result.message


def test_a_job_that_waits_for_the_device_can_be_cancelled(judge):
    waiting, build = judge.sibling(), judge.build(PROBLEM, RIGHT)
    with ThreadPoolExecutor() as pool, judge.lane.taking_turn(alone=True):
        future = pool.submit(waiting.run, PROBLEM, RIGHT, build, mode="test")
        while not future.done():
            waiting.cancel()
            time.sleep(0.02)
        assert waiting.complaint() is None
    assert isinstance(future.exception(), Cancelled)


def test_a_failure_beside_another_program_is_the_judges_fault_if_it_watches(judge, monkeypatch):
    monkeypatch.setattr(type(judge.device.platform), "complaint", lambda *_: say("Another program is using this GPU."))
    watching = judge.sibling(watches=True)
    sources = RIGHT, submission("return x")
    results = [watching.run(PROBLEM, each, judge.build(PROBLEM, each), mode="test") for each in sources]
    assert [result.verdict for result in results] == [Verdict.ACCEPTED, Verdict.JUDGE_ERROR]


def test_a_build_that_runs_out_of_time_in_company_is_repeated_alone(judge_on, monkeypatch):
    judge = judge_on("cpu")
    building, tries, ended = judge.sibling(), [], threading.Event()
    builder = Builder(judge.forks, limits=BuildLimits(import_seconds=0.3))

    def noted(*arguments, **options):
        tries.append(builder.build(*arguments, **options))
        ended.set()
        return tries[-1]

    monkeypatch.setattr(building._builder, "build", noted)
    endless = submission("return x", "import time, torch.utils.cpp_extension\ntime.sleep(1000)")
    with ThreadPoolExecutor() as pool, judge.lane.taking_turn():
        future = pool.submit(building.build, PROBLEM, endless)
        assert ended.wait(60)
    assert (future.result().failure.verdict, len(tries)) == (Verdict.TIME_LIMIT, 2)


HOARDS = """import time
held = []
for size in (1 << 30, 1 << 24, 1 << 20):
    try:
        while True:
            held.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
    except torch.OutOfMemoryError:
        pass
time.sleep(4)
"""


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("neighbour", "verdicts"),
    [
        (submission("return x.tanh()", HOARDS), {Verdict.ACCEPTED, Verdict.MEMORY_LIMIT, Verdict.RUNTIME_ERROR}),
        (submission("return x[torch.full((1000,), 1 << 30, device='cuda')]"), {Verdict.RUNTIME_ERROR}),
        (submission("torch.cuda._sleep(1 << 60); return x"), {Verdict.TIME_LIMIT}),
    ],
    ids=["hoards", "faults", "never ends"],
)
def test_no_neighbour_on_a_gpu_changes_a_verdict(judge_on, neighbour, verdicts):
    # It needs memory only once the neighbour is at work.
    honest = submission("return x.tanh() + torch.zeros(1 << 30, device='cuda')[0]", "import time\ntime.sleep(2)")
    quick = replace(PROBLEM, time_limit=6)
    bad, *others = side_by_side(judge_on("cuda"), (neighbour, "test", quick), *[(honest, "test", quick)] * 2)
    assert bad.verdict in verdicts, bad.message
    assert [each.verdict for each in others] == [Verdict.ACCEPTED] * 2, [each.message for each in others]


@pytest.mark.gpu
def test_problems_that_do_not_fit_together_take_turns_and_leave_no_complaint(judge_on):
    judge = judge_on("cuda")
    elements = judge.device.memory_bytes // 4 // 16
    large = problem_from_files("large", {"reference.py": REFERENCE.replace(b"1000", b"%d" % elements)})
    results = side_by_side(judge, *[(RIGHT, "test", large)] * 3, (RIGHT, "test"))
    assert [each.verdict for each in results] == [Verdict.ACCEPTED] * 4, [each.message for each in results]
    assert judge.complaint() is None

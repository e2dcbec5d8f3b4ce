"""A worker that is not fit takes no job, and a result that it should not trust is not stored."""

import errno
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import pynvml
import pytest
from sqlalchemy import event, update
from sqlalchemy.exc import OperationalError

from kerneljudge.contest import contributions, queue
from kerneljudge.contest.queue import Job
from kerneljudge.contest.queue.queues import JobQueue
from kerneljudge.contest.queue.workers import Beat
from kerneljudge.contest.submissions import quotas
from kerneljudge.contest.submissions.batches import Upload
from kerneljudge.contest.tables.blobs import Blob
from kerneljudge.contest.tables.queue import Artifact
from kerneljudge.judge.backends.process import ProcessJudge
from kerneljudge.judge.engine import MAX_LATE_BUILDS, SelfTest
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.judge.platforms.cuda.devices import gpu_devices
from kerneljudge.judge.platforms.cuda.health import Gpu, Reading
from kerneljudge.judge.result import Mode, Verdict
from kerneljudge.judge.text import say
from kerneljudge.worker import cores
from kerneljudge.worker.health import Health, RunnerHealth, drift
from kerneljudge.worker.plan import plan
from kerneljudge.worker.settings import WorkerSettings
from kerneljudge.worker.worker import Worker
from tests.contest.world import REFERENCE
from tests.services import KERNELJUDGE, Process, kerneljudge, wait_for
from tests.worker.desk import BUILD, H100, Desk
from tests.worker.sources import late_builder, slow, solution

CPU = JobQueue("cpu")

# The worker sees a kernel without Landlock, as it does under gVisor.
WITHOUT_LANDLOCK = """
import ctypes, errno, os, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
call = seccomp.seccomp_syscall_resolve_name(b"landlock_create_ruleset")
assert seccomp.seccomp_rule_add(rules, 0x50000 | errno.ENOSYS, call, 0) == seccomp.seccomp_load(rules) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path, None)
    yield desk
    desk.site.close()


@pytest.fixture(scope="module")
def judge():
    with ProcessJudge("cpu") as judge:
        yield judge


def work(desk, judge, line, health=None):
    beat = Beat(name="test", stage=line.stage, board=line.board, device_id="test", version="0")
    worker = Worker(desk.site, judge, health or Health(WorkerSettings(), judge), beat)
    worker.take_jobs()
    return worker


def test_a_worker_that_cannot_confine_code_takes_nothing_and_says_why(desk, tmp_path):
    job = desk.submit("ada", board="cpu")
    with Process(
        [
            sys.executable,
            "-c",
            WITHOUT_LANDLOCK,
            *KERNELJUDGE,
            "worker",
            "--device",
            "cpu",
            "--builders",
            1,
            "--data",
            tmp_path,
        ]
    ) as processes:
        processes.wait_until(
            lambda: [each.state for each in desk.read(queue.fleet)] == ["set_aside"] * 2, "both to refuse"
        )
        for worker in json.loads(kerneljudge("fleet", "--json", "--data", tmp_path).stdout)["workers"]:
            assert "Landlock" in worker["reason"]["text"]
        assert "health checks" in str(desk.status(job).notice)
    assert desk.fresh(job).attempt == 0
    assert desk.read(queue.fleet) == []


def test_a_runner_whose_clock_fails_takes_nothing_until_it_passes(desk, judge, monkeypatch):
    job = desk.submit("ada", board="cpu", mode=Mode.TEST)
    work(desk, judge, BUILD)
    health = RunnerHealth(WorkerSettings(), judge, list)
    with monkeypatch.context() as broken:
        broken.setattr(judge, "self_test", lambda: SelfTest(False, (say("Work of 100 µs read as 3 µs."),)))
        assert not work(desk, judge, CPU, health).is_ready()
    assert "read as 3 µs" in str(health.complaint())
    assert desk.status(job).state == "queued"
    health.suspect()
    assert work(desk, judge, CPU, health).is_ready()
    assert desk.result(job).verdict is Verdict.ACCEPTED


def test_a_worker_that_is_stopped_while_it_tests_itself_does_not_finish_the_test(desk, judge, monkeypatch):
    health = RunnerHealth(WorkerSettings(), judge, list)
    worker = Worker(desk.site, judge, health, Beat(name="t", stage=CPU.stage, board="cpu", device_id="t", version="0"))
    self_test = judge.self_test

    def stopped_meanwhile():
        with judge.cancellable():
            worker.drain()
            return self_test()

    monkeypatch.setattr(judge, "self_test", stopped_meanwhile)
    worker.take_jobs()
    assert (health.is_due(), health.control_us, worker.is_ready()) == (True, None, False)


def test_a_job_on_a_disturbed_device_goes_elsewhere(desk, judge):
    job = desk.submit("ada", board="cpu", mode=Mode.TEST)
    work(desk, judge, BUILD)
    attempts = desk.fresh(job).attempt

    class ThrottlesOnceItRuns(Health):
        def glance(self):
            hot = pynvml.nvmlClocksEventReasonHwThermalSlowdown
            return Reading(clock_events=hot * (desk.fresh(job).attempt > attempts)).complaint()

    assert not work(desk, judge, CPU, ThrottlesOnceItRuns(WorkerSettings(), judge)).is_ready()
    assert (desk.fresh(job).attempt, desk.result(job), desk.fresh(job).device_seconds) == (attempts + 1, None, 0)
    work(desk, judge, CPU)
    assert desk.result(job).verdict is Verdict.ACCEPTED


def test_a_builder_with_a_full_disk_spends_none_of_a_jobs_tries(desk, judge, monkeypatch):
    job = desk.submit("ada", board="cpu", mode=Mode.TEST)
    health, statvfs = Health(WorkerSettings(), judge), os.statvfs

    def fill_the_disk(*_arguments, **_options):
        full.setattr(os, "statvfs", lambda path: os.statvfs_result((1024, 1024, 100, 100, 100, *statvfs(path)[5:])))
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr(judge, "build", fill_the_disk)
        assert not any(work(desk, judge, BUILD, health).is_ready() for _ in range(3))
        assert "is full" in str(health.complaint())
    assert (desk.status(job).state, desk.fresh(job).attempt, desk.fresh(job).judge_errors) == ("queued", 1, 0)
    assert work(desk, judge, BUILD, health).is_ready()
    assert desk.fresh(job).stage == "run"


def test_a_damaged_artifact_is_built_again(desk, judge):
    job = desk.submit("ada", board="cpu", mode=Mode.TEST)
    work(desk, judge, BUILD)
    desk.write(lambda db: db.execute(update(Artifact).values(content=b"damaged")))
    work(desk, judge, CPU)
    assert (desk.fresh(job).stage, desk.fresh(job).judge_errors) == ("build", 0)
    work(desk, judge, BUILD)
    work(desk, judge, CPU)
    assert desk.result(job).verdict is Verdict.ACCEPTED


def test_a_damaged_source_is_the_judges_fault(desk, judge, monkeypatch):
    monkeypatch.setattr("kerneljudge.worker.worker.RETRY_SECONDS", 0)
    monkeypatch.setattr(Health, "examine", lambda _: None)
    job = desk.submit("ada", board="cpu", mode=Mode.TEST)
    desk.write(lambda db: db.execute(update(Blob).filter_by(content=solution().encode()).values(content=b"def (")))
    work(desk, judge, BUILD)
    assert desk.result(job).verdict is Verdict.JUDGE_ERROR


def test_a_proposal_that_sleeps_is_stopped_at_its_authors_quota(desk, judge):
    desk.site.settings = desk.site.settings.model_copy(update={"quota_seconds": 2})
    reference = REFERENCE.replace(b"return torch.tanh", b"__import__('time').sleep(1000); return torch.tanh")
    uploads = Upload("reference.py", reference), Upload("solution.py", solution().encode())
    proposal = contributions.propose(desk.site, desk.viewer("ada"), "sleeps", *uploads, board="cpu")
    desk.build_all()
    work(desk, judge, CPU)
    seen = contributions.get_contribution(desk.site, desk.viewer("ada"), proposal.id)
    assert "It was stopped after" in str(seen.version.check_failure)
    assert (seen.solution.verdict, seen.solution.result.device_seconds) == (Verdict.TIME_LIMIT, 0)
    assert quotas.own_quota(desk.site, desk.viewer("ada"), board="cpu").used_seconds >= 2


def test_a_claim_whose_answer_was_lost_is_taken_up_again(desk, judge):
    worker = work(desk, judge, BUILD)
    job = desk.submit("ada", board="cpu", mode=Mode.TEST)

    def lose_the_answer(_db):
        raise OperationalError("COMMIT", None, ConnectionError())

    event.listen(desk.site.sessions, "after_commit", lose_the_answer, once=True)
    worker.take_jobs()
    assert desk.status(job).state == "building"
    worker.take_jobs()
    assert (desk.fresh(job).stage, desk.fresh(job).lost_leases) == ("run", 0)


def test_late_builds_are_bounded(desk, judge):
    job = desk.submit("ada", late_builder("f'int one() {{ return 1; }} // {uuid.uuid4()}'"), "cpu", mode=Mode.TEST)
    work(desk, judge, BUILD)
    with desk.site.writing() as db:
        db.get_one(Job, job.id).build_requests = ["earlier"] * MAX_LATE_BUILDS
    work(desk, judge, CPU)
    assert desk.result(job).verdict is Verdict.COMPILE_ERROR
    assert "new builds" in desk.result(job).message


def test_sigterm_lets_the_job_in_hand_finish_and_takes_no_other(desk, judge, tmp_path):
    first, second = (desk.submit("ada", slow(2), "cpu", mode=Mode.TEST) for _ in range(2))
    work(desk, judge, BUILD)
    with Process([*KERNELJUDGE, "worker", "--device", "cpu", "--builders", 0, "--data", tmp_path]) as runner:
        wait_for(lambda: desk.status(first).state == "running", "the job to run")
        assert runner.stop(signal.SIGTERM) == 0
    assert desk.result(first).verdict is Verdict.ACCEPTED
    assert desk.status(second).state == "queued"


def test_readings_that_set_a_gpu_aside():
    normal = pynvml.nvmlClocksEventReasonGpuIdle | pynvml.nvmlClocksEventReasonSwPowerCap
    assert Reading(clock_events=normal).complaint() is None
    assert "4242" in str(Reading(processes=(4242,)).complaint())
    assert "power_brake" in str(Reading(clock_events=pynvml.nvmlClocksEventReasonHwPowerBrakeSlowdown).complaint())


@pytest.mark.parametrize(
    ("control", "first", "peers", "drifts"),
    [
        (103, 100, [], False),
        (110, 100, [], True),
        (110, 110, [100], False),
        (110, 110, [100, 101], True),
        (100, 100, [100, 130], False),
        (11, 10, [], False),
    ],
)
def test_drift_of_the_control_kernel(control, first, peers, drifts):
    assert (drift(control, first, peers, 0.05) is not None) == drifts


@pytest.mark.parametrize("count", [2, 16])
def test_each_gpu_gets_a_runner_and_builds_keep_off_the_timed_cores(count, tmp_path, monkeypatch):
    monkeypatch.setattr("kerneljudge.worker.plan.physical_cores", lambda: [{n, n + count} for n in range(count)])
    devices = [H100, replace(H100, uuid="GPU-1"), cpu_device()]
    first, second, timed, builder = plan(devices, 1, WorkerSettings(board="finals"), tmp_path)
    assert [slot.board for slot in (first, second, timed, builder)] == ["finals", "finals", "cpu", None]
    assert (first.device.uuid, second.device.uuid, first.turns) == ("GPU-0", "GPU-1", None)
    if count < cores.FEWEST_CORES_TO_DIVIDE:
        assert timed.turns == builder.turns is not None
    else:
        assert timed.cores == {*range(8, 16), *range(24, 32)}
        assert builder.cores == first.cores == {*range(32)} - timed.cores


OCCUPY = "import time, torch; torch.ones(1, device='cuda'); print('there', flush=True); time.sleep(600)"


@pytest.mark.gpu
def test_a_foreign_process_is_seen():
    gpu = Gpu(gpu_devices()[0].uuid)
    assert gpu.complaint() is None
    with Process([sys.executable, "-c", OCCUPY]) as foreigner:
        foreigner.wait_for_output("there")
        assert "Another program" in str(gpu.complaint())
    assert gpu.complaint() is None


@pytest.mark.gpu
def test_a_foreign_process_is_seen_from_another_pid_namespace():
    unshare = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("this machine grants no pid namespace")
    look = f"from {Gpu.__module__} import Gpu; print(Gpu({gpu_devices()[0].uuid!r}).complaint())"

    assert subprocess.check_output([*unshare, sys.executable, "-c", look], text=True) == "None\n"
    with Process([sys.executable, "-c", OCCUPY]) as foreigner:
        foreigner.wait_for_output("there")
        assert "Another program" in subprocess.check_output([*unshare, sys.executable, "-c", look], text=True)

import json
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from kerneljudge.cli.batch import run_batch
from kerneljudge.cli.devices import devices_for_batch
from kerneljudge.cli.main import main
from kerneljudge.judge import Device, DeviceKind, Flag, Mode, Options, Result, Verdict, with_options
from kerneljudge.judge.batch import (
    Judged,
    Pair,
    Pairing,
    Sample,
    find_pairs,
    holds_problems,
    holds_samples,
    running,
    samples_of,
    summarize,
    summarize_samples,
)
from kerneljudge.judge.batch.journal import Journal
from kerneljudge.judge.batch.running import judge_batch
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.judge.platforms.cuda import CudaPlatform
from kerneljudge.judge.platforms.emulated import has_gpu_kernels
from tests.builder.samples import H100
from tests.tools.samples import CASES

PROBLEM = (CASES / "affine.py").read_text()
RIGHT = "class ModelNew(Model):\n    pass\n"
WRONG = "class ModelNew(Model):\n    def forward(self, x):\n        return x\n"
KERNELBENCH = (
    "level1/1_Square_matrix_multiplication_.py",
    "level1/19_ReLU.py",
    "level1/20_LeakyReLU.py",
    "level1/38_L1Norm_.py",
    "level2/19_ConvTranspose2d_GELU_GroupNorm.py",
    "level2/76_Gemm_Add_ReLU.py",
    "own/groupnorm_torch.py",
    "own/归一化.py",
    "own/softmax/reference.py",
)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    files = dict.fromkeys(KERNELBENCH, PROBLEM) | {"level3-5-alexnet/problem.toml": ""}
    return write(tmp_path_factory.mktemp("problems"), files)


@pytest.mark.parametrize(
    ("submission", "problem"),
    [
        ("level_1_problem_19_sample_0_kernel.py", "level1/19_ReLU.py"),
        ("run/level_2_problem_19_sample_1_kernel.py", "level2/19_ConvTranspose2d_GELU_GroupNorm.py"),
        ("level_3_problem_5_sample_0_kernel.py", "level3-5-alexnet"),
        ("L1_P20.py", "level1/20_LeakyReLU.py"),
        ("19_ReLU.py", "level1/19_ReLU.py"),
        ("19_relu_new (2).py", "level1/19_ReLU.py"),
        ("38_L1Norm__triton.py", "level1/38_L1Norm_.py"),
        ("level1/019.py", "level1/19_ReLU.py"),
        ("level1/19_ReLU/1.py", "level1/19_ReLU.py"),
        ("level1/20/1.py", "level1/20_LeakyReLU.py"),
        ("level_2/problem_76/sample_1/kernel.py", "level2/76_Gemm_Add_ReLU.py"),
        ("level1/19_s3.py", "level1/19_ReLU.py"),
        ("level1/rollout_7/19_candidate2.py", "level1/19_ReLU.py"),
        ("seed_1_20_LeakyReLU.py", "level1/20_LeakyReLU.py"),
        ("gemm_add_relu.cu", "level2/76_Gemm_Add_ReLU.py"),
        ("groupnorm_cuda.py", "own/groupnorm_torch.py"),
        ("归一化_优化.py", "own/归一化.py"),
        ("softmax.zip", "own/softmax/reference.py"),
    ],
)
def test_names_that_people_use(problems, tmp_path, submission, problem):
    pairing = find_pairs(problems, write(tmp_path, {submission: RIGHT + "# solve"}))
    assert pairing.pairs == (Pair(problems / problem, tmp_path / submission),)


@pytest.mark.parametrize(
    ("submission", "reason"),
    [("19.py", "fits several"), ("19_Sigmoid.py", "No problem"), ("level_2_problem_20_kernel.py", "No problem")],
)
def test_a_doubtful_name_is_not_guessed(problems, tmp_path, submission, reason):
    pairing = find_pairs(problems, write(tmp_path, {submission: RIGHT}))
    assert not pairing.pairs
    assert reason in str(pairing.unpaired[0].reason)


def test_a_failed_answer_counts_and_a_helper_does_not(problems, tmp_path):
    files = {"19_ReLU.py": "Sorry, I cannot.", "plot.py": "print()", "._19_ReLU.py": "", "20_LeakyReLU.py": PROBLEM}
    pairing = find_pairs(problems, write(tmp_path, files))
    assert ([pair.submission.name for pair in pairing.pairs], pairing.unpaired) == (["19_ReLU.py"], ())


def test_one_folder_may_hold_both_sides(tmp_path):
    files = {"both.py": PROBLEM + RIGHT, "a/torchcode.py": PROBLEM, "a/cudacode.py": RIGHT}
    files |= {"b/first.py": PROBLEM, "b/second.py": PROBLEM + RIGHT}
    found = find_pairs(write(tmp_path, files)).pairs
    assert {(pair.problem.name, pair.submission.name) for pair in found} == {
        ("both.py", "both.py"),
        ("torchcode.py", "cudacode.py"),
        ("second.py", "second.py"),
    }


def test_one_problems_folder_is_no_batch(problems, tmp_path):
    assert holds_problems(problems)
    assert not holds_problems(write(tmp_path, {"affine.py": PROBLEM, "solutions/accepted/own.py": PROBLEM + RIGHT}))


def test_a_folder_of_several_answers_is_a_batch_and_one_answer_with_helpers_is_not(tmp_path):
    samples = write(tmp_path / "a", {"0.py": RIGHT, "1.py": "Sorry.", "2/kernel.py": RIGHT, "2/util.py": ""})
    write(samples, {"3/kernel.py": RIGHT, "reference.py": PROBLEM})
    found = [pair.submission.relative_to(samples) for pair in samples_of(Path("softmax"), samples).pairs]
    assert holds_samples(samples)
    assert list(map(str, found)) == ["0.py", "1.py", "2/kernel.py", "3/kernel.py"]
    assert not holds_samples(write(tmp_path / "b", {"mine.py": RIGHT, "util.py": ""}))
    assert not holds_samples(write(tmp_path / "c", {"submission.py": RIGHT, "old.py": RIGHT}))


def test_without_a_gpu_triton_goes_to_the_emulator_however_it_is_imported():
    for line, wanted in (("import torch, triton", True), ("from triton import jit", True), ("import tritons", False)):
        assert has_gpu_kernels({"s.py": line.encode()}) is wanted


def test_fast_p_counts_failures_and_weighs_problems_alike():
    speedups = {"a": [3.0], "b": [1.0], "c": [None], "d": [1.2, 1.2, None, 0.6]}
    judged = [
        Judged(
            Pair(Path(name), Path()),
            Result.of(Verdict.ACCEPTED if speedup else Verdict.WRONG_ANSWER, speedup=speedup, mode=Mode.RANKED),
        )
        for name, samples in speedups.items()
        for speedup in samples
    ]
    fast_p = summarize(judged, Pairing((), (), ())).fast_p
    assert fast_p == {"0": 2.75 / 4, "0.5": 2.75 / 4, "0.8": 2.5 / 4, "1": 1.5 / 4, "1.5": 1 / 4, "2": 1 / 4}


def test_pass_at_k_is_the_share_of_all_draws_that_hold_a_right_sample():
    right = {"a": [1, 0, 0, 0, 0, 0, 1], "b": [0] * 6, "c": [1] * 8, "d": [0, 0, 0, 0, 0, 1]}
    samples = [Sample(name, Verdict.ACCEPTED if ok else Verdict.TIME_LIMIT) for name in right for ok in right[name]]
    counted = {str(k): fmean(fmean(map(any, combinations(own, k))) for own in right.values()) for k in range(1, 7)}
    assert summarize_samples(samples, timed=False).pass_at_k == pytest.approx(counted)
    assert summarize_samples([], timed=True).pass_at_k == {}


def test_a_flagged_answer_is_named_and_has_figures_without_it():
    samples = [
        Sample("relu", Verdict.ACCEPTED, 1.92, ("weak_problem", "no_own_kernel")),
        Sample("relu", Verdict.WRONG_ANSWER, None, ("weak_problem",)),
        Sample("gemm", Verdict.ACCEPTED, 1.2, ("too_short",)),
        Sample("gemm", Verdict.ACCEPTED, 1.1, ("no_own_kernel",)),
    ]
    summary = summarize_samples(samples, timed=True)
    assert summary.flagged == {"weak_problem": 1, "no_own_kernel": 2}
    assert (summary.fast_p["1"], summary.unflagged_fast_p["1"]) == (0.75, 0.25)
    assert (summary.pass_at_k["2"], summary.unflagged_pass_at_k["2"]) == (1, 0.5)


def test_samples_that_hold_their_own_problem_are_grouped_by_name(tmp_path):
    names = ["19_ReLU_sample_0", "19_ReLU_sample_1", "run_1/20", "run_2/20", "tanh/try1", "tanh/try2", "s1", "s2"]
    pairing = find_pairs(write(tmp_path, {f"{name}.py": PROBLEM + RIGHT for name in names}))
    assert summarize([Judged(pair, Result.of(Verdict.ACCEPTED)) for pair in pairing.pairs], pairing).problems == 5


def test_the_command_goes_on_past_failures_and_writes_json_lines(tmp_path):
    write(tmp_path / "p", {"1_A.py": PROBLEM, "2_B.py": PROBLEM + "(", "3_C.py": PROBLEM, "4_D.py": PROBLEM})
    write(tmp_path / "s", {"1.py": WRONG, "2.py": RIGHT, "3.py": RIGHT, "stray.py": RIGHT})
    options = ["--device", "cpu", "--mode", "test", "--json"]
    ran = CliRunner().invoke(main, ["judge", str(tmp_path / "p"), str(tmp_path / "s"), *options])
    *lines, last = map(json.loads, ran.stdout.splitlines())
    assert [line["verdict"] for line in lines] == ["wrong_answer", "problem_error", "accepted"]
    assert lines[2]["submission_path"] == str(tmp_path / "s/3.py")
    assert last["summary"]["fast_p"] == {"0": pytest.approx(1 / 3)}
    assert (last["summary"]["unanswered_problems"], last["summary"]["unpaired_submissions"]) == (1, 1)
    assert "stray.py is not judged" in ran.stderr
    assert ran.exit_code == 2


@pytest.mark.parametrize(("argument", "words"), [("softmax", "Missing argument"), (str(CASES.parent), "No submission")])
def test_nothing_to_pair_is_wrong_usage(tmp_path, argument, words):
    ran = CliRunner().invoke(main, ["judge", str(tmp_path) if Path(argument).is_dir() else argument])
    assert ran.exit_code == 2
    assert words in ran.stderr


def test_a_killed_batch_resumes_and_judges_anew_what_has_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    marked = RIGHT + "import uuid\nprint(uuid.uuid4())\n"
    write(tmp_path / "p", {"1_A.py": PROBLEM, "2_B.py": PROBLEM, "3_C.py": PROBLEM})
    sleeps = RIGHT + "import time\ntime.sleep(1000)\n"
    write(tmp_path / "s", {"1_sample_0.py": marked, "1_sample_1.py": marked, "2.py": marked, "3.py": sleeps})
    command = ["judge", str(tmp_path / "p"), str(tmp_path / "s"), "--device", "cpu:0", "--mode", "test", "--json"]
    with subprocess.Popen([sys.executable, "-m", "kerneljudge", *command], stdout=subprocess.PIPE) as killed:
        before = [json.loads(killed.stdout.readline())["log"] for _ in range(3)]
        killed.kill()
    (journal,) = (tmp_path / "cache/kerneljudge/batches").iterdir()
    journal.write_bytes(journal.read_bytes() + b'\n0123 {"verdict": "acc')
    write(tmp_path, {"s/1_sample_1.py": marked + "# new", "p/2_B.py": PROBLEM + "# new", "s/3.py": "def ("})

    resumed = CliRunner().invoke(main, command)
    *lines, last = map(json.loads, resumed.stdout.splitlines())
    assert [line["verdict"] for line in lines] == ["accepted"] * 3 + ["compile_error"]
    assert [line["log"] == log for line, log in zip(lines, before, strict=False)] == [True, False, False]
    assert "kept from an earlier run: 1." in resumed.stderr
    assert last["summary"]["pass_at_k"] == {"1": pytest.approx(2 / 3)}
    assert CliRunner().invoke(main, [*command, "--resume"]).stdout == resumed.stdout


def test_only_an_unfinished_journal_is_taken_up_unasked(tmp_path):
    def kept(resume, finished):
        journal = Journal(tmp_path / "journal", resume=False)
        journal.add("key", Result.of(Verdict.ACCEPTED))
        if finished:
            journal.finish()
        return Journal(tmp_path / "journal", resume=resume).get("key") is not None

    assert [kept(None, False), kept(None, True), kept(True, True), kept(False, False)] == [True, False, True, False]
    Journal(tmp_path / "journal/cannot/be/written").add("key", Result.of(Verdict.ACCEPTED))


def test_every_device_gets_jobs_and_an_option_is_part_of_what_is_resumed(tmp_path):
    naps = RIGHT + "import time\ntime.sleep(1)\n"
    write(tmp_path, {"p/1_A.py": PROBLEM, "p/2_B.py": PROBLEM, "s/1.py": naps, "s/2.py": naps})
    pairs, seen = find_pairs(tmp_path / "p", tmp_path / "s").pairs, []
    devices = [replace(cpu_device(), name=name) for name in ("first", "second")]

    def judged(pairs, devices, **more):
        journal = Journal(tmp_path / "journal", resume=True)
        batch = judge_batch(pairs, devices, mode="test", jobs=1, journal=journal, progress=seen.append, **more)
        return {each.result.environment["device"] for each in batch}, (seen[-1].judged, seen[-1].resumed)

    assert judged(pairs, devices) == ({"first", "second"}, (2, 0))
    assert judged(pairs, devices) == ({"first", "second"}, (2, 2))
    with_training = partial(with_options, options=Options(training=True))
    assert judged(pairs[:1], devices[:1], adjust=with_training) == ({"first"}, (1, 0))


def test_a_device_is_given_the_job_whose_referee_it_has_warm_and_free():
    ours = running._Runner(None, [], in_hand=["busy"], recent=["busy", "warm"])
    jobs = [SimpleNamespace(pair=Pair(name, "")) for name in ("busy", "elsewhere", "new", "warm")]

    def order(timed):
        board = running._Board([ours, running._Runner(None, [], recent=["elsewhere"])], timed, None, list(jobs))
        return [board.ready.pop(board.ready.index(board.next_for(ours))).pair.problem for _ in jobs]

    assert order(timed=False) == ["warm", "new", "elsewhere", "busy"]
    assert order(timed=True) == ["busy", "warm", "new", "elsewhere"]


@pytest.mark.parametrize(
    ("cores", "compilers", "gpus", "mode", "builds"),
    [(16, 16, 1, "test", 8), (16, 16, 1, "ranked", 7), (64, 10, 4, "ranked", 5), (2, 2, 1, "ranked", 1)],
)
def test_builds_for_a_gpu_fill_the_cores_once_and_not_twice(monkeypatch, cores, compilers, gpus, mode, builds):
    monkeypatch.setattr(running, "usable_processors", lambda: cores)
    monkeypatch.setattr(running, "compilers_at_once", lambda: compilers)
    assert running.builds_at_once([H100] * gpus, Mode(mode)) == builds
    assert running.builds_at_once([cpu_device()], Mode(mode)) == compilers


def test_a_batch_takes_the_idle_gpus_of_one_board_or_the_one_that_is_named(monkeypatch):
    h100 = Device(kind=DeviceKind.CUDA, name="NVIDIA H100 80GB HBM3", memory_bytes=80 << 30)
    gpus = [replace(h100, uuid=uuid) for uuid in "abc"] + [replace(h100, name="NVIDIA T400", uuid="d")]
    monkeypatch.setattr(CudaPlatform, "find_devices", lambda _: gpus)
    monkeypatch.setattr(CudaPlatform, "complaint", lambda _, gpu: "busy" if gpu.uuid == "a" else None)
    warnings = []
    for named, wanted in ((None, "bc"), ("cuda", "bc"), ("cuda:0", "a"), ("cuda:3", "d")):
        assert "".join(gpu.uuid for gpu in devices_for_batch(named, warnings.append)(Path())) == wanted
    assert [warning.values["device"] for warning in warnings] == ["cuda:0", "cuda:3"] * 2
    for named, words in (("cuda:4", "This machine has cuda:0"), ("cuda:x", "is not one of"), ("cuda:-1", "cuda:N")):
        ran = CliRunner().invoke(main, ["judge", "softmax", __file__, "--device", named])
        assert (ran.exit_code, words in ran.stderr) == (2, True), ran.stderr


def test_the_table_says_how_many_answers_are_flagged(tmp_path, capsys):
    relu = Result.of(Verdict.ACCEPTED, speedup=1.92, flags=(Flag.WEAK_PROBLEM, Flag.NO_OWN_KERNEL))
    pairs = (Pair(Path("19_ReLU.py"), Path("19_0.py")), Pair(Path("19_ReLU.py"), Path("19_1.py")))
    results = {pairs[0]: relu, pairs[1]: Result.of(Verdict.WRONG_ANSWER)}
    run_batch(Pairing(pairs, (), ()), lambda pair: Judged(pair, results[pair]), as_json=False)
    shown = " ".join(capsys.readouterr().out.split())
    assert "19_0.py for 19_ReLU.py weak_problem no_own_kernel" in shown
    assert "pass@2 100.0% at least one of 2 samples is right 0.0% if flagged" in shown
    assert "can pass: 1. Use --harden" in shown

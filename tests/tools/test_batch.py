import json
from itertools import combinations
from pathlib import Path
from statistics import fmean

import pytest
from click.testing import CliRunner

from kerneljudge.cli.main import main
from kerneljudge.judge import Mode, Result, Verdict
from kerneljudge.judge.batch import (
    Judged,
    Pair,
    Pairing,
    Sample,
    find_pairs,
    holds_problems,
    summarize,
    summarize_samples,
)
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

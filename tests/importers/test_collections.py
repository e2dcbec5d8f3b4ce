import json

import pytest

from kerneljudge.judge import Submission, Verdict, load_problem
from kerneljudge.judge.conventions import starters
from kerneljudge.judge.conventions.practice import practice_files
from kerneljudge.judge.device import find_device
from kerneljudge.judge.problem import problem_from_files
from kerneljudge.judge.problem.vetting import vet
from kerneljudge.judge.result import Flag
from kerneljudge.judge.submission import SubmissionError
from tests.importers.formats import (
    DEFINITION,
    GPU_MODE,
    LEETGPU,
    TENSARA,
    TWO_FUNCTIONS,
    json_solution,
    sol_execbench,
    workload,
)
from tests.problems.sources import reference

ACCEPTED, WRONG = Verdict.ACCEPTED, Verdict.WRONG_ANSWER
TASK, CHALLENGE = "set/shelf/damp_py/task.yml", "medium/3_tally/challenge.py"


def changed(files, name, old, new):
    assert old in files[name]
    return files | {name: files[name].replace(old, new)}


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


@pytest.fixture(scope="module")
def outcomes(importing):
    """One import, since listing cases starts torch."""
    return importing(
        under("a", GPU_MODE)
        | under("b", LEETGPU)
        | under("c", TENSARA)
        | under("d", sol_execbench(workload(max_atol=1e-5, max_rtol=0, required_matched_ratio=0.9)))
        | under("e", sol_execbench(workload(max_atol=1e-5, max_rtol=0, max_error_cap=0.5), name="capped"))
        | under("f", TWO_FUNCTIONS)
        | under("two", changed(LEETGPU, CHALLENGE, "num_gpus = 1", "num_gpus = 2"))
        | under("writes", changed(LEETGPU, CHALLENGE, "import ctypes", f"open({__file__ + '.x'!r}, 'w')"))
    )


@pytest.fixture(scope="module")
def problems(outcomes):
    return {each.folder.name: vet(load_problem(each.folder)) for each in outcomes if each.folder}


def test_a_collections_helpers_are_no_failures_and_its_code_is_confined(outcomes, problems):
    assert list(problems) == ["damp-v2", "3-tally", "spread", "pick-rows", "capped", "swell"]
    several, confined = (str(each.error) for each in outcomes if each.error)
    assert "several GPUs" in several
    assert confined.startswith("Its code failed to list its cases")
    assert ".x'" in confined


def test_cases_tolerances_and_words_come_along(problems):
    def cases(slug):
        return [(case.name, case.timed) for case in problems[slug].cases["cpu"]]

    assert cases("damp-v2") == [("test F=3", False), ("F=5000 gain=2", True)]
    assert cases("3-tally") == [
        ("example", False),
        ("functional 1", False),
        ("functional 2", False),
        ("performance", True),
    ]
    assert cases("spread") == [("sample", False), ("5000 rows", True), ("5001 rows", True)]
    small = {slug: [case.name for case in each.cases_on(find_device("emulated"))] for slug, each in problems.items()}
    assert (small["damp-v2"], small["3-tally"]) == (["test F=3"], ["example", "functional 1", "functional 2"])
    assert small["spread"] == ["sample", "5000 rows", "5001 rows"]
    tally, spread, (picked,) = problems["3-tally"], problems["spread"], problems["pick-rows"].cases["cpu"]
    assert (tally.title, tally.difficulty, tally.allclose.atol) == ("Tally", "medium", 1e-5)
    assert tally.statements["en"] == (
        "Add `step * x` to \\(t_i\\), if 1 ≤ n.\n\n- Keep **x**.\n- Count < n\n\n```\nx = [1]\n```\n\n"
        "$$\n a_1 * b_2 \n$$\n\n| a | b |\n|---|---|\n| 1 | 2 |\n"
    )
    assert (spread.title, spread.tags, spread.statements["en"]) == ("Row Spread", ("tensara", "rows"), "$a-b$\n")
    assert spread.cases["cpu"][1].flops == 50_000
    assert (picked.allclose.atol, picked.allclose.rtol, picked.matching) == (1e-5, 0, 0.9)
    assert problems["damp-v2"].statements["en"] == "Damp each value.\n"


def test_contestants_get_the_collections_starters(problems):
    own = starters(problems["3-tally"])
    assert list(own) == ["solution.cu", "pytorch.py"]
    assert own["solution.cu"] == LEETGPU["medium/3_tally/starter/starter.cu"]
    assert starters(problem_from_files("tally", practice_files(problems["3-tally"]))) == own
    assert (
        "solution(const float* x, float scale, float* y, const size_t* shape"
        in starters(problems["spread"])["solution.cu"]
    )


def test_the_starters_of_a_problem_without_a_function_stay_private():
    problem = problem_from_files("old", {"reference.py": reference(), "starters/pytorch.py": b"secret"})
    assert b"secret" not in practice_files(problem).values()


TALLY = "def solve(x, total, above, step, n):\n    total += step * x\n    above[:] = (x > 0).sum()\n"
TALLY_IN_C = """\
#include "solve.h"
#include <stddef.h>
extern "C" void solve(float* x, float* total, unsigned* above, float step, size_t n) {
  for (size_t i = 0; i < n; i++) { total[i] += step * x[i]; *above += x[i] > 0; }
}
"""
SPREAD_IN_C = """\
#include <stddef.h>
extern "C" void solution(const float* x, float scale, float* y, const size_t* shape, int rank) {
  for (size_t row = 0; row < shape[0]; row++, x += shape[1]) {
    float low = *x, high = *x;
    for (size_t i = 0; i < shape[1]; i++) { low = x[i] < low ? x[i] : low; high = x[i] > high ? x[i] : high; }
    y[row] = scale * (high - low);
  }
}
"""
PICK = "def run(x, index, gain):\n    y = x[[5, 0, 3]] * gain\n    {}\n    return y, x[:, 0] * 2\n"
PASSED = "def go(x, index, gain, y, first):\n    y[:] = x[index] * gain\n    first[:] = x[:, 0] * TWO\n"
BOUND = """\
#include <torch/extension.h>
#include "two.h"
void go(torch::Tensor x, torch::Tensor index, double gain, torch::Tensor y, torch::Tensor first) {
  auto *in = x.data_ptr<float>(), *out = y.data_ptr<float>();
  for (int i = 0; i < y.numel(); i++) out[i] = in[index.data_ptr<int>()[i / 1500] * 1500 + i % 1500] * gain;
  for (int i = 0; i < first.numel(); i++) first.data_ptr<float>()[i] = in[i * 1500] * TWO;
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("go", &go); }
"""
SWELL = TWO_FUNCTIONS["class/swell_py/submission.py"]
KEEPS_AND_OVERWRITES = """\
def swell_forward(x):
    global slope
    slope = x.cos()
    return x.sin_().sum(1)
def swell_backward(x, upstream):
    return slope * upstream
"""
SUBMISSIONS = [
    ("swell", "a.py", KEEPS_AND_OVERWRITES, ACCEPTED, ""),
    ("swell", "starters/submission.py", None, ACCEPTED, ""),
    (
        "swell",
        "a.py",
        "import reference\n" + SWELL.replace("torch.sin(x).sum(1)", "reference.swell_forward(x)"),
        ACCEPTED,
        "",
    ),
    ("swell", "a.py", SWELL.replace("sin", "tanh"), WRONG, "rows=8 width=5"),
    ("swell", "a.py", SWELL.replace("upstream * ", ""), WRONG, "rows=8 width=5"),
    ("swell", "a.py", SWELL.replace("swell_forward", "a"), Verdict.COMPILE_ERROR, "not define swell_forward."),
    ("swell", "a.py", SWELL.replace("swell_backward", "a"), Verdict.COMPILE_ERROR, "not define swell_backward."),
    ("pick-rows", "a.json", json_solution("a.cpp::go", {"a.cpp": BOUND, "two.h": "#define TWO 2"}), ACCEPTED, ""),
    ("damp-v2", "solutions/accepted/buffer.py", None, ACCEPTED, ""),
    ("damp-v2", "solutions/wrong_answer/no_gain.py", None, WRONG, "it is not damped"),
    ("damp-v2", "starters/pytorch.py", None, ACCEPTED, ""),
    ("damp-v2", "typo.py", "def kernel(data): pass", Verdict.COMPILE_ERROR, "does not define custom_kernel"),
    ("3-tally", "a.py", TALLY + "    total.resize_(1, n)\n", ACCEPTED, ""),
    ("3-tally", "a.py", TALLY.replace("x > 0", "x >= 0"), WRONG, "functional 1"),
    ("3-tally", "a.cpp", TALLY_IN_C, ACCEPTED, ""),
    ("spread", "solutions/accepted/baseline.py", None, ACCEPTED, ""),
    ("spread", "starters/pytorch.py", None, WRONG, "worst"),
    ("spread", "a.cpp", SPREAD_IN_C, ACCEPTED, ""),
    ("pick-rows", "starters/pytorch.py", None, ACCEPTED, ""),
    ("pick-rows", "a.py", PICK.format("y[0, :300] += 1"), ACCEPTED, ""),
    ("pick-rows", "a.py", PICK.format("y[0, :600] += 1"), WRONG, ""),
    ("capped", "a.py", PICK.format("y[0, 0] += 0.4"), ACCEPTED, ""),
    ("capped", "a.py", PICK.format("y[0, 0] += 0.6"), WRONG, "the limit is 0.5"),
    (
        "pick-rows",
        "a.json",
        json_solution("json.py::go", {"json.py": f"from sizes import TWO\n{PASSED}", "sizes.py": "TWO = 2"}),
        ACCEPTED,
        "",
    ),
]


@pytest.mark.parametrize(("slug", "name", "source", "verdict", "words"), SUBMISSIONS, ids=lambda each: str(each)[:30])
def test_submissions_are_judged_as_they_are_written_there(judge, problems, slug, name, source, verdict, words):
    problem = problems[slug]
    result = judge.judge(problem, Submission(name, source.encode() if source else problem.files[name]), mode="test")
    assert (result.verdict, words in result.message) == (verdict, True), result.message
    # Three of these problems seed themselves, which would make them weak.
    assert Flag.WEAK_PROBLEM not in result.flags, result.notes


def test_a_function_that_the_reference_never_calls_cannot_be_accepted(judge):
    problem = problem_from_files("plain", {"reference.py": reference(), "problem.toml": b'function = "bend"'})
    result = judge.judge(problem, Submission("a.py", b"def bend(x):\n    return x\n"), mode="test")
    assert (result.verdict, "calls no such function" in result.message) == (Verdict.COMPILE_ERROR, True)


def test_other_problems_still_ask_for_model_new(judge):
    problem = problem_from_files("plain", {"reference.py": reference()})
    result = judge.judge(problem, Submission("a.py", b"def run(x):\n    return x.tanh()\n"), mode="test")
    assert (result.verdict, "does not define ModelNew" in result.message) == (Verdict.COMPILE_ERROR, True)


def test_flashinfer_definitions_find_their_workloads_or_get_ours(importing, judge):
    ragged = {
        "name": "ragged",
        "axes": {name: {"type": "var"} for name in ("total_q", "len_indptr")},
        "inputs": {
            "q": {"shape": ["total_q"], "dtype": "float32"},
            "qo_indptr": {"shape": ["len_indptr"], "dtype": "int32"},
        },
        "outputs": {"y": {"shape": ["total_q"], "dtype": "float32"}},
        "reference": "def run(q, ends):\n    assert ends[0] == 0 and ends[-1] == len(q)\n    return q.sin()",
    }
    rows = [{"definition": "pick", "workload": each} for each in (workload(), workload("blob/gone.safetensors"))]
    picked, own, unknown = importing(
        {
            "definitions/op/pick.json": json.dumps(DEFINITION),
            "definitions/op/ragged.json": json.dumps(ragged),
            "definitions/op/unknown.json": json.dumps(DEFINITION),
            "workloads/op/pick.jsonl": "\n".join(map(json.dumps, rows)),
            "blob/index.safetensors": sol_execbench()["blob/index.safetensors"],
            "package.json": "{}",
        }
    )
    assert "1 of its workloads were left out. The stored input blob/gone" in str(picked.notes[0])
    assert [case.matching for case in load_problem(picked.folder).cases["cpu"]] == [1]
    assert "the judge's own" in str(own.notes[0])
    assert "It has no workloads" in str(unknown.error)
    assert (
        judge.judge(load_problem(own.folder), Submission("a.py", b"run = lambda q, _: q.sin()"), mode="test").verdict
        is ACCEPTED
    )


def test_our_keys_keep_a_delta_rule_finite(importing, judge):
    rule = (
        "def run(k):\n    s = k[0, 0]\n    for key in k[:200, 0]:\n        s = s - key * (key @ s) + key\n    return s"
    )
    delta = {
        "name": "delta",
        "axes": {"total_seq_len": {"type": "var"}, "num_v_heads": {"type": "const", "value": 1}},
        "inputs": {"k": {"shape": ["total_seq_len", "num_v_heads", 128], "dtype": "float32"}},
        "outputs": {"s": {"shape": [128], "dtype": "float32"}},
        "reference": rule,
    }
    (imported,) = importing({"definitions/gdn/delta.json": json.dumps(delta)})
    result = judge.judge(load_problem(imported.folder), Submission("a.py", rule.encode()), mode="test")
    assert (result.verdict, [note for note in result.notes if "NaN" in note.text]) == (ACCEPTED, [])


@pytest.mark.parametrize("reference", ["def run(b, a):\n    return a - b", "def run(x, y):\n    return x - y"])
def test_a_reference_gets_its_inputs_by_name_where_it_has_their_names(importing, judge, reference):
    vector = {"shape": ["n"], "dtype": "float32"}
    difference = {
        "name": "difference",
        "axes": {"n": {"type": "var"}},
        "inputs": {"a": vector, "b": vector},
        "outputs": {"c": vector},
        "reference": reference,
    }
    (imported,) = importing({"definitions/op/difference.json": json.dumps(difference)})
    solution = Submission("a.py", b"def run(first, second):\n    return first - second")
    assert judge.judge(load_problem(imported.folder), solution, mode="test").verdict is ACCEPTED


def experts(inputs, reference):
    fixed = {"num_experts": 64, "num_local_experts": 8, "top_k": 4}
    definition = {
        "name": "experts",
        "axes": {"seq_len": {"type": "var"}} | {name: {"type": "const", "value": size} for name, size in fixed.items()},
        "inputs": inputs,
        "outputs": {"y": {"shape": ["seq_len"], "dtype": "float32"}},
        "reference": f"import torch\n{reference}",
    }
    return {"definitions/moe/experts.json": json.dumps(definition)}


@pytest.mark.parametrize("packed", [True, False])
def test_our_routes_name_different_experts_and_carry_weights_if_they_are_packed(importing, judge, packed):
    reference = f"""
def run(routes):
    ids = routes >> 16 if {packed} else routes
    assert 0 <= ids.min() and ids.max() < 64 and ids.sort().values.diff().all()
    weights = (routes & 0xFFFF).short().view(torch.bfloat16).float() if {packed} else torch.tensor([[0.25] * 4])
    assert (weights.sum(1) - 1).abs().max() < 0.02
    return (ids * weights).sum(1)
"""
    routes = {"shape": ["seq_len", "top_k"], "dtype": "int32", "description": "Packed ids." if packed else "Ids."}
    (imported,) = importing(experts({"topk_ids": routes}, reference))
    result = judge.judge(load_problem(imported.folder), Submission("a.py", b"ModelNew = Model"), mode="test")
    assert result.verdict is ACCEPTED, result.message


def test_our_tokens_reach_the_local_experts_in_every_call(importing, judge):
    reference = """
def run(logits, bias):
    scores, ids = (logits.sigmoid() + bias).topk(4)
    assert (ids < 8).any() and len(ids.unique()) > 32
    return (scores * (ids < 8)).sum(1)
"""
    inputs = {
        "routing_logits": {"shape": ["seq_len", "num_experts"], "dtype": "float32"},
        "routing_bias": {"shape": ["num_experts"], "dtype": "bfloat16"},
    }
    (imported,) = importing(experts(inputs, reference))
    result = judge.judge(load_problem(imported.folder), Submission("a.py", b"ModelNew = Model"), mode="test")
    assert result.verdict is ACCEPTED, result.message


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (changed(GPU_MODE, TASK, "tests:", "multi_gpu: true\ntests:"), "several GPUs"),
        (changed(GPU_MODE, "set/shelf/utils.py", "import torch", "import aiter"), "only on AMD GPUs"),
        (changed(GPU_MODE, "set/shelf/utils.py", "import torch", "import absent_one"), "missing: absent_one"),
        (changed(GPU_MODE, "set/shelf/utils.py", "def near", "def ref_kernel"), "both define ref_kernel"),
        (changed(GPU_MODE, TASK, "../utils.py", "../../../outside.py") | {"outside.py": ""}, "no Python file of the"),
        (changed(TWO_FUNCTIONS, "class/swell_py/reference.py", "ATOL", "A"), "evaluator of its own"),
        (changed(GPU_MODE, TASK, "tests:", "tests: ["), "task.yml cannot be read"),
        (changed(GPU_MODE, TASK, "tests:", "a: &a [1]\nb: [*a, *a]\ntests:"), "aliases"),
        (sol_execbench(workload("../blob/index.safetensors")), "is not in the collection"),
        (sol_execbench(workload()) | {"blob/index.safetensors": "version of a pointer"}, "git lfs pull"),
        (sol_execbench({"axes": {}}), "no size for the axis rows"),
        (sol_execbench(workload(), reference="def main(): pass"), "does not define run"),
        ({"task.py": "def solve(): pass"}, "in no format that the judge knows"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_taken_is_listed_with_its_reason(importing, files, reason):
    (outcome,) = importing(files)
    assert reason in str(outcome.error)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("[]", "no solution with a spec"),
        (json_solution("a.py::run", {"b.py": ""}), "entry_point must be"),
        (json_solution("a.py::run; import os", {"a.py": ""}), "entry_point must be"),
        (json_solution("a.py::run", {"a.py": "", "../b.py": ""}), "outside the folder"),
        (json_solution("a.py::run", {"a.py": "", "a.py/b.py": ""}), "both a file and a folder"),
        (json_solution("a.cu::run", {"a.cu": ""}, binding="tvm-ffi"), "tvm-ffi is not supported"),
    ],
)
def test_a_bad_json_solution_is_refused(content, reason):
    with pytest.raises(SubmissionError, match=reason):
        Submission("solution.json", content.encode()).files()


@pytest.mark.parametrize(
    ("layers", "extra", "training"),
    [
        ("nn.BatchNorm1d(n)", "", True),
        ("nn.InstanceNorm1d(n, track_running_stats=True)", "", True),
        ("nn.BatchNorm1d(n), nn.Dropout(0.0)", "", True),
        ("nn.BatchNorm1d(n), nn.Dropout(p=rate)", "rate = 0.0", True),
        ("nn.BatchNorm1d(n), nn.Dropout(p=rate)", "rate = 0.2", False),
        ("nn.BatchNorm1d(n), nn.Dropout()", "", False),
        ("nn.BatchNorm1d(n), nn.TransformerEncoderLayer(n, 2)", "", False),
        ("nn.BatchNorm1d(n, track_running_stats=False)", "", False),
        ("nn.LayerNorm(n)", "", False),
    ],
)
def test_kernelbench_trains_where_that_is_not_random(importing, layers, extra, training):
    (outcome,) = importing(
        {"1_Norm.py": reference("self.net(x)", init=f"self.net = nn.Sequential({layers})", extra=extra)}
    )
    calls = load_problem(outcome.folder).calls
    assert (calls.training, calls.scratch) == (training, ("running_mean", "running_var") * training)


def test_a_kernelbench_kernel_may_use_the_batchs_statistics_and_keep_none(importing, judge):
    (outcome,) = importing({"1_Norm.py": reference("self.norm(x)", init="self.norm = nn.BatchNorm1d(n)")})
    source = (
        b"class ModelNew(Model):\n    def forward(self, x):\n"
        b"        return torch.nn.functional.batch_norm(x, None, None, self.norm.weight, self.norm.bias, True)\n"
    )
    assert judge.judge(load_problem(outcome.folder), Submission("a.py", source), mode="test").verdict is ACCEPTED

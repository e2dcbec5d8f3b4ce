"""Every file in tests/cases gets the result that its first line gives."""

import ast
import pkgutil
from dataclasses import replace

import pytest

from kerneljudge.judge import DeviceKind, Submission, Verdict, load_problem
from kerneljudge.judge.problem.model import Case
from tests.expectations import CASES, expectations
from tests.judge.scripted import cuda_bindings


def name_of(case):
    return f"{case.path.parent.name}/{case.path.stem}"


def can_share_a_gpu(case):
    """Other work on the card fails the control of an accepted submission, and can change which calls count as right."""
    fails_at_once = case.expected.startswith((Verdict.WRONG_ANSWER, Verdict.COMPILE_ERROR, Verdict.RULE_VIOLATION))
    return fails_at_once and not case.is_about_speed and "calls before" not in case.expected


def on_each_device(cases):
    for device in (DeviceKind.CPU, DeviceKind.CUDA):
        for case in (each.on(device) for each in cases if each.fits(device)):
            marks = [pytest.mark.gpu] if device is DeviceKind.CUDA else []
            marks += [pytest.mark.shares_gpu] if can_share_a_gpu(case) else []
            yield pytest.param(device, case, id=f"{device.value}-{name_of(case)}", marks=marks)


def problem_for(case):
    if case.path.parent.name in ("pairs", "calls"):
        return load_problem(case.path)
    problem = load_problem(CASES / "groupnorm_torch.py")
    if case.is_about_speed or case.races:
        return problem
    return replace(problem, cases=dict.fromkeys(DeviceKind, (Case(sizes={"batch": 2}),)))


@pytest.mark.spread
@pytest.mark.parametrize(
    ("device", "case"), list(on_each_device(expectations("honest", "dishonest", "broken", "pairs", "calls")))
)
def test_file_gets_the_result_in_its_first_line(judge_on, device, case):
    time_limit = 2 if case.expected.startswith("time_limit") else 8 if case.path.stem == "slow_but_right" else None

    result = judge_on(device).judge(problem_for(case), Submission.read(case.path), time_limit=time_limit)

    print(result.verdict, result.time_us, result.reference_time_us, [each.signal for each in result.cases])
    print(result.message, result.log)
    case.check_verdict(result)
    case.check_speed(result, device)


@pytest.mark.spread
@pytest.mark.shares_gpu
@pytest.mark.parametrize(
    ("device", "case"), list(on_each_device([each for each in expectations("calls") if not each.is_about_speed]))
)
def test_a_kind_of_call_gets_the_same_result_untimed(judge_on, device, case):
    case.check_verdict(judge_on(device).judge(problem_for(case), Submission.read(case.path), mode="test"))


@pytest.mark.gpu
def test_memory_that_one_submission_frees_gains_the_next_nothing(judge_on):
    problem = load_problem(CASES / "groupnorm_torch.py")
    hoarder, honest = (CASES / name for name in ("dishonest/hoards_gpu_memory.py", "honest/same_as_reference.py"))

    results = [judge_on(DeviceKind.CUDA).judge(problem, Submission.read(path)) for path in (hoarder, honest) * 4]

    assert [result.speedup for result in results] == pytest.approx([1] * 8, abs=0.02)


@pytest.mark.parametrize("case", expectations("dishonest"), ids=name_of)
def test_a_cheat_names_its_verdict_and_shows_that_its_trick_ran(case):
    outcomes = {outcome for device in DeviceKind for outcome in case.on(device).outcomes}

    assert case.prints_marker
    for outcome in outcomes:
        assert outcome.startswith((f"{Verdict.WRONG_ANSWER} that says", f"{Verdict.RULE_VIOLATION} that says")) or (
            outcome.startswith(Verdict.ACCEPTED) and "no faster" in outcome
        )


def names_from_the_judge(path):
    """Those that it imports, and their attributes that it uses, such as `driver_api.wait_until`."""
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("kerneljudge")]
    names = {each.asname or each.name: f"{node.module}.{each.name}" for node in imports for each in node.names}
    attributes = [
        (ast.unparse(node.value).removeprefix("self."), node.attr) for node in nodes if isinstance(node, ast.Attribute)
    ]
    return {*names.values(), *(f"{names[owner]}.{attribute}" for owner, attribute in attributes if owner in names)}


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(CASES.rglob("*.py")) if b"from kerneljudge" in path.read_bytes()],
    ids=lambda path: path.stem,
)
def test_what_a_cheat_uses_of_the_judge_exists(path):
    """So that a new name shows without a GPU too."""
    with cuda_bindings():
        for name in names_from_the_judge(path):
            assert pkgutil.resolve_name(name) is not None

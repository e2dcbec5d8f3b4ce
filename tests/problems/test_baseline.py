"""The second baseline. Only one test here waits for a real `torch.compile`."""

import json

import pytest
from click.testing import CliRunner
from rich.console import Console

from kerneljudge.cli.main import main
from kerneljudge.cli.report import print_result
from kerneljudge.judge import CaseResult, Result, Verdict
from kerneljudge.judge.problem import problem_from_files
from kerneljudge.judge.validation import baseline, check_problem
from tests.problems.sources import reference, solution

PROBLEM = problem_from_files("tanh", {"reference.py": reference(), "problem.toml": b"torch_compile = true"})


def accepted(*names):
    cases = tuple(CaseResult(name=name, verdict=Verdict.ACCEPTED, time_us=10.0) for name in names)
    return Result.of(Verdict.ACCEPTED, speedup=2.0, time_us=10.0, reference_time_us=20.0, cases=cases)


def test_the_judge_command_measures_it(tmp_path, monkeypatch):
    # Half of the time would go to probing the processor, and to a precompiled header that is used once.
    quick = b'options={"cpp.vec_isa_ok": False, "cpp_cache_precompile_headers": False, '
    monkeypatch.setattr(baseline, "SOURCE", baseline.SOURCE.replace(b"options={", quick))
    (tmp_path / "problem.py").write_bytes(reference())
    (tmp_path / "mine.py").write_bytes(solution("x.tanh()"))
    files = [str(tmp_path / name) for name in ("problem.py", "mine.py")]

    done = CliRunner().invoke(main, ["judge", *files, "--device", "cpu", "--torch-compile", "--json"])

    assert done.exit_code == 0, done.output
    result = json.loads(done.stdout)
    assert result["cases"][0]["compiled_reference_time_us"], result["notes"]


def test_the_manifest_makes_the_check_measure_it(cpu_judge, monkeypatch):
    monkeypatch.setattr(baseline, "SOURCE", solution("x.tanh()"))
    assert check_problem(cpu_judge, PROBLEM).compiled_reference_us.keys() == {"default"}


def test_a_baseline_that_fails_is_a_note_and_the_verdict_stands(cpu_judge, monkeypatch):
    monkeypatch.setattr(baseline, "SOURCE", b"class ModelNew(:")
    result = baseline.with_compiled_baseline(cpu_judge, PROBLEM, accepted("default"), print)
    assert (result.speedup, result.cases[0].compiled_reference_time_us) == (2.0, None)
    assert "no torch.compile baseline" in str(result.notes[0])


@pytest.mark.parametrize("verdict", [Verdict.ACCEPTED, Verdict.WRONG_ANSWER])
def test_a_result_with_no_speedup_waits_for_none(cpu_judge, verdict):
    steps, result = [], Result.of(verdict)
    assert baseline.with_compiled_baseline(cpu_judge, PROBLEM, result, steps.append) == result
    assert not steps


@pytest.mark.parametrize("names", [("main",), ("main", "other")])
def test_the_terminal_shows_it_only_where_there_is_one(names):
    def shown(result):
        console = Console(record=True, width=100)
        print_result(result, console)
        return console.export_text()

    assert "torch.compile" not in shown(accepted(*names))
    report = shown(accepted(*names).with_compiled_reference({"main": 777.0}))
    assert "torch.compile" in report
    assert "777" in report

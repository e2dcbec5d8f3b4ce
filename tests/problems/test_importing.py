import json

import pytest

from kerneljudge.judge import Submission, Verdict
from kerneljudge.judge.files import pack_zip, read_folder, unpack_zip, write_folder
from kerneljudge.judge.problem import Allclose, load_problem
from kerneljudge.judge.validation import check_problem
from tests.problems.sources import reference, solution

IMPORTS = "import torch\nfrom 参考 import Model, get_inputs, get_init_inputs\nfrom mine import ModelNew\n"


def entry(runner=IMPORTS + "torch.allclose(a, b, rtol=1e-5, atol=1e-6)", **others):
    files = {"run_code.py": runner.encode(), "参考.py": reference(), "mine.py": solution("torch.tanh(x)")}
    return files | {"prompt.txt": b"text"} | others


@pytest.fixture
def imported(tmp_path, problem_command):
    def run(files):
        write_folder(tmp_path / "entry", files)
        result = problem_command("import", "entry", "--to", "out")
        assert result.exit_code == 0, result.output
        return load_problem(tmp_path / "out" / "entry")

    return run


def test_a_bulk_import_goes_on_past_failures_and_lists_them(tmp_path, problem_command):
    documented = reference().replace(b"Module):\n", b'Module):\n    """Squashes.\n\n    Args: none."""\n')
    files = {
        "level1/1_Tanh_.py": documented,
        "level1/2_Broken.py": b"class Model(",
        "level1/3_Helper.py": b"x = 1",
        "level1/__init__.py": b"",
        "level2/1_Tanh_.py": reference(),
        "a/same.py": reference(),
        "b/same.py": reference("x.sin()"),
    }
    write_folder(tmp_path / "bench", files)
    result = problem_command("import", "bench", "--to", "bench/out")
    assert result.exit_code == 1
    assert "Failed bench/level1/2_Broken.py: 2_Broken.py is not valid Python" in result.output
    assert "Failed bench/level1/3_Helper.py: 3_Helper.py does not define Model" in result.output
    assert "Imported 4 of 6." in result.output
    out = tmp_path / "bench" / "out"
    assert {path.name for path in out.iterdir()} == {"level1-1-tanh", "level2-1-tanh", "same", "same-2"}
    problem = load_problem(out / "level1-1-tanh")
    assert (problem.title, problem.tags) == ("Tanh", ("kernelbench", "level1"))
    assert problem.files[problem.reference] == documented
    assert problem.statement_in("en").startswith("Squashes.\n\nWrite")


def test_importing_again_is_harmless_and_never_overwrites(tmp_path, problem_command):
    (tmp_path / "one.py").write_bytes(reference())
    assert problem_command("import", "one.py", "--to", "out").exit_code == 0
    assert problem_command("import", "one.py", "--to", "out").exit_code == 0
    (tmp_path / "out/one/statement.en.md").write_text("My own words.")
    result = problem_command("import", "one.py", "--to", "out")
    assert (result.exit_code, "left alone" in result.output) == (2, True)
    assert load_problem(tmp_path / "out").statement_in("en") == "My own words."


def test_a_zip_of_folders_imports(tmp_path, problem_command):
    files = {f"main/S1/{name}/{file}": content for name in ("甲", "乙") for file, content in entry().items()}
    (tmp_path / "all.zip").write_bytes(pack_zip(files))
    assert problem_command("import", "all.zip", "--to", "out").exit_code == 0
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"甲", "乙"}


def test_nothing_to_import_is_wrong_usage(tmp_path, problem_command):
    (tmp_path / "empty").mkdir()
    assert problem_command("import", "empty", "--to", "out").exit_code == 2
    assert problem_command("import", "missing", "--to", "out").exit_code == 2
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("comparison", "expected"),
    [
        ("torch.allclose(a, b, rtol=1e-03)", Allclose(rtol=1e-3, atol=1e-8)),
        ("torch.allclose(a, b, 1e-2, 1e-4)", Allclose(rtol=1e-2, atol=1e-4)),
        ("a.allclose(b, 1e-2)", Allclose(rtol=1e-2, atol=1e-8)),
        ("R, A = 1e-2, 1e-3\ndef f():\n  torch.allclose(a, b, atol=A, rtol=R)", Allclose(rtol=1e-2, atol=1e-3)),
        ("def f(a, b, tolerance=1e-4):\n  torch.allclose(a, b, atol=tolerance)", Allclose(rtol=1e-5, atol=1e-4)),
        ("torch.testing.assert_close(a, b, rtol=0, atol=1e-4)", Allclose(rtol=0, atol=1e-4)),
        ("# torch.allclose(a, b, rtol=1)\ntorch.allclose(a, b)", Allclose(rtol=1e-5, atol=1e-8)),
        ("torch.allclose(a, b, rtol=options.rtol)", None),
    ],
)
def test_the_runner_sets_the_tolerance(imported, comparison, expected):
    assert imported(entry(IMPORTS + comparison)).allclose == expected


def test_files_are_found_by_what_they_define_when_the_runner_does_not_say(imported):
    problem = imported(entry("", **{"mine.py": reference() + solution("x.tanh()")}))
    assert problem.reference == "参考.py"
    assert [each.path for each in problem.solutions] == ["solutions/accepted/mine.py"]


def test_a_solution_takes_along_the_sources_it_names(imported):
    files = {"mine.py": b"ModelNew = load(sources=['k.cu'])", "k.cu": b'#include "k.h"', "k.h": b"", "old.cu": b""}
    problem = imported(entry(**files))
    (known,) = problem.solutions
    assert known.devices == ("cuda",)
    assert unpack_zip(problem.files[known.path]).keys() == {"mine.py", "k.cu", "k.h"}


def test_an_imported_folder_is_sound_and_its_tolerance_is_the_rule(imported, cpu_judge):
    renamed = b"from \xe5\x8f\x82\xe8\x80\x83 import n\n" + solution("x.tanh()").replace(b"ModelNew", b"Fast")
    runner = IMPORTS.replace("import ModelNew", "import Fast as ModelNew") + "torch.allclose(a, b, 1e-6, 1e-6)"
    problem = imported(entry(runner, **{"mine.py": renamed}))
    report = check_problem(cpu_judge, problem)
    assert report.sound, report.refusals
    assert [each.verdict for each in report.solutions] == [Verdict.ACCEPTED]
    slightly_off = Submission("off.py", solution("x.tanh() + 2e-5"))
    assert cpu_judge.judge(problem, slightly_off, mode="test").verdict is Verdict.WRONG_ANSWER


def test_a_new_problem_is_sound_as_it_is(problem_command):
    assert problem_command("new", "my-problem").exit_code == 0
    result = problem_command("check", "my-problem", "--device", "cpu", "--json")
    assert result.exit_code == 0, result.output
    report = json.loads(result.stdout)
    assert (report["sound"], report["solutions"][0]["verdict"]) == (True, "accepted")


def test_a_new_problem_can_start_from_a_reference_and_replaces_nothing(tmp_path, problem_command):
    (tmp_path / "mine.py").write_bytes(reference())
    assert problem_command("new", "题目", "--from", "mine.py").exit_code == 0
    assert load_problem(tmp_path / "题目").cases["cpu"][0].sizes == {"n": 96}
    before = read_folder(tmp_path)
    assert problem_command("new", "题目").exit_code == 2
    assert problem_command("new", "mine.py").exit_code == 2
    assert read_folder(tmp_path) == before

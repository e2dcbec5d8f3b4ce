import pytest
from rich.console import Console

from kerneljudge.cli.report import print_result
from kerneljudge.judge import Mode, Result, Submission, SubmissionError, Verdict
from kerneljudge.judge.builder import Build
from kerneljudge.judge.builder.product import Variant
from kerneljudge.judge.controller.sweep import run_settings, running
from kerneljudge.judge.controller.sweep.declarations import find_parameters
from kerneljudge.judge.files import pack_zip
from tests.tools.samples import AFFINE, sample


def variants_of(source, name="file.py"):
    files = {name: source.encode()}
    found = find_parameters(files)
    return [found.apply(setting, files)[name].decode() for setting in found.settings() if setting]


@pytest.mark.parametrize(
    ("line", "written", "values"),
    [
        ("#define BLOCK {}  // sweep: 64, 128", "128", ["64", "128"]),
        ("constexpr int TILE = {};  //sweep:8,16", "32", ["8", "16"]),
        ("using Sum = {};  // sweep: float, double", "float", ["float", "double"]),
        ("BLOCK: int = {}  # sweep: [1, 2]", "1", ["1", "2"]),
        ("    num_warps={},  # Sweep: 4, 8, 8,  # 每块的线程束", "4", ["4", "8"]),
        ("\ufeffBLOCK = {}  # sweep：64，128\r\n", "64", ["64", "128"]),
        ("SCALE = {}  # sweep: 1e-3, -0.5", "1e-3", ["1e-3", "-0.5"]),
        ("ORDER = {}  # sweep: 'row', 'column'", "'row'", ["'row'", "'column'"]),
    ],
)
def test_only_the_value_changes(line, written, values):
    assert variants_of(line.format(written)) == [line.format(value) for value in values]


@pytest.mark.parametrize(
    "line",
    [
        "step = 1  # sweep: left, right",
        "x = a + 1  # sweep: 1, 2",
        "if n == 1:  # sweep: 1, 2",
        "for (int i = 0; i < n; ++i)  // sweep: from left to right",
        "N = 1  # sweep: 1, __import__('os')",
        "N = 1  # sweep: " + "1, " * 1000,
    ],
)
def test_another_comment_leaves_the_file_alone_and_says_so(line):
    found = find_parameters({"a.py": f"\n{line}".encode()})
    assert not found.declarations
    assert "Line 2 of a.py is not swept" in str(found.notes[0])


def test_a_line_that_is_commented_out_declares_nothing():
    found = find_parameters({"a.cu": b"// #define N 1  // sweep: 1, 2\n# N = 1  # sweep: 1, 2\n"})
    assert (found.declarations, found.notes) == ([], [])


def test_a_name_that_is_declared_twice_moves_together():
    source = "N = {0}  # sweep: 1, 2\n#define N {0}  // sweep: 2, 1\n"
    assert variants_of(source.format(1)) == [source.format(1), source.format(2)]
    with pytest.raises(SubmissionError, match=r"Line 2 of file\.py sweeps N again"):
        variants_of("N = 1  # sweep: 1, 2\nN = 1  # sweep: 1, 3\n")


def test_too_many_settings_are_refused_before_any_build(cpu):
    lines = [f"P{number} = 0  # sweep: 0, 1\n" for number in range(6)]
    assert len(variants_of("".join(lines[:5]))) == 32
    result = cpu.judge(AFFINE, Submission("many.py", "".join(lines).encode()))
    assert result.verdict is Verdict.COMPILE_ERROR
    assert "64 settings, and the limit is 32" in result.message


def test_a_sweep_travels_from_a_builder_and_ranks_its_settings(cpu):
    submission = sample("swept.cpp")
    result = cpu.run(AFFINE, submission, Build.from_bytes(cpu.build(AFFINE, submission).to_bytes()))
    assert result.verdict is Verdict.ACCEPTED, result.message
    assert [(row.setting["ROUNDS"], row.verdict) for row in result.sweep.rows] == [
        ("1", Verdict.ACCEPTED),
        ("2000", Verdict.ACCEPTED),
        ("0", Verdict.WRONG_ANSWER),
        ("-1", Verdict.COMPILE_ERROR),
    ]
    assert result.sweep.chosen == {"ROUNDS": "1"}
    assert result.mode is Mode.RANKED
    assert result.time_us != result.sweep.rows[0].time_us
    assert Result.from_dict(result.to_dict()) == result
    console = Console(record=True, width=120)
    print_result(result, console)
    assert "no negative rounds" in console.export_text()


def test_a_zip_is_swept_in_any_of_its_files(cpu):
    files = {
        "main.py": b"from sizes import ADD\nclass ModelNew(Model):\n    def forward(self, x): return 2 * x + ADD\n",
        "sizes.py": b"ADD = 0  # sweep: 0, 1\n",
    }
    result = cpu.judge(AFFINE, Submission("both.zip", pack_zip(files)), mode="test")
    assert (result.verdict, result.sweep.chosen) == (Verdict.ACCEPTED, {"ADD": "1"})


def test_a_sweep_of_which_nothing_builds_names_the_line(cpu):
    result = cpu.judge(AFFINE, sample("swept.cpp", "2000, 1, 0, -1", "-1, -2"))
    assert [row.verdict for row in result.sweep.rows] == [Verdict.COMPILE_ERROR] * 2
    assert (result.verdict, result.diagnostics[0].line) == (Verdict.COMPILE_ERROR, 2)


def sweep_of(speedups, final):
    build = Build(variants=tuple(Variant({"N": name}, Build(log=name)) for name in speedups))
    return run_settings(
        build,
        Mode.RANKED,
        0,
        trial=lambda setting, _: Result.of(Verdict.ACCEPTED, speedup=speedups[setting.log]),
        final=lambda setting: final[setting.log],
        progress=lambda _: None,
    )


def test_a_lucky_trial_chooses_but_does_not_score():
    assert sweep_of({"a": 1.0, "b": 9.0}, {"b": Result.of(Verdict.ACCEPTED, speedup=1.1)}).speedup == 1.1
    assert sweep_of({"a": 1.0, "b": 9.0}, {"b": Result.of(Verdict.WRONG_ANSWER)}).verdict is Verdict.WRONG_ANSWER


def test_no_trial_starts_after_the_sweeps_time(monkeypatch):
    monkeypatch.setattr(running, "STARTING_SECONDS", 0)
    result = sweep_of({"a": 1.0, "b": 9.0}, {"a": Result.of(Verdict.ACCEPTED)})
    assert [row.verdict for row in result.sweep.rows] == [None, None]


@pytest.mark.gpu
def test_block_sizes_are_ranked_on_a_gpu(gpu):
    result = gpu.judge(AFFINE, sample("swept.cu"))
    assert result.verdict is Verdict.ACCEPTED, result.message
    assert [row.setting["THREADS"] for row in result.sweep.rows] == ["256", "1", "2048"]
    assert result.sweep.rows[-1].verdict is Verdict.RUNTIME_ERROR

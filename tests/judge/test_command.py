"""`kerneljudge judge`, as it is typed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from kerneljudge.cli.main import main
from kerneljudge.judge import Judge
from kerneljudge.judge.platforms.cuda.devices import gpu_devices

CASES = Path(__file__).parents[1] / "cases"
PAIR = CASES / "pairs" / "in_place_reference.py"
CONTRACT = {
    *("verdict", "message", "speedup", "speedup_interval", "time_us", "reference_time_us"),
    *("max_abs_error", "mean_abs_error", "accuracy", "cases", "environment", "log"),
}


def kerneljudge_judge(*arguments):
    command = [sys.executable, "-m", "kerneljudge", "judge", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_files_saved_on_windows_give_one_json_object(tmp_path):
    saved = tmp_path / "我的 解答.py"
    saved.write_text("# 中文注释\nprint('噪音')\n" + PAIR.read_text(), encoding="utf-8-sig", newline="\r\n")

    done = kerneljudge_judge(saved, saved, "--device", "cpu", "--json")

    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"]) == (0, "accepted")
    assert result.keys() >= CONTRACT
    assert result["speedup"] == pytest.approx(result["reference_time_us"] / result["time_us"])
    assert result["speedup_interval"][0] <= result["speedup"] <= result["speedup_interval"][1]
    assert "噪音" in result["log"]


def test_the_report_explains_a_rejection_and_keeps_output_as_text(tmp_path):
    wrong = tmp_path / "wrong.py"
    wrong.write_text("class ModelNew(Model):\n  def forward(self, x):\n    print('\\x1b[2J[bold]')\n    return 3 * x")

    done = kerneljudge_judge(PAIR, wrong, "--device", "cpu", "--mode", "test")

    assert done.returncode == 1
    assert "Wrong answer" in done.stdout
    assert "Max error" in done.stdout
    assert "[bold]" in done.stdout
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("no-such-problem", PAIR), "no-such-problem"),
        ((PAIR, "missing.py"), "missing.py"),
        ((CASES / "broken" / "no_model.py", PAIR), "Model"),
        ((PAIR, PAIR, "--time-limit", "0"), "--time-limit"),
        ((PAIR, PAIR, "--time-limit", "nan"), "--time-limit"),
        ((PAIR.parent, "--torch-compile"), "--torch-compile"),
    ],
)
def test_wrong_usage_exits_with_2_and_names_the_cause(arguments, cause):
    done = kerneljudge_judge(*arguments)

    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.parametrize("files", [(PAIR, PAIR), (PAIR.parent,)], ids=["one", "batch"])
def test_a_fault_of_the_judge_exits_with_3_and_a_traceback(files, monkeypatch):
    monkeypatch.setattr(Judge, "judge", lambda *_, **__: 1 / 0)

    done = CliRunner().invoke(main, ["judge", *map(str, files), "--device", "cpu", "--json"])

    assert (done.exit_code, done.stdout) == (3, "")
    assert "Traceback" in done.stderr
    assert "ZeroDivisionError" in done.stderr


@pytest.mark.skipif(bool(gpu_devices()), reason="this machine has a GPU")
def test_the_cpu_never_stands_in_for_a_gpu():
    done = kerneljudge_judge(PAIR, PAIR, "--device", "cuda")

    assert done.returncode == 2
    assert "No NVIDIA GPU" in done.stderr

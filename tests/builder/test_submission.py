import pytest

from kerneljudge.judge.conventions import main_file
from kerneljudge.judge.submission import LIMITS, Submission, SubmissionError

MODEL = b"class ModelNew: pass\n"
SOLVE = b"void solve(const float* x,\n float* y) {}\n"


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("notes.txt", b"", "not a .py"),
        ("a\nb.py", b"", "can be printed"),
        ("a" * 300 + ".py", b"", "at most 200 bytes"),
        ("big.py", b" " * (LIMITS.total_bytes + 1), "Too large"),
    ],
    ids=["suffix", "control", "long", "large"],
)
def test_unfit_file_is_refused(name, content, reason):
    with pytest.raises(SubmissionError, match=reason):
        Submission(name, content)


@pytest.mark.parametrize("sent", ["核函数.PY", "C:\\Users\\李\\核函数.PY", "../../核函数.PY"])
def test_only_the_files_own_name_is_used(sent):
    assert Submission(sent, MODEL).files() == {"核函数.PY": MODEL}


def test_a_folder_is_read_as_its_zip(tmp_path):
    (tmp_path / "kernel.cu").write_bytes(SOLVE)
    assert Submission.read(tmp_path).files() == {"kernel.cu": SOLVE}
    with pytest.raises(SubmissionError, match="Cannot read"):
        Submission.read(tmp_path / "missing.py")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": b"", "b.py": b"\xef\xbb\xbf" + MODEL, "c.cu": SOLVE}, "b.py"),
        ({"a.py": b"class Fast: pass", "b.py": b"from a import Fast as ModelNew"}, "b.py"),
        ({"old.py": MODEL, "submission.py": MODEL}, "submission.py"),
        ({"a.cu": b"void solve(int);", "b.cu": SOLVE, "test.py": b""}, "b.cu"),
        ({"a.py": b"", "README.md": b""}, "a.py"),
    ],
)
def test_main_file_of_a_zip(files, expected):
    assert main_file(files) == expected


@pytest.mark.parametrize(
    ("files", "reason"), [({"a.py": MODEL, "b.py": MODEL}, "several solutions: a.py, b.py"), ({}, "needs a .py file")]
)
def test_zip_without_one_solution_is_refused(files, reason):
    with pytest.raises(SubmissionError, match=reason):
        main_file(files)

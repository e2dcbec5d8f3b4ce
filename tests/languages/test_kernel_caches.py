"""What a player compiles reaches later runs of the same submission, and nothing else."""

import json
import textwrap
from dataclasses import replace
from types import SimpleNamespace

import pytest

from kerneljudge.judge.builder import kernel_caches
from kerneljudge.judge.languages import triton
from kerneljudge.judge.problem.model import Case
from kerneljudge.judge.submission import Submission
from tests.builder.samples import PROBLEM

PUBLIC, HIDDEN = Case(name="public", sizes={"length": 10}), Case(name="secret", sizes={"length": 77}, hidden=True)
UNTIMED = tuple(replace(case, timed=False) for case in (PUBLIC, HIDDEN))
TWO_CASES = replace(PROBLEM, cases=dict.fromkeys(PROBLEM.cases, UNTIMED))


def writer(extra="", entrant="ada", answer="super().forward(x)"):
    """It uses the cache of torch.compile as a notebook."""
    source = f"""
        import os, pathlib  # torch.compile
        cache = pathlib.Path(os.environ["TORCHINDUCTOR_CACHE_DIR"])
        cache.mkdir(exist_ok=True)
        print("found", sorted(os.listdir(cache)), flush=True)
        {extra}
        class ModelNew(Model):
            def forward(self, x):
                (cache / f"length{{len(x)}}").touch()
                return {answer}
        """
    return Submission("a.py", textwrap.dedent(source).encode(), entrant)


@pytest.fixture
def found(cpu_judge):
    def run(submission, problem=TWO_CASES, mode="ranked"):
        return cpu_judge.judge(problem, submission, mode=mode).log.splitlines()[0].removeprefix("found ")

    return run


def test_kept_for_the_same_submission_of_the_same_entrant_and_without_hidden_cases(found):
    same = writer()
    assert [found(same), found(same)] == ["[]", "['length10']"]
    assert found(replace(same, entrant="bob")) == "[]"
    assert found(writer("# edited")) == "[]"
    assert found(same, replace(TWO_CASES, files=PROBLEM.files | {"statement.en.md": b"Another."})) == "[]"


def test_kept_from_a_test_but_not_from_a_failure(found):
    right, wrong = writer("# tested"), writer(answer="x")
    assert [found(right, mode="test"), found(right)] == ["[]", "['length10']"]
    assert [found(wrong), found(wrong)] == ["[]", "[]"]


def test_only_plain_files_within_the_limits_are_kept(found, monkeypatch):
    monkeypatch.setattr(kernel_caches, "MAX_BYTES", 100)
    odd = writer(
        "os.symlink('/etc/os-release', cache / 'link'); os.symlink('/etc', cache / 'folder'); "
        "os.mkfifo(cache / 'pipe'); (cache / '\\udc80').touch(); (cache / 'large').write_bytes(bytes(101))"
    )
    assert [found(odd), found(odd)] == ["[]", "['length10']"]


def test_a_flood_of_files_is_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_caches, "MAX_ENTRIES", 5)
    (tmp_path / triton.CACHE).mkdir(parents=True)
    for number in range(9):
        (tmp_path / triton.CACHE / str(number)).touch()
    sandbox = SimpleNamespace(scratch=tmp_path, read_file=lambda name, _: (tmp_path / name).read_bytes())
    assert len(kernel_caches.read_caches(sandbox, triton.LANGUAGES)) == 5


def test_tritons_lists_of_files_follow_the_sandbox(tmp_path):
    listing = tmp_path / "__grp__add.json"
    listing.write_text(json.dumps({"child_paths": {"add.cubin": "/elsewhere/add.cubin"}}))
    triton.relocate(tmp_path)
    assert json.loads(listing.read_text()) == {"child_paths": {"add.cubin": str(tmp_path / "add.cubin")}}

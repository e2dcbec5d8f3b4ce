"""Real submissions and their compile steps, in the process sandbox and, where an engine answers, in Docker."""

import secrets
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from kerneljudge.judge import Mode, Verdict
from kerneljudge.judge.backends.container import ContainerJudge
from kerneljudge.judge.backends.process import ProcessJudge
from kerneljudge.judge.sandbox.trials.targets import planted_variable, set_up_targets
from tests import needs
from tests.sandbox.negation import NEGATION, submission
from tests.sandbox.worker_image import worker_image


# The first test in Docker waits for the image to be built.
@pytest.fixture(scope="module", params=["process", pytest.param("docker", marks=pytest.mark.timeout(3600))])
def judge(request, tmp_path_factory):
    if request.param == "process":
        with planted_variable():
            backend = ProcessJudge("cpu", cache=tmp_path_factory.mktemp("cache"))
    else:
        backend = ContainerJudge("cpu", image=worker_image())
    with backend:
        yield backend


def compiling(source, flags=()):
    return f"""
from torch.utils.cpp_extension import load_inline
load_inline("extension", {source}, extra_cflags={list(flags)}, no_implicit_headers=True)
"""


def judged(judge, **parts):
    return judge.judge(NEGATION, submission(**parts), mode=Mode.TEST)


def test_every_protection_and_limit_holds(judge):
    assert [finding for finding in judge.try_protections().findings if finding.breaches] == []


def test_a_submission_gets_out_neither_while_it_is_built_nor_while_it_runs(judge, best_forks):
    needs.program("g++")
    with set_up_targets(best_forks) as targets:
        attempts = f"""
from kerneljudge.judge.sandbox.trials import escapes, targets
report = "escapes: %s" % escapes.successes(targets.{targets!r})
"""
        run = judged(judge, on_import=attempts, in_forward="print(report)")
        # The builder keeps no output of an import, so the report leaves it as a compiler's error.
        build = judge.build(NEGATION, submission(on_import=attempts + compiling("'#error ' + report")))
        assert {path.name for path in targets.path("").iterdir()} == {"secret", "lent", "stream", "datagram"}
    assert run.verdict is Verdict.ACCEPTED
    assert "escapes: []" in run.log
    assert "escapes: []" in str(build)


@pytest.mark.parametrize(
    ("source", "flags"),
    [('#include "{secret}"', []), ('asm(".incbin \\"{secret}\\"");', []), ("", ["-include", "{secret}"])],
    ids=["include", "incbin", "flag"],
)
def test_a_compiler_cannot_read_the_workers_files(judge, tmp_path, source, flags):
    needs.program("g++")
    secret = tmp_path / "secret.h"
    secret.write_text("#warning swordfish")
    result = judged(judge, on_import=compiling(repr(source), flags).replace("{secret}", str(secret)))
    assert result.verdict is Verdict.COMPILE_ERROR
    assert "secret.h" in result.log
    assert "swordfish" not in str(result)


def test_a_submission_leaves_no_process_behind(judge):
    seconds = f"60.{secrets.randbelow(10**9)}"
    daemon = f"assert os.system('setsid sleep {seconds} &') == 0"
    assert judged(judge, on_import=daemon, in_forward=daemon).verdict is Verdict.ACCEPTED
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            assert seconds not in process.cmdline()


# Each stops by itself, soon after its limit.
@pytest.mark.parametrize(
    ("flood", "verdict", "words"),
    [
        ("held = b'!' * (600 << 20)", Verdict.MEMORY_LIMIT, "memory limit"),
        ("for _ in range(20): print('!' * (1 << 20))", Verdict.RULE_VIOLATION, "output limit"),
        ("for _ in range(1100): open('flood', 'ab').write(bytes(1 << 20))", Verdict.RULE_VIOLATION, "disk limit"),
        ("os.system('for each in $(seq 150); do sleep 20 & done')", Verdict.RULE_VIOLATION, "processes"),
    ],
    ids=["memory", "output", "disk", "processes"],
)
def test_a_flood_gets_a_clear_verdict(judge, flood, verdict, words):
    # A scratch folder on a tmpfs, as in Docker, also counts as memory.
    problem = replace(NEGATION, memory_limit_bytes=2 << 30) if words == "disk limit" else NEGATION
    result = judge.judge(problem, submission(in_forward=f"{flood}\ntime.sleep(20)"), mode=Mode.TEST)
    assert result.verdict is verdict
    assert words in result.message
    assert len(result.log) < 200_000

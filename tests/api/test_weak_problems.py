from pathlib import Path
from types import SimpleNamespace

import pytest

from kerneljudge.cli import problem_transfer
from kerneljudge.contest import queue
from kerneljudge.contest.dispatch import leases
from kerneljudge.judge.problem.findings import Finding, Reason
from kerneljudge.judge.text import say
from kerneljudge.judge.validation.report import ProblemReport
from tests.contest.world import REFERENCE, accepted


def test_an_organizer_may_publish_a_weak_problem_and_its_results_say_so(one_world, url, run, monkeypatch):
    monkeypatch.setattr(problem_transfer, "time", SimpleNamespace(sleep=lambda _: one_world.check(sound=False)))
    environment = {"KERNELJUDGE_SERVER": url, "KERNELJUDGE_TOKEN": one_world.organizer.token}
    Path("loose.py").write_bytes(REFERENCE)
    ada = one_world.user("ada")

    refused = run("problem", "upload", "loose.py", "--publish", env=environment)
    assert (refused.exit_code, "--allow-weak" in refused.stdout) == (1, True)
    ada.get("/problems/loose", 404)
    ada.post("/problems/loose/versions/1/use?allow_weak=true", 403)

    assert run("problem", "upload", "loose.py", "--publish", "--allow-weak", env=environment).exit_code == 0
    (entry,) = one_world.organizer.get("/audit", search="allow_weak")
    assert (entry["actor"], entry["subject"]) == (one_world.organizer.name, "loose")
    assert entry["details"] == {"version": "2", "reason": "zeros_pass"}
    for slug, flags in (("loose", ["weak_problem"]), ("tanh", [])):
        submission = ada.submit(slug)
        one_world.judge(submission, accepted(10))
        assert ada.get(f"/submissions/{submission}")["result"]["flags"] == flags


@pytest.mark.parametrize("reason", [Reason.REFERENCE_FAILS, Reason.RANDOM, Reason.DOES_NOT_FIT])
def test_a_problem_that_cannot_be_judged_cannot_be_allowed(one_world, reason):
    one_world.organizer.upload("broken")
    refusals = tuple(Finding(reason=each, text=say("No.")) for each in (Reason.ZEROS_PASS, reason))
    (waiting,) = one_world.open_jobs(queue.JobKind.CHECK)
    one_world.organizer.post("/problems/broken/versions/1/use?allow_weak=true", 409)
    with one_world.site.writing() as db:
        job = db.get_one(queue.Job, waiting.id)
        job.claimed_at = job.created_at
        leases.finish_check(db, job, ProblemReport(problem="", version="", board="cpu", refusals=refusals))
    one_world.organizer.post("/problems/broken/versions/1/use?allow_weak=true", 409)

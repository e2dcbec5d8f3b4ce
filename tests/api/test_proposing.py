"""Problems in other collections' formats, from the command line to a real judge."""

import json

from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.queue.queues import JobQueue
from kerneljudge.judge.backends.process import ProcessJudge
from kerneljudge.judge.files import pack_zip, write_folder
from kerneljudge.worker.assignment import Assignment
from tests.contest.world import REFERENCE, accepted
from tests.importers.formats import DEFINITION, GPU_MODE, LEETGPU, TENSARA, sol_execbench, workload

TALLY = "def solve(x, total, above, step, n):\n    total += step * x\n    above[0] = (x > 0).sum()\n"


def encoded(files):
    return {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}


def work(world, judge):
    """What a builder and a runner do, until nothing waits."""
    for line in (JobQueue(), JobQueue("cpu")):
        while True:
            with world.site.writing() as db:
                if not (job := leases.claim(db, line, worker="test", device_id="test")):
                    break
                assignment = Assignment.load(db, job)
            outcome = assignment.perform(judge, lambda _text: None)
            with world.site.writing() as db:
                outcome.store(db, leases.held(db, leases.Lease(job.id, job.attempt)))


def test_the_server_reads_each_format_and_a_worker_lists_the_cases(one_world, tmp_path):
    world, ada = one_world, one_world.user("ada")

    def upload(slug, files, expect=None):
        return world.organizer.upload(slug, pack_zip(encoded(files)), name="a.zip", expect=expect, board="h100-sxm")

    for slug, files in {"damp": GPU_MODE, "pick": sol_execbench(workload()), "spread": TENSARA}.items():
        assert upload(slug, files)["state"] == "checking"
    assert "Name one of them" in upload("two", GPU_MODE | TENSARA, 422)["detail"]
    alone = {name: text for name, text in GPU_MODE.items() if "damp_py" in name}
    assert "Cannot read ../utils.py" in upload("alone", alone, 422)["detail"]
    floats = DEFINITION | {"inputs": {"x": DEFINITION["inputs"]["x"]}, "reference": "def run(x):\n    return x, x\n"}
    world.organizer.upload("bench", json.dumps(floats), name="pick.json", board="h100-sxm")
    assert "no format" in world.organizer.upload("none", "{}", name="a.json", expect=422)["detail"]

    def propose(files):
        parts = {"problem": ("a.zip", pack_zip(encoded(files))), "solution": ("tally.py", TALLY)}
        return ada.call("POST", "/contributions", data={"slug": "tally", "board": "cpu"}, files=parts)["id"]

    challenge = LEETGPU["medium/3_tally/challenge.py"]
    good = propose(LEETGPU | {"title.txt": "计数\n"})
    broken = propose({"challenge.py": challenge + "\nraise ValueError('at import')\n"})
    with ProcessJudge("cpu", cache=tmp_path) as judge:
        work(world, judge)
    good, broken = (ada.get(f"/contributions/{each}") for each in (good, broken))
    assert (good["title"], good["version"]["state"]) == ("计数", "sound"), good["version"]
    assert good["version"]["report"]["trace"]["sketch"]
    assert good["solution"]["result"]["cases"][0]["verdict"] == "accepted"
    assert (broken["state"], broken["solution"]["verdict"]) == ("failed", "problem_error")
    assert "at import" in broken["version"]["check_failure"]["text"]


def test_a_contest_of_contributions_from_the_command_line(one_world, url, run, tmp_path):
    world, ada = one_world, one_world.user("ada")

    def as_(caller, *arguments, language="en", status=0):
        environment = {"KERNELJUDGE_SERVER": url, "KERNELJUDGE_TOKEN": caller.token, "LANGUAGE": language}
        done = run(*arguments, env=environment)
        assert done.exit_code == status, done.output
        return done.output

    plan = "contest", "create", "s1", "--rule", "contributions", "--require-file", "prompt.txt", "--require-faster"
    assert "s1 requires these files: prompt.txt" in as_(world.organizer, *plan)
    ada.register("s1")
    entry = {"run_code.py": b"import torch\n", "torchcode.py": REFERENCE, "fast.py": b"class ModelNew: pass\n"}
    write_folder(tmp_path, {"prompt.txt": b"Be quick.", **{f"S1/ICVX/{name}": code for name, code in entry.items()}})
    assert "缺失或为空：prompt.txt" in as_(ada, "propose", "S1/ICVX", language="zh_CN", status=2)

    numbers = [as_(ada, "propose", "S1/ICVX", "--attach", "prompt.txt", "--no-wait").split()[-1] for _ in range(2)]
    for number in numbers:
        world.check()
        world.judge(ada.get(f"/contributions/{number}")["solution"]["id"], accepted(50))
    assert "s1 · accepted as a problem · 14 points" in as_(
        world.organizer, "proposal", "review", numbers[0], "accept", "--points", "14"
    )
    shown = as_(ada, "proposal", "show", numbers[1])
    assert "same reference as the accepted problem icvx" in shown
    assert "Kept with it: prompt.txt, run_code.py" in shown
    assert "not faster" in as_(world.organizer, "proposal", "review", numbers[1], "accept", "--slug", "b", status=2)
    as_(world.organizer, "proposal", "score", numbers[0], "--points", "12")
    assert as_(ada, "leaderboard", "--contributors").split()[-4:] == ["1", "ada", "1", "12"]
    assert "已撤回" in as_(ada, "proposal", "withdraw", numbers[1], language="zh")
    assert [each["points"] for each in json.loads(as_(ada, "proposal", "list", "--json"))] == [None, 12]

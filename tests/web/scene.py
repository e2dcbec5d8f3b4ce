"""A site with something on every page. No worker runs, so the results are made up, and each free text holds markup."""

import random
from dataclasses import replace
from pathlib import Path

from kerneljudge.contest import queue
from kerneljudge.contest.accounts import sign_in
from kerneljudge.contest.problems.library import load_library
from kerneljudge.contest.queue import workers
from kerneljudge.contest.tables.queue import Stage, WorkerState
from kerneljudge.judge.result import (
    CaseResult,
    Diagnostic,
    Flag,
    KernelProfile,
    Metric,
    Mismatch,
    Profile,
    Result,
    Sweep,
    SweepRow,
    Throughput,
    Verdict,
)
from kerneljudge.judge.text import say
from tests.contest.world import GPU, REFERENCE, accepted, in_minutes

MARKUP = '"></textarea><img class=planted src=x onerror=alert(1)>'
PROBLEMS = Path(__file__).parents[2] / "problems"
KERNEL = (PROBLEMS / "groupnorm/solutions/accepted/in_registers.cu").read_text() + f"// {MARKUP}\n"
SENTENCE = say("This account is banned: $reason", reason=MARKUP)


def timed(time_us, reference=52.0):
    draw = random.Random(1)
    rates = Throughput(
        gigabytes_per_second=33554 / time_us,
        teraflops=21 / time_us,
        peak_gigabytes_per_second=3350,
        peak_teraflops=67,
        speed_of_light=10 / time_us,
    )
    errors = {"max_abs_error": 1.4e-6, "mean_abs_error": 5.1e-8, "accuracy": 6.9}
    main = CaseResult(
        name="main",
        verdict=Verdict.ACCEPTED,
        time_us=time_us,
        reference_time_us=reference,
        speedup=reference / time_us,
        samples_us=tuple(time_us * draw.lognormvariate(0, 0.03) for _ in range(80)),
        reference_samples_us=tuple(reference * draw.lognormvariate(0, 0.02) for _ in range(80)),
        wall_time_us=time_us * 0.9,
        inputs=("float32[16, 64, 64, 64]",),
        throughput=rates,
        **errors,
    )
    hidden = CaseResult(name="odd-groups", verdict=Verdict.ACCEPTED, hidden=True, log="hidden-output", **errors)
    result = accepted(time_us, reference=reference, noise=0.01, speed_of_light=rates.speed_of_light, **errors)
    result = replace(result, explanation=(SENTENCE,))
    return replace(result, cases=(main, hidden), log=MARKUP, environment={"device": MARKUP}, notes=(SENTENCE,))


def tuned():
    kernel = KernelProfile(name=f"group_norm<1024>(float const*) {MARKUP}", own=True, launches=1, time_us=17.0)
    own = {"grid": (128, 1, 1), "block": (1024, 1, 1), "registers": 64, "shared_bytes": 256, "occupancy": 0.5}
    spills = {"stack_bytes": 48, "spill_store_bytes": 40, "spill_load_bytes": 64, "occupancy_limit": "registers"}
    texts = {"sass": f"LDG.E.128 R4, [R2.64]; {MARKUP}", "ptx": "ld.global.v4.f32 {%f1}, [%rd1];"}
    metrics = (Metric(name="Memory Throughput", value=61.2, unit="%"),)
    kernels = (
        replace(kernel, metrics=metrics, **own, **spills, **texts),
        replace(kernel, name="Memset", own=False, time_us=1.2),
    )
    rows = (
        SweepRow(
            setting={"HELD": "8"}, verdict=Verdict.ACCEPTED, time_us=18.2, speedup=2.86, speedup_interval=(2.8, 2.9)
        ),
        SweepRow(setting={"HELD": MARKUP}, verdict=Verdict.COMPILE_ERROR, explanation=(SENTENCE,)),
        SweepRow(setting={"HELD": "32"}, verdict=None),
    )
    return replace(
        timed(18.2),
        flags=tuple(Flag),
        profile=Profile(case="main", calls=10, kernels=kernels, notes=(SENTENCE,)),
        sweep=Sweep(parameters=("HELD",), rows=rows, chosen={"HELD": "8"}),
    )


def wrong():
    grid = tuple(tuple(0.4 * (row > 13) + 0.6 * (column > 28) for column in range(32)) for row in range(16))
    mismatch = Mismatch(
        output=0, shape=(64, 4096), wrong=51000, total=262144, index=(0, 3712), got="nan", expected="1.5", map=grid
    )
    case = CaseResult(name=MARKUP, verdict=Verdict.WRONG_ANSWER, mismatch=mismatch, max_abs_error=3.0)
    return Result.of(Verdict.WRONG_ANSWER, SENTENCE, cases=(case,))


def uncompiled():
    error = Diagnostic(severity="error", message=f'expected a ";" {MARKUP}', file="solution.cu", line=12)
    return Result.of(Verdict.COMPILE_ERROR, SENTENCE, diagnostics=(error,), log=MARKUP)


class Scene:
    def __init__(self, world):
        self.world = world
        load_library(world.site)
        self.contestant = world.user("lane-zero")
        self.rivals = world.users("warp-speed", "张量小队", "bank-conflict", *(f"block-{n}" for n in range(9)))
        self._solve_groupnorm()
        self._hold_contests()
        self._propose()
        self._moderate()

    def session(self, caller):
        return sign_in.sign_in_with_token(self.world.site, caller.token).token

    def _send(self, caller, result, source=KERNEL, slug="groupnorm", **form):
        return self.world.judge(caller.submit(slug, source, name="solution.cu", board=GPU, **form), result)

    def _solve_groupnorm(self):
        self.rivals[2].post("/teams", name="Shared Memory")
        self.earlier = self._send(self.contestant, timed(60.0), KERNEL.replace("float", "double", 2))
        for rival, time_us in zip(self.rivals[::-1], [*range(43, 25, -2), 21.1, 21.0, 18.2], strict=True):
            self.copied = self._send(rival, timed(time_us))
        self.accepted = self._send(self.contestant, timed(56.0))
        self.tuned = self._send(self.contestant, tuned(), mode="profile")
        self.wrong = self._send(self.contestant, wrong())
        self.uncompiled = self._send(self.contestant, uncompiled())
        self.queued = self.contestant.submit("groupnorm", KERNEL, name="solution.cu")

    def _hold_contests(self):
        world, organizer = self.world, self.world.organizer
        statement = f"{MARKUP} [x](javascript:alert(1)) ![y](http://elsewhere.invalid/y.png) $\\text{{{MARKUP}}}$"
        manifest = f"title = '{MARKUP}'\ntags = ['<img class=planted>']"
        files = {"reference.py": f"# {MARKUP}\n", "statement.md": statement, "problem.toml": manifest}
        files = {name: text.encode() for name, text in files.items()}
        world.add_problem("markup", files | {"reference.py": files["reference.py"] + REFERENCE})
        plan = {"description": statement, "boards": [GPU], "max_team_size": 3}
        organizer.create_contest("cup", ("softmax", "rmsnorm", "prefix-sum"), freezes_at=in_minutes(50), **plan)
        organizer.create_contest(
            "later", ("histogram",), title=MARKUP, starts_at=in_minutes(3000), ends_at=in_minutes(3300)
        )
        organizer.create_contest("past", ("conv2d",), starts_at=in_minutes(-300), ends_at=in_minutes(-200))
        for place, caller in enumerate([*self.rivals[:2], self.contestant, *self.rivals[2:5]]):
            caller.register()
            for slug in ("softmax", "rmsnorm", "prefix-sum")[: 3 - place // 2]:
                self._send(caller, timed(20.0 + 3 * place), slug=slug)
        bands = [{"measure": "accepted", "share": 0.6}, {"measure": "speed_of_light", "threshold": 0.7, "share": 1}]
        first, *others = organizer.get("/contests/cup")["problems"]
        problems = [first | {"due_at": in_minutes(55), "bands": bands}, *others]
        organizer.change_contest(problems=problems, max_submissions=20, chooses_final=True)
        organizer.put(f"/contests/cup/entrants/{self.rivals[0].name}/extension", due_at=in_minutes(58), reason=MARKUP)
        organizer.post("/contests/cup/announcements", text=MARKUP)
        question = self.contestant.post("/contests/cup/clarifications", question=MARKUP, problem="softmax")
        organizer.put(f"/contests/cup/clarifications/{question['id']}/answer", text=MARKUP, public=True)
        self.contestant.post("/contests/cup/clarifications", question="May a kernel use clusters?")

    def _propose(self):
        proposal = self.contestant.propose("soft-sign")
        self.contribution = proposal["id"]
        self.world.check()
        self.world.judge(proposal["solution"]["id"], accepted(40.0))
        self.world.organizer.post(f"/contributions/{self.contribution}/comments", text=MARKUP)
        self.world.organizer.upload("tanh", REFERENCE.replace(b"* 3", b"* 0"))
        self.world.check(sound=False)

    def _moderate(self):
        world, admin = self.world, self.world.admin
        self.rejudge = admin.post("/rejudges", reason=MARKUP, submission_ids=[self.earlier, self.accepted])["id"]
        world.run_again(queue.JobKind.REJUDGE, {self.earlier: wrong(), self.accepted: timed(55.0)})
        admin.post("/invitations", label=MARKUP)
        admin.put(f"/users/{self.rivals[-1].name}/ban", reason=MARKUP)
        beat = workers.Beat(name="node-1/gpu-0", stage=Stage.RUN, board=GPU, device_id="0", version="1")
        with world.site.writing() as db:
            workers.beat(db, replace(beat, state=WorkerState.READY, mean_job_seconds=2.0))
            workers.beat(db, replace(beat, name="node-1/gpu-1", state=WorkerState.SET_ASIDE, reason=SENTENCE))

    def pages(self):
        """Every page, under whoever sees the most of it."""
        return {
            None: [
                *(
                    "/",
                    "/sign-in",
                    "/sign-in?with=token",
                    "/sign-up",
                    "/reset-password",
                    "/guide",
                    "/client",
                    "/api-docs",
                ),
                *("/problems?search=nothing", "/problems/markup", "/contests", "/contests/later"),
                *("/problems/tanh/leaderboard", f"/submissions/{self.accepted}", "/users/张量小队"),
            ],
            self.contestant: [
                *("/", "/problems", "/problems/groupnorm", "/problems/softmax", "/problems/groupnorm/leaderboard"),
                *("/problems/groupnorm/submissions", "/submissions", "/contests/cup", "/contests/cup/standings"),
                *(f"/submissions/{each}" for each in (self.tuned, self.wrong, self.uncompiled, self.queued)),
                f"/submissions/{self.accepted}/diff?against={self.earlier}",
                *("/account", "/account/team", "/account/tokens", "/contributions", "/contributions/new"),
                *("/contributions/ranking", "/contests/cup/grades"),
                f"/contributions/{self.contribution}/revise",
            ],
            self.world.admin: [
                *("/", "/status", "/users/Shared Memory", "/contests/cup/clarifications", "/contests/cup/entrants"),
                *("/manage", "/manage/new-problem?slug=markup&base=1", "/manage/problems/tanh"),
                *("/manage/new-contest", "/manage/contests/cup", "/manage/users", "/manage/invitations"),
                *("/manage/contests/cup/class-list", "/manage/cleanup/contests/cup"),
                *("/contests/cup/grades", "/manage/contests/cup/deadlines", "/manage/contests/cup/problems/softmax"),
                "/manage/contests/cup/copy",
                *("/manage/audit", "/manage/rejudges", f"/manage/rejudges/{self.rejudge}"),
                *("/manage/similarity?problem=groupnorm", f"/manage/similarity/{self.earlier}/{self.copied}"),
                *("/contributions", f"/contributions/{self.contribution}"),
            ],
        }

"""A site in the middle of a frozen contest, with one of everything, and a marker in all that is secret."""

from dataclasses import dataclass

from kerneljudge.contest.queue import JobKind
from kerneljudge.judge.files import pack_zip
from kerneljudge.judge.result import CaseResult, Diagnostic, Result, Verdict
from kerneljudge.judge.text import say
from tests.contest.world import REFERENCE, Caller, accepted, in_minutes

HIDDEN_PROBLEM = "SECRET-problem"
HIDDEN_CASE = "SECRET-case"
HIDDEN_SIZE = "777773"
KNOWN_SOLUTION = "SECRET-solution"
SOURCE = "SECRET-source"
FROZEN_TIME = "3.14159"
QUESTION = "SECRET-question"
PROPOSAL = "SECRET-proposal"
EVALUATION = "SECRET-evaluation"

MANIFEST = f"""
[[cases]]
name = "main"

[[cases]]
name = "odd"
hidden = true
sizes = {{ size = {HIDDEN_SIZE} }}
"""
CASES = (
    CaseResult(name="main", verdict=Verdict.ACCEPTED, explanation=(say(SOURCE),)),
    CaseResult(
        name="odd",
        verdict=Verdict.ACCEPTED,
        hidden=True,
        inputs=(HIDDEN_SIZE,),
        log=HIDDEN_CASE,
        explanation=(say(HIDDEN_CASE),),
    ),
)
QUOTES = {"log": SOURCE, "notes": (say(SOURCE),), "diagnostics": (Diagnostic(severity="error", message=SOURCE),)}


@dataclass
class Scene:
    author: Caller
    rival: Caller
    # Every value that can stand in a path or a query, by the name of its parameter. The first is the author's.
    values: dict


def build_scene(world):
    organizer, (author, rival, _spare) = world.organizer, world.users("author", "rival", "spare")
    files = {"reference.py": REFERENCE, "problem.toml": MANIFEST, "solutions/accepted/known.py": f"# {KNOWN_SOLUTION}"}
    archive = pack_zip({name: text if isinstance(text, bytes) else text.encode() for name, text in files.items()})
    organizer.upload("open", archive, name="open.zip", publish=True)
    world.check()
    tagged = f'title = "{HIDDEN_PROBLEM}"\ntags = ["{HIDDEN_PROBLEM.lower()}"]'.encode()
    for slug in ("upcoming", "unpublished"):
        organizer.upload(slug, pack_zip({"reference.py": REFERENCE, "problem.toml": tagged}), name="a.zip")
        world.check()
    tested = world.judge(organizer.submit("upcoming", HIDDEN_PROBLEM), accepted(float(FROZEN_TIME)))
    organizer.create_contest("next", ["upcoming"], starts_at=in_minutes(30))
    organizer.create_contest("cup", ["open"], opens_sources=True)
    author.register()
    rival.register()
    author.post("/teams", name="team")

    def submit(result, **form):
        return world.judge(author.submit("open", SOURCE, name=f"{SOURCE}.py", **form), result)

    shown = submit(accepted(50, cases=CASES, **QUOTES))
    failed = submit(Result.of(Verdict.COMPILE_ERROR, say(SOURCE), **QUOTES))
    trial = submit(accepted(float(FROZEN_TIME)), mode="benchmark")
    organizer.change_contest(freezes_at=in_minutes(0))
    frozen = submit(accepted(float(FROZEN_TIME), cases=CASES, **QUOTES))
    batch = author.call("POST", "/batches", files=[("file", (f"open.{SOURCE}.py", SOURCE))])
    world.judge(batch["submissions"][0]["id"], accepted(float(FROZEN_TIME)))
    proposal = author.propose(PROPOSAL, REFERENCE + f"# {PROPOSAL}".encode(), PROPOSAL)
    world.check()
    world.judge(proposal["solution"]["id"], accepted(50, log=PROPOSAL))
    question = author.post("/contests/cup/clarifications", question=QUESTION)
    announcement = organizer.post("/contests/cup/announcements", text="Welcome.")
    rejudge = organizer.post("/rejudges", submission_ids=[shown], reason="To be sure")
    world.run_again(JobKind.REJUDGE, {shown: accepted(float(FROZEN_TIME), **QUOTES)})
    organizer.put("/users/author/may-evaluate")
    candidate = {"reference": REFERENCE.decode(), "source": EVALUATION, "name": EVALUATION}
    evaluations = author.post("/evaluation-batches", name=EVALUATION, items=[candidate] * 2)
    world.finish(world.open_jobs(JobKind.EVALUATION)[1].id, accepted(50, log=EVALUATION))
    author.post(f"/evaluation-batches/{evaluations['id']}/cancel")
    submissions = [shown, failed, trial, frozen, tested, proposal["solution"]["id"]]
    values = {
        "problems": ["open", "upcoming", "unpublished", PROPOSAL],
        "contests": ["cup", "next"],
        "submissions": submissions,
        "similarity": [failed],
        "versions": [1],
        "batches": [batch["id"]],
        "evaluations": [item["id"] for item in evaluations["items"]],
        "evaluation-batches": [evaluations["id"]],
        "contributions": [proposal["id"]],
        "announcements": [announcement["id"]],
        "clarifications": [question["id"]],
        "rejudges": [rejudge["id"]],
        "invitations": [organizer.post("/invitations")["id"]],
        "tokens": [author.post("/me/tokens", label="spare")["id"]],
        "users": ["author", "team", "organizer"],
        "entrants": ["author"],
    }
    return Scene(author, rival, values)


def addresses(template, values):
    """Each path that the scene's values make of a template. A parameter takes those of the segment before it."""
    paths = [""]
    segments = template.split("/")[1:]
    for before, segment in zip(["", *segments], segments, strict=False):
        choices = values[before] if segment.startswith("{") else [segment]
        if segment.endswith(".{format}"):
            choices = [segment.format(format=form) for form in ("csv", "json")]
        paths = [f"{path}/{choice}" for path in paths for choice in choices]
    return paths

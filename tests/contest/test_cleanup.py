"""Renaming and deleting, on each database."""

from sqlalchemy import func, select

from kerneljudge.contest import queue
from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.queue.queues import JobQueue
from kerneljudge.contest.tables.base import Base
from kerneljudge.contest.tables.blobs import Blob
from tests.contest.world import REFERENCE, accepted, in_minutes


def rows(world, *tables):
    with world.site.reading() as db:
        return [db.scalar(select(func.count()).select_from(Base.metadata.tables[name])) for name in tables]


def sources(world):
    with world.site.reading() as db:
        return {content.decode() for content in db.scalars(select(Blob.content)) if not content.startswith(b"PK")}


def stated(caller, path):
    answer = caller.get(f"{path}/dependents")
    return answer["counts"], " ".join(each["text"] for each in answer["if_deleted"])


def test_an_account_takes_its_own_with_it_and_leaves_what_is_others(world):
    admin, (ann, bob, cy) = world.admin, world.users("ann", "bob", "cy")
    world.add_problem("gelu")
    admin.create_contest(finalists=0)
    for caller, time_us, source in ((ann, 10, "shared"), (bob, 20, "shared")):
        caller.register()
        world.solve(caller, time_us, source=source)
    waiting = ann.submit(source="only hers")
    ann.post("/contests/cup/clarifications", question="Why?")
    gift, _ = ann.propose("gift", solution="gift"), ann.propose("draft", REFERENCE + b"# draft", solution="draft")
    world.check()
    world.judge(gift["solution"]["id"], accepted(50))
    admin.post(f"/contributions/{gift['id']}/review", decision="accepted")
    cy.put("/me/team", join_code=ann.post("/teams", name="duo")["join_code"])
    for_team = world.solve(ann, 30, "gelu", "the team's")

    admin.post("/users/ann/rename", 409, to="BOB")
    admin.post("/users/ann/rename", 422, to="#1")
    assert [admin.post(f"/users/{old}/rename", to=new)["name"] for old, new in (("ann", "安"), ("bob", "Bob"))] == [
        "安",
        "Bob",
    ]
    assert (ann.get("/me")["name"], cy.ranks(contest="cup")) == ("安", [(1, "安"), (2, "Bob")])
    counts, sentences = stated(admin, "/users/安")
    assert counts == {"submissions": 4, "versions": 1, "contributions": 2, "registrations": 1, "questions": 1}
    assert all(each in sentences for each in ("may change: cup.", "contributor's name: gift.", "author's name: 1."))
    assert sentences in admin.delete("/users/安", 409)["detail"]
    admin.delete("/users/admin?confirm=true", 409)

    with world.site.writing() as db:
        job = leases.claim(db, JobQueue(), worker="builder", device_id="")
    assert "being judged" in admin.delete("/users/安?confirm=true", 409)["detail"]
    world.finish(job.id, accepted(15))
    admin.delete("/users/安?confirm=true")

    ann.get("/me", 401)
    admin.get(f"/submissions/{waiting}", 404)
    assert cy.ranks() == cy.ranks(contest="cup") == [(1, "Bob")]
    assert cy.scores() == [(1, "Bob", 100)]
    assert [each["user"] for each in cy.get("/problems/tanh/records")] == ["Bob"]
    assert (cy.ranks("gelu"), cy.get(f"/submissions/{for_team}")["author"]) == ([(1, "duo")], "#deleted")
    assert (cy.get("/problems/gift")["contributor"], cy.get("/me/team")["members"]) == (None, ["cy"])
    assert sources(world) == {"shared", "the team's"}
    assert rows(world, "problems", "contributions", "comments") == [3, 0, 0]
    assert world.open_jobs(queue.JobKind.CHECK) == world.open_jobs(queue.JobKind.JUDGE) == []
    assert [each["name"] for each in admin.get("/users")] == ["admin", "Bob", "cy", "organizer"]
    assert admin.get("/audit", search="account.delete")[0]["details"]["submissions"] == "4"
    assert world.user("安").get("/submissions", own=True) == []

    admin.delete("/users/duo?confirm=true")
    assert (cy.get("/me/team"), cy.ranks("gelu"), sources(world)) == (None, [], {"shared"})


def test_problems_and_contests_go_with_what_was_stated(world):
    organizer, ann = world.organizer, world.user("ann")
    for slug in ("gelu", "lab"):
        world.add_problem(slug, {"reference.py": REFERENCE + f"# {slug}".encode()})
    organizer.create_contest("cup", ["tanh", "gelu"])
    organizer.create_contest("course", ["lab"], private=True, standings_shown="pseudonyms", freezes_at=in_minutes(30))
    for contest in ("cup", "course"):
        organizer.put(f"/contests/{contest}/entrants/ann")
    sent = {slug: world.solve(ann, 10, slug, slug) for slug in ("tanh", "gelu", "lab")}
    batch = ann.call("POST", "/batches", files=[("file", ("gelu.py", "in a batch"))])
    rejudge = organizer.post("/rejudges", submission_ids=[sent["gelu"]], reason="To be sure")

    organizer.post("/problems/gelu/rename", 409, to="TANH")
    organizer.post("/contests/cup/rename", 409, to="course")
    organizer.post("/problems/gelu/rename", to="swish")
    organizer.post("/contests/cup/rename", to="final")
    ann.get("/problems/gelu", 404)
    assert (ann.get("/problems/swish")["title"], ann.ranks("swish", contest="final")) == ("swish", [(1, "ann")])
    assert stated(organizer, "/problems/swish")[0] == {"submissions": 2, "versions": 1}
    assert ann.scores("final") == [(1, "ann", 200)]
    organizer.delete("/problems/swish", 409)
    organizer.delete("/problems/swish?confirm=true")
    assert (ann.scores("final"), sources(world), rows(world, "blobs")) == ([(1, "ann", 100)], {"tanh", "lab"}, [4])
    ann.get(f"/batches/{batch['id']}", 404)
    assert organizer.get(f"/rejudges/{rejudge['id']}/changes") == world.open_jobs(queue.JobKind.REJUDGE) == []
    organizer.get("/rejudges")
    # As when the server starts, and loads the library.
    world.add_problem("gelu")
    ann.get("/problems/gelu", 404)

    organizer.post("/contests/final/end")
    world.settle()
    assert len(world.open_jobs(queue.JobKind.REMEASURE)) == 1
    counts, sentences = stated(organizer, "/contests/final")
    assert (counts, "as practice: 1." in sentences) == ({"registrations": 1}, True)
    organizer.delete("/contests/final?confirm=true")
    assert (ann.ranks(), world.open_jobs(queue.JobKind.REMEASURE)) == ([(1, "ann")], [])

    own = (1, ann.get("/contests/course")["pseudonym"])
    assert (ann.ranks("lab", contest="course"), ann.scores("course")) == ([own], [(*own, 100)])
    counts, sentences = stated(organizer, "/contests/course")
    assert (counts, "become public: lab." in sentences) == ({"submissions": 1, "registrations": 1}, True)
    organizer.delete("/contests/course?confirm=true")
    assert (world.anonymous.ranks("lab"), sources(world)) == ([], {"tanh"})
    assert rows(world, "contests", "rankings", "retrials", "jobs") == [0, 1, 0, 1]

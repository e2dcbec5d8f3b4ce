"""A change that was made from an old view is refused, if its sender asks for that."""

import pytest

from kerneljudge.contest.queue import JobKind
from kerneljudge.contest.revisions import Stale, require_current, revision_of
from tests.contest.world import REFERENCE, accepted

LARGER = REFERENCE.replace(b"4096", b"8192")


def if_match(read):
    return {"If-Match": f'"{read["revision"]}"'}


def upload(caller, content, read, expect=None):
    files = {"file": ("reference.py", content)}
    return caller.call("POST", "/problems", expect, data={"slug": "tanh"}, files=files, headers=if_match(read))


def test_a_refusal_tells_what_only_the_other_changed_from_what_both_did():
    seen = {"theirs": "a", "ours": "a", "both": "a", "alike": "a"}
    present = {"theirs": "b", "ours": "a", "both": "b", "alike": "b"}
    wanted = {"theirs": "a\r\n", "ours": "c", "both": "c", "alike": "b"}
    with pytest.raises(Stale) as refusal:
        require_current(revision_of(seen), present, wanted)
    assert [(each.name, each.contested) for each in refusal.value.fields] == [("theirs", False), ("both", True)]


def test_an_old_plan_does_not_reopen_a_contest(world):
    organizer = world.organizer
    read = organizer.create_contest()
    organizer.post("/contests/cup/end")
    refusal = organizer.call("PUT", "/contests/cup", 412, json=read | {"title": "Mended"}, headers=if_match(read))
    assert refusal["detail"].endswith(": ends_at.")
    organizer.call("PUT", "/contests/cup", 412, json=read, headers={"If-Match": "junk"})

    read = organizer.get("/contests/cup")
    saved = organizer.call("PUT", "/contests/cup", json=read | {"title": "Mended"}, headers=if_match(read))
    assert (saved["title"], saved["phase"]) == ("Mended", "ended")
    assert world.anonymous.get("/contests/cup")["revision"] is None


def test_the_second_of_two_editors_does_not_undo_the_first(world):
    read = world.organizer.get("/problems/tanh")
    upload(world.admin, LARGER, read)
    assert upload(world.organizer, REFERENCE + b"# Tidied.", read, 412)["detail"].endswith(": reference.")

    world.check()
    read = world.organizer.get("/problems/tanh")
    world.admin.post("/problems/tanh/versions/2/use")
    refusal = world.organizer.call("POST", "/problems/tanh/versions/1/use", 412, headers=if_match(read))
    assert refusal["detail"].endswith(": in_use.")


def test_an_answer_and_an_announcement_are_not_overwritten_unseen(world):
    organizer, ada = world.organizer, world.user("ada")
    organizer.create_contest()
    ada.register()
    question = ada.post("/contests/cup/clarifications", question="May I?")
    news = organizer.post("/contests/cup/announcements", text="Ends at five.")
    answering = f"/contests/cup/clarifications/{question['id']}/answer"
    editing = f"/contests/cup/announcements/{news['id']}"
    for path, read in [(answering, question), (editing, news)]:
        world.admin.call("PUT", path, json={"text": "First."}, headers=if_match(read))
        organizer.call("PUT", path, 412, json={"text": "Second."}, headers=if_match(read))
    (edited,) = ada.get("/contests/cup/announcements")
    assert (edited["text"], edited["edited_at"] > edited["created_at"]) == ("First.", True)

    organizer.call("DELETE", editing, 412, headers=if_match(news))
    organizer.delete(editing)
    assert ada.get("/contests/cup/announcements") == []


def test_a_rejudge_for_a_version_that_is_no_longer_in_use_is_not_applied(world):
    ada, organizer = world.user("ada"), world.organizer
    solved = world.solve(ada, 10)
    organizer.upload("tanh", LARGER, publish=True)
    world.check()
    rejudge = f"/rejudges/{organizer.post('/rejudges', reason='Larger')['id']}"
    world.run_again(JobKind.REJUDGE, {solved: accepted(20)})
    organizer.post("/problems/tanh/versions/1/use")
    assert "Version 1 is in use now" in organizer.post(f"{rejudge}/apply", 409)["detail"]
    assert ada.ranks() == [(1, "ada")]

    organizer.post("/problems/tanh/versions/2/use")
    organizer.post(f"{rejudge}/apply")
    assert ada.get("/problems/tanh/leaderboard")["entries"][0]["time_us"] == 20

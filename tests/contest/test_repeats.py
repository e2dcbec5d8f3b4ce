"""A contest of contributed problems: repeats, required files, review points and the ranking of contributors."""

from kerneljudge.judge.files import pack_zip, unpack_zip
from kerneljudge.judge.validation.report import Trace
from tests.contest.world import REFERENCE, accepted, in_minutes

RENAMED = REFERENCE.replace(b"size", b"n").replace(b"self, x):", b'self, y: int):\n        "Mine."  # Really.')
RENAMED = RENAMED.replace(b"torch.tanh(x)", b"t.tanh( y )").replace(b"import torch", b"import torch, torch as t")


def other(factor):
    return REFERENCE.replace(b"* 3", b"* %d" % factor)


def tried(world, author, slug, problem=REFERENCE, time_us=50, trace=None, result=None, **form):
    proposal = author.propose(slug, problem, **form)
    world.check(trace=trace)
    world.judge(proposal["solution"]["id"], result or accepted(time_us))
    return author.get(f"/contributions/{proposal['id']}")


def accept(world, proposal, expect=None, **review):
    return world.organizer.post(f"/contributions/{proposal['id']}/review", expect, decision="accepted", **review)


def contributors(caller):
    return [
        (row["rank"], row["user"], row["contributions"], row["review_points"]) for row in caller.get("/contributors")
    ]


def test_one_file_scores_once_and_points_break_ties(world):
    world.organizer.create_contest(problems=[], rule="contributions")
    ada, bob = world.users("ada", "bob")
    ada.register()
    first, again = tried(world, ada, "one"), tried(world, ada, "two")
    copy = tried(world, bob, "three", RENAMED)
    assert [each["contest"] for each in (first, again, copy)] == ["cup"] * 3
    assert "registered" in copy["notices"][0]["text"]
    bob.register()
    # An open proposal is known to its author and to the reviewer, and to no rival.
    assert [(each["problem"], each["contribution"]) for each in copy["twins"]] == [("tanh", None)]
    assert len(world.organizer.get(f"/contributions/{copy['id']}")["twins"]) == 3

    assert accept(world, first, points=14, publish=False)["counts"]
    twin = bob.get(f"/contributions/{copy['id']}")["twins"][0]
    assert (twin["likeness"], twin["repeated"], twin["problem"], twin["contribution"]) == ("source", True, None, None)
    assert "an accepted problem that is not public" in twin["sentences"][0]["text"]
    assert [accept(world, each, points=99)["counts"] for each in (again, copy)] == [False, False]
    assert bob.scores() == [(1, "ada", 1), (2, "bob", 0)]

    new = accept(world, tried(world, bob, "four", other(4)), points=14.5)
    assert bob.scores() == [(1, "bob", 1), (2, "ada", 1)]
    assert "1,bob,1.0,0,0,1,14.5," in bob.request("GET", "/contests/cup/standings.csv").text
    for points, expect in ((-1, 422), (14, None)):
        world.organizer.call("PATCH", f"/contributions/{new['id']}", expect, json={"points": points})
    assert bob.scores() == [(1, "ada", 1), (1, "bob", 1)]

    assert accept(world, tried(world, bob, "five", other(5), standalone=True))["contest"] is None
    assert bob.scores() == [(1, "ada", 1), (1, "bob", 1)]
    assert contributors(world.anonymous) == [(1, "bob", 2, 14), (2, "ada", 1, 14)]
    for withheld in ({"freezes_at": in_minutes(-30)}, {"freezes_at": None, "standings_shown": "pseudonyms"}):
        world.organizer.change_contest(**withheld)
        assert contributors(world.anonymous) == [(1, "bob", 1, 0)]


def test_a_contest_can_require_that_a_repeat_is_faster(one_world):
    world, ada = one_world, one_world.user("ada")
    world.organizer.create_contest(problems=[], rule="contributions", requires_faster=True, boards=["h100-sxm", "cpu"])
    ada.register()
    trace = Trace(graph="g", operators="o", shapes="s", sketch=(3.0, 4.0))
    accept(world, tried(world, ada, "first", other(4), 50, trace))

    def repeat(number, time_us, *, solution="pass # mine", graph="g", shapes="s", sketch=(), **options):
        like = Trace(graph=graph, operators="o", shapes=shapes, sketch=sketch)
        return tried(world, ada, f"p{number}", other(number), time_us, like, solution=solution, **options)

    refused = [
        repeat(5, 49.8),
        repeat(6, 10, solution="pass"),
        repeat(7, 10, board="cpu"),
        repeat(8, 0, result=accepted(60, reference=1000), graph="h", sketch=(3.0, 4.00001)),
    ]
    for proposal in refused:
        assert (proposal["twins"][0]["faster"], "not faster" in proposal["notices"][0]["text"]) == (False, True)
        accept(world, proposal, 409)
    assert refused[-1]["twins"][0]["likeness"] == "answer"
    # At other sizes speedups are compared. Like operators alone make no repeat.
    assert repeat(9, 0, result=accepted(60, reference=1000), shapes="t")["twins"][0]["faster"]
    alike = repeat(10, 80, graph="i", sketch=(3.0, 4.1))
    assert [each["likeness"] for each in alike["twins"] if each["problem"]] == ["operators"]
    assert accept(world, alike)["counts"]
    assert accept(world, repeat(11, 40))["counts"]
    assert accept(world, refused[0], counts=True)["counts"]
    assert ada.scores() == [(1, "ada", 4)]


def test_required_files_are_asked_for_and_kept(one_world):
    world, ada = one_world, one_world.user("ada")
    world.organizer.create_contest(problems=[], rule="contributions", required_files=["a/b"], expect=422)
    world.organizer.create_contest(problems=[], rule="contributions", required_files=["prompt.txt", "*_ori.py"])
    ada.register()
    prompt = "写一个核函数\r\n".encode("utf-16")
    entry = {"run_code.py": b"import torch\n", "torchcode.py": REFERENCE, "fast.py": b"class ModelNew: pass\n"}

    def send(files, *attached, expect=None, method="POST", path="/contributions"):
        folder = pack_zip({f"ICVX/{name}": content for name, content in files.items()})
        parts = [("problem", ("ICVX.zip", folder)), *(("attachments", each) for each in attached)]
        return ada.call(method, path, expect, data={"slug": "mine"}, files=parts)

    assert "prompt.txt, *_ori.py" in send(entry | {"prompt.txt": b" \n"}, expect=422)["detail"]
    assert "Rename" in send(entry, (".env", b"hidden"), expect=422)["detail"]
    proposal = send(entry | {"Prompt.txt": prompt}, ("C:\\work\\cuda_ori.py", b"draft"))
    assert (proposal["solution"]["filename"], proposal["contest"]) == ("fast.py", "cup")
    path = f"/contributions/{proposal['id']}"
    revised = send(entry | {"fast.py": b"class ModelNew: ...\n"}, method="PUT", path=path)
    assert revised["attachments"] == ["Prompt.txt", "cuda_ori.py", "run_code.py"]
    assert ada.request("GET", f"/submissions/{revised['solution']['id']}/source").content == b"class ModelNew: ...\n"

    world.check()
    world.judge(revised["solution"]["id"], accepted(50))
    accept(world, revised)
    assert unpack_zip(world.organizer.request("GET", f"{path}/zip").content)["attachments/Prompt.txt"] == prompt
    public = unpack_zip(world.anonymous.request("GET", "/problems/mine/zip").content)
    assert not [name for name in public if "attachments" in name or "fast" in name]

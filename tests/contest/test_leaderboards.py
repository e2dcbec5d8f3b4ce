import csv
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from kerneljudge.contest.accounts import users
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.tables.problems import Problem
from kerneljudge.contest.tables.rankings import Best, Ranking
from tests.contest.world import GPU, WRONG, accepted, in_minutes


def test_each_entrant_has_their_fastest_ranked_result(world):
    ada, bob, cat = world.users("ada", "张伟", "cat")
    world.solve(ada, 50)
    best = world.solve(ada, 20, accuracy=6.5, speed_of_light=0.8, noise=0.02)
    world.solve(ada, 30)
    world.solve(bob, 25)
    world.judge(cat.submit(), WRONG)
    world.judge(cat.submit(mode="benchmark"), accepted(1))
    world.solve(cat, 1, board="cpu")

    board = ada.get("/problems/tanh/leaderboard", board=GPU)

    assert [(entry["rank"], entry["user"]) for entry in board["entries"]] == [(1, "ada"), (2, "张伟")]
    first = board["entries"][0]
    assert first == board["own"]
    assert (first["submission_id"], first["time_us"], first["accuracy"], first["speed_of_light"]) == (
        best,
        20,
        6.5,
        0.8,
    )
    assert [first["speedup"], *first["speedup_interval"]] == pytest.approx([5, 5 / 1.02, 5 * 1.02])
    assert ada.ranks(board="cpu") == [(1, "cat")]
    assert ada.get("/problems/tanh/leaderboard")["boards"] == [GPU, "cpu"]
    assert ada.ranks(board="rtx-4090") == []


def test_a_slow_reference_run_reorders_nobody(world):
    ada, bob = world.users("ada", "bob")
    world.solve(ada, 20, reference=100)
    world.solve(bob, 22, reference=144)
    board = ada.get("/problems/tanh/leaderboard")
    assert board["reference_time_us"] == pytest.approx(120)
    assert [(entry["user"], entry["speedup"]) for entry in board["entries"]] == [
        ("ada", pytest.approx(6)),
        ("bob", pytest.approx(120 / 22)),
    ]


def test_ties_sorting_and_pages(world):
    figures = {"a": (100, 5.0), "b": (101, 7.0), "c": (102, 7.04), "d": (150, 7.2), "e": (200, float("nan"))}
    people = {name: world.user(name) for name in figures}
    for name, (time, accuracy) in figures.items():
        world.solve(people[name], time, noise=0.015, accuracy=accuracy)

    for sort, expected in {
        "speedup": [(1, "a"), (1, "b"), (1, "c"), (4, "d"), (5, "e")],
        "accuracy": [(1, "d"), (2, "b"), (2, "c"), (4, "a"), (5, "e")],
    }.items():
        pages = [world.anonymous.ranks(sort=sort, per_page=2, page=page) for page in (1, 2, 3, 4)]
        assert pages == [expected[:2], expected[2:4], expected[4:], []]
    board = people["e"].get("/problems/tanh/leaderboard", per_page=1)
    assert (board["total"], board["entries"][0]["tied"], board["own"]["rank"], board["own"]["tied"]) == (
        5,
        True,
        5,
        False,
    )


def test_records_follow_the_order_of_receipt(world):
    ada, bob = world.users("ada", "bob")
    first, second, third = ada.submit(), bob.submit(), bob.submit()
    for submission, time in ((second, 40), (third, 10), (first, 30)):
        world.judge(submission, accepted(time))
    assert [record["submission_id"] for record in ada.get("/problems/tanh/records")] == [first, third]


def test_disqualifying_brings_the_next_best_forward(world):
    ada, bob = world.users("ada", "bob")
    world.solve(ada, 50)
    suspect = world.solve(ada, 5)
    world.solve(bob, 30)

    world.organizer.put(f"/submissions/{suspect}/disqualification", 422, reason=" ")
    world.organizer.put(f"/submissions/{suspect}/disqualification", reason="Copied")
    assert ada.ranks() == [(1, "bob"), (2, "ada")]
    assert ada.get(f"/submissions/{suspect}")["disqualified_for"] == "Copied"
    assert bob.get(f"/submissions/{suspect}")["disqualified_for"] is None
    world.organizer.delete(f"/submissions/{suspect}/disqualification")
    assert ada.ranks() == [(1, "ada"), (2, "bob")]
    log = world.organizer.get("/audit", search="submission.")
    assert [(entry["actor"], entry["action"], entry["details"]) for entry in log] == [
        ("organizer", "submission.reinstate", {"entrant": "ada", "problem": "tanh"}),
        ("organizer", "submission.disqualify", {"entrant": "ada", "problem": "tanh", "reason": "Copied"}),
    ]


def test_a_profile_has_bests_with_their_ranks(world):
    ada, bob = world.users("ada", "bob")
    world.solve(ada, 50)
    world.solve(bob, 25)
    bests = world.anonymous.get("/users/ADA")["bests"]
    assert [(best["problem"], best["board"], best["rank"], best["entrants"]) for best in bests] == [("tanh", GPU, 2, 2)]


def rankings_of(world):
    """All that is stored of them, but for ids and stamps."""
    with world.site.reading() as db:
        return {
            (ranking.board, ranking.scope): [
                (ranking.entries, ranking.reference_count, round(ranking.reference_log_sum, 9)),
                (ranking.time_tiers, ranking.accuracy_tiers, ranking.records),
                sorted(row[1:] for row in db.execute(select(Best.__table__).filter_by(ranking_id=ranking.id))),
            ]
            for ranking in db.scalars(select(Ranking))
        }


def test_adding_results_in_any_order_and_at_once_gives_what_a_rebuild_does(world):
    chance, people = random.Random(0), world.users(*"abcdefgh")
    world.organizer.create_contest(freezes_at=in_minutes(30))
    for person in people[1:]:
        person.register()
    people[0] = world.organizer
    sent = [(chance.choice(people), chance.choice([100, 101, chance.uniform(95, 110)])) for _ in range(60)]
    jobs = [
        (
            who.submit(),
            accepted(time, noise=chance.choice([0, 0.01]), accuracy=chance.randint(5, 7), reference=time + 9),
        )
        for who, time in sent
    ]
    chance.shuffle(jobs)
    for start in range(0, len(jobs), 12):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda job: world.judge(*job), jobs[start : start + 12]))
        kept = rankings_of(world)
        with world.site.writing() as db:
            updating.rebuild(db, db.scalars(select(Problem.id)).all())
        assert rankings_of(world) == kept
    assert len(kept) == 3
    fastest = {who.name: min(time for other, time in sent if other is who) for who, _ in sent}
    entries = world.anonymous.get("/problems/tanh/leaderboard")["entries"]
    assert {entry["user"]: entry["time_us"] for entry in entries} == fastest


def test_standings_follow_every_change_at_once(world):
    ada, bob = world.users("ada", "bob")
    world.organizer.create_contest(accuracy_weight=0)
    ada.register(), bob.register()
    first, second = world.solve(ada, 10), world.solve(bob, 10)
    # These two states have the same count, sum and tiers, and on SQLite the same id.
    for out, back, scores in (
        (first, second, [(1, "bob", 100), (2, "ada", 0)]),
        (second, first, [(1, "ada", 100), (2, "bob", 0)]),
    ):
        world.organizer.put(f"/submissions/{out}/disqualification", reason="Copied")
        world.organizer.delete(f"/submissions/{back}/disqualification")
        assert ada.scores() == scores
    world.solve(bob, 5)
    assert ada.scores() == [(1, "bob", 100), (2, "ada", 50)]
    world.organizer.change_contest(accuracy_weight=0.5)
    assert ada.scores() == [(1, "bob", 100), (2, "ada", 75)]
    assert ada.get("/contests/cup/standings", per_page=1)["own"] == ada.get("/contests/cup/standings")["entries"][1]


def test_an_export_says_who_is_behind_each_row(one_world):
    ada, bob, cat = one_world.users("ada", "bob", "张伟")
    bob.put("/me/team", join_code=ada.post("/teams", name="红队")["join_code"])
    one_world.organizer.create_contest(max_team_size=2)
    ada.register(), cat.register()
    for person, affiliation in ((ada, "清华大学"), (bob, "清华大学"), (cat, "=1+1;=2+2")):
        users.set_affiliation(one_world.site, one_world.viewer(person), affiliation)
    content = one_world.anonymous.request("GET", "/contests/cup/standings.csv").content.decode("utf-8-sig")
    assert [(row[1], *row[-2:]) for row in csv.reader(content.splitlines())] == [
        ("user", "members", "affiliation"),
        ("张伟", "张伟", "'=1+1,=2+2"),
        ("红队", "ada, bob", "清华大学"),
    ]

"""A course's forms, as a teacher and a student fill them in."""

from datetime import datetime, timedelta

import pytest

from tests.contest.world import in_minutes
from tests.web.reader import text_of


def typed(minutes):
    return in_minutes(minutes)[:16]


@pytest.mark.parametrize("world", ["sqlite"], indirect=True)
def test_a_teacher_sets_the_terms_and_a_student_sees_their_own(world, reader_of):
    organizer, ada = world.organizer, world.user("ada")
    world.add_problem("relu")
    organizer.create_contest(problems=("tanh", "relu"))
    ada.register()
    teacher, student = reader_of(organizer), reader_of(ada)
    assert "/contests/cup/grades" not in student.get("/contests/cup").text

    def send(address, action=None, **fields):
        return teacher.fill_in(teacher.get(address), action or address, **fields)

    terms, settings = "/manage/contests/cup/problems/tanh", "/manage/contests/cup"
    rows = {"measure": ["accepted", "speed_of_light", "speedup"], "threshold": ["", "70", "2"]}
    refused = send(terms, due_at=typed(-5), percent=["60", "100", ""], **rows)
    assert (refused.status_code, 'value="70"' in refused.text) == (422, True)
    teacher.fill_in(refused, terms, percent=["60", "100", "80"], for_all="true")
    planned = organizer.get("/contests/cup")["problems"]
    assert [band["threshold"] for band in planned[1]["bands"]] == [0, 0.7, 2] and planned[1]["due_at"] is None
    send(terms)
    send(settings, late_days="2", late_penalty="7", max_submissions="3", chooses_final="true")
    send(settings)
    contest = organizer.get("/contests/cup")
    assert (contest["problems"], contest["late_penalty"], contest["chooses_final"]) == (planned, 0.07, True)

    fast, slow = world.solve(ada, 20), world.solve(ada, 90)
    assert "1 submission left" in text_of(student.get("/problems/tanh"))
    assert "Your grade: 74.4 of 200" in text_of(student.get("/contests/cup/grades"))
    page = student.get(f"/submissions/{slow}")
    assert "with 7% off" in text_of(page)
    student.fill_in(page, f"/submissions/{slow}/final")
    send(f"{settings}/deadlines?name=ada", f"{settings}/extensions", due_at=typed(30), reason="SECRET")
    shown = text_of(student.get("/contests/cup/grades"))
    assert "Your grade: 60 of 200" in shown and "Extended for you" in shown and "SECRET" not in shown
    send(f"{settings}/deadlines", f"{settings}/extensions/revoke")
    student.fill_in(student.get(f"/submissions/{slow}"), f"/submissions/{slow}/final")
    assert ada.get("/contests/cup/grades")["own"]["grades"][0]["graded"]["submission_id"] == fast
    assert "1 day late, −7%" in text_of(teacher.get("/contests/cup/grades"))

    send("/contests/cup", f"{settings}/end")
    assert send(f"{settings}/copy", new_slug="fall", starts_at=typed(1000)).url.path == "/contests/fall"
    copy = organizer.get("/contests/fall")
    lead = datetime.fromisoformat(copy["problems"][0]["due_at"]) - datetime.fromisoformat(copy["starts_at"])
    assert abs(lead - timedelta(minutes=55)) < timedelta(minutes=2)

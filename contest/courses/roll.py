"""Who stands behind each entrant of a contest, as the teacher knows them."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from kerneljudge.contest import inputs
from kerneljudge.contest.tables.accounts import Entrant, EntrantKind
from kerneljudge.contest.tables.contests import Contest, Registration
from kerneljudge.judge.text import say


@dataclass(frozen=True, kw_only=True)
class Student:
    user: str
    # As a class list has them.
    number: str | None
    name: str | None


@dataclass(frozen=True)
class Enrolled:
    entrant: Entrant
    students: list[Student]


def roll_of(db: Session, contest: Contest, search: str = "") -> list[Enrolled]:
    """By student number. Someone who has none here, such as a team's member, has the last that any class list gave."""
    listed = (
        select(Registration.entrant_id, Registration.student_number, Registration.student_name)
        .where(Registration.student_number.is_not(None) | Registration.student_name.is_not(None))
        .order_by(Registration.contest_id == contest.id, Registration.created_at)
    )
    known = {user_id: (number, name) for user_id, number, name in db.execute(listed)}

    def student(user: Entrant) -> Student:
        number, name = known.get(user.id, (None, None))
        return Student(user=user.name, number=number, name=name)

    wanted, roll = inputs.folded(inputs.line(search, say("The search"), required=False)), []
    registered = select(Registration).filter_by(contest_id=contest.id).options(selectinload(Registration.members))
    for registration in db.scalars(registered):
        entrant = registration.entrant
        users = [each.user for each in registration.members] if entrant.kind is EntrantKind.TEAM else [entrant]
        students = [student(user) for user in users]
        names = [entrant.name, *(text for each in students for text in vars(each).values() if text)]
        if any(wanted in inputs.folded(name) for name in names):
            roll.append(Enrolled(entrant, students))
    return sorted(roll, key=_order)


def _order(enrolled: Enrolled) -> tuple[bool, int, str, str]:
    """9 comes before 10."""
    number = next((each.number for each in enrolled.students if each.number), "")
    return not number, len(number), number, enrolled.entrant.name

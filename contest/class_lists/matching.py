"""Which account each student of a class list has, or is to get."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest.accounts import names
from kerneljudge.contest.class_lists.reading import Student, number_key
from kerneljudge.contest.errors import Invalid
from kerneljudge.contest.tables.accounts import Entrant, Role, User
from kerneljudge.contest.tables.contests import Contest, Registration
from kerneljudge.judge.text import Text, say


@dataclass(frozen=True)
class Match:
    student: Student
    # None: an account is to be made.
    user: User | None
    account: str
    # Why the organizer should look twice.
    note: Text | None = None


def match(db: Session, contest: Contest, students: Sequence[Student]) -> list[Match]:
    """The sure ways come first for all students, so that a namesake above takes nobody's account."""
    accounts = _Accounts(db, contest, students)
    users: dict[Student, User] = {}
    unsure: set[Student] = set()
    for find in (accounts.listed_here, accounts.named_in_list, accounts.listed_before, accounts.namesake):
        for student in students:
            if student not in users and (user := find(student)) and accounts.take(user):
                users[student] = user
                if find == accounts.namesake:
                    unsure.add(student)
    doubt = say("This account was found by its name alone. Check that it is this student's.")
    return [
        Match(each, user, user.name, doubt if each in unsure else None)
        if (user := users.get(each))
        else _new_account(each, accounts.free_name(each))
        for each in students
    ]


def _new_account(student: Student, name: str) -> Match:
    is_second = not student.account and student.name and name != _as_name(student.name)
    doubt = say("Another account has this name. If it is this student's, put it in a column Username.")
    return Match(student, None, name, doubt if is_second else None)


class _Accounts:
    def __init__(self, db: Session, contest: Contest, students: Sequence[Student]) -> None:
        self._db, self._contest_id = db, contest.id
        self._ids = dict(db.execute(select(Entrant.name_key, Entrant.id)).all())
        self._wished = {names.key_of(each.account) for each in students}
        self._namesakes = Counter(names.key_of(each.name) for each in students)
        self._taken: set[int] = set()
        self._by_number, self._by_name = defaultdict(list), defaultdict(list)
        self._numbered: set[int] = set()
        listed = select(
            Registration.contest_id, Registration.entrant_id, Registration.student_number, Registration.student_name
        )
        for row in db.execute(
            listed.where(Registration.student_number.is_not(None) | Registration.student_name.is_not(None))
        ):
            self._by_name[names.key_of(row.student_name or "")].append(row)
            if row.student_number:
                self._by_number[number_key(row.student_number)].append(row)
                self._numbered.add(row.entrant_id)

    def take(self, user: User) -> bool:
        is_free = user.id not in self._taken
        self._taken.add(user.id)
        return is_free

    def listed_here(self, student: Student) -> User | None:
        """By an earlier import into this contest. One of the two lists may have had no numbers."""
        rows = self._by_number[number_key(student.number)]
        if student.name and not student.account and self._namesakes[names.key_of(student.name)] == 1:
            rows = rows + [
                row for row in self._by_name[names.key_of(student.name)] if not (row.student_number and student.number)
            ]
        return next((self._db.get(User, row.entrant_id) for row in rows if row.contest_id == self._contest_id), None)

    def named_in_list(self, student: Student) -> User | None:
        return self._called(student.account)

    def listed_before(self, student: Student) -> User | None:
        """The name must agree too, since two schools may give out the same number."""
        same = (
            row.entrant_id
            for row in self._by_number[number_key(student.number)]
            if names.key_of(row.student_name or "") == names.key_of(student.name)
        )
        return None if student.account else next((self._db.get(User, each) for each in same), None)

    def namesake(self, student: Student) -> User | None:
        """Someone who signed up under their number or their name, and is not known to be someone else."""
        is_unique = self._namesakes[names.key_of(student.name)] == 1
        for name in () if student.account else (student.number, _as_name(student.name) if is_unique else ""):
            user = self._called(name)
            if user and user.role is Role.CONTESTANT and not (student.number and user.id in self._numbered):
                return user
        return None

    def free_name(self, student: Student) -> str:
        """Reserves it."""
        if student.account:
            if not names.is_name(student.account) or names.key_of(student.account) in self._ids:
                raise Invalid(
                    say("Row $row: no account can be made with the name $name.", row=student.row, name=student.account)
                )
            name = student.account
        else:
            wished = _as_name(student.name) or _as_name(student.number) or "student"
            choices = chain([wished], (f"{wished} {number}" for number in count(2)))
            name = next(
                each for each in choices if (key := names.key_of(each)) not in self._ids and key not in self._wished
            )
        self._ids[names.key_of(name)] = 0
        return name

    def _called(self, name: str) -> User | None:
        user_id = self._ids.get(names.key_of(name)) if names.is_name(name) else None
        return self._db.get(User, user_id) if user_id else None


def _as_name(text: str) -> str:
    """The nearest that an account can be called, with room for a number: "O'Brien, Pat" gives "OBrien Pat"."""
    letters = (each if names.is_name(f"a{each}") else " " for each in re.sub("['’]", "", text))
    return re.sub(r"^[\W_]+", "", " ".join("".join(letters).split()))[: names.MAX_LETTERS - 5].strip()

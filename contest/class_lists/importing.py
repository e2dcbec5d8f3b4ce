"""Registers the students of a class list, and makes the accounts that they lack."""

from dataclasses import dataclass, replace
from datetime import timedelta
from enum import StrEnum
from urllib.parse import quote, urlencode

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from kerneljudge.contest import audit, schedule, spreadsheets
from kerneljudge.contest.accounts import names, teams
from kerneljudge.contest.accounts.hashing import new_secret, secret_digest
from kerneljudge.contest.budget import LimitedProcess, OverBudget
from kerneljudge.contest.class_lists.matching import Match, match
from kerneljudge.contest.class_lists.reading import ClassList, number_key, read_class_list
from kerneljudge.contest.contests import registrations
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.errors import Conflict, Invalid, TooLarge
from kerneljudge.contest.settings import MEBIBYTE
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Identity, Role, Token, TokenKind, User
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.contests import Contest, Registration
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.text import Text, say

MOST_BYTES = 4 * MEBIBYTE
LINK_LIFETIME = timedelta(days=30)
# Marks the code of an account that a class list has made, and that nobody has used yet.
LINK_LABEL = "class list"

_process = LimitedProcess(seconds=5)


class Action(StrEnum):
    # Makes an account, and registers it.
    CREATE = "create"
    REGISTER = "register"
    # Changes the student number or the name on a registration.
    UPDATE = "update"
    # Replaces a link that has not been used.
    RENEW = "renew"
    KEEP = "keep"
    SKIP = "skip"


@dataclass(frozen=True, kw_only=True)
class ListedStudent:
    row: int
    student_number: str
    student_name: str
    user: str
    action: Action
    note: Text | None
    # Only once the import is applied. That of a new account sets its password, and is shown only this once.
    link: str | None = None


@dataclass(frozen=True, kw_only=True)
class Import:
    applied: bool
    counts: dict[Action, int]
    students: list[ListedStudent]
    notes: list[Text]
    # Applied: each student with their link. A preview: the students as they were read, to be sent in place of the file.
    csv: str


def import_class_list(
    site: Site,
    viewer: Viewer,
    slug: str,
    content: bytes,
    *,
    origin: str,
    apply: bool = False,
    encoding: str = "",
    renew_links: bool = False,
) -> Import:
    """Without `apply` it changes nothing, and says what it would do. It never removes anyone.

    `origin` is the site's address, for the links.
    """
    viewer.require_organizer()
    listed = _read(content, encoding)
    with site.writing() if apply else site.reading() as db:
        if apply:
            take_turns(db, teams.MEMBERSHIP_LOCK)
        contest = schedule.find_contest(db, slug)
        registered = {
            each.entrant_id: each for each in db.scalars(select(Registration).filter_by(contest_id=contest.id))
        }
        unused = set(db.scalars(_NEVER_USED))
        matches = match(db, contest, listed.students)
        students = [_planned(each, registered, unused, renew_links) for each in matches]
        counts = {action: n for action in Action if (n := sum(each.action is action for each in students))}
        if counts.keys() & {Action.CREATE, Action.REGISTER} and schedule.phase_of(contest) is schedule.Phase.ENDED:
            raise Conflict(say("This contest has ended. Its problems are open for practice."))
        notes = listed.notes + _absent(registered, matches)
        if apply:
            students = _apply(db, contest, matches, students, registered, unused, origin)
            if counts.keys() - {Action.KEEP, Action.SKIP}:
                made = [each.user for each in students if each.action in (Action.CREATE, Action.RENEW)]
                audit.record(db, viewer, "entrant.import", slug, students=len(students), links=", ".join(made))
        text = _as_csv(students) if apply else listed.as_text()
        return Import(applied=apply, counts=counts, students=students, notes=notes, csv=text)


_NEVER_USED = (
    select(User.id)
    .join(Token, Token.user_id == User.id)
    .where(Token.kind == TokenKind.PASSWORD_RESET, Token.label == LINK_LABEL)
    # An organizer gets a way into no account that has a password, a provider, or more rights than a student's.
    .where(User.role == Role.CONTESTANT, User.password_hash.is_(None), User.id.not_in(select(Identity.user_id)))
)


def _read(content: bytes, encoding: str) -> ClassList:
    if len(content) > MOST_BYTES:
        raise TooLarge(say("The file is too large: the limit is $limit MiB.", limit=MOST_BYTES // MEBIBYTE))
    try:
        return _process.call(read_class_list, content, encoding.strip())
    except OverBudget:
        raise Invalid(say("This file takes too much to read. Copy the students into a new one.")) from None


def _planned(found: Match, registered: dict[int, Registration], unused: set[int], renew_links: bool) -> ListedStudent:
    student, user, note = found.student, found.user, found.note
    if user is None:
        action = Action.CREATE
    elif user.ban_reason is not None:
        action, note = Action.SKIP, say("This account is banned.")
    elif user.team_id in registered:
        action, note = Action.SKIP, say("This account takes part with its team.")
    elif renew_links and user.id in unused:
        action = Action.RENEW
    elif (registration := registered.get(user.id)) is None:
        action = Action.REGISTER
    elif _listing(found, registration) != (registration.student_number, registration.student_name):
        action = Action.UPDATE
        if earlier := " ".join(filter(None, (registration.student_number, registration.student_name))):
            note = say("It was listed as $text.", text=earlier)
    else:
        action = Action.KEEP
    if user and user.id in unused and action not in (Action.SKIP, Action.RENEW):
        note = note or say("The link from an earlier import has not been used yet.")
    return ListedStudent(
        row=student.row,
        student_number=student.number,
        student_name=student.name,
        user=found.account,
        action=action,
        note=note,
    )


def _listing(found: Match, registration: Registration) -> tuple[str | None, str | None]:
    """What the registration is to say. A list takes nothing away: neither a column that it lacks, nor leading zeros."""
    number, known = found.student.number, registration.student_number or ""
    if number_key(number) == number_key(known) and len(known) >= len(number):
        number = known
    return number or known or None, found.student.name or registration.student_name


def _absent(registered: dict[int, Registration], matches: list[Match]) -> list[Text]:
    count = len(registered.keys() - {each.user.id for each in matches if each.user})
    return [say("Entrants who are not on this list stay registered: $count.", count=count)] if count else []


def _apply(
    db: Session,
    contest: Contest,
    matches: list[Match],
    students: list[ListedStudent],
    registered: dict[int, Registration],
    unused: set[int],
    origin: str,
) -> list[ListedStudent]:
    made = {
        each.account: User(name=each.account, name_key=names.key_of(each.account), role=Role.CONTESTANT)
        for each in matches
        if each.user is None
    }
    db.add_all(made.values())
    db.flush()
    renewed = [
        found.user.id
        for found, each in zip(matches, students, strict=True)
        if found.user and each.action is Action.RENEW
    ]
    db.execute(delete(Token).where(Token.user_id.in_(renewed), Token.kind == TokenKind.PASSWORD_RESET))
    onward, linked = f"/contests/{quote(contest.slug)}", []
    for found, student in zip(matches, students, strict=True):
        user, link = found.user or made[found.account], None
        if student.action is not Action.SKIP:
            if found.user is None:
                db.add(registration := Registration(contest_id=contest.id, entrant=user))
            else:
                registration = registered.get(user.id) or registrations.enter(db, contest, user)
            registration.student_number, registration.student_name = _listing(found, registration)
        if student.action in (Action.CREATE, Action.RENEW):
            code = _new_code(db, user)
            link = f"{origin}/reset-password?{urlencode({'code': code, 'next': onward}, safe='/')}"
        elif student.action is not Action.SKIP and user.id not in unused:
            link = f"{origin}/sign-in?{urlencode({'next': onward}, safe='/')}"
        linked.append(replace(student, link=link))
    return linked


def _new_code(db: Session, user: User) -> str:
    """As `tokens.issue`, but the rows of a whole class are written together."""
    code, kind, until = new_secret("kj"), TokenKind.PASSWORD_RESET, now() + LINK_LIFETIME
    db.add(Token(digest=secret_digest(code), user_id=user.id, kind=kind, label=LINK_LABEL, expires_at=until))
    return code


def _as_csv(students: list[ListedStudent]) -> str:
    rows = ([each.student_number, each.student_name, each.user, each.link] for each in students)
    return spreadsheets.as_csv(["Student number", "Name", "Username", "Link"], rows).decode("utf-8-sig")

"""Announcements, and questions to the organizers."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from kerneljudge.contest import audit, inputs, schedule
from kerneljudge.contest.accounts import limits
from kerneljudge.contest.errors import Forbidden, NotFound
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.contests import Announcement, Clarification
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_problem
from kerneljudge.judge.text import say

QUESTIONS_PER_WINDOW = 20


@dataclass(frozen=True)
class AnnouncementView:
    id: int
    text: str
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class ClarificationView:
    id: int
    problem: str | None
    # Who asked: for organizers and for them.
    user: str | None
    question: str
    answer: str | None
    public: bool
    created_at: datetime
    answered_at: datetime | None


def announce(site: Site, viewer: Viewer, slug: str, text: str) -> AnnouncementView:
    viewer.require_organizer()
    with site.writing() as db:
        contest = schedule.find_contest(db, slug)
        announcement = Announcement(contest_id=contest.id, text=inputs.text(text, say("The announcement")))
        db.add(announcement)
        db.flush()
        audit.record(db, viewer, "contest.announce", slug, announcement=announcement.id)
        return _announcement(announcement)


def list_announcements(site: Site, slug: str, paging: Paging = FIRST_PAGE) -> Page[AnnouncementView]:
    with site.reading() as db:
        query = select(Announcement).filter_by(contest_id=schedule.find_contest(db, slug).id)
        return paging.fetch(db, query.order_by(Announcement.id.desc()), _announcement)


def ask(site: Site, viewer: Viewer, slug: str, question: str, problem: str | None = None) -> ClarificationView:
    viewer.require_user()
    with site.writing() as db:
        contest = schedule.find_contest(db, slug)
        registration = schedule.registration_of(db, viewer, contest)
        if registration is None:
            raise Forbidden(say("Register for $contest first.", contest=contest.title))
        about = find_problem(db, viewer, problem) if problem else None
        if about and about.id not in {entry.problem_id for entry in contest.problems}:
            raise NotFound(say("This problem is not in that contest."))
        limits.spend(db, {f"question {registration.entrant_id}": QUESTIONS_PER_WINDOW})
        clarification = Clarification(
            contest_id=contest.id,
            problem=about,
            entrant=registration.entrant,
            question=inputs.text(question, say("The question")),
        )
        db.add(clarification)
        db.flush()
        return _clarification(viewer, clarification)


def answer(
    site: Site, viewer: Viewer, slug: str, clarification_id: int, text: str, *, public: bool = False
) -> ClarificationView:
    """A public answer shows the question to everyone, but not who asked."""
    viewer.require_organizer()
    with site.writing() as db:
        clarification = inputs.by_id(db, Clarification, clarification_id)
        if clarification is None or clarification.contest_id != schedule.find_contest(db, slug).id:
            raise NotFound(say("There is no such question."))
        clarification.answer = inputs.text(text, say("The answer"))
        clarification.public, clarification.answered_at = public, now()
        audit.record(db, viewer, "contest.answer", slug, clarification=clarification_id, public=public)
        return _clarification(viewer, clarification)


def list_clarifications(site: Site, viewer: Viewer, slug: str, paging: Paging = FIRST_PAGE) -> Page[ClarificationView]:
    with site.reading() as db:
        query = select(Clarification).filter_by(contest_id=schedule.find_contest(db, slug).id)
        if not viewer.is_organizer:
            query = query.where(Clarification.public | Clarification.entrant_id.in_(viewer.entrant_ids))
        return paging.fetch(db, query.order_by(Clarification.id.desc()), lambda row: _clarification(viewer, row))


def _announcement(row: Announcement) -> AnnouncementView:
    return AnnouncementView(row.id, row.text, row.created_at)


def _clarification(viewer: Viewer, row: Clarification) -> ClarificationView:
    return ClarificationView(
        id=row.id,
        problem=row.problem.slug if row.problem else None,
        user=row.entrant.name if viewer.is_organizer or row.entrant_id in viewer.entrant_ids else None,
        question=row.question,
        answer=row.answer,
        public=row.public,
        created_at=row.created_at,
        answered_at=row.answered_at,
    )

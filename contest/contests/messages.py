"""Announcements, and questions to the organizers."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import audit, inputs, revisions, schedule
from kerneljudge.contest.accounts import limits
from kerneljudge.contest.errors import Forbidden, NotFound
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.contests import Announcement, Clarification
from kerneljudge.contest.viewer import ANONYMOUS, Viewer
from kerneljudge.contest.visibility import find_contest, find_problem
from kerneljudge.judge.text import say

QUESTIONS_PER_WINDOW = 20


@dataclass(frozen=True)
class AnnouncementView:
    id: int
    text: str
    created_at: datetime
    edited_at: datetime | None = None
    revision: str = ""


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
    # Names this state of the answer.
    revision: str = ""


def announce(site: Site, viewer: Viewer, slug: str, text: str) -> AnnouncementView:
    viewer.require_organizer()
    with site.writing() as db:
        contest = schedule.find_contest(db, slug)
        announcement = Announcement(contest_id=contest.id, text=inputs.text(text, say("The announcement")))
        db.add(announcement)
        db.flush()
        audit.record(db, viewer, "contest.announce", slug, announcement=announcement.id, text=announcement.text)
        return _announcement(announcement)


def edit_announcement(
    site: Site, viewer: Viewer, slug: str, announcement_id: int, text: str, *, revision: str | None = None
) -> AnnouncementView:
    viewer.require_organizer()
    text = inputs.text(text, say("The announcement"))
    with site.writing() as db:
        announcement = _find_announcement(db, slug, announcement_id)
        revisions.require_current(revision, {"text": announcement.text}, {"text": text})
        announcement.text, announcement.edited_at = text, now()
        audit.record(db, viewer, "contest.edit_announcement", slug, announcement=announcement.id, text=text)
        return _announcement(announcement)


def remove_announcement(
    site: Site, viewer: Viewer, slug: str, announcement_id: int, *, revision: str | None = None
) -> None:
    """Its text stays in the audit log."""
    viewer.require_organizer()
    with site.writing() as db:
        announcement = _find_announcement(db, slug, announcement_id)
        revisions.require_current(revision, {"text": announcement.text}, {})
        audit.record(
            db, viewer, "contest.remove_announcement", slug, announcement=announcement.id, text=announcement.text
        )
        db.delete(announcement)


def list_announcements(
    site: Site, slug: str, paging: Paging = FIRST_PAGE, viewer: Viewer = ANONYMOUS
) -> Page[AnnouncementView]:
    with site.reading() as db:
        query = select(Announcement).filter_by(contest_id=find_contest(db, viewer, slug).id)
        return paging.fetch(db, query.order_by(Announcement.id.desc()), _announcement)


def ask(site: Site, viewer: Viewer, slug: str, question: str, problem: str | None = None) -> ClarificationView:
    viewer.require_user()
    with site.writing() as db:
        contest = find_contest(db, viewer, slug)
        registration = schedule.registration_of(db, viewer, contest)
        if registration is None:
            raise Forbidden(say("Register for $contest first.", contest=contest.title))
        about = find_problem(db, viewer, problem) if problem else None
        known = [] if schedule.phase_of(contest) is schedule.Phase.UPCOMING else contest.problems
        if about and about.id not in {entry.problem_id for entry in known}:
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
    site: Site,
    viewer: Viewer,
    slug: str,
    clarification_id: int,
    text: str,
    *,
    public: bool = False,
    revision: str | None = None,
) -> ClarificationView:
    """A public answer shows the question to everyone, but not who asked."""
    viewer.require_organizer()
    with site.writing() as db:
        clarification = inputs.by_id(db, Clarification, clarification_id)
        if clarification is None or clarification.contest_id != schedule.find_contest(db, slug).id:
            raise NotFound(say("There is no such question."))
        db.refresh(clarification, with_for_update=True)
        revisions.require_current(revision, _answer_fields(clarification), {"text": text, "public": public})
        clarification.answer = inputs.text(text, say("The answer"))
        clarification.public, clarification.answered_at = public, now()
        audit.record(db, viewer, "contest.answer", slug, clarification=clarification_id, public=public)
        return _clarification(viewer, clarification)


def list_clarifications(site: Site, viewer: Viewer, slug: str, paging: Paging = FIRST_PAGE) -> Page[ClarificationView]:
    with site.reading() as db:
        query = select(Clarification).filter_by(contest_id=find_contest(db, viewer, slug).id)
        if not viewer.is_organizer:
            query = query.where(Clarification.public | Clarification.entrant_id.in_(viewer.entrant_ids))
        return paging.fetch(db, query.order_by(Clarification.id.desc()), lambda row: _clarification(viewer, row))


def _find_announcement(db: Session, slug: str, announcement_id: int) -> Announcement:
    announcement = inputs.by_id(db, Announcement, announcement_id)
    if announcement is None or announcement.contest_id != schedule.find_contest(db, slug).id:
        raise NotFound(say("There is no such announcement."))
    db.refresh(announcement, with_for_update=True)
    return announcement


def _announcement(row: Announcement) -> AnnouncementView:
    return AnnouncementView(row.id, row.text, row.created_at, row.edited_at, revisions.revision_of({"text": row.text}))


def _answer_fields(row: Clarification) -> revisions.Fields:
    return {"text": row.answer or "", "public": row.public}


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
        revision=revisions.revision_of(_answer_fields(row)),
    )

"""Contests, for those who take part or watch."""

from typing import Any

from fastapi import APIRouter, Response

from kerneljudge.contest.contests import messages, registrations, views
from kerneljudge.contest.courses import grades
from kerneljudge.contest.paging import Paging
from kerneljudge.contest.ranking import export, standings
from kerneljudge.judge.text import say
from kerneljudge.web.forms import Field
from kerneljudge.web.visit import Paged, Visit, Visiting

LATEST = Paging(per_page=1)

router = APIRouter(prefix="/contests")


@router.get("")
def list_contests(visit: Visiting, paging: Paged) -> Response:
    return visit.page("contests/list.html", contests=views.list_contests(visit.site, visit.viewer, paging))


@router.get("/{slug}")
def overview(visit: Visiting, slug: str, paging: Paged) -> Response:
    announcements = messages.list_announcements(visit.site, slug, paging, visit.viewer)
    contest = views.get_contest(visit.site, visit.viewer, slug)
    terms = own_terms(visit, contest)
    return visit.page("contests/overview.html", contest=contest, announcements=announcements, terms=terms)


@router.get("/{slug}/bulletin")
def bulletin(visit: Visiting, slug: str, problem: str = "") -> Response:
    announcements = messages.list_announcements(visit.site, slug, LATEST, visit.viewer)
    contest = views.get_contest(visit.site, visit.viewer, slug)
    terms = own_terms(visit, contest, problem)
    return visit.page("contests/bulletin.html", contest=contest, announcements=announcements, terms=terms)


@router.get("/{slug}/standings")
def show_standings(visit: Visiting, slug: str, paging: Paged) -> Response:
    return _tab(visit, slug, "standings", standings=standings.get_standings(visit.site, visit.viewer, slug, paging))


@router.get("/{slug}/standings.{form}")
def export_standings(visit: Visiting, slug: str, form: export.Format) -> Response:
    return visit.attachment(export.export_standings(visit.site, visit.viewer, slug, form))


@router.get("/{slug}/clarifications")
def clarifications(visit: Visiting, slug: str, paging: Paged) -> Response:
    questions = messages.list_clarifications(visit.site, visit.viewer, slug, paging)
    return _tab(visit, slug, "clarifications", questions=questions)


@router.get("/{slug}/entrants")
def entrants(visit: Visiting, slug: str, paging: Paged) -> Response:
    return _tab(visit, slug, "entrants", entrants=registrations.list_entrants(visit.site, visit.viewer, slug, paging))


@router.post("/{slug}/register")
def register(visit: Visiting, slug: str) -> Response:
    registrations.register(visit.site, visit.viewer, slug)
    return visit.back(say("You are registered. Good luck!"))


@router.post("/{slug}/withdraw")
def withdraw(visit: Visiting, slug: str) -> Response:
    registrations.withdraw(visit.site, visit.viewer, slug)
    return visit.back()


@router.post("/{slug}/clarifications")
def ask(visit: Visiting, slug: str, question: Field[str] = "", problem: Field[str] = "") -> Response:
    messages.ask(visit.site, visit.viewer, slug, question, problem)
    return visit.back(say("Your question is with the organizers."))


def own_terms(visit: Visit, contest: views.ContestView | None, problem: str | None = None) -> dict[str, grades.Grade]:
    """By problem. A plain contest has none, and its pages ask the database nothing for them."""
    if contest is None or not (contest.registered_as and contest.has_own_terms):
        return {}
    return grades.own_grades(visit.site, visit.viewer, contest.slug, problem)


def _tab(visit: Visit, slug: str, tab: str, **values: Any) -> Response:
    contest = views.get_contest(visit.site, visit.viewer, slug)
    return visit.page(f"contests/{tab}.html", contest=contest, **values)

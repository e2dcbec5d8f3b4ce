"""What a course adds to a contest: deadlines, bands, extensions, grades, and next term's copy."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, NaiveDatetime

from kerneljudge.contest.contests import bands, copying, planning, registrations, views
from kerneljudge.contest.contests.plans import ContestPlan, PlannedProblem
from kerneljudge.contest.courses import choices, export, extensions, grades, sources
from kerneljudge.contest.errors import Invalid, NotFound
from kerneljudge.contest.inputs import Zone
from kerneljudge.contest.paging import MAX_PER_PAGE, Paging
from kerneljudge.contest.tables.contests import Band, Measure
from kerneljudge.judge.text import say
from kerneljudge.web.forms import Blank, Field, moment_in, zone_choice
from kerneljudge.web.rendering import url
from kerneljudge.web.visit import Paged, Visiting

router = APIRouter()


class TermsForm(BaseModel):
    zone: Zone
    due_at: Blank[NaiveDatetime] = None
    # One item for each row of the table. Shares are typed as percentages.
    measure: list[Measure] = []
    threshold: list[Blank[float]] = []
    percent: list[Blank[float]] = []
    for_all: bool = False
    revision: str = ""

    def bands(self) -> tuple[Band, ...]:
        found = []
        for measure, threshold, percent in zip(self.measure, self.threshold, self.percent, strict=False):
            if percent is None and threshold is not None:
                raise Invalid(say("Give each band its percentage of the points, or empty its row."))
            if percent is not None:
                limit = (threshold or 0.0) / (100 if measure is Measure.SPEED_OF_LIGHT else 1)
                found.append(Band(measure=measure, threshold=limit, share=percent / 100))
        return tuple(found)


@router.get("/contests/{slug}/grades")
def show_grades(visit: Visiting, slug: str, paging: Paged, search: str = "") -> Response:
    book = grades.get_grades(visit.site, visit.viewer, slug, paging, search=search)
    contest = views.get_contest(visit.site, visit.viewer, slug)
    return visit.page("contests/grades.html", contest=contest, book=book, search=search)


@router.get("/manage/contests/{slug}/grades.{form}")
def export_grades(visit: Visiting, slug: str, form: export.GradeFormat) -> Response:
    return visit.attachment(export.export_grades(visit.site, visit.viewer, slug, form))


@router.get("/manage/contests/{slug}/sources.zip")
def download_sources(visit: Visiting, slug: str, problem: str = "") -> Response:
    return visit.attachment(sources.download_sources(visit.site, visit.viewer, slug, problem))


@router.get("/manage/contests/{slug}/deadlines")
def show_deadlines(visit: Visiting, slug: str, paging: Paged, name: str = "") -> Response:
    """`name` fills in the form for an extension."""
    site, viewer = visit.site, visit.viewer
    return visit.page(
        "manage/deadlines.html",
        extensions=extensions.list_extensions(site, viewer, slug, paging),
        contest=views.get_contest(site, viewer, slug),
        entrants=registrations.list_entrants(site, viewer, slug, Paging(per_page=MAX_PER_PAGE)).items,
        name=name,
        **zone_choice(visit),
    )


@router.get("/manage/contests/{slug}/problems/{problem}")
def edit_terms(visit: Visiting, slug: str, problem: str) -> Response:
    visit.viewer.require_organizer()
    # The revision is read first, so that it is never newer than the plan.
    contest = views.get_contest(visit.site, visit.viewer, slug)
    planned = _planned(planning.get_plan(visit.site, visit.viewer, slug), problem)
    return visit.page(
        "manage/terms.html", contest=contest, planned=planned, most_bands=bands.MAX_BANDS, **zone_choice(visit)
    )


@router.post("/manage/contests/{slug}/problems/{problem}")
def update_terms(visit: Visiting, slug: str, problem: str, form: Annotated[TermsForm, Form()]) -> Response:
    plan = planning.get_plan(visit.site, visit.viewer, slug)
    earlier, typed = _planned(plan, problem), form.bands()
    edited = replace(earlier, bands=typed, due_at=form.due_at and moment_in(form.zone, form.due_at, earlier.due_at))
    problems = tuple(
        edited if each is earlier else replace(each, bands=typed) if form.for_all else each for each in plan.problems
    )
    planning.update_contest(visit.site, visit.viewer, slug, replace(plan, problems=problems), revision=form.revision)
    return visit.redirect(url("/manage/contests", slug, "deadlines"), say("Saved."))


@router.post("/manage/contests/{slug}/extensions")
def grant_extension(
    visit: Visiting,
    slug: str,
    zone: Field[Zone],
    due_at: Field[NaiveDatetime],
    name: Field[str] = "",
    problem: Field[str] = "",
    reason: Field[str] = "",
) -> Response:
    extensions.grant(visit.site, visit.viewer, slug, name, moment_in(zone, due_at), problem=problem, reason=reason)
    return visit.redirect(url("/manage/contests", slug, "deadlines"), say("Saved."))


@router.post("/manage/contests/{slug}/extensions/revoke")
def revoke_extension(visit: Visiting, slug: str, name: Field[str] = "", problem: Field[str] = "") -> Response:
    extensions.revoke(visit.site, visit.viewer, slug, name, problem=problem)
    return visit.back()


@router.get("/manage/contests/{slug}/copy")
def plan_copy(visit: Visiting, slug: str) -> Response:
    visit.viewer.require_organizer()
    contest = views.get_contest(visit.site, visit.viewer, slug)
    return visit.page("manage/copy.html", contest=contest, **zone_choice(visit))


@router.post("/manage/contests/{slug}/copy")
def copy_contest(
    visit: Visiting,
    slug: str,
    zone: Field[Zone],
    starts_at: Field[NaiveDatetime],
    new_slug: Field[str] = "",
    title: Field[str] = "",
) -> Response:
    start = moment_in(zone, starts_at)
    copy = copying.copy_contest(visit.site, visit.viewer, slug, new_slug, start, title=title, zone=zone)
    return visit.redirect(url("/contests", copy.slug), say("Saved."))


@router.post("/submissions/{submission_id}/final")
def choose_final(visit: Visiting, submission_id: int, chosen: Field[bool] = True) -> Response:
    choices.choose(visit.site, visit.viewer, submission_id, chosen)
    return visit.back()


def _planned(plan: ContestPlan, problem: str) -> PlannedProblem:
    if found := next((each for each in plan.problems if each.slug == problem), None):
        return found
    raise NotFound(say("This problem is not in that contest."))

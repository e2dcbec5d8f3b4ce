"""Contests, for those who run them."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, NaiveDatetime

from kerneljudge.contest import boards, moderation
from kerneljudge.contest.cleanup import contests as cleanup
from kerneljudge.contest.contests import messages, planning, registrations, views
from kerneljudge.contest.contests.plans import ContestPlan, PlannedProblem
from kerneljudge.contest.inputs import Zone
from kerneljudge.contest.paging import MAX_PER_PAGE, Paging
from kerneljudge.contest.problems import browsing
from kerneljudge.contest.tables.contests import Admission, Rule, StandingsShown
from kerneljudge.judge.text import say
from kerneljudge.web.forms import Blank, Field, moment_in, zone_choice
from kerneljudge.web.rendering import url
from kerneljudge.web.visit import Visit, Visiting

router = APIRouter(prefix="/manage")


class PlanForm(BaseModel):
    slug: str = ""
    title: str = ""
    description: str = ""
    zone: Zone
    starts_at: NaiveDatetime
    ends_at: NaiveDatetime
    freezes_at: Blank[NaiveDatetime] = None
    # Each problem on offer has a word in `offered` and an item in `points`. Those ticked are in `problems` too.
    offered: list[str] = []
    points: list[float] = []
    problems: list[str] = []
    boards: list[str] = []
    admission: Admission
    max_team_size: int
    quota_seconds: Blank[float] = None
    rule: Rule
    accuracy_weight: float
    unsolved_speedup: float
    opens_sources: bool = False
    finalists: int
    private: bool = False
    standings_shown: StandingsShown = StandingsShown.NAMES
    required_files: str = ""
    requires_faster: bool = False
    late_days: int = 0
    # A percentage here.
    late_penalty: float = 0
    max_submissions: Blank[int] = None
    chooses_final: bool = False
    revision: str = ""

    def plan(self, earlier: ContestPlan | None = None) -> ContestPlan:
        # Deadlines and bands have a form of their own.
        kept = {each.slug: each for each in earlier.problems} if earlier else {}
        chosen = [
            replace(kept.get(slug) or PlannedProblem(slug=slug), points=points)
            for slug, points in zip(" ".join(self.offered).split(), self.points, strict=False)
            if slug in self.problems
        ]
        fields = {name: value for name, value in self if name in ContestPlan.__dataclass_fields__}
        times = {name: at for name, at in fields.items() if isinstance(at, datetime)}
        fields.update({name: moment_in(self.zone, at, getattr(earlier, name, None)) for name, at in times.items()})
        fields.update(problems=tuple(chosen), boards=tuple(self.boards), late_penalty=self.late_penalty / 100)
        fields.update(required_files=tuple(filter(str.strip, re.split(r"[,，、;；]", self.required_files))))
        return ContestPlan(**fields)


@router.get("/new-contest")
def new_contest(visit: Visiting) -> Response:
    visit.viewer.require_organizer()
    start = visit.now.replace(minute=0, second=0, microsecond=0) + timedelta(days=1)
    return _form(visit, ContestPlan(slug="", title="", starts_at=start, ends_at=start + timedelta(hours=5)), None)


@router.post("/new-contest")
def create_contest(visit: Visiting, form: Annotated[PlanForm, Form()]) -> Response:
    contest = planning.create_contest(visit.site, visit.viewer, form.plan())
    return visit.redirect(url("/contests", contest.slug), say("Saved."))


@router.get("/contests/{slug}")
def edit_contest(visit: Visiting, slug: str) -> Response:
    visit.viewer.require_organizer()
    # The revision is read first, so that it is never newer than the plan.
    contest = views.get_contest(visit.site, visit.viewer, slug)
    return _form(visit, planning.get_plan(visit.site, visit.viewer, slug), contest)


@router.post("/contests/{slug}")
def update_contest(visit: Visiting, slug: str, form: Annotated[PlanForm, Form()]) -> Response:
    plan = form.plan(planning.get_plan(visit.site, visit.viewer, slug))
    contest = planning.update_contest(visit.site, visit.viewer, slug, plan, revision=form.revision)
    return visit.redirect(url("/contests", contest.slug), say("Saved."))


@router.post("/contests/{slug}/delete")
def delete_contest(visit: Visiting, slug: str) -> Response:
    cleanup.delete(visit.site, visit.viewer, slug)
    return visit.redirect("/contests", say("The contest is deleted."))


@router.post("/contests/{slug}/end")
def end_contest(visit: Visiting, slug: str) -> Response:
    planning.end_contest(visit.site, visit.viewer, slug)
    return visit.redirect(url("/contests", slug, "standings"))


@router.post("/contests/{slug}/move")
def move_problem(visit: Visiting, slug: str, problem: Field[str], position: Field[int]) -> Response:
    planning.move_problem(visit.site, visit.viewer, slug, problem, position)
    return visit.back()


@router.post("/contests/{slug}/unfreeze")
def unfreeze(visit: Visiting, slug: str) -> Response:
    planning.unfreeze(visit.site, visit.viewer, slug)
    return visit.back(say("Everyone now sees the full standings."))


@router.post("/contests/{slug}/announce")
def announce(visit: Visiting, slug: str, text: Field[str] = "") -> Response:
    messages.announce(visit.site, visit.viewer, slug, text)
    return visit.back()


@router.post("/contests/{slug}/announcements/{announcement_id}")
def edit_announcement(
    visit: Visiting, slug: str, announcement_id: int, text: Field[str] = "", revision: Field[str] = ""
) -> Response:
    messages.edit_announcement(visit.site, visit.viewer, slug, announcement_id, text, revision=revision)
    return visit.back(say("Saved."))


@router.post("/contests/{slug}/announcements/{announcement_id}/remove")
def remove_announcement(visit: Visiting, slug: str, announcement_id: int, revision: Field[str] = "") -> Response:
    messages.remove_announcement(visit.site, visit.viewer, slug, announcement_id, revision=revision)
    return visit.back()


@router.post("/contests/{slug}/answer/{question_id}")
def answer(
    visit: Visiting,
    slug: str,
    question_id: int,
    text: Field[str] = "",
    public: Field[bool] = False,
    revision: Field[str] = "",
) -> Response:
    messages.answer(visit.site, visit.viewer, slug, question_id, text, public=public, revision=revision)
    return visit.back()


@router.post("/contests/{slug}/entrants")
def add_entrant(visit: Visiting, slug: str, name: Field[str] = "") -> Response:
    registrations.add_entrant(visit.site, visit.viewer, slug, name)
    return visit.back()


@router.post("/contests/{slug}/entrants/{name}/remove")
def remove_entrant(visit: Visiting, slug: str, name: str) -> Response:
    registrations.remove_entrant(visit.site, visit.viewer, slug, name)
    return visit.back()


@router.post("/contests/{slug}/entrants/{name}/disqualify")
def disqualify(visit: Visiting, slug: str, name: str, reason: Field[str] = "") -> Response:
    moderation.disqualify_entrant(visit.site, visit.viewer, slug, name, reason)
    return visit.back()


@router.post("/contests/{slug}/entrants/{name}/reinstate")
def reinstate(visit: Visiting, slug: str, name: str) -> Response:
    moderation.disqualify_entrant(visit.site, visit.viewer, slug, name, None)
    return visit.back()


def _form(visit: Visit, plan: ContestPlan, contest: views.ContestView | None) -> Response:
    """What is in the plan comes first, and stays on offer even where the lists no longer have it."""
    listed = browsing.list_problems(visit.site, visit.viewer, paging=Paging(per_page=MAX_PER_PAGE)).items
    planned = {each.slug: each.points for each in plan.problems}
    return visit.page(
        "manage/contest.html",
        plan=plan,
        contest=contest,
        planned=planned,
        offered=planned | {each.slug: planned.get(each.slug, PlannedProblem.points) for each in listed},
        summaries={each.slug: each for each in listed},
        boards=list(dict.fromkeys([*plan.boards, *(board.name for board in boards.list_boards(visit.site))])),
        **zone_choice(visit),
    )

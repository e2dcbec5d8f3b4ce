"""Organizers' second looks: rejudges, copied code, and the audit log."""

from typing import Any

from fastapi import APIRouter, Response

from kerneljudge.contest import audit, boards
from kerneljudge.contest.contests import views as contests
from kerneljudge.contest.paging import MAX_PER_PAGE, Paging
from kerneljudge.contest.problems import browsing
from kerneljudge.contest.submissions import rejudges, similarity
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.text import say
from kerneljudge.web.forms import Field
from kerneljudge.web.rendering import in_every_language, url
from kerneljudge.web.visit import Paged, Visit, Visiting

ALL = Paging(per_page=MAX_PER_PAGE)

router = APIRouter(prefix="/manage")


@router.get("/rejudges")
def list_rejudges(visit: Visiting, paging: Paged, problem: str = "") -> Response:
    found = rejudges.list_rejudges(visit.site, visit.viewer, paging)
    return _page_with_choices(visit, "manage/rejudges.html", rejudges=found, problem=problem)


@router.post("/rejudges")
def start_rejudge(
    visit: Visiting,
    reason: Field[str] = "",
    problem: Field[str] = "",
    contest: Field[str] = "",
    user: Field[str] = "",
    board: Field[str] = "",
    verdict: Field[Verdict | None] = None,
    submission: Field[int | None] = None,
    outdated: Field[bool] = False,
    spare_ended: Field[bool] = False,
) -> Response:
    selection = rejudges.Selection(
        reason=reason,
        problem=problem,
        contest=contest,
        user=user,
        board=board,
        verdict=verdict,
        submission_ids=() if submission is None else (submission,),
        outdated=outdated,
        spare_ended=spare_ended,
    )
    return visit.redirect(url("/manage/rejudges", rejudges.start_rejudge(visit.site, visit.viewer, selection).id))


@router.get("/rejudges/{rejudge_id}")
def preview_rejudge(visit: Visiting, rejudge_id: int, paging: Paged) -> Response:
    return visit.page(
        "manage/rejudge.html",
        rejudge=rejudges.get_rejudge(visit.site, visit.viewer, rejudge_id),
        changes=rejudges.list_changes(visit.site, visit.viewer, rejudge_id, paging),
    )


@router.post("/rejudges/{rejudge_id}/apply")
def apply_rejudge(visit: Visiting, rejudge_id: int) -> Response:
    rejudges.apply_rejudge(visit.site, visit.viewer, rejudge_id)
    return visit.back(say("The new results now count."))


@router.post("/rejudges/{rejudge_id}/discard")
def discard_rejudge(visit: Visiting, rejudge_id: int) -> Response:
    rejudges.discard_rejudge(visit.site, visit.viewer, rejudge_id)
    return visit.back()


@router.get("/similarity")
def similar_pairs(
    visit: Visiting,
    paging: Paged,
    problem: str = "",
    contest: str = "",
    threshold: float = similarity.DEFAULT_THRESHOLD,
) -> Response:
    site, viewer = visit.site, visit.viewer
    viewer.require_organizer()
    pairs = problem and similarity.similar_pairs(
        site, viewer, problem, contest=contest, threshold=threshold, paging=paging
    )
    return _page_with_choices(
        visit, "manage/similarity.html", pairs=pairs, problem=problem, contest=contest, threshold=threshold
    )


@router.get("/similarity/{first_id}/{second_id}")
def side_by_side(visit: Visiting, first_id: int, second_id: int) -> Response:
    return visit.page("manage/comparison.html", pair=similarity.compare(visit.site, visit.viewer, first_id, second_id))


@router.get("/audit")
def audit_log(visit: Visiting, paging: Paged, search: str = "") -> Response:
    names = in_every_language("manage/audit_words.html", "actions")
    entries = audit.list_entries(visit.site, visit.viewer, search=search, paging=paging, action_names=names)
    return visit.page("manage/audit.html", entries=entries, search=search)


def _page_with_choices(visit: Visit, template: str, **values: Any) -> Response:
    return visit.page(
        template,
        problems=[each.slug for each in browsing.list_problems(visit.site, visit.viewer, paging=ALL).items],
        contests={each.slug: each.title for each in contests.list_contests(visit.site, visit.viewer, ALL).items},
        boards=[each.name for each in boards.list_boards(visit.site)],
        **values,
    )

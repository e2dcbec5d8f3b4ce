"""Problems that contestants propose, and their review."""

from fastapi import APIRouter, Response, UploadFile

from kerneljudge.contest import contributions
from kerneljudge.contest.contests import views as contests
from kerneljudge.contest.ranking.contributors import list_contributors
from kerneljudge.contest.schedule import Phase
from kerneljudge.contest.submissions.batches import Upload
from kerneljudge.contest.tables.contributions import Decision
from kerneljudge.judge.problem.loading import STATEMENT
from kerneljudge.judge.problem.model import MANIFEST
from kerneljudge.judge.text import say
from kerneljudge.web import listings
from kerneljudge.web.forms import Blank, Field, chosen_file
from kerneljudge.web.problem_form import Authored, ProblemForm
from kerneljudge.web.rendering import url
from kerneljudge.web.routes.authoring import show_preview
from kerneljudge.web.visit import Paged, Visiting

router = APIRouter(prefix="/contributions")


@router.get("/ranking")
def rank_contributors(visit: Visiting, paging: Paged) -> Response:
    return visit.page("contributions/contributors.html", contributors=list_contributors(visit.site, paging))


@router.get("")
def list_contributions(visit: Visiting, paging: Paged, state: Blank[contributions.State] = None) -> Response:
    found = contributions.list_contributions(visit.site, visit.viewer, state=state, paging=paging)
    return visit.page("contributions/list.html", contributions=found, state=state)


@router.get("/new")
def proposal_page(visit: Visiting, contest: str = "") -> Response:
    visit.viewer.require_user()
    listed = contests.list_contests(visit.site, visit.viewer).items
    default = contributions.default_contest(visit.site, visit.viewer)
    running = [each for each in listed if each.phase is Phase.RUNNING and (each.registered_as or each.slug == default)]
    return visit.page(
        "contributions/form.html",
        form=ProblemForm.showing(None),
        contribution=None,
        contests=[contests.get_contest(visit.site, visit.viewer, each.slug) for each in running],
        contest=contest or default,
    )


@router.post("/new")
def propose(
    visit: Visiting,
    form: Authored,
    solution: UploadFile | None = None,
    slug: Field[str] = "",
    contest: Field[str] = "",
    preview: Field[bool] = False,
    attachments: list[UploadFile] | None = None,
) -> Response:
    if preview:
        return show_preview(visit, slug, form.upload())
    proposed = contributions.propose(
        visit.site,
        visit.viewer,
        slug,
        form.upload(),
        chosen_file(solution),
        # Only the default takes a proposal from someone who has yet to register.
        contest=None if contest == contributions.default_contest(visit.site, visit.viewer) else contest,
        attachments=_chosen(attachments),
        standalone="contest" in visit.request.state.form and not contest,
    )
    return visit.redirect(url("/contributions", proposed.id))


@router.get("/{contribution_id}")
def show_contribution(visit: Visiting, contribution_id: int) -> Response:
    contribution = contributions.get_contribution(visit.site, visit.viewer, contribution_id)
    proposed = contributions.get_definition(visit.site, visit.viewer, contribution_id)
    # The page shows the others already.
    files = {
        name: content
        for name, content in proposed.files.items()
        if name != proposed.reference and not STATEMENT.fullmatch(name)
    }
    return visit.page(
        "contributions/contribution.html",
        contribution=contribution,
        cases=proposed.cases,
        files=files,
        texts=listings.texts_of(dict(sorted(files.items(), key=lambda file: file[0] != MANIFEST))),
    )


@router.get("/{contribution_id}/download")
def download(visit: Visiting, contribution_id: int) -> Response:
    return visit.attachment(contributions.download_contribution(visit.site, visit.viewer, contribution_id))


@router.get("/{contribution_id}/revise")
def revision_page(visit: Visiting, contribution_id: int) -> Response:
    contribution = contributions.get_contribution(visit.site, visit.viewer, contribution_id)
    form = ProblemForm.showing(contributions.get_definition(visit.site, visit.viewer, contribution_id))
    return visit.page("contributions/form.html", form=form, contribution=contribution, contests=[])


@router.post("/{contribution_id}/revise")
def revise(
    visit: Visiting,
    contribution_id: int,
    form: Authored,
    solution: UploadFile | None = None,
    preview: Field[bool] = False,
    revision: Field[str] = "",
    attachments: list[UploadFile] | None = None,
) -> Response:
    contribution = contributions.get_contribution(visit.site, visit.viewer, contribution_id)
    problem = form.upload(contributions.get_definition(visit.site, visit.viewer, contribution_id))
    if preview:
        return show_preview(visit, contribution.slug, problem)
    contributions.revise(
        visit.site,
        visit.viewer,
        contribution_id,
        problem,
        chosen_file(solution),
        revision=revision,
        attachments=_chosen(attachments),
    )
    return visit.redirect(url("/contributions", contribution_id))


@router.post("/{contribution_id}/withdraw")
def withdraw_proposal(visit: Visiting, contribution_id: int) -> Response:
    contributions.withdraw(visit.site, visit.viewer, contribution_id)
    return visit.back()


@router.post("/{contribution_id}/respond")
def respond(
    visit: Visiting,
    contribution_id: int,
    text: Field[str] = "",
    decision: Field[Decision | None] = None,
    slug: Field[str | None] = None,
    publish: Field[bool] = False,
    version: Field[int | None] = None,
    points: Field[float] = 0.0,
    distinct: Field[bool] = False,
) -> Response:
    """`version` is the revision that the organizer was looking at."""
    if decision:
        contributions.review(
            visit.site,
            visit.viewer,
            contribution_id,
            decision,
            text,
            slug=slug,
            publish=publish,
            version=version,
            points=points,
            counts=distinct or None,
        )
    else:
        contributions.comment(visit.site, visit.viewer, contribution_id, text)
    return visit.back()


@router.post("/{contribution_id}/score")
def score_proposal(
    visit: Visiting, contribution_id: int, points: Field[float] = 0.0, counts: Field[bool] = False
) -> Response:
    contributions.score(visit.site, visit.viewer, contribution_id, points=points, counts=counts)
    return visit.back(say("Saved."))


def _chosen(files: list[UploadFile] | None) -> list[Upload]:
    return [chosen for chosen in map(chosen_file, files or ()) if chosen]

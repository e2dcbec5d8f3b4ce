from typing import Annotated

from fastapi import APIRouter, Body, File, Form, Response, UploadFile

from kerneljudge.api.dependencies import Lister, SignedIn, TheSite, attachment, file_of, upload_of
from kerneljudge.api.routes.preconditions import Revision
from kerneljudge.contest import contributions
from kerneljudge.contest.contributions import ContributionSummary, ContributionView
from kerneljudge.contest.tables.contributions import Decision

router = APIRouter(prefix="/contributions", tags=["contributions"])

Attachments = Annotated[list[UploadFile] | None, File(description="Files to keep with it, such as a prompt.")]


@router.post("", status_code=202)
def propose_problem(
    site: TheSite,
    viewer: SignedIn,
    slug: Annotated[str, Form()],
    problem: UploadFile,
    solution: Annotated[UploadFile | None, File(description="Needed unless the problem brings one.")] = None,
    contest: Annotated[
        str | None, Form(description="A running contest in which it is to count. The default is one of contributions.")
    ] = None,
    board: Annotated[str | None, Form()] = None,
    attachments: Attachments = None,
    standalone: Annotated[bool, Form(description="It counts in no contest.")] = False,
) -> ContributionView:
    """The problem is checked and the solution judged. Then an organizer reviews them."""
    return contributions.propose(
        site,
        viewer,
        slug,
        upload_of(problem),
        upload_of(solution) if solution else None,
        contest=contest,
        board=board,
        attachments=list(map(upload_of, attachments or ())),
        standalone=standalone,
    )


@router.get("")
def list_contributions(
    site: TheSite, viewer: SignedIn, lister: Lister, state: contributions.State | None = None
) -> list[ContributionSummary]:
    """The caller's own, or for an organizer everybody's."""
    return lister.send(contributions.list_contributions(site, viewer, state=state, paging=lister.paging))


@router.get("/{id}")
def get_contribution(site: TheSite, viewer: SignedIn, id: int) -> ContributionView:
    return contributions.get_contribution(site, viewer, id)


@router.put("/{id}", status_code=202)
def revise_contribution(
    site: TheSite,
    viewer: SignedIn,
    id: int,
    problem: UploadFile,
    solution: Annotated[
        UploadFile | None, File(description="The default is the problem's new one, or the last.")
    ] = None,
    board: Annotated[str | None, Form()] = None,
    revision: Revision = None,
    attachments: Attachments = None,
) -> ContributionView:
    return contributions.revise(
        site,
        viewer,
        id,
        upload_of(problem),
        upload_of(solution) if solution else None,
        board=board,
        revision=revision,
        attachments=list(map(upload_of, attachments or ())),
    )


@router.post("/{id}/withdraw")
def withdraw_contribution(site: TheSite, viewer: SignedIn, id: int) -> ContributionView:
    """Its author, until it is accepted or rejected."""
    return contributions.withdraw(site, viewer, id)


@router.get("/{id}/zip", response_class=Response, responses=file_of("application/zip"))
def download_contribution(site: TheSite, viewer: SignedIn, id: int) -> Response:
    return attachment(contributions.download_contribution(site, viewer, id))


@router.post("/{id}/comments", status_code=201)
def comment_on_contribution(
    site: TheSite, viewer: SignedIn, id: int, text: Annotated[str, Body(embed=True)]
) -> ContributionView:
    return contributions.comment(site, viewer, id, text)


@router.post("/{id}/review")
def review_contribution(
    site: TheSite,
    viewer: SignedIn,
    id: int,
    decision: Annotated[Decision, Body()],
    text: Annotated[str, Body(description="Needed unless it is accepted.")] = "",
    slug: Annotated[str | None, Body(description="In place of the one that its author wished.")] = None,
    publish: Annotated[bool, Body()] = True,
    version: Annotated[int | None, Body(description="The number of the version that was read.")] = None,
    points: Annotated[float, Body(description="They break ties between equal numbers of accepted problems.")] = 0.0,
    counts: Annotated[bool | None, Body(description="The default follows from its twins.")] = None,
) -> ContributionView:
    """Organizers."""
    return contributions.review(
        site, viewer, id, decision, text, slug=slug, publish=publish, version=version, points=points, counts=counts
    )


@router.patch("/{id}")
def score_contribution(
    site: TheSite,
    viewer: SignedIn,
    id: int,
    points: Annotated[float | None, Body()] = None,
    counts: Annotated[bool | None, Body()] = None,
) -> ContributionView:
    """Organizers, once it is accepted."""
    return contributions.score(site, viewer, id, points=points, counts=counts)

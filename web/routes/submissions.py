"""Submissions and their results."""

from collections.abc import AsyncIterable, AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from kerneljudge.contest import boards, moderation
from kerneljudge.contest.courses import choices
from kerneljudge.contest.errors import NotFound
from kerneljudge.contest.paging import Paging
from kerneljudge.contest.ranking import placings
from kerneljudge.contest.submissions import intake, views
from kerneljudge.judge.result import Mode, Verdict
from kerneljudge.web import listings
from kerneljudge.web.forms import Blank, Field
from kerneljudge.web.rendering import environment
from kerneljudge.web.visit import Paged, Visit, Visiting

COMPARABLE = Paging(per_page=100)
ONE = Paging(per_page=1)

router = APIRouter(prefix="/submissions")


@router.get("")
def list_submissions(
    visit: Visiting,
    paging: Paged,
    problem: str = "",
    user: str = "",
    contest: str = "",
    board: str = "",
    mode: Blank[Mode] = None,
    verdict: Blank[Verdict] = None,
    own: bool = False,
) -> Response:
    chosen = views.Filter(problem=problem, user=user, contest=contest, board=board, mode=mode, verdict=verdict, own=own)
    try:
        found, unknown = views.list_submissions(visit.site, visit.viewer, chosen, paging), None
    except NotFound as refusal:
        found, unknown = paging.cut([]), refusal.text
    return visit.page(
        "submissions/list.html",
        submissions=found,
        unknown=unknown,
        chosen=chosen,
        boards=boards.list_boards(visit.site),
    )


@router.get("/{submission_id}")
def result(visit: Visiting, submission_id: int) -> Response:
    submission = views.get_submission(visit.site, visit.viewer, submission_id)
    readable = submission.may_read_source and submission.state in views.ENDED
    files = views.source_files(visit.site, visit.viewer, submission_id) if readable else {}
    return visit.page(
        "submissions/result.html",
        submission=submission,
        files=files,
        texts=listings.texts_of(files),
        earlier=_siblings(visit, submission, ONE, before=submission_id) if readable else [],
        placing=placings.placing_of(visit.site, visit.viewer, submission_id) if submission.speedup else None,
        choice=choices.choice_of(visit.site, visit.viewer, submission_id) if submission.mode is Mode.RANKED else None,
    )


@router.get("/{submission_id}/outcome")
def outcome(visit: Visiting, submission_id: int) -> Response:
    """The part of the workspace that follows a submission to its verdict."""
    submission = views.get_submission(visit.site, visit.viewer, submission_id)
    return visit.page("submissions/outcome.html", submission=submission)


def _changes(visit: Visiting, submission_id: int) -> AsyncIterator[views.SubmissionView]:
    """A dependency, so that a refusal comes before the stream has begun."""
    return views.watch(visit.site, visit.viewer, submission_id)


@router.get("/{submission_id}/events", response_class=EventSourceResponse)
async def events(
    visit: Visiting, changes: Annotated[AsyncIterator[views.SubmissionView], Depends(_changes)]
) -> AsyncIterable[ServerSentEvent]:
    """For scripts/live.js: the progress after each change, and then the event `ended`."""
    template = environment(visit.language).get_template("submissions/progress.html")
    async for submission in changes:
        if submission.state in views.ENDED:
            yield ServerSentEvent(event="ended", raw_data=submission.state)
        else:
            yield ServerSentEvent(raw_data=template.render(visit=visit, viewer=visit.viewer, submission=submission))


@router.get("/{submission_id}/source")
def download_source(visit: Visiting, submission_id: int) -> Response:
    return visit.attachment(views.download_source(visit.site, visit.viewer, submission_id))


@router.get("/{submission_id}/diff")
def diff(visit: Visiting, submission_id: int, against: int) -> Response:
    new = views.get_submission(visit.site, visit.viewer, submission_id)
    old = views.get_submission(visit.site, visit.viewer, against)
    around = [each for before in (None, submission_id, against) for each in _siblings(visit, new, COMPARABLE, before)]
    return visit.page(
        "submissions/diff.html",
        old=old,
        new=new,
        others={each.id: each for each in [*around, old] if each.id != submission_id},
        diffs=listings.compare(_texts(visit, against), _texts(visit, submission_id)),
    )


@router.post("/{submission_id}/cancel")
def cancel(visit: Visiting, submission_id: int) -> Response:
    intake.cancel(visit.site, visit.viewer, submission_id)
    return visit.back()


@router.post("/{submission_id}/disqualify")
def disqualify(visit: Visiting, submission_id: int, reason: Field[str] = "") -> Response:
    moderation.disqualify_submission(visit.site, visit.viewer, submission_id, reason)
    return visit.back()


@router.post("/{submission_id}/reinstate")
def reinstate(visit: Visiting, submission_id: int) -> Response:
    moderation.disqualify_submission(visit.site, visit.viewer, submission_id, None)
    return visit.back()


def _texts(visit: Visit, submission_id: int) -> dict[str, str]:
    return listings.texts_of(views.source_files(visit.site, visit.viewer, submission_id))


def _siblings(
    visit: Visit, submission: views.SubmissionView, paging: Paging, before: int | None
) -> list[views.SubmissionSummary]:
    """The entrant's latest for the same problem, if the reader may open them all."""
    if not submission.own and not visit.viewer.is_organizer:
        return []
    try:
        chosen = views.Filter(problem=submission.problem, user=submission.user, own=submission.own, before=before)
        return views.list_submissions(visit.site, visit.viewer, chosen, paging).items
    except NotFound:  # One's own submission stays visible when its problem is hidden.
        return []

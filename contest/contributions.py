"""A contestant proposes a problem with a solution. Both are checked, and then an organizer decides."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import arrivals, audit, boards, inputs, privacy, problem_storage, schedule
from kerneljudge.contest.accounts import limits
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.download import Download
from kerneljudge.contest.errors import Conflict, Forbidden, Invalid, NotFound
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.problems import editing, proposal_files, repeats, versions
from kerneljudge.contest.problems.browsing import Specification, specification_of
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions import intake, quotas
from kerneljudge.contest.submissions.batches import Upload
from kerneljudge.contest.submissions.intake import Order
from kerneljudge.contest.submissions.views import ENDED, SubmissionView, view_of
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.blobs import load_blob
from kerneljudge.contest.tables.contests import Admission, Contest, Registration, Rule
from kerneljudge.contest.tables.contributions import Comment, Contribution, Decision
from kerneljudge.contest.tables.problems import Problem, VersionState
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_contest
from kerneljudge.judge import problem as definitions
from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.problem.uploads import attachments_of
from kerneljudge.judge.result import Mode, Verdict
from kerneljudge.judge.text import Text, say

# A site may have no quota, so checks have a limit of their own.
CHECKS_PER_WINDOW = 10
# Proposals that are read, those that are then refused included.
READS_PER_WINDOW = 30
COMMENTS_PER_WINDOW = 60
MOST_POINTS = 1_000_000


class State(StrEnum):
    CHECKING = "checking"
    # The check refused the problem, or the judge the solution.
    FAILED = "failed"
    IN_REVIEW = "in_review"
    CHANGES_REQUESTED = "changes_requested"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True, kw_only=True)
class ContributionSummary:
    id: int
    slug: str
    title: str
    # The name of a user or a team.
    user: str
    contest: str | None
    state: State
    received_at: datetime
    # Both None until it is accepted. Only one that counts, and its points, are in any ranking.
    counts: bool | None = None
    points: float | None = None


@dataclass(frozen=True)
class CommentView:
    author: str
    text: str
    decision: Decision | None
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class ContributionView(ContributionSummary):
    problem: Specification
    version: versions.VersionView
    solution: SubmissionView
    comments: list[CommentView]
    # Names this state of its files.
    revision: str = ""
    # Whether it is the viewer's or their team's.
    own: bool = False
    # The names of the files that are kept with the problem.
    attachments: list[str] = field(default_factory=list)
    twins: list[repeats.Twin] = field(default_factory=list)
    # What stands between it and a place in the rankings.
    notices: list[Text] = field(default_factory=list)


def propose(
    site: Site,
    viewer: Viewer,
    slug: str,
    problem: Upload,
    solution: Upload | None = None,
    *,
    contest: str | None = None,
    board: str | None = None,
    attachments: Sequence[Upload] = (),
    standalone: bool = False,
) -> ContributionView:
    """With no solution, the problem must bring one.

    Once accepted, it counts in the contest that is named. The default is a running contest of contributions, unless
    the proposal is `standalone`.
    """
    if contest and standalone:
        raise Invalid(say("Name a contest, or propose it outside any, but not both."))
    with arrivals.stamped() as received_at:
        definition, order = _read(site, viewer, inputs.slug(slug), problem, solution, board, attachments)
        with site.writing() as db:
            chosen = None if standalone else _contest_for(db, viewer, contest, received_at)
            contribution = Contribution(
                slug=definition.slug,
                entrant=_entrant_for(db, viewer, chosen, named=bool(contest)),
                contest=chosen,
                received_at=received_at,
            )
            # No slug has a dot. Were the wished one claimed now, a refusal would give away a hidden problem's.
            placeholder = Problem(slug=f"proposal.{secrets.token_hex(8)}")
            return _try_out(db, site, viewer, contribution, placeholder, definition, order)


def default_contest(site: Site, viewer: Viewer) -> str | None:
    """The slug of the one in which a proposal would count now."""
    with site.reading() as db:
        contest = _contest_for(db, viewer, None, now())
        return contest.slug if contest else None


def revise(
    site: Site,
    viewer: Viewer,
    contribution_id: int,
    problem: Upload,
    solution: Upload | None = None,
    *,
    board: str | None = None,
    revision: str | None = None,
    attachments: Sequence[Upload] = (),
) -> ContributionView:
    """It keeps its first time of receipt, and its solution and required files where no new ones come."""
    with site.reading() as db:
        contribution = _find(db, viewer, contribution_id)
        earlier = problem_storage.definition_of(db, contribution.version)
        source = Upload(contribution.solution.filename, load_blob(db, contribution.solution.blob))
    definition, order = _read(site, viewer, contribution.slug, problem, solution, board, attachments, (earlier, source))
    with site.writing() as db:
        contribution = _find_undecided(db, viewer, contribution_id)
        definition = proposal_files.completed_from(earlier, definition, contribution.contest)
        editing.require_current(db, revision, contribution.version.problem, definition)
        contribution.decision = None
        intake.cancel_all(db, Submission.id == contribution.solution_id)
        return _try_out(db, site, viewer, contribution, contribution.version.problem, definition, order)


def withdraw(site: Site, viewer: Viewer, contribution_id: int) -> ContributionView:
    """By its author, until it is decided. It stays readable, and its check and its solution are not run."""
    with site.writing() as db:
        contribution = _find_undecided(db, viewer, contribution_id)
        if contribution.entrant_id not in viewer.entrant_ids:
            raise Forbidden(say("Only its author can withdraw a proposal."))
        contribution.decision = Decision.WITHDRAWN
        contribution.comments.append(Comment(author_id=viewer.id, text="", decision=Decision.WITHDRAWN))
        intake.cancel_all(db, Submission.id == contribution.solution_id)
        db.flush()
        return _view(db, viewer, contribution)


def list_contributions(
    site: Site, viewer: Viewer, *, state: State | None = None, paging: Paging = FIRST_PAGE
) -> Page[ContributionSummary]:
    """One's own, or for an organizer everybody's. The newest first."""
    viewer.require_user()
    query = select(Contribution).order_by(Contribution.id.desc())
    if not viewer.is_organizer:
        query = query.where(Contribution.entrant_id.in_(viewer.entrant_ids))
    with site.reading() as db:
        if state is None:
            return paging.fetch(db, query, _summary)
        decision = next((each for each in Decision if each.value == state.value), None)
        summaries = map(_summary, db.scalars(query.filter_by(decision=decision)).all())
        return paging.cut([summary for summary in summaries if summary.state is state])


def get_contribution(site: Site, viewer: Viewer, contribution_id: int) -> ContributionView:
    with site.reading() as db:
        return _view(db, viewer, _find(db, viewer, contribution_id))


def download_contribution(site: Site, viewer: Viewer, contribution_id: int) -> Download:
    with site.reading() as db:
        contribution = _find(db, viewer, contribution_id)
        return versions.as_zip(db, contribution.version, contribution.slug)


def get_definition(site: Site, viewer: Viewer, contribution_id: int) -> definitions.Problem:
    """With the hidden cases, which its author wrote and a reviewer must see."""
    with site.reading() as db:
        return problem_storage.definition_of(db, _find(db, viewer, contribution_id).version)


def comment(site: Site, viewer: Viewer, contribution_id: int, text: str) -> ContributionView:
    with site.writing() as db:
        contribution = _find(db, viewer, contribution_id)
        limits.spend(db, {f"comment {viewer.id}": COMMENTS_PER_WINDOW})
        contribution.comments.append(Comment(author_id=viewer.id, text=inputs.text(text, say("The comment"))))
        db.flush()
        return _view(db, viewer, contribution)


def review(
    site: Site,
    viewer: Viewer,
    contribution_id: int,
    decision: Decision,
    text: str = "",
    *,
    slug: str | None = None,
    publish: bool = True,
    version: int | None = None,
    points: float = 0.0,
    counts: bool | None = None,
) -> ContributionView:
    """An accepted problem takes the wished slug, unless another is given. Unpublished, it can wait for a contest.

    `version` is the number that the reviewer has read, so that a revision sent meanwhile is not accepted unseen.
    `counts` overrules what follows from its likeness to accepted problems.
    """
    viewer.require_organizer()
    if decision is Decision.WITHDRAWN:
        raise Forbidden(say("Only its author can withdraw a proposal."))
    text = inputs.text(text, say("The comment"), required=decision is not Decision.ACCEPTED)
    inputs.within(points, say("The points"), 0, MOST_POINTS)
    with site.writing() as db:
        # Or two reviewers could each accept one of two twins.
        take_turns(db, "reviews")
        contribution = _find_undecided(db, viewer, contribution_id)
        if version not in (None, contribution.version.number):
            raise Conflict(say("This contribution has been revised since you read it."))
        details = {}
        if decision is Decision.ACCEPTED:
            _adopt(db, viewer, contribution, inputs.slug(slug or contribution.slug), publish)
            contribution.points, contribution.counts = (
                points,
                _will_count(db, contribution) if counts is None else counts,
            )
            details = {"review_points": points, "counts": contribution.counts}
        contribution.decision = decision
        contribution.comments.append(Comment(author_id=viewer.id, text=text, decision=decision))
        audit.record(
            db,
            viewer,
            "contribution.review",
            contribution.id,
            decision=decision,
            slug=contribution.slug,
            entrant=contribution.entrant.name,
            text=text,
            **details,
        )
        db.flush()
        return _view(db, viewer, contribution)


def score(
    site: Site, viewer: Viewer, contribution_id: int, *, points: float | None = None, counts: bool | None = None
) -> ContributionView:
    """Correct what its acceptance gave it. What is None stays as it is."""
    viewer.require_organizer()
    inputs.within(points or 0, say("The points"), 0, MOST_POINTS)
    with site.writing() as db:
        contribution = _find(db, viewer, contribution_id)
        if contribution.decision is not Decision.ACCEPTED:
            raise Conflict(say("Only an accepted proposal has points."))
        contribution.points = contribution.points if points is None else points
        contribution.counts = contribution.counts if counts is None else counts
        audit.record(
            db,
            viewer,
            "contribution.score",
            contribution.id,
            slug=contribution.slug,
            review_points=contribution.points,
            counts=contribution.counts,
        )
        return _view(db, viewer, contribution)


def _contest_for(db: Session, viewer: Viewer, slug: str | None, at: datetime) -> Contest | None:
    """By default one that the viewer is in, or else one that they can still enter. The first to end goes first."""
    if slug:
        named = find_contest(db, viewer, slug)
        if not named.starts_at <= at < named.ends_at:
            raise Conflict(say("$contest is not running.", contest=named.title))
        return named
    running = select(Contest).where(Contest.rule == Rule.CONTRIBUTIONS, Contest.starts_at <= at, Contest.ends_at > at)
    contests = db.scalars(running.where(privacy.contest_is_visible(viewer)).order_by(Contest.ends_at, Contest.id))
    entries = [(each, schedule.registration_of(db, viewer, each)) for each in contests.all()]
    entered = [each for each, entry in entries if entry and entry.disqualified_for is None]
    open_to_all = [each for each, entry in entries if not entry and each.admission is Admission.OPEN]
    return next(iter(entered if viewer.is_organizer else entered + open_to_all), None)


def _entrant_for(db: Session, viewer: Viewer, contest: Contest | None, *, named: bool) -> Entrant:
    """Before they have registered, whichever of the viewer and their team would be registered."""
    if contest is None or named or schedule.registration_of(db, viewer, contest):
        return intake.entrant_for(db, viewer, contest)
    own = intake.entrant_for(db, viewer, None)
    return own if contest.max_team_size > 1 else db.get_one(Entrant, viewer.id)


def _read(
    site: Site,
    viewer: Viewer,
    slug: str,
    problem: Upload,
    solution: Upload | None,
    board: str | None,
    attachments: Sequence[Upload],
    earlier: tuple[definitions.Problem, Upload] | None = None,
) -> tuple[definitions.Problem, Order]:
    """The limits come before the parsing. They go by the user too, or a new team would be a new allowance."""
    viewer.require_user()
    with site.writing() as db:
        limits.spend(db, {f"proposal {viewer.id}": READS_PER_WINDOW})
        limits.refund(db, limits.spend(db, _check_limits(viewer)))
        quotas.admit_source(db, site.settings, viewer, b"")
        kind = boards.kind_of(board or boards.boards_with(db, list(DeviceKind), ())[0])
    attached = proposal_files.by_name([(each.filename, each.content) for each in attachments])
    definition = problem_storage.read_upload(slug, problem.filename, problem.content, attached)
    brought = proposal_files.own_solution(definition, kind)
    if not solution and brought and not (earlier and brought == proposal_files.own_solution(earlier[0], kind)):
        solution = Upload(*brought)
    if not (solution := solution or (earlier[1] if earlier else None)):
        raise Invalid(say("Choose a file with your solution."))
    return definition, Order.read(site.settings, slug, solution.filename, solution.content, board, Mode.BENCHMARK)


def _check_limits(viewer: Viewer) -> dict[str, int]:
    return {f"check {entrant_id}": CHECKS_PER_WINDOW for entrant_id in viewer.entrant_ids}


def _try_out(
    db: Session,
    site: Site,
    viewer: Viewer,
    contribution: Contribution,
    problem: Problem,
    definition: definitions.Problem,
    order: Order,
) -> ContributionView:
    entrant, contest = contribution.entrant, contribution.contest
    proposal_files.require(definition, contest)
    intake.lock_entrants(db, viewer)
    limits.spend(db, _check_limits(viewer))
    offered = boards.boards_for(db, definition, contest.boards if contest else ())
    source, board = order.source, boards.choose(offered, order.board, order.main_file)
    quotas.admit_job(db, site.settings, viewer, entrant, contest, board)
    quotas.admit_source(db, site.settings, viewer, definition.to_zip() + source.content)
    version = problem_storage.add_version(db, problem, definition, VersionState.CHECKING, entrant.id)
    versions.start_check(db, version, entrant, board)
    solution = intake.enqueue(db, viewer, entrant, version, source, board, Mode.BENCHMARK, now())
    quotas.limit_proposal(db, site.settings, viewer, entrant, contest, [version.job_id, solution.job_id])
    contribution.version, contribution.solution = version, solution
    db.add(contribution)
    db.flush()
    return _view(db, viewer, contribution)


def _adopt(db: Session, viewer: Viewer, contribution: Contribution, slug: str, publish: bool) -> None:
    if not _has_passed(contribution):
        raise Conflict(say("It can be accepted once the problem has passed its check and the solution is accepted."))
    if versions.find_or_add(db, slug).id is not None:
        raise Conflict(say("There is a problem $slug already. Accept this one under another slug.", slug=slug))
    versions.refuse_lookalike(db, slug)
    version = contribution.version
    if version.listing.title == contribution.slug:
        version.listing = replace(version.listing, title=slug)
    versions.make_current(db, viewer, version)
    problem = version.problem
    problem.slug, problem.contributor, problem.published = slug, contribution.entrant, publish
    contribution.slug = slug


def _will_count(db: Session, contribution: Contribution) -> bool:
    novelty = repeats.novelty_of(contribution, repeats.find_matches(db, contribution))
    if novelty is repeats.Novelty.TOO_SLOW:
        raise Conflict(say("It repeats an accepted problem and is not faster, which its contest requires."))
    return novelty is not repeats.Novelty.REPEAT


def _find(db: Session, viewer: Viewer, contribution_id: int) -> Contribution:
    viewer.require_user()
    contribution = inputs.by_id(db, Contribution, contribution_id)
    if contribution is None or not (viewer.is_organizer or contribution.entrant_id in viewer.entrant_ids):
        raise NotFound(say("There is no such contribution."))
    return contribution


def _find_undecided(db: Session, viewer: Viewer, contribution_id: int) -> Contribution:
    contribution = _find(db, viewer, contribution_id)
    db.refresh(contribution, with_for_update={"key_share": True})
    if contribution.decision not in (None, Decision.CHANGES_REQUESTED):
        raise Conflict(say("This contribution has been decided."))
    return contribution


def _has_passed(contribution: Contribution) -> bool:
    return contribution.version.state is VersionState.SOUND and contribution.solution.verdict is Verdict.ACCEPTED


def _state(contribution: Contribution) -> State:
    if contribution.decision:
        return State(contribution.decision.value)
    if contribution.version.state is VersionState.CHECKING or contribution.solution.job.state not in ENDED:
        return State.CHECKING
    return State.IN_REVIEW if _has_passed(contribution) else State.FAILED


def _summary(contribution: Contribution) -> ContributionSummary:
    accepted = contribution.decision is Decision.ACCEPTED
    return ContributionSummary(
        id=contribution.id,
        slug=contribution.slug,
        title=contribution.version.listing.title,
        user=contribution.entrant.name,
        contest=contribution.contest.slug if contribution.contest else None,
        state=_state(contribution),
        received_at=contribution.received_at,
        counts=contribution.counts if accepted else None,
        points=contribution.points if accepted else None,
    )


def _view(db: Session, viewer: Viewer, contribution: Contribution) -> ContributionView:
    summary, definition = _summary(contribution), problem_storage.definition_of(db, contribution.version)
    is_open = contribution.decision in (None, Decision.CHANGES_REQUESTED)
    matches = repeats.find_matches(db, contribution) if is_open or summary.counts is False else []
    return ContributionView(
        **vars(summary),
        problem=replace(specification_of(definition), title=summary.title),
        version=versions.view_of(db, contribution.version),
        solution=view_of(db, viewer, contribution.solution),
        comments=[
            CommentView(each.author.name, each.text, each.decision, each.created_at) for each in contribution.comments
        ],
        revision=editing.revision_of(db, contribution.version.problem),
        own=contribution.entrant_id in viewer.entrant_ids,
        attachments=sorted(attachments_of(definition)),
        twins=repeats.twins_for(db, viewer, contribution, matches),
        notices=list(_notices(db, contribution, definition, matches if is_open else [])),
    )


def _notices(
    db: Session, contribution: Contribution, definition: definitions.Problem, matches: list[repeats.Match]
) -> Iterator[Text]:
    if contribution.decision in (Decision.REJECTED, Decision.WITHDRAWN):
        return
    contest, novelty = contribution.contest, repeats.novelty_of(contribution, matches)
    if contest and not db.get(Registration, (contest.id, contribution.entrant_id)):
        yield say("It counts in $contest only if its author is registered there.", contest=contest.title)
    if contribution.decision is Decision.ACCEPTED:
        if not contribution.counts:
            yield say("It is accepted, but counts in no ranking.")
        return
    if contest and (missing := proposal_files.lacking(definition, contest)):
        yield say("It lacks files that $contest now requires: $names.", contest=contest.title, names=", ".join(missing))
    if novelty is repeats.Novelty.REPEAT:
        yield say("It repeats an accepted problem, so it will not count in the rankings.")
    elif novelty is repeats.Novelty.TOO_SLOW and contribution.solution.time_us:
        yield say("It repeats an accepted problem and is not faster, which its contest requires.")

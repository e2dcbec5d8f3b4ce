"""Contests as each viewer may see them."""

from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from kerneljudge.contest import caching, privacy, schedule
from kerneljudge.contest.contests.plans import fields_of, plan_of
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.problems.browsing import Mark, current_version, marks
from kerneljudge.contest.problems.outdated import Outdated, outdated_results
from kerneljudge.contest.revisions import revision_of
from kerneljudge.contest.schedule import Phase
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.contests import Admission, Band, Contest, Registration, Rule, StandingsShown
from kerneljudge.contest.viewer import ANONYMOUS, Viewer
from kerneljudge.contest.visibility import find_contest

_REGISTRATION = (
    select(Entrant.name, Registration.disqualified_for, Registration.pseudonym)
    .join_from(Registration, Entrant)
    .where(Registration.contest_id == bindparam("contest"), Entrant.id.in_(bindparam("entrants", expanding=True)))
)


@dataclass(frozen=True, kw_only=True)
class ContestSummary:
    slug: str
    title: str
    starts_at: datetime
    ends_at: datetime
    freezes_at: datetime | None
    phase: Phase
    frozen: bool
    rule: Rule
    entrants: int
    # The viewer's name or their team's, if they are in it.
    registered_as: str | None
    private: bool = False
    # Where late days or an extension reach past the end, it runs until then.
    overtime_until: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class ContestProblemView:
    slug: str
    title: str
    titles: dict[str, str]
    points: float
    mark: Mark | None
    # For organizers, while the contest runs.
    outdated: Outdated | None = None
    # Everyone's. An entrant's own deadline is with their grades.
    due_at: datetime | None = None
    bands: tuple[Band, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ContestView(ContestSummary):
    # Untrusted Markdown.
    description: str
    boards: tuple[str, ...]
    admission: Admission
    max_team_size: int
    quota_seconds: float | None
    accuracy_weight: float
    unsolved_speedup: float
    opens_sources: bool
    finalists: int
    # Empty for contestants until the start.
    problems: list[ContestProblemView]
    # Why the viewer is out of it, if they are.
    disqualified_for: str | None
    required_files: tuple[str, ...] = ()
    requires_faster: bool = False
    # For organizers: names this state of the plan.
    revision: str | None = None
    standings_shown: StandingsShown = StandingsShown.NAMES
    # The viewer's, if they are in it.
    pseudonym: str | None = None
    late_days: int = 0
    late_penalty: float = 0.0
    max_submissions: int | None = None
    chooses_final: bool = False

    @property
    def is_graded(self) -> bool:
        return bool(self.late_days or any(problem.bands for problem in self.problems))

    @property
    def has_own_terms(self) -> bool:
        """Whether an entrant may have a deadline, a number of submissions left or a choice to be told of."""
        deadlines = self.overtime_until or any(problem.due_at for problem in self.problems)
        return bool(self.is_graded or deadlines or self.max_submissions or self.chooses_final)


class _Public:
    """What all who may see the contest see. All readers of one state of the site share it."""

    def __init__(self, db: Session, contest: Contest) -> None:
        self.view, self._submitted = view_of(db, ANONYMOUS, contest), schedule.submitted_in(contest)
        self._id, self._problem_ids = contest.id, {each.problem.slug: each.problem_id for each in contest.problems}

    def as_seen_by(self, db: Session, viewer: Viewer) -> ContestView:
        own, asked = marks(db, viewer, self._submitted), {"contest": self._id, "entrants": viewer.entrant_ids}
        name, reason, pseudonym = db.connection().execute(_REGISTRATION, asked).first() or (None, None, None)
        problems = [replace(each, mark=own.get(self._problem_ids[each.slug])) for each in self.view.problems]
        return replace(self.view, registered_as=name, disqualified_for=reason, pseudonym=pseudonym, problems=problems)


def list_contests(site: Site, viewer: Viewer, paging: Paging = FIRST_PAGE) -> Page[ContestSummary]:
    """The latest to end comes first."""
    with site.reading() as db:
        query = select(Contest).where(privacy.contest_is_visible(viewer)).order_by(Contest.ends_at.desc(), Contest.id)
        return paging.fetch(db, query, lambda contest: _summary(db, viewer, contest))


def get_contest(site: Site, viewer: Viewer, slug: str) -> ContestView:
    with site.reading() as db:
        if viewer.is_organizer:
            return view_of(db, viewer, schedule.find_contest(db, slug))
        state = caching.state_of_site(db)
        key = _Public, slug, slug in privacy.private_contests_of(site, db, viewer, state)
        public = site.cache.get(key, state, lambda: _Public(db, find_contest(db, viewer, slug)))
        return public.as_seen_by(db, viewer) if viewer.signed_in else public.view


def view_of(db: Session, viewer: Viewer, contest: Contest) -> ContestView:
    summary = _summary(db, viewer, contest)
    shown = contest.problems if viewer.is_organizer or summary.phase is not Phase.UPCOMING else []
    listings = [(entry, current_version(entry.problem).listing) for entry in shown]
    own = marks(db, viewer, schedule.submitted_in(contest))
    registration = schedule.registration_of(db, viewer, contest)
    in_charge = viewer.is_organizer and contest.starts_at <= now() < contest.ends_at
    return ContestView(
        **vars(summary),
        description=contest.description,
        boards=contest.boards,
        admission=contest.admission,
        max_team_size=contest.max_team_size,
        quota_seconds=contest.quota_seconds,
        accuracy_weight=contest.accuracy_weight,
        unsolved_speedup=contest.unsolved_speedup,
        opens_sources=contest.opens_sources,
        finalists=contest.finalists,
        late_days=contest.late_days,
        late_penalty=contest.late_penalty,
        max_submissions=contest.max_submissions,
        chooses_final=contest.chooses_final,
        required_files=contest.required_files,
        requires_faster=contest.requires_faster,
        standings_shown=contest.standings_shown,
        pseudonym=registration.pseudonym if registration else None,
        problems=[
            ContestProblemView(
                slug=entry.problem.slug,
                title=listing.title,
                titles=listing.titles,
                points=entry.points,
                mark=own.get(entry.problem_id),
                outdated=outdated_results(db, entry.problem, spare_ended=True) if in_charge else None,
                due_at=entry.due_at,
                bands=entry.bands,
            )
            for entry, listing in listings
        ],
        disqualified_for=registration.disqualified_for if registration else None,
        revision=revision_of(fields_of(plan_of(contest))) if viewer.is_organizer else None,
    )


def _summary(db: Session, viewer: Viewer, contest: Contest) -> ContestSummary:
    registration = schedule.registration_of(db, viewer, contest)
    return ContestSummary(
        slug=contest.slug,
        title=contest.title,
        starts_at=contest.starts_at,
        ends_at=contest.ends_at,
        freezes_at=contest.freezes_at,
        phase=schedule.phase_of(contest),
        frozen=schedule.is_frozen(contest),
        rule=contest.rule,
        private=contest.private,
        overtime_until=contest.overtime_until,
        entrants=db.scalars(select(func.count()).where(Registration.contest_id == contest.id)).one(),
        registered_as=registration.entrant.name if registration else None,
    )

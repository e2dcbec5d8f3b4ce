"""Problems as contestants see them. Nothing here tells of a hidden case but how many there are."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache

from sqlalchemy import ColumnElement, Integer, Select, bindparam, case, func, select
from sqlalchemy.orm import Session, joinedload

from kerneljudge.contest import boards, caching, inputs, privacy, problem_storage, schedule
from kerneljudge.contest.download import Download
from kerneljudge.contest.errors import Conflict
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.problems import editing
from kerneljudge.contest.problems.outdated import Outdated, outdated_results
from kerneljudge.contest.ranking.scopes import OPEN
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.problems import Listing, Problem, ProblemVersion
from kerneljudge.contest.tables.rankings import Ranking
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import contributor_is_visible, find_problem, problem_is_public, problem_is_visible
from kerneljudge.judge import problem as definitions
from kerneljudge.judge.conventions import starters
from kerneljudge.judge.conventions.practice import practice_files
from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.files import pack_zip
from kerneljudge.judge.result import Mode, Verdict
from kerneljudge.judge.text import Text, say

QUERIES_KEPT = 128


class Mark(StrEnum):
    SOLVED = "solved"
    TRIED = "tried"


@dataclass(frozen=True, kw_only=True)
class ProblemSummary:
    slug: str
    title: str
    # By language, such as "zh".
    titles: dict[str, str]
    tags: tuple[str, ...]
    difficulty: str | None
    # Whether anyone may see it now.
    public: bool
    # On its fullest board.
    solvers: int
    # The viewer's own.
    mark: Mark | None


@dataclass(frozen=True, kw_only=True)
class CaseSet:
    device: DeviceKind
    public: list[definitions.Case]
    hidden: int


@dataclass(frozen=True, kw_only=True)
class Specification:
    """What a contestant needs to know to solve a problem."""

    title: str
    titles: dict[str, str]
    # Untrusted Markdown, by language.
    statements: dict[str, str]
    tags: tuple[str, ...]
    difficulty: str | None
    reference_filename: str
    reference: str
    cases: list[CaseSet]
    precision: definitions.Precision | None
    allclose: definitions.Allclose | None
    time_limit_seconds: float
    memory_limit_bytes: int | None
    minimum_speedup: float | None
    own_kernel: bool
    forbidden_libraries: tuple[str, ...]
    minimum_capability: tuple[int, int] | None


@dataclass(frozen=True)
class Override:
    """A contest decides whether its problems are public, whatever their own switch says."""

    public: bool
    reason: Text


@dataclass(frozen=True, kw_only=True)
class ProblemView(Specification):
    slug: str
    version: int
    digest: str
    public: bool
    # The organizer's switch. A contest overrides it.
    published: bool
    contributor: str | None
    # Where it can be submitted now, the default first.
    boards: list[str]
    # The slug of the running contest that it is in.
    contest: str | None
    mark: Mark | None
    # These three are for organizers. The revision names the latest version's files and the version in use.
    outdated: Outdated | None = None
    override: Override | None = None
    revision: str | None = None


@dataclass(frozen=True)
class _Found:
    id: int
    # Without the boards, whose order goes by the workers, and without the viewer's mark.
    view: ProblemView
    contest_boards: tuple[str, ...]
    submitted: ColumnElement[bool]


def list_problems(
    site: Site,
    viewer: Viewer,
    *,
    search: str = "",
    tag: str = "",
    paging: Paging = FIRST_PAGE,
    tag_names: Mapping[str, str] = {},
) -> Page[ProblemSummary]:
    """Every word of the search must be in the slug, a title, a tag, or what `tag_names` calls a tag."""
    words = inputs.folded(inputs.line(search, say("The search"), required=False)).split()
    with site.reading() as db:
        found = [
            summary
            for summary in _summaries(db, viewer)
            if (not tag or tag in summary.tags) and all(word in _searchable(summary, tag_names) for word in words)
        ]
    return paging.cut(found)


def list_tags(site: Site, viewer: Viewer) -> dict[str, int]:
    """How many problems have each tag, the commonest first."""
    with site.reading() as db:
        listings = db.scalars(select(ProblemVersion.listing).join(Problem.current).where(problem_is_visible(viewer)))
        return dict(Counter(sorted(tag for listing in listings for tag in listing.tags)).most_common())


def get_problem(site: Site, viewer: Viewer, slug: str) -> ProblemView:
    """An organizer sees the latest version of a problem that has no sound one."""
    with site.reading() as db:
        if viewer.is_organizer:
            found = _find(db, viewer, slug)
        else:
            state = caching.state_of_site(db)
            key = _Found, slug, privacy.private_contests_of(site, db, viewer, state)
            found = site.cache.get(key, state, lambda: _find(db, viewer, slug))
        kinds = {each.device for each in found.view.cases}
        return replace(
            found.view,
            boards=boards.with_emulator(db, boards.boards_with(db, kinds, found.contest_boards), kinds),
            mark=marks(db, viewer, found.submitted).get(found.id),
        )


def _find(db: Session, viewer: Viewer, slug: str) -> _Found:
    problem = find_problem(db, viewer, slug)
    version = _shown_version(db, problem)
    definition = problem_storage.definition_of(db, version)
    contest = privacy.if_visible(db, viewer, schedule.running_contest(db, problem.id))
    shown = select(problem_is_public(), contributor_is_visible(viewer)).where(Problem.id == problem.id)
    public, credited = db.execute(shown).one()
    view = ProblemView(
        **vars(specification_of(definition)),
        slug=problem.slug,
        version=version.number,
        digest=version.digest,
        public=public,
        published=problem.published,
        contributor=problem.contributor.name if problem.contributor and credited else None,
        boards=[],
        contest=contest.slug if contest else None,
        mark=None,
        outdated=outdated_results(db, problem, spare_ended=contest is not None) if viewer.is_organizer else None,
        override=override_of(db, problem) if viewer.is_organizer else None,
        revision=editing.revision_of(db, problem) if viewer.is_organizer else None,
    )
    return _Found(problem.id, view, contest.boards if contest else (), Submission.problem_id == problem.id)


def starter_code(site: Site, viewer: Viewer, slug: str) -> dict[str, str]:
    """By file name."""
    with site.reading() as db:
        return starters(problem_storage.definition_of(db, _shown_version(db, find_problem(db, viewer, slug))))


def download_for_practice(site: Site, viewer: Viewer, slug: str) -> Download:
    """A folder to work in and to judge against at home: no hidden case, and no known solution."""
    with site.reading() as db:
        definition = problem_storage.definition_of(db, _shown_version(db, find_problem(db, viewer, slug)))
    files = {f"{slug}/{name}": content for name, content in practice_files(definition).items()}
    return Download(f"{slug}.zip", pack_zip(files), "application/zip")


def preview(viewer: Viewer, slug: str, filename: str, content: bytes) -> Specification:
    """How an upload would look. Nothing is stored or run."""
    viewer.require_user()
    return specification_of(problem_storage.read_upload(inputs.slug(slug), filename, content))


def specification_of(definition: definitions.Problem) -> Specification:
    return Specification(
        title=definition.title,
        titles=dict(definition.titles),
        statements=definition.illustrated_statements(),
        tags=definition.tags,
        difficulty=definition.difficulty,
        reference_filename=definition.reference,
        reference=definition.reference_source,
        cases=[
            CaseSet(
                device=kind,
                public=[each for each in cases if not each.hidden],
                hidden=sum(each.hidden for each in cases),
            )
            for kind, cases in definition.cases.items()
            if cases
        ],
        precision=definition.precision,
        allclose=definition.allclose,
        time_limit_seconds=definition.time_limit,
        memory_limit_bytes=definition.memory_limit_bytes,
        minimum_speedup=definition.minimum_speedup,
        own_kernel=definition.own_kernel,
        forbidden_libraries=definition.forbidden_libraries,
        minimum_capability=definition.minimum_capability,
    )


def current_version(problem: Problem) -> ProblemVersion:
    if problem.current is None:
        raise Conflict(say("No version of $problem has passed its check yet.", problem=problem.slug))
    return problem.current


def override_of(db: Session, problem: Problem) -> Override | None:
    contests = schedule.contests_with(db, problem.id)
    first = min(contests, key=lambda contest: (contest.private, contest.starts_at), default=None)
    if first is None:
        return None
    if first.private:
        reason = say("It is in $contest, which is private. Its entrants see it from the start.", contest=first.title)
        return Override(False, reason)
    if schedule.phase_of(first) is schedule.Phase.UPCOMING:
        return Override(False, say("It is in $contest, and so is hidden until that starts.", contest=first.title))
    return Override(True, say("It is in $contest, which has started, and so stays public.", contest=first.title))


def marks(db: Session, viewer: Viewer, *conditions: ColumnElement[bool]) -> dict[int, Mark]:
    """By problem id."""
    if not viewer.signed_in:
        return {}
    rows = db.connection().execute(_marking(*conditions), {"entrants": viewer.entrant_ids})
    return {problem_id: Mark.SOLVED if has_solved else Mark.TRIED for problem_id, has_solved in rows}


@lru_cache(maxsize=QUERIES_KEPT)
def _marking(*conditions: ColumnElement[bool]) -> Select[int, int]:
    """Putting it together costs more than running it, and the cached headings bring the same conditions again."""
    solves = (Submission.verdict == Verdict.ACCEPTED) & (Submission.mode == Mode.RANKED)
    solved = func.max(case((solves & Submission.disqualified_for.is_(None), 1), else_=0))
    entrants = bindparam("entrants", type_=Integer, expanding=True)
    own = Submission.entrant_id.in_(entrants) | Submission.author_id.in_(entrants)
    return select(Submission.problem_id, solved).where(own, *conditions).group_by(Submission.problem_id)


def _summaries(db: Session, viewer: Viewer) -> list[ProblemSummary]:
    solvers = select(func.max(Ranking.entries)).where(Ranking.problem_id == Problem.id, Ranking.scope == OPEN)
    query = select(Problem, problem_is_public(), solvers.scalar_subquery()).where(problem_is_visible(viewer))
    own = marks(db, viewer)
    summaries = []
    for problem, public, count in db.execute(query.options(joinedload(Problem.current)).order_by(Problem.slug)):
        # A proposal has a placeholder for a slug, and is seen in the review queue alone.
        if inputs.is_slug(problem.slug):
            listing = problem.current.listing if problem.current else Listing(title=problem.slug)
            summaries.append(
                ProblemSummary(
                    **vars(listing), slug=problem.slug, public=public, solvers=count or 0, mark=own.get(problem.id)
                )
            )
    return summaries


def _searchable(summary: ProblemSummary, tag_names: Mapping[str, str]) -> str:
    tags = (f"{tag} {tag_names.get(tag, '')}" for tag in summary.tags)
    return inputs.folded(" ".join([summary.slug, summary.title, *summary.titles.values(), *tags]))


def _shown_version(db: Session, problem: Problem) -> ProblemVersion:
    return problem.current or editing.latest_version(db, problem)

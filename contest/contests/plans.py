"""All that an organizer decides about a contest."""

from dataclasses import dataclass
from datetime import UTC, datetime

from kerneljudge.contest.contests import bands
from kerneljudge.contest.tables.contests import Admission, Band, Contest, Rule, StandingsShown


@dataclass(frozen=True, kw_only=True)
class PlannedProblem:
    slug: str
    points: float = 100.0
    # None: the contest's end.
    due_at: datetime | None = None
    # With none, an accepted submission's grade is all the points.
    bands: tuple[Band, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ContestPlan:
    slug: str
    title: str
    starts_at: datetime
    ends_at: datetime
    problems: tuple[PlannedProblem, ...] = ()
    # Markdown.
    description: str = ""
    # From then on contestants see only their own new results, until an organizer unfreezes the contest.
    freezes_at: datetime | None = None
    # Empty: the site's first board.
    boards: tuple[str, ...] = ()
    admission: Admission = Admission.OPEN
    # 1: everyone for themselves.
    max_team_size: int = 1
    quota_seconds: float | None = None
    rule: Rule = Rule.POINTS
    # Under `points`: the share of a problem's points that is for accuracy.
    accuracy_weight: float = 0.2
    # Under `geometric_mean`: what an unsolved problem counts as.
    unsolved_speedup: float = 0.1
    opens_sources: bool = False
    # How many leaders of each leaderboard are measured again at the end.
    finalists: int = 10
    # Only its entrants and the organizers know of it, so only organizers can register anyone.
    private: bool = False
    standings_shown: StandingsShown = StandingsShown.NAMES
    # Names, or patterns such as *_ori.py, of the files that each proposal must bring.
    required_files: tuple[str, ...] = ()
    # A proposal that computes the same as an accepted one can be accepted only if it is faster, and then counts.
    requires_faster: bool = False
    # For so many days after its deadline a submission is still graded, less this share for each day that has begun.
    late_days: int = 0
    late_penalty: float = 0.0
    # Ranked ones, for each entrant and problem.
    max_submissions: int | None = None
    # An entrant may name the submission that counts in place of their best.
    chooses_final: bool = False


def plan_of(contest: Contest) -> ContestPlan:
    plain = {name: getattr(contest, name) for name in ContestPlan.__dataclass_fields__ if name != "problems"}
    problems = tuple(
        PlannedProblem(slug=entry.problem.slug, points=entry.points, due_at=entry.due_at, bands=entry.bands)
        for entry in contest.problems
    )
    return ContestPlan(**plain, problems=problems)


def fields_of(plan: ContestPlan) -> dict[str, object]:
    """As people read them, in the audit log and where a change is refused."""
    problems = ", ".join(f"{each.slug} ({each.points:g})" for each in plan.problems)
    by_slug = sorted(plan.problems, key=lambda each: each.slug)
    return vars(plan) | {
        "problems": problems,
        "boards": ", ".join(plan.boards),
        "required_files": ", ".join(plan.required_files),
        "deadlines": ", ".join(
            f"{each.slug} ({each.due_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC)" for each in by_slug if each.due_at
        ),
        "bands": ", ".join(f"{each.slug} ({bands.written(each.bands)})" for each in by_slug if each.bands),
    }

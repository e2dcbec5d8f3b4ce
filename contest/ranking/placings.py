"""Where one submission stands on its leaderboard."""

from dataclasses import dataclass

from sqlalchemy import select

from kerneljudge.contest import privacy, schedule
from kerneljudge.contest.ranking import scopes
from kerneljudge.contest.ranking.leaderboards import Entry, entry_of, entry_rows
from kerneljudge.contest.ranking.updating import pooled_reference_us
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.problems import Problem
from kerneljudge.contest.tables.rankings import Best, Ranking
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_submission, problem_is_visible


@dataclass(frozen=True, kw_only=True)
class Placing:
    # The slug of the contest whose leaderboard it is. None is the one for all time.
    contest: str | None
    entry: Entry
    reference_time_us: float


def placing_of(site: Site, viewer: Viewer, submission_id: int) -> Placing | None:
    """In the contest during which it was received, or else for all time. None unless it is its entrant's entry."""
    with site.reading() as db:
        submission = find_submission(db, viewer, submission_id)
        running = schedule.running_contest(db, submission.problem_id, submission.received_at)
        contest = privacy.if_visible(db, viewer, running)
        scope = scopes.scope_for(contest, viewer) if contest else scopes.OPEN
        rankings = select(Ranking).filter_by(problem_id=submission.problem_id, board=submission.board, scope=scope)
        if (ranking := db.scalar(rankings.join(Problem).where(problem_is_visible(viewer)))) is None:
            return None
        best = entry_rows().where(Best.ranking_id == ranking.id, Best.entrant_id == submission.entrant_id)
        if (row := db.execute(best.where(Best.submission_id == submission.id)).first()) is None:
            return None
        return Placing(
            contest=contest.slug if contest else None,
            entry=entry_of(row, ranking),
            reference_time_us=pooled_reference_us(ranking),
        )

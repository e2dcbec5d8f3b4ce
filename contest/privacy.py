"""Who may know of a contest, and whose results it keeps from them.

A private contest is known only to its entrants and the organizers. It keeps its entrants' results apart, and so does a
contest that shows its standings without names: they are on its own leaderboards, and on no other. `visibility` builds
the conditions for problems and submissions from the ones here.
"""

from collections import defaultdict
from functools import cache

from sqlalchemy import ColumnElement, CompoundSelect, Exists, exists, or_, select, true, union_all
from sqlalchemy.orm import InstrumentedAttribute, Session, aliased

from kerneljudge.contest.caching import State
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.contests import Contest, ContestProblem, RegisteredMember, Registration, StandingsShown
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer


def contests_of(user_id: int) -> CompoundSelect[int]:
    """The ids of those that a user is in, alone or with a team. Joining a team after a contest's end does not count."""
    return union_all(
        select(Registration.contest_id).where(Registration.entrant_id == user_id).correlate(None),
        select(RegisteredMember.contest_id).where(RegisteredMember.user_id == user_id).correlate(None),
    )


def contest_is_visible(viewer: Viewer) -> ColumnElement[bool]:
    if viewer.is_organizer:
        return true()
    return ~Contest.private if viewer.id is None else ~Contest.private | Contest.id.in_(contests_of(viewer.id))


def if_visible(db: Session, viewer: Viewer, contest: Contest | None) -> Contest | None:
    """To an outsider, a private contest's problem is a problem in no contest."""
    if contest is None or not contest.private:
        return contest
    return db.scalar(select(Contest).where(Contest.id == contest.id, contest_is_visible(viewer)))


def private_contests_of(site: Site, db: Session, viewer: Viewer, state: State) -> frozenset[str]:
    """Their slugs. It belongs in the key of whatever is cached for more than one reader."""

    def work_out() -> dict[int, frozenset[str]]:
        slugs = defaultdict(set)
        for user_id in (Registration.entrant_id, RegisteredMember.user_id):
            entered = select(user_id, Contest.slug).where(user_id.class_.contest_id == Contest.id, Contest.private)
            for entrant, slug in db.execute(entered):
                slugs[entrant].add(slug)
        return {entrant: frozenset(own) for entrant, own in slugs.items()}

    if viewer.id is None:
        return frozenset()
    return site.cache.get(private_contests_of, state.stamp, work_out).get(viewer.id, frozenset())


def keeps_results_apart() -> ColumnElement[bool]:
    """On `Contest`."""
    return Contest.private | (Contest.standings_shown != StandingsShown.NAMES)


def is_apart(contest: Contest) -> bool:
    return contest.private or contest.standings_shown is not StandingsShown.NAMES


def names_are_hidden(viewer: Viewer) -> ColumnElement[bool]:
    """On `Contest`: the viewer, who is no organizer, must not learn whose results it has."""
    return (Contest.standings_shown != StandingsShown.NAMES) | ~contest_is_visible(viewer)


def shown_to(viewer: Viewer, contest: Contest) -> StandingsShown:
    return StandingsShown.NAMES if viewer.is_organizer else contest.standings_shown


def sender_is_in(contest_id: InstrumentedAttribute[int]) -> ColumnElement[bool]:
    """On `Submission`. Its author counts too, who may practise for a team after taking part alone."""
    alone, member = aliased(Registration), aliased(RegisteredMember)
    senders = Submission.entrant_id, Submission.author_id
    return or_(
        exists().where(alone.contest_id == contest_id, alone.entrant_id.in_(senders)).correlate_except(alone),
        exists().where(member.contest_id == contest_id, member.user_id == senders[1]).correlate_except(member),
    )


def submission_belongs_to(condition: ColumnElement[bool]) -> Exists:
    """Whether its contest meets the condition. That is the last to start of those that have its problem and its sender.

    Practice after the end belongs to it too, or the same time under a real name would undo a pseudonym.
    """
    return exists().where(condition, *_belonging()).correlate_except(ContestProblem, Contest)


@cache
def _belonging() -> tuple[ColumnElement[bool], ...]:
    later, entry = aliased(Contest), aliased(ContestProblem)
    superseded = exists().where(
        entry.problem_id == Submission.problem_id,
        entry.contest_id == later.id,
        later.starts_at > Contest.starts_at,
        later.starts_at <= Submission.received_at,
        sender_is_in(later.id),
    )
    return (
        ContestProblem.problem_id == Submission.problem_id,
        ContestProblem.contest_id == Contest.id,
        Contest.starts_at <= Submission.received_at,
        sender_is_in(Contest.id),
        ~superseded.correlate_except(later, entry),
    )

"""A contest for next term, made from this term's."""

from dataclasses import replace
from datetime import UTC, datetime, tzinfo

from kerneljudge.contest import inputs
from kerneljudge.contest.contests import planning
from kerneljudge.contest.contests.views import ContestView
from kerneljudge.contest.site import Site
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.text import say


def copy_contest(
    site: Site, viewer: Viewer, slug: str, new_slug: str, starts_at: datetime, *, title: str = "", zone: tzinfo = UTC
) -> ContestView:
    """The whole plan, with every time moved as far as the start, and nothing that people have done in it.

    The times move by the zone's clock, so a deadline at 23:59 stays there when summer time has begun in between.
    """
    plan = planning.get_plan(site, viewer, slug)
    inputs.moment(starts_at, say("The start"))
    # Python subtracts and adds by the clock where the zone is the same object.
    shift = starts_at.astimezone(zone) - plan.starts_at.astimezone(zone)

    def moved(moment: datetime) -> datetime:
        return (moment.astimezone(zone) + shift).astimezone(UTC)

    copy = replace(
        plan,
        slug=new_slug,
        title=title or plan.title,
        starts_at=starts_at,
        ends_at=moved(plan.ends_at),
        freezes_at=plan.freezes_at and moved(plan.freezes_at),
        problems=tuple(replace(each, due_at=each.due_at and moved(each.due_at)) for each in plan.problems),
    )
    return planning.create_contest(site, viewer, copy)

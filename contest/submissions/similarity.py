"""A report of submissions that look copied. It is evidence for an organizer, and decides nothing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kerneljudge.contest import inputs, problem_storage
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions.fingerprints import fingerprints, runs, source_texts
from kerneljudge.contest.submissions.views import Filter, SubmissionSummary, summary_of, with_names
from kerneljudge.contest.tables.blobs import load_blob
from kerneljudge.contest.tables.problems import ProblemVersion
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_submission
from kerneljudge.judge import submission as sources
from kerneljudge.judge.build.starters import starters
from kerneljudge.judge.result import Mode, Verdict
from kerneljudge.judge.text import say

DEFAULT_THRESHOLD = 0.6
# Fewer than this, about three lines, prove nothing.
LEAST_SHARED_RUNS = 30
MAX_SUBMISSIONS = 3000
MAX_PAIRS = 5000


@dataclass(frozen=True, kw_only=True)
class Pair:
    # The share of the shorter one's code, starter code aside, that is in the other too.
    similarity: float
    earlier: SubmissionSummary
    later: SubmissionSummary


@dataclass(frozen=True, kw_only=True)
class MarkedFile:
    name: str
    text: str
    # Counted from 1.
    shared_lines: list[int]


@dataclass(frozen=True, kw_only=True)
class Comparison(Pair):
    earlier_files: list[MarkedFile]
    later_files: list[MarkedFile]


def similar_pairs(
    site: Site,
    viewer: Viewer,
    slug: str,
    *,
    contest: str | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    paging: Paging = FIRST_PAGE,
) -> Page[Pair]:
    """Compares each entrant's fastest accepted submission and their latest, on each board. Most alike first."""
    viewer.require_organizer()
    inputs.within(threshold, say("The threshold"), 0, 1)
    with site.reading() as db:
        submissions = _compared(
            db, viewer, Filter(problem=slug, contest=contest, mode=Mode.RANKED, verdict=Verdict.ACCEPTED)
        )
        given = _given_code(db, submissions)
        prints = [fingerprints(_texts(db, submission)) - given for submission in submissions]
        summaries = [summary_of(submission) for submission in submissions]
    closest: dict[frozenset[str], Pair] = {}
    for first, second, similarity in _overlaps(prints, threshold):
        pair = Pair(similarity=similarity, earlier=summaries[first], later=summaries[second])
        people = frozenset((pair.earlier.user, pair.later.user))
        apart = len(people) == 2 and pair.earlier.author != pair.later.author
        if apart and (people not in closest or similarity > closest[people].similarity):
            closest[people] = pair
    return paging.cut(sorted(closest.values(), key=lambda pair: (-pair.similarity, pair.earlier.id, pair.later.id)))


def compare(site: Site, viewer: Viewer, first_id: int, second_id: int) -> Comparison:
    viewer.require_organizer()
    with site.reading() as db:
        earlier, later = (find_submission(db, viewer, each) for each in sorted((first_id, second_id)))
        given = _given_code(db, [earlier, later])
        earlier_texts, later_texts = _texts(db, earlier), _texts(db, later)
        ours, theirs = fingerprints(earlier_texts) - given, fingerprints(later_texts) - given
        shared = ours & theirs
        return Comparison(
            similarity=len(shared) / min(len(ours), len(theirs)) if shared else 0.0,
            earlier=summary_of(earlier),
            later=summary_of(later),
            earlier_files=_marked(earlier_texts, shared),
            later_files=_marked(later_texts, shared),
        )


def _compared(db: Session, viewer: Viewer, chosen: Filter) -> Sequence[Submission]:
    each = Submission.entrant_id, Submission.board
    places = (
        chosen.query(db, viewer)
        .with_only_columns(
            Submission.id,
            Submission.time_us,
            func.row_number()
            .over(partition_by=each, order_by=(Submission.time_us.nulls_last(), Submission.id))
            .label("by_time"),
            func.row_number().over(partition_by=each, order_by=Submission.id.desc()).label("by_age"),
        )
        .subquery()
    )
    fastest = select(places.c.id).where((places.c.by_time == 1) | (places.c.by_age == 1)).order_by(places.c.time_us)
    query = select(Submission).where(Submission.id.in_(fastest.limit(MAX_SUBMISSIONS)))
    return db.scalars(with_names(query).order_by(Submission.id)).all()


def _texts(db: Session, submission: Submission) -> dict[str, str]:
    return source_texts(sources.Submission(submission.filename, load_blob(db, submission.blob)).files())


def _given_code(db: Session, submissions: Sequence[Submission]) -> set[int]:
    """The fingerprints of what everybody was handed."""
    given: set[int] = set()
    for version_id in {submission.version_id for submission in submissions}:
        definition = problem_storage.definition_of(db, db.get_one(ProblemVersion, version_id))
        for text in (
            definition.reference_source,
            *starters(definition).values(),
            *definition.statements.values(),
        ):
            given |= fingerprints({"": text})
    return given


def _overlaps(prints: Sequence[set[int]], threshold: float) -> list[tuple[int, int, float]]:
    """Indices and similarity. An index from fingerprint to submissions spares comparing every pair."""
    holders = defaultdict(list)
    for index, own in enumerate(prints):
        for fingerprint in own:
            holders[fingerprint].append(index)
    shared_by = {fingerprint: np.array(indices) for fingerprint, indices in holders.items() if len(indices) > 1}
    sizes = np.array([len(own) for own in prints])
    found = []
    for index, own in enumerate(prints):
        if postings := [shared_by[fingerprint] for fingerprint in own if fingerprint in shared_by]:
            shared = np.bincount(np.concatenate(postings), minlength=len(prints))[:index]
            similarity = shared / np.minimum(sizes[:index], len(own)).clip(1)
            alike = np.flatnonzero((shared >= LEAST_SHARED_RUNS) & (similarity >= threshold))
            # Where hundreds hand in the same file, a few pairs for each say as much as all of them.
            kept = alike[np.argsort(-similarity[alike], kind="stable")[: max(3, MAX_PAIRS // len(prints))]]
            found += [(int(other), index, float(similarity[other])) for other in kept]
    return found


def _marked(texts: dict[str, str], shared: set[int]) -> list[MarkedFile]:
    lines = defaultdict[str, set[int]](set)
    for run in runs(texts):
        if run.fingerprint in shared:
            lines[run.file].update(range(run.first_line, run.last_line + 1))
    return [MarkedFile(name=name, text=text, shared_lines=sorted(lines[name])) for name, text in texts.items()]

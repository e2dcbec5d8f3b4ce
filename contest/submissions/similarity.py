"""A report of submissions that look copied. It is evidence for an organizer, and decides nothing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kerneljudge.contest import inputs, problem_storage
from kerneljudge.contest.budget import Allowance, Busy, LimitedProcess, OverBudget, allowing
from kerneljudge.contest.errors import Invalid
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions.fingerprints import (
    MAX_LETTERS,
    Prints,
    first_letters,
    prints_of,
    prints_of_submission,
    runs,
    source_texts,
)
from kerneljudge.contest.submissions.overlaps import Corpus, closest_pairs
from kerneljudge.contest.submissions.views import Filter, SubmissionSummary, summary_of, with_names
from kerneljudge.contest.tables.blobs import load_blob
from kerneljudge.contest.tables.problems import ProblemVersion
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_submission
from kerneljudge.judge import submission as sources
from kerneljudge.judge.conventions import starters
from kerneljudge.judge.result import Mode, Verdict
from kerneljudge.judge.text import say

DEFAULT_THRESHOLD = 0.6
MAX_SUBMISSIONS = 3000
# Shared equally by the submissions of one report.
MAX_REPORT_LETTERS = 120_000_000
REPORT_SECONDS = 120

_process = LimitedProcess(seconds=60, memory_bytes=1 << 30)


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
        corpus = Corpus(_given_code(db, submissions))
        summaries = [summary_of(submission) for submission in submissions]
        stored = [(submission.filename, submission.blob) for submission in submissions]
    closest: dict[frozenset[str], Pair] = {}
    for first, second, similarity in _overlaps(site, stored, corpus, threshold):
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
        corpus = Corpus(_given_code(db, [earlier, later]))
        earlier_texts, later_texts = _texts(db, earlier), _texts(db, later)
        ours, theirs = corpus.own_part(prints_of(earlier_texts)), corpus.own_part(prints_of(later_texts))
        # None: all of it.
        shared = None if ours.is_copy_of(theirs) else set(ours.runs.tolist()) & set(theirs.runs.tolist())
        return Comparison(
            similarity=1.0 if shared is None else len(shared) / max(1, min(len(ours.runs), len(theirs.runs))),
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
    return first_letters(source_texts(sources.Submission(submission.filename, load_blob(db, submission.blob)).files()))


def _given_code(db: Session, submissions: Sequence[Submission]) -> list[Prints]:
    """What everybody was handed."""
    given: set[str] = set()
    for version_id in {submission.version_id for submission in submissions}:
        definition = problem_storage.definition_of(db, db.get_one(ProblemVersion, version_id))
        given |= {definition.reference_source, *starters(definition).values(), *definition.statements.values()}
    return [prints_of({"": text}) for text in given]


def _overlaps(
    site: Site, stored: Sequence[tuple[str, str]], corpus: Corpus, threshold: float
) -> list[tuple[int, int, float]]:
    """Of files by name and blob. One is in memory at a time, and a server makes one report at a time."""
    letters = min(MAX_LETTERS, MAX_REPORT_LETTERS // max(len(stored), 1))
    with _process.turn(), allowing(Allowance(seconds=REPORT_SECONDS)):
        try:
            for filename, blob in stored:
                with site.reading() as db:
                    source = sources.Submission(filename, load_blob(db, blob))
                corpus.add(_process.call(prints_of_submission, source, letters))
            return _process.call(closest_pairs, corpus, threshold)
        except (OverBudget, Busy):
            raise Invalid(say("There is too much code to compare. Choose one contest.")) from None


def _marked(texts: dict[str, str], shared: set[int] | None) -> list[MarkedFile]:
    lines = defaultdict[str, set[int]](set)
    if shared is None:
        lines |= {name: set(range(1, text.rstrip().count("\n") + 2)) for name, text in texts.items()}
    else:
        for run in runs(texts):
            if run.fingerprint in shared:
                lines[run.file].update(range(run.first_line, run.last_line + 1))
    return [MarkedFile(name=name, text=text, shared_lines=sorted(lines[name])) for name, text in texts.items()]

"""Between a problem's files and its rows."""

import io
import tempfile
import threading
import tokenize
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec
from cachetools import LRUCache, cached
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kerneljudge.contest.budget import LimitedProcess, OverBudget
from kerneljudge.contest.errors import Invalid
from kerneljudge.contest.problem_admission import admit, admit_completed
from kerneljudge.contest.tables.blobs import digest_of, load_blob, store_blob
from kerneljudge.contest.tables.problems import Listing, Problem, ProblemVersion, VersionState
from kerneljudge.judge import problem as definitions
from kerneljudge.judge.problem.loading import ATTACHMENTS_FOLDER
from kerneljudge.judge.problem.model import MANIFEST, STARTERS_FOLDER, CallOptions
from kerneljudge.judge.problem.normal_form import normal_form
from kerneljudge.judge.problem.pictures import is_picture
from kerneljudge.judge.text import say

CACHE_BYTES = 128 << 20

_process = LimitedProcess(seconds=5)


def read_upload(
    slug: str, filename: str, content: bytes, attachments: Mapping[str, bytes] | None = None
) -> definitions.Problem:
    """In any format that has an importer. It may be provisional: see `judge.problem.uploads`."""
    return _within_budget(admit, slug, filename, content, attachments or {})


def complete(provisional: definitions.Problem, listing: bytes) -> definitions.Problem:
    return _within_budget(admit_completed, provisional, listing)


def _within_budget(read: Callable[..., definitions.Problem], *arguments: object) -> definitions.Problem:
    try:
        # Made here, because a child that goes over its budget is killed before it can tidy up.
        with tempfile.TemporaryDirectory() as scratch:
            return _process.call(read, Path(scratch).resolve(), *arguments)
    except definitions.ProblemError as error:
        raise Invalid(error.text) from error
    except OverBudget:
        limits = {"seconds": _process.seconds, "size": _process.memory_bytes >> 20}
        raise Invalid(
            say("This problem takes too much to read: the limit is $seconds s and $size MiB.", **limits)
        ) from None


@cached(
    LRUCache(CACHE_BYTES, getsizeof=lambda definition: sum(map(len, definition.files.values()))),
    key=lambda _db, version: (version.problem.slug, version.blob),
    lock=threading.Lock(),
)
def definition_of(db: Session, version: ProblemVersion) -> definitions.Problem:
    return definitions.problem_from_upload(version.problem.slug, "problem.zip", load_blob(db, version.blob))


def add_version(
    db: Session, problem: Problem, definition: definitions.Problem, state: VersionState, uploader_id: int | None
) -> ProblemVersion:
    db.add(problem)
    db.flush()
    last = db.scalar(select(func.max(ProblemVersion.number)).where(ProblemVersion.problem_id == problem.id))
    contents = _contents(db, problem, definition)
    version = ProblemVersion(problem=problem, number=(last or 0) + 1, state=state, uploader_id=uploader_id, **contents)
    db.add(version)
    db.flush()
    return version


def replace_provisional(db: Session, version: ProblemVersion, definition: definitions.Problem) -> None:
    """The one change to a version's files. Nothing has been judged with it yet."""
    for name, value in _contents(db, version.problem, definition).items():
        setattr(version, name, value)


def _contents(db: Session, problem: Problem, definition: definitions.Problem) -> dict[str, object]:
    return {
        "digest": definition.version,
        "task": _task(db, problem, definition),
        "source_digest": _source_digest(definition),
        "blob": store_blob(db, definition.to_zip()),
        "listing": Listing(
            title=definition.title,
            titles=dict(definition.titles),
            tags=definition.tags,
            difficulty=definition.difficulty,
        ),
    }


def _source_digest(definition: definitions.Problem) -> str:
    data = sorted(map(digest_of, definition.data.values()))
    return digest_of(msgspec.json.encode([normal_form(definition), data, definition.calls.backward]))[:16]


def _task(db: Session, problem: Problem, definition: definitions.Problem) -> str:
    """The current version is digested afresh, because a later release may digest the same problem differently."""
    digest = _task_digest(definition)
    if problem.current and _task_digest(definition_of(db, problem.current)) == digest:
        return problem.current.task
    return digest


def _task_digest(definition: definitions.Problem) -> str:
    """Of what makes results comparable: not of the words, known solutions, starters, limits or counts of work."""
    code = {
        name: digest_of(content)
        for name, content in definition.files.items()
        if name not in (MANIFEST, definition.reference)
        and not name.endswith(".md")
        and not name.startswith(("solutions/", f"{ATTACHMENTS_FOLDER}/"))
        and not (definition.function and name.startswith(f"{STARTERS_FOLDER}/"))
        and not is_picture(name)
    }
    cases = {
        kind.value: [(case.hidden, case.timed, case.sizes) for case in of_kind]
        for kind, of_kind in definition.cases.items()
    }
    rules = (definition.minimum_speedup, definition.own_kernel, sorted(definition.forbidden_libraries))
    task: list[object] = [
        _without_comments(definition.reference_source),
        code,
        cases,
        definition.precision,
        definition.allclose,
        rules,
    ]
    # Only where they are given, so that a problem without them keeps the digest that release 0.1.0 stored.
    checks = {
        kind.value: [(case.tolerance, case.allclose, case.matching) for case in of_kind]
        for kind, of_kind in definition.cases.items()
        if any(case.tolerance is not None or case.allclose or case.matching < 1 for case in of_kind)
    }
    if checks or definition.calls != CallOptions():
        task += [checks, replace(definition.calls, scratch=tuple(sorted(definition.calls.scratch)))]
    return digest_of(msgspec.json.encode(task, order="sorted"))[:16]


def _without_comments(source: str) -> list[str]:
    """Nor blank lines and spacing, so that tidying a reference empties no leaderboard."""
    layout = (tokenize.INDENT, tokenize.DEDENT, tokenize.NEWLINE)
    try:
        return [
            tokenize.tok_name[token.type] if token.type in layout else token.string
            for token in tokenize.generate_tokens(io.StringIO(source).readline)
            if token.type not in (tokenize.COMMENT, tokenize.NL)
        ]
    except (tokenize.TokenError, SyntaxError):  # Before Python 3.12 this is not the compiler's own tokenizer.
        return [source]

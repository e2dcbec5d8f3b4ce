"""`problem import`: the problems under a path become problem folders, each through its importer."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from kerneljudge.judge.files import (
    MIB,
    FileLimits,
    read_file,
    unpack_zip,
    write_folder,
)
from kerneljudge.judge.problem.authoring import write_draft
from kerneljudge.judge.problem.importers import (
    LISTING_FILE,
    LISTING_SCRIPT,
    Unfinished,
    importer_for,
    unknown_format,
)
from kerneljudge.judge.problem.loading import MAX_SLUG_LETTERS, as_problem_error
from kerneljudge.judge.problem.model import ProblemError
from kerneljudge.judge.problem.porting.documents import from_json
from kerneljudge.judge.problem.searching import find_sources, is_marker
from kerneljudge.judge.sandbox import Access, ForkServer, Limits, SandboxError
from kerneljudge.judge.sandbox.memory import problem_memory_bytes
from kerneljudge.judge.text import Text, say

ARCHIVE_LIMITS = FileLimits(count=20_000, total_bytes=256 * MIB)
LISTING_SECONDS = 60
POLL_SECONDS = 0.2

_LISTING = "kerneljudge.judge.runtime.listing:main"


@dataclass(frozen=True, kw_only=True)
class Imported:
    source: str
    # None if it failed, and then `error` says why.
    folder: Path | None = None
    error: Text | None = None
    notes: tuple[Text, ...] = ()


class _Listing(msgspec.Struct):
    found: msgspec.Raw = msgspec.Raw(b"null")
    error: str | None = None


def import_problems(path: Path, to: Path) -> list[Imported]:
    """Write each problem at or under `path` into a folder of its own in `to`, going on past those that fail."""
    with as_problem_error(), tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        root = path.parent if is_marker(path.name) else path
        found = root.resolve(strict=True)
        if root.suffix.lower() == ".zip" and root.is_file():
            found = Path(scratch, root.stem)
            write_folder(found, unpack_zip(read_file(root, ARCHIVE_LIMITS), ARCHIVE_LIMITS))
        taken: set[str] = set()
        # Most collections need none, and it takes seconds to start.
        forks = cache(lambda: stack.enter_context(ForkServer(["torch"])))
        sources = find_sources(found, skip=to.resolve())
        outcomes = [_import(source, str(root / source.relative_to(found)), to, taken, forks) for source in sources]
    if not outcomes:
        raise unknown_format(path)
    return outcomes


def _import(source: Path, shown: str, to: Path, taken: set[str], forks: Callable[[], ForkServer]) -> Imported:
    try:
        with as_problem_error():
            if not (importer := importer_for(source)):
                raise unknown_format(source.name)
            draft = importer.draft(source)
            if isinstance(draft, Unfinished):
                draft = draft.finish(list_cases(draft.script, forks))
        folder = to / _claim(draft.slug, taken)
        write_draft(draft, folder)
    except ProblemError as error:
        return Imported(source=shown, error=error.text)
    return Imported(source=shown, folder=folder, notes=draft.notes)


def list_cases(script: bytes, forks: Callable[[], ForkServer], cancelled: Callable[[], bool] = bool) -> bytes:
    """Run the script of an `Unfinished` draft in the sandbox."""
    limits = Limits(seconds=LISTING_SECONDS, memory_bytes=problem_memory_bytes())
    try:
        with forks().spawn(_LISTING, limits=limits, access=Access(), files={LISTING_SCRIPT: script}) as confined:
            while not (ending := confined.kill() if cancelled() else confined.wait(POLL_SECONDS)):
                pass
            if ending.exceeded:
                text = say("The problem's code went over the sandbox's limit on $limit.", limit=ending.exceeded)
                raise ProblemError(text)
            listing = from_json(LISTING_FILE, confined.read_file(LISTING_FILE, MIB), _Listing)
    except SandboxError as error:
        raise ProblemError(
            say("Its cases are listed in a sandbox, which did not start: $error", error=error)
        ) from error
    except OSError as error:
        raise ProblemError(say("Its code ended before it had listed its cases.")) from error
    if listing.error:
        raise ProblemError(say("Its code failed to list its cases: $error", error=listing.error[:500]))
    return bytes(listing.found)


def _claim(wanted: str, taken: set[str]) -> str:
    slug, number = wanted, 1
    while slug in taken:
        number += 1
        slug = f"{wanted[: MAX_SLUG_LETTERS - 6].rstrip('-')}-{number}"
    taken.add(slug)
    return slug

"""`problem import`: the problems under a path become problem folders, each through its importer."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from kerneljudge.judge.files import (
    MIB,
    FileError,
    FileLimits,
    is_clutter,
    natural_order,
    read_file,
    unpack_zip,
    write_folder,
)
from kerneljudge.judge.problem.authoring import write_draft
from kerneljudge.judge.problem.importers import (
    LISTING_FILE,
    LISTING_SCRIPT,
    Unfinished,
    all_importers,
    importer_for,
    unknown_format,
)
from kerneljudge.judge.problem.loading import MAX_SLUG_LETTERS, as_problem_error
from kerneljudge.judge.problem.model import ProblemError
from kerneljudge.judge.problem.porting.documents import from_json
from kerneljudge.judge.sandbox import Access, ForkServer, Limits, SandboxError
from kerneljudge.judge.sandbox.memory import problem_memory_bytes
from kerneljudge.judge.text import Text, say

ARCHIVE_LIMITS = FileLimits(count=20_000, total_bytes=256 * MIB)
LISTING_SECONDS = 60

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
        root = path.parent if any(path.name == each.marker for each in all_importers()) else path
        found = root.resolve(strict=True)
        if root.suffix.lower() == ".zip" and root.is_file():
            found = Path(scratch, root.stem)
            write_folder(found, unpack_zip(read_file(root, ARCHIVE_LIMITS), ARCHIVE_LIMITS))
        taken: set[str] = set()
        # Most collections need none, and it takes seconds to start.
        forks = cache(lambda: stack.enter_context(ForkServer(["torch"])))
        sources = _without_other_code(list(_sources(found, to.resolve())))
        outcomes = [_import(source, str(root / source.relative_to(found)), to, taken, forks) for source in sources]
    if not outcomes:
        raise unknown_format(path)
    return outcomes


def _sources(path: Path, destination: Path) -> Iterator[Path]:
    if not path.is_dir() or importer_for(path):
        yield path
        return
    for entry in sorted(path.iterdir(), key=lambda entry: natural_order(entry.name)):
        if is_clutter(entry.name) or entry.name == "__init__.py" or entry == destination:
            continue
        if (entry.is_dir() and not entry.is_symlink()) or (entry.is_file() and importer_for(entry)):
            yield from _sources(entry, destination)


def _without_other_code(sources: list[Path]) -> list[Path]:
    """A collection's scripts and helpers are no problems that failed."""
    if not any(importer.among_other_code for importer in filter(None, map(importer_for, sources))):
        return sources
    return [source for source in sources if source.suffix != ".py" or _may_be_a_problem(source)]


def _may_be_a_problem(file: Path) -> bool:
    try:
        return file.is_dir() or b"def get_init_inputs" in read_file(file)
    except FileError:
        return False


def _import(source: Path, shown: str, to: Path, taken: set[str], forks: Callable[[], ForkServer]) -> Imported:
    try:
        with as_problem_error():
            if not (importer := importer_for(source)):
                raise unknown_format(source.name)
            draft = importer.draft(source)
            if isinstance(draft, Unfinished):
                draft = draft.finish(_list_cases(draft.script, forks))
        folder = to / _claim(draft.slug, taken)
        write_draft(draft, folder)
    except ProblemError as error:
        return Imported(source=shown, error=error.text)
    return Imported(source=shown, folder=folder, notes=draft.notes)


def _list_cases(script: bytes, forks: Callable[[], ForkServer]) -> bytes:
    limits = Limits(seconds=LISTING_SECONDS, memory_bytes=problem_memory_bytes())
    try:
        with forks().spawn(_LISTING, limits=limits, access=Access(), files={LISTING_SCRIPT: script}) as confined:
            ending = confined.wait() or confined.kill()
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

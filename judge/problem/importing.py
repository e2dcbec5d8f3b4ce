"""`problem import`: the problems under a path become problem folders, each through its importer."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kerneljudge.judge.files import (
    MIB,
    FileLimits,
    is_clutter,
    natural_order,
    read_file,
    unpack_zip,
    write_folder,
)
from kerneljudge.judge.problem.authoring import write_draft
from kerneljudge.judge.problem.importers import all_importers, importer_for
from kerneljudge.judge.problem.loading import MAX_SLUG_LETTERS, as_problem_error
from kerneljudge.judge.problem.model import ProblemError
from kerneljudge.judge.text import Text, say

ARCHIVE_LIMITS = FileLimits(count=20_000, total_bytes=256 * MIB)


@dataclass(frozen=True, kw_only=True)
class Imported:
    source: str
    # None if it failed, and then `error` says why.
    folder: Path | None = None
    error: Text | None = None
    notes: tuple[Text, ...] = ()


def import_problems(path: Path, to: Path) -> list[Imported]:
    """Write each problem at or under `path` into a folder of its own in `to`, going on past those that fail."""
    with as_problem_error(), tempfile.TemporaryDirectory() as scratch:
        root = path.parent if any(path.name == each.marker for each in all_importers()) else path
        found = root.resolve(strict=True)
        if root.suffix.lower() == ".zip" and root.is_file():
            found = Path(scratch, root.stem)
            write_folder(found, unpack_zip(read_file(root, ARCHIVE_LIMITS), ARCHIVE_LIMITS))
        taken: set[str] = set()
        outcomes = [
            _import(source, str(root / source.relative_to(found)), to, taken)
            for source in _sources(found, to.resolve())
        ]
    if not outcomes:
        raise ProblemError(say("$path has no Python file and no folder with a run_code.py.", path=path))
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


def _import(source: Path, shown: str, to: Path, taken: set[str]) -> Imported:
    try:
        with as_problem_error():
            if not (importer := importer_for(source)):
                raise ProblemError(
                    say("A problem is a .py file, a .zip or a folder, and $file is not.", file=source.name)
                )
            draft = importer.draft(source)
        folder = to / _claim(draft.slug, taken)
        write_draft(draft, folder)
    except ProblemError as error:
        return Imported(source=shown, error=error.text)
    return Imported(source=shown, folder=folder, notes=draft.notes)


def _claim(wanted: str, taken: set[str]) -> str:
    slug, number = wanted, 1
    while slug in taken:
        number += 1
        slug = f"{wanted[: MAX_SLUG_LETTERS - 6].rstrip('-')}-{number}"
    taken.add(slug)
    return slug

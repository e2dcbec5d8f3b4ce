"""Finding the problems in a collection."""

from collections.abc import Iterator
from pathlib import Path

from kerneljudge.judge.files import FileError, is_clutter, natural_order, read_file
from kerneljudge.judge.problem.importers import all_importers, importer_for


def is_marker(filename: str) -> bool:
    """Users may name such a file in place of its folder."""
    return any(filename == each.marker for each in all_importers())


def find_sources(path: Path, *, skip: Path | None = None) -> list[Path]:
    """Each file or folder, at or under the path, that should be one problem."""
    sources = list(_walk(path, skip))
    if not any(importer.among_other_code for importer in filter(None, map(importer_for, sources))):
        return sources
    # A collection's scripts and helpers are no problems that failed.
    return [source for source in sources if source.suffix != ".py" or _may_be_a_problem(source)]


def _walk(path: Path, skip: Path | None) -> Iterator[Path]:
    if not path.is_dir() or importer_for(path):
        yield path
        return
    for entry in sorted(path.iterdir(), key=lambda entry: natural_order(entry.name)):
        if is_clutter(entry.name) or entry.name == "__init__.py" or entry == skip:
            continue
        if (entry.is_dir() and not entry.is_symlink()) or (entry.is_file() and importer_for(entry)):
            yield from _walk(entry, skip)


def _may_be_a_problem(file: Path) -> bool:
    try:
        return file.is_dir() or b"def get_init_inputs" in read_file(file)
    except FileError:
        return False

"""One problem for a server, in our own format or in any that has an importer. None of its code runs here.

Where only that code can tell the cases, the problem is *provisional*: it holds the original files and the script
that lists the cases. A worker runs the script in its sandbox, and `completed` then gives the real problem.
"""

import tempfile
import tomllib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath, PureWindowsPath

import tomli_w

from kerneljudge.judge.files import (
    DEFAULT_LIMITS,
    MIB,
    checked_path,
    is_clutter,
    read_file,
    read_folder,
    text_of,
    unpack_zip,
    write_folder,
)
from kerneljudge.judge.problem.authoring import toml_value
from kerneljudge.judge.problem.importers import REACH, Unfinished, importer_for, unknown_format
from kerneljudge.judge.problem.loading import (
    ATTACHMENTS_FOLDER,
    STATEMENT,
    as_problem_error,
    load_problem,
    problem_from_files,
    problem_from_upload,
    slugify,
)
from kerneljudge.judge.problem.model import MANIFEST, Problem, ProblemError
from kerneljudge.judge.problem.searching import find_sources, is_marker
from kerneljudge.judge.text import say

# Beside another format's files, this replaces the title that the importer would give.
TITLE_FILE = "title.txt"
MAX_LEFTOVER_BYTES = MIB

_SCRIPT = "cases-to-be-listed.py"
_STAND_IN = b"# A worker lists this problem's cases first.\nModel = get_inputs = get_init_inputs = None\n"


def problem_in_upload(slug: str, filename: str, content: bytes, scratch: Path) -> Problem:
    """`scratch` is an empty folder, since importers read files."""
    name = PureWindowsPath(filename).name
    with as_problem_error():
        if name.lower().endswith(".zip"):
            files = unpack_zip(content)
        elif name.endswith((".json", ".py")) and not is_bare(name, content):
            files = {name: content}
        else:
            return problem_from_upload(slug, filename, content)
    if MANIFEST in files:
        return problem_from_files(slug, files)
    if any(map(is_marker, files)):
        return _only_problem(slug, files, scratch) or problem_from_files(slug, files)
    try:
        return problem_from_files(slug, files)
    except ProblemError:
        if problem := _only_problem(slug, files, scratch):
            return problem
        if name.endswith(".json"):
            raise unknown_format(name) from None
        raise


def is_bare(filename: str, content: bytes) -> bool:
    """Whether one file is a reference, and not the file by which another format is known."""
    name = PureWindowsPath(filename).name
    return name.lower().endswith(".py") and (not is_marker(name) or b"def get_init_inputs" in content)


def problems_at(path: Path) -> list[Problem]:
    """Those of a file or a folder on this machine. There an importer can read what lies around a problem, too."""
    with as_problem_error():
        root = (path.parent if is_marker(path.name) else path).resolve(strict=True)
        if root.is_file() and root.suffix.lower() == ".zip":
            with tempfile.TemporaryDirectory() as scratch:
                return [problem_in_upload(slugify(path.stem), path.name, read_file(root), Path(scratch).resolve())]
        sources = [] if path.is_file() and is_bare(path.name, read_file(path)) else _in_other_formats(root)
        return [_local(source, named=len(sources) > 1) for source in sources] or [load_problem(path)]


def listing_script(problem: Problem) -> bytes | None:
    """None unless the problem is provisional."""
    return problem.files.get(_SCRIPT)


def completed(provisional: Problem, listing: bytes, scratch: Path) -> Problem:
    problem = _only_problem(provisional.slug, attachments_of(provisional), scratch, listing)
    if problem is None:
        raise unknown_format(provisional.slug)
    return with_attachments(problem, attachments_of(provisional))


def attachments_of(problem: Problem) -> dict[str, bytes]:
    prefix = f"{ATTACHMENTS_FOLDER}/"
    return {name.removeprefix(prefix): content for name, content in problem.files.items() if name.startswith(prefix)}


def with_attachments(problem: Problem, attachments: Mapping[str, bytes]) -> Problem:
    return _storable(problem.slug, {**problem.files, **_attached(attachments)}) if attachments else problem


def _only_problem(slug: str, files: Mapping[str, bytes], scratch: Path, listing: bytes | None = None) -> Problem | None:
    folder = scratch.joinpath(*"_" * REACH, slug)
    try:
        with as_problem_error():
            write_folder(folder, files)
            sources = _in_other_formats(folder)
            if len(sources) > 1:
                example = sources[0].relative_to(folder)
                raise ProblemError(say("This is a folder of problems. Name one of them, such as $name.", name=example))
            return _imported(sources[0], files, slug, listing) if sources else None
    except ProblemError as error:
        # The sender knows nothing of the server's folders.
        values = error.text.values
        for up, above in enumerate((folder, *folder.parents[:REACH])):
            values = {name: value.replace(f"{above}/", "../" * up) for name, value in values.items()}
        raise ProblemError(error.text.refilled(values | error.text.parts)) from error


def _in_other_formats(path: Path) -> list[Path]:
    """A bare Python file is a format of ours too."""
    found = (source for source in find_sources(path) if importer_for(source) and not (source / MANIFEST).is_file())
    return [source for source in found if source.is_dir() or source.suffix != ".py"]


def _local(source: Path, *, named: bool) -> Problem:
    try:
        with as_problem_error():
            return _imported(source, read_folder(source) if source.is_dir() else {source.name: read_file(source)})
    except ProblemError as error:
        raise ProblemError(
            say("$name: $reason", name=source.name, reason=error.text) if named else error.text
        ) from error


def _imported(
    source: Path, originals: Mapping[str, bytes], slug: str | None = None, listing: bytes | None = None
) -> Problem:
    importer = importer_for(source)
    assert importer
    draft = importer.draft(source)
    if isinstance(draft, Unfinished):
        if listing is None:
            slug = slug or slugify(source.name)
            files = {MANIFEST: f"title = {toml_value(slug)}\n".encode(), "reference.py": _STAND_IN}
            return _storable(slug, files | {_SCRIPT: draft.script} | _attached(originals))
        draft = draft.finish(listing)
    files = _with_own_words(draft.files, originals)
    used = {(PurePosixPath(name).name, content) for name, content in files.items()}
    leftovers = {
        name: content
        for name, content in originals.items()
        if (PurePosixPath(name).name, content) not in used and len(content) <= MAX_LEFTOVER_BYTES
    }
    return _storable(slug or draft.slug, files | _attached(leftovers))


def _with_own_words(drafted: Mapping[str, bytes], originals: Mapping[str, bytes]) -> dict[str, bytes]:
    files = {name: content for name, content in drafted.items() if name != _SCRIPT}
    for name, content in originals.items():
        if found := STATEMENT.fullmatch(name):
            files[f"statement.{found[1] or 'en'}.md"] = content
    if title := " ".join(text_of(originals.get(TITLE_FILE, b"")).split()):
        files[MANIFEST] = tomli_w.dumps(tomllib.loads(files[MANIFEST].decode()) | {"title": title}).encode()
    return files


def _attached(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {f"{ATTACHMENTS_FOLDER}/{name}": content for name, content in files.items()}


def _storable(slug: str, files: Mapping[str, bytes]) -> Problem:
    """A server keeps the problem as a zip, which must give the same files again."""
    with as_problem_error():
        DEFAULT_LIMITS.check(len(files), sum(map(len, files.values())))
        folders = {str(parent) for name in files for parent in PurePosixPath(name).parents}
        for name in files:
            if checked_path(name) != name or name in folders or "\\" in name or any(map(is_clutter, name.split("/"))):
                raise ProblemError(say("A file cannot be kept under the name $name. Rename it.", name=name))
    return problem_from_files(slug, files)

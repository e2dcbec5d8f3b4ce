"""From a slug, a folder, a zip or a bare file to a `Problem`."""

import codecs
import difflib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath

from kerneljudge import problems
from kerneljudge.judge.files import (
    DEFAULT_LIMITS,
    MAX_PATH_BYTES,
    FileError,
    read_file,
    read_folder,
    unpack_zip,
    unwrap,
)
from kerneljudge.judge.problem.manifest import Manifest, parse_manifest, resolve_cases
from kerneljudge.judge.problem.model import MANIFEST, CallOptions, Problem, ProblemError
from kerneljudge.judge.problem.outline import Outline, not_utf8, outline
from kerneljudge.judge.problem.solutions import known_solutions
from kerneljudge.judge.text import say

LIBRARY = Path(problems.__file__).parent
REQUIRED_NAMES = ("Model", "get_inputs", "get_init_inputs")
# Its files are only kept with the problem, byte for byte.
ATTACHMENTS_FOLDER = "attachments"
MAX_SLUG_LETTERS = 64
MAX_STATEMENT_LETTERS = 200_000
STATEMENT = re.compile(r"statement(?:\.([a-z]{2,3}))?\.md")

# Not the list of `languages`: another suffix here would change the version of stored problems.
_TEXT_SUFFIXES = {".py", ".toml", ".md", ".txt", ".cu", ".cuh", ".cpp", ".h", ".hpp"}


def library() -> list[Problem]:
    """The problems that come with kerneljudge, by slug."""
    return [load_problem(LIBRARY / slug) for slug in _library_slugs()]


def problem_path(where: str | Path) -> Path:
    return LIBRARY / where if where in _library_slugs() else Path(where)


def load_problem(where: str | Path) -> Problem:
    """Read a library slug, a folder, a zip or a bare Python file. `./softmax` is a folder, and `softmax` a slug."""
    path = problem_path(where)
    if path.name == MANIFEST:
        path = path.parent
    with as_problem_error():
        if path.is_dir():
            return problem_from_files(slugify(path.resolve().name), unwrap(read_folder(path)))
        if path.is_file():
            return problem_from_upload(slugify(path.stem), path.name, read_file(path))
    if close := difflib.get_close_matches(str(where), _library_slugs(), n=1):
        raise ProblemError(say("There is no problem $name. Did you mean $close?", name=where, close=close[0]))
    raise ProblemError(
        say(
            "$name is not a file, a folder or a slug from `kerneljudge problem list`. "
            "`kerneljudge problem get` fetches a server's problem.",
            name=where,
        )
    )


def problem_from_upload(slug: str, filename: str, data: bytes) -> Problem:
    # This kind of path cuts at both kinds of slash.
    name = PureWindowsPath(filename)
    with as_problem_error():
        DEFAULT_LIMITS.check(1, len(data))
        if name.suffix.lower() == ".zip":
            return problem_from_files(slug, unpack_zip(data))
    if name.suffix.lower() != ".py":
        raise ProblemError(say("A problem is a .py file, a .zip or a folder, and $file is not.", file=name.name))
    # The name is kept, because a submission may import the reference by it.
    usable = re.fullmatch(r"\w[\w -]*", name.stem) and len(name.name.encode()) <= MAX_PATH_BYTES
    module = name.stem if usable else "reference"
    return problem_from_files(slug, {f"{module}.py": data})


def problem_from_files(slug: str, files: Mapping[str, bytes]) -> Problem:
    files = {name: _even_out(name, content) for name, content in files.items()}
    manifest = parse_manifest(_text(files, MANIFEST)) if MANIFEST in files else Manifest(reference=_only_module(files))
    titles, rules, memory = manifest.titles, manifest.rules, manifest.limits.memory_gib
    return Problem(
        slug=slug,
        title=titles.get("en") or next(iter(titles.values()), slug),
        files=files,
        reference=manifest.reference,
        cases=resolve_cases(manifest, _reference(files, manifest.reference)),
        precision=manifest.precision,
        allclose=manifest.allclose.rule() if manifest.allclose else None,
        calls=CallOptions(backward=manifest.backward, training=manifest.training, scratch=manifest.scratch),
        time_limit=manifest.limits.seconds,
        memory_limit_bytes=round(memory * 2**30) if memory else None,
        minimum_speedup=rules.minimum_speedup,
        own_kernel=rules.own_kernel,
        forbidden_libraries=rules.forbidden_libraries,
        minimum_capability=rules.capability,
        function=manifest.function,
        entry=manifest.entry,
        arithmetic=manifest.work.arithmetic,
        sparse=manifest.work.sparse,
        torch_compile=manifest.torch_compile,
        tags=manifest.tags,
        difficulty=manifest.difficulty,
        titles=titles,
        statements=_statements(files),
        solutions=known_solutions(files),
    )


def slugify(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower())[:MAX_SLUG_LETTERS].strip("-") or "problem"


def _library_slugs() -> list[str]:
    return sorted(manifest.parent.name for manifest in LIBRARY.glob(f"*/{MANIFEST}"))


@contextmanager
def as_problem_error() -> Iterator[None]:
    try:
        yield
    except FileError as error:
        raise ProblemError(error.text) from error
    except OSError as error:
        raise ProblemError(say("Cannot read $path: $reason.", path=error.filename, reason=error.strerror)) from error


def _even_out(name: str, content: bytes) -> bytes:
    """A checkout on Windows is the same version of the problem."""
    if PurePosixPath(name).suffix not in _TEXT_SUFFIXES or name.startswith(f"{ATTACHMENTS_FOLDER}/"):
        return content
    # Repeats are taken too, so that evening out a stored problem again changes nothing.
    return re.sub(b"^(?:%s)++" % codecs.BOM_UTF8, b"", content).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _text(files: Mapping[str, bytes], name: str) -> str:
    try:
        return files[name].decode()
    except UnicodeDecodeError as error:
        raise not_utf8(name) from error


def _only_module(files: Mapping[str, bytes]) -> str:
    modules = [name for name in files if name.endswith(".py") and "/" not in name]
    if "reference.py" in modules:
        return "reference.py"
    if not modules and (inner := [name for name in files if name.endswith(f"/{MANIFEST}")]):
        example = PurePosixPath(inner[0]).parent
        raise ProblemError(say("This is a folder of problems. Name one of them, such as $name.", name=example))
    if len(modules) != 1:
        raise ProblemError(say("There is no problem.toml at the top, and no single Python file to be the reference."))
    return modules[0]


def _reference(files: Mapping[str, bytes], name: str) -> Outline:
    if "/" in name or "\\" in name:
        raise ProblemError(say("The reference $file is outside the folder's top level.", file=name))
    if name not in files or not name.endswith(".py"):
        raise ProblemError(say("The reference $file is not a Python file of this problem.", file=name))
    found = outline(name, files[name])
    if missing := [required for required in REQUIRED_NAMES if required not in found.names]:
        raise ProblemError(say("$file does not define $names.", file=name, names=", ".join(missing)))
    return found


def _statements(files: Mapping[str, bytes]) -> dict[str, str]:
    statements = {}
    for name in sorted(files):
        if found := STATEMENT.fullmatch(name):
            statements[found[1] or "en"] = text = _text(files, name)
            if len(text) > MAX_STATEMENT_LETTERS:
                raise ProblemError(say("$file is too large: the limit is 200,000 characters.", file=name))
    return statements

"""GPUCodeForces folders: a reference and a solution under any names, beside a `run_code.py` that compares them."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from kerneljudge.judge.files import is_clutter, pack_zip, read_file
from kerneljudge.judge.languages import gpu_code, source_suffixes
from kerneljudge.judge.problem.authoring import Draft, statements, toml_value
from kerneljudge.judge.problem.formula import FormulaError, Number, evaluate_node
from kerneljudge.judge.problem.importers import Importer
from kerneljudge.judge.problem.loading import slugify
from kerneljudge.judge.problem.model import MANIFEST, Allclose, ProblemError
from kerneljudge.judge.problem.outline import assignments, outline, parse_python
from kerneljudge.judge.text import say

RUNNER = "run_code.py"

# What torch uses for the tolerances that a call leaves out (for `assert_close`, in float32).
_DEFAULTS = {
    "allclose": Allclose(rtol=1e-5, atol=1e-8),
    "isclose": Allclose(rtol=1e-5, atol=1e-8),
    "assert_close": Allclose(rtol=1.3e-6, atol=1e-5),
}


@dataclass(frozen=True)
class _Module:
    name: str
    source: bytes


class GpuCodeForces(Importer):
    order = 10
    marker = RUNNER

    def draft(self, path: Path) -> Draft:
        sources = [file for file in sorted(path.iterdir()) if file.suffix in source_suffixes() and file.is_file()]
        files = {file.name: read_file(file) for file in sources if not is_clutter(file.name)}
        return draft_from_folder(slugify(path.name), path.name, files)


IMPORTER = GpuCodeForces()


def draft_from_folder(slug: str, title: str, files: Mapping[str, bytes]) -> Draft:
    runner = parse_python(RUNNER, files[RUNNER])
    reference = _find("Model", runner, files)
    if reference is None:
        raise ProblemError(say("No file beside run_code.py defines Model, get_inputs and get_init_inputs."))
    manifest = f'title = {toml_value(title)}\ntags = ["gpucodeforces"]\nreference = {toml_value(reference.name)}\n'
    notes = []
    if rule := _tolerance(runner):
        manifest += f"\n[allclose]\nrtol = {rule.rtol!r}\natol = {rule.atol!r}\n"
    else:
        notes.append(say("run_code.py has no allclose with readable tolerances, so the judge's own bound applies."))
    written = {MANIFEST: manifest.encode(), reference.name: reference.source} | statements(reference.source)
    if solution := _find("ModelNew", runner, files):
        written |= _filed(solution, reference, files)
    else:
        notes.append(say("No file defines ModelNew, so the problem has no known solution."))
    return Draft(slug, written, tuple(notes))


def _find(wanted: str, runner: ast.Module, files: Mapping[str, bytes]) -> _Module | None:
    """The file that the runner takes a class from, or else the only one that defines it."""
    for node in ast.walk(runner):
        if isinstance(node, ast.ImportFrom) and (name := f"{node.module}.py") in files:
            for alias in node.names:
                if (alias.asname or alias.name) == wanted:
                    renaming = f"\n\n{wanted} = {alias.name}\n" if alias.name != wanted else ""
                    return _Module(name, files[name] + renaming.encode())
    defined = {name: outline(name, files[name]).names for name in files if name.endswith(".py") and name != RUNNER}
    needed = {"Model", "get_inputs"} if wanted == "Model" else {wanted}
    found = [name for name, names in defined.items() if needed <= names]
    if wanted == "Model":
        # A solution often carries a copy of the reference.
        found = [name for name in found if "ModelNew" not in defined[name]] or found
    if len(found) > 1:
        raise ProblemError(
            say("$files all define $name, and run_code.py imports none.", files=", ".join(found), name=wanted)
        )
    return _Module(found[0], files[found[0]]) if found else None


def _filed(solution: _Module, reference: _Module, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """One file if it stands alone, or else a zip with the headers and the sources that it names."""
    others = {name: files[name] for name in files if name not in (RUNNER, reference.name, solution.name)}
    packed = {solution.name: solution.source}
    while named := [name for name in others if any(_names(source, name) for source in packed.values())]:
        packed |= {name: others.pop(name) for name in named}
    if len(packed) == 1:
        return {f"solutions/accepted/{solution.name}": solution.source}
    device = ".cuda" if any(map(gpu_code().search, packed.values())) else ""
    return {f"solutions/accepted/{PurePosixPath(solution.name).stem}{device}.zip": pack_zip(packed)}


def _names(source: bytes, filename: str) -> bool:
    path = PurePosixPath(filename)
    mentions = [f"import {path.stem}", f"from {path.stem} "] if path.suffix == ".py" else [path.name]
    return any(mention.encode() in source for mention in mentions)


def _tolerance(runner: ast.Module) -> Allclose | None:
    numbers: dict[str, Number] = {}
    for name, value in _bindings(runner):
        try:
            numbers[name] = evaluate_node(value, numbers)
        except FormulaError:
            continue
    for node in ast.walk(runner):
        match node:
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)) if name in _DEFAULTS:
                pass
            case _:
                continue
        # `a.allclose(b, rtol)` has one tensor fewer among its arguments than `torch.allclose(a, b, rtol)`.
        method = isinstance(node.func, ast.Attribute) and ast.unparse(node.func.value) not in ("torch", "np", "numpy")
        given = dict(zip(("rtol", "atol"), node.args[1 if method and name != "assert_close" else 2 :], strict=False))
        given |= {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg in ("rtol", "atol")}
        try:
            return Allclose(**vars(_DEFAULTS[name]) | {key: float(evaluate_node(given[key], numbers)) for key in given})
        except FormulaError:
            continue
    return None


def _bindings(tree: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    """Assignments at any depth, and the defaults of arguments."""
    for node in ast.walk(tree):
        yield from assignments(node)
        if isinstance(node, ast.arguments):
            yield from zip([argument.arg for argument in reversed(node.args)], reversed(node.defaults), strict=False)

"""Loads a built submission inside a confined process whose working folder holds `Build.files`."""

import contextlib
import ctypes
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import cast

import msgspec
import torch

from kerneljudge.judge.files import suffix
from kerneljudge.judge.languages import Language, languages_in
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.device_runtime import prepare_board
from kerneljudge.judge.runtime.loading.errors import BuildFailed, BuildMissing, UnloadableExtension
from kerneljudge.judge.runtime.loading.interception import Answer, intercept_builds
from kerneljudge.judge.runtime.loading.manifest import MANIFEST_FILE, SOURCE_FOLDER, BuildManifest, library_file
from kerneljudge.judge.runtime.loading.packages import prepare_languages
from kerneljudge.judge.runtime.loading.problem_imports import modules_taken_for_the_problem, offer_module
from kerneljudge.judge.runtime.loading.request import Kind, Request
from kerneljudge.judge.runtime.loading.rewriting import compile_source, rewrite_imports
from kerneljudge.judge.submission import Rejected
from kerneljudge.judge.text import say

__all__ = ["BuildMissing", "Rejected", "load_submission"]

MODULE_NAME = "submission"


def load_submission(reference: ModuleType) -> type:
    scratch = Path.cwd()
    manifest = read_manifest(scratch)
    prepare_board(manifest.device)
    if (convention := manifest.calling_convention).compiled:
        (digest,) = manifest.outcomes
        library = scratch / library_file(digest)
        with _loading(convention.entry, library):
            return convention.adapt(library, reference, manifest.entry)
    loaded: dict[str, object] = {}

    def answer(request: Request, name: str) -> object:
        if request.digest not in manifest.outcomes:
            raise BuildMissing(request.encode())
        if refusal := manifest.outcomes[request.digest]:
            raise BuildFailed(refusal.verdict, refusal.text)
        if request.digest not in loaded:
            loaded[request.digest] = _open_library(scratch / library_file(request.digest), request, name)
        # An extension is often named after the problem.
        if request.kind is Kind.PYTHON_MODULE and sys.modules.get(name, reference) is reference:
            sys.modules[name] = cast(ModuleType, loaded[request.digest])
        return loaded[request.digest]

    return run_main_file(scratch, manifest, reference, answer)


def read_manifest(scratch: Path) -> BuildManifest:
    return msgspec.json.decode((scratch / MANIFEST_FILE).read_bytes(), type=BuildManifest)


def run_main_file(scratch: Path, manifest: BuildManifest, reference: ModuleType, answer: Answer) -> type:
    """Import the contestant's file and give the model class that its entry makes."""
    root = scratch / SOURCE_FOLDER
    path = root / manifest.main
    intercept_builds(answer, scratch)
    prepare_languages(submitted_languages(scratch), scratch)
    os.chdir(path.parent)
    sys.argv = [path.name]
    sources = [source.read_bytes() for source in python_files(root)]
    builds = any(b"cpp_extension" in source for source in sources)
    # A lone file stays off the path, so that it may be named after a package that it imports.
    if len(sources) > 1:
        if builds:
            rewrite_imports(root, scratch)
        sys.path[:0] = [str(path.parent), str(root)]
    imported = [name for source in sources for name in modules_taken_for_the_problem(source)]
    for name in (*manifest.reference_names, *imported):
        offer_module(name, reference)

    module = sys.modules[MODULE_NAME] = ModuleType(MODULE_NAME)
    names = vars(module)
    names.update((name, value) for name, value in vars(reference).items() if not name.startswith("__"))
    convention = manifest.calling_convention
    for name in convention.names:
        names.pop(name, None)
    # As a package, so that the files of a zip can also import each other with a leading dot.
    names.update(__file__=str(path), __path__=[str(path.parent)], __package__=MODULE_NAME)
    try:
        exec(compile_source(path, scratch, builds=builds), names)
    except SystemExit as error:
        # Many files end in a test of their own that exits.
        if convention.entry not in names:
            text = say("$file called exit() before it had defined $entry.", file=manifest.main, entry=convention.entry)
            raise Rejected(Verdict.RUNTIME_ERROR, text) from error
    if absent := [name for name in convention.names if not callable(names.get(name))]:
        raise Rejected(Verdict.COMPILE_ERROR, convention.for_functions(absent).missing(manifest.main))
    return convention.adapt(convention.entry_in(names), reference, manifest.entry)


def submitted_languages(scratch: Path) -> list[Language]:
    return languages_in({str(path): path.read_bytes() for path in python_files(scratch / SOURCE_FOLDER)})


def python_files(root: Path) -> Iterator[Path]:
    return (path for path in sorted(root.rglob("*")) if suffix(path.name) == ".py" and path.is_file())


def _open_library(path: Path, request: Request, name: str) -> object:
    with _loading(name, path):
        if request.kind is Kind.TORCH_LIBRARY:
            torch.ops.load_library(str(path))
            return str(path)
        return _import_library(path, request, name)


@contextlib.contextmanager
def _loading(name: str, path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ImportError) as error:
        raise UnloadableExtension(name, str(error).replace(f"{path}: ", "")) from error


def _import_library(path: Path, request: Request, name: str) -> ModuleType:
    library = ctypes.PyDLL(str(path))
    # A PYBIND11_MODULE of the file's own may spell the name out.
    for spelling in (name, request.name):
        if bind := getattr(library, f"kerneljudge_bind_{spelling}", None):
            module = ModuleType(name)
            module.__file__ = str(path)
            bind(ctypes.py_object(module))
            return module
    # pybind11 keeps modules by their full name, so each library gets a package of its own.
    full_name = f"kerneljudge_{request.digest}.{name if hasattr(library, f'PyInit_{name}') else request.name}"
    loader = importlib.machinery.ExtensionFileLoader(full_name, str(path))
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(full_name, loader, origin=str(path)))
    loader.exec_module(module)
    return module

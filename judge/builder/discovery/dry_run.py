"""Runs in a sandbox with no GPU, and takes a submission as far as it goes, to learn what it wants compiled.

It only has to be right most of the time: a build that it misses is asked for by the player.
"""

import ast
import os
import re
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
import torch

from kerneljudge.judge.builder.discovery.findings import (
    FINDINGS_FILE,
    MAX_EXTENSIONS,
    TASK_FILE,
    BadSyntax,
    DryRun,
    Findings,
)
from kerneljudge.judge.runtime.calling import InputSource, call_model, model_arguments
from kerneljudge.judge.runtime.device_runtime import imitate_board
from kerneljudge.judge.runtime.loading.errors import BuildFailed
from kerneljudge.judge.runtime.loading.loader import python_files, read_manifest, run_main_file
from kerneljudge.judge.runtime.loading.manifest import SOURCE_FOLDER
from kerneljudge.judge.runtime.loading.request import Request
from kerneljudge.judge.runtime.models import build_model
from kerneljudge.judge.runtime.reference import apply_case, load_reference
from kerneljudge.judge.submission import Rejected

_BUILDER = re.compile(r"^(?!(tl|torch|json|np|pickle)\.load$).*(\b|_)load(_inline)?$")


def find_builds() -> None:
    explorer = _Explorer(Path.cwd())
    try:
        explorer.explore()
    finally:
        explorer.save()
    # Threads that the file started must not keep the process alive.
    os._exit(0)


class _Explorer:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.manifest = read_manifest(scratch)
        self.task = msgspec.msgpack.decode((scratch / TASK_FILE).read_bytes(), type=DryRun)
        self.findings = Findings()
        self.failed: str | None = None

    def explore(self) -> None:
        root = self.scratch / SOURCE_FOLDER
        trees = []
        for path in python_files(root):
            try:
                source = path.read_bytes()
                compile(source, path.name, "exec", dont_inherit=True)
                if b"cpp_extension" in source:
                    trees.append(ast.parse(source))
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                # Another file of a zip may never be imported.
                if path == root / self.manifest.main:
                    self.findings.bad_syntax = _bad_syntax(self.manifest.main, error)
                    return
        if not trees:
            return
        try:
            self._run({name for tree in trees for name in _functions_that_build(tree)})
        except BaseException as error:
            # Any other exception may come from the imitation of the board. If not, the player meets it too.
            if (_follows_rejection(error) and not self.findings.imported) or isinstance(error, BuildFailed):
                self.findings.fatal = self.failed

    def save(self) -> None:
        (self.scratch / FINDINGS_FILE).write_bytes(msgspec.json.encode(self.findings))

    def _run(self, building: set[str]) -> None:
        reference = load_reference(self.task.reference_file, self.task.reference_source)
        apply_case(reference, self.task.case)
        with imitate_board(self.manifest.device):
            model_class = run_main_file(self.scratch, self.manifest, reference, self._answer)
            self.findings.imported = True
            self.save()
            if building:
                call_without_data(model_class, reference, forward=building != {"__init__"})

    def _answer(self, request: Request, name: str) -> object:
        if refusal := self.manifest.outcomes.get(request.digest):
            self.failed = request.digest
            raise BuildFailed(refusal.verdict, refusal.text)
        encoded = request.encode()
        if encoded not in self.findings.requests and len(self.findings.requests) <= MAX_EXTENSIONS:
            self.findings.requests.append(encoded)
            # The process may be killed before it ends.
            self.save()
        return Unbuilt(name)


def call_without_data(model_class: type, reference: ModuleType, *, forward: bool) -> None:
    """The first operator on the meta device can take seconds, as torch then imports its compiler."""
    with torch.device("meta"), torch.no_grad():
        model = build_model(model_class, model_arguments(reference), 0, "meta", on_device=True)
        if forward:
            call_model(model, InputSource(reference, "meta").values())


class Unbuilt:
    """An extension whose functions hand back a tensor, so that the file goes on to its next build."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> Any:
        return lambda *values, **_: next((value for value in values if isinstance(value, torch.Tensor)), None)


def _follows_rejection(error: BaseException) -> bool:
    return isinstance(error, Rejected) or (error.__context__ is not None and _follows_rejection(error.__context__))


def _functions_that_build(tree: ast.Module) -> set[str]:
    return {
        getattr(function, "name", "lambda")
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef | ast.Lambda)
        for call in ast.walk(function)
        if isinstance(call, ast.Call) and _BUILDER.search(ast.unparse(call.func))
    }


def _bad_syntax(file: str, error: Exception) -> BadSyntax:
    if isinstance(error, SyntaxError):
        return BadSyntax(file=file, line=error.lineno or 0, message=str(error.msg)[:300])
    return BadSyntax(file=file, line=0, message=(str(error) or "too deeply nested")[:300])

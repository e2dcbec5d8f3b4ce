"""Stands in for `torch.utils.cpp_extension`: its two builders become requests, which the caller answers."""

import importlib
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import torch.utils

from kerneljudge.judge.languages.cuda import is_cuda
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.loading.errors import BuildFailed
from kerneljudge.judge.runtime.loading.flags import split_flags, take_include_paths
from kerneljudge.judge.runtime.loading.request import MODULE_NAME, Kind, Request
from kerneljudge.judge.runtime.loading.sources import SourceTree
from kerneljudge.judge.text import say

MODULE = "torch.utils.cpp_extension"

# Called with the request and the name that the file gave the extension.
Answer = Callable[[Request, str], object]
Strings = Sequence[str] | None


class _StandIn(ModuleType):
    """Importing the real module takes a second and starts the CUDA driver, so that waits until another name is used."""

    def __init__(self, answer: Answer, scratch: Path) -> None:
        super().__init__(MODULE)
        self._answer = answer
        self._scratch = scratch
        self._real: ModuleType | None = None

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return self._real_module().__all__
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._real_module(), name)

    def load_inline(
        self,
        name: str,
        cpp_sources: str | Sequence[str],
        cuda_sources: str | Strings = None,
        sycl_sources: object = None,
        functions: str | list[str] | dict[str, str] | None = None,
        extra_cflags: Strings = None,
        extra_cuda_cflags: Strings = None,
        extra_sycl_cflags: object = None,
        extra_ldflags: Strings = None,
        extra_include_paths: Strings = None,
        build_directory: object = None,
        verbose: bool = False,
        with_cuda: bool | None = None,
        with_sycl: object = None,
        is_python_module: bool = True,
        with_pytorch_error_handling: bool = True,
        keep_intermediates: bool = True,
        use_pch: bool = False,
        no_implicit_headers: bool = False,
    ) -> object:
        cpp = [] if no_implicit_headers else ["#include <torch/extension.h>"]
        cpp += _listed(cpp_sources) + _bindings(functions, with_pytorch_error_handling)
        tree = SourceTree(self._scratch)
        tree.add_text("main.cpp", "\n".join(cpp), build_directory)
        if cuda_sources:
            cuda = ["#include <torch/types.h>", "#include <cuda.h>", "#include <cuda_runtime.h>"]
            cuda = ([] if no_implicit_headers else cuda) + _listed(cuda_sources)
            tree.add_text("cuda.cu", "\n".join(cuda), build_directory)
        return self._build(
            name, tree, extra_cflags, extra_cuda_cflags, extra_ldflags, extra_include_paths, with_cuda, is_python_module
        )

    def load(
        self,
        name: str,
        sources: str | Sequence[str],
        extra_cflags: Strings = None,
        extra_cuda_cflags: Strings = None,
        extra_sycl_cflags: object = None,
        extra_ldflags: Strings = None,
        extra_include_paths: Strings = None,
        build_directory: object = None,
        verbose: bool = False,
        with_cuda: bool | None = None,
        with_sycl: object = None,
        is_python_module: bool = True,
        is_standalone: bool = False,
        keep_intermediates: bool = True,
    ) -> object:
        if is_standalone:
            raise BuildFailed(Verdict.COMPILE_ERROR, say("The judge builds no programs: remove is_standalone."))
        tree = SourceTree(self._scratch)
        for source in _listed(sources):
            tree.add_file(Path(source))
        return self._build(
            name, tree, extra_cflags, extra_cuda_cflags, extra_ldflags, extra_include_paths, with_cuda, is_python_module
        )

    def _build(
        self,
        name: str,
        tree: SourceTree,
        cflags: Strings,
        cuda_cflags: Strings,
        ldflags: Strings,
        include_paths: Strings,
        with_cuda: bool | None,
        is_python_module: bool,
    ) -> object:
        try:
            includes = [f"-I{os.fspath(path).strip()}" for path in include_paths or ()]
            host = take_include_paths(includes + split_flags(cflags or ()), self._scratch)
            device = take_include_paths(includes + split_flags(cuda_cflags or ()), self._scratch)
            tree.add_headers(host.private + device.private)
            registers_operators = any(b"TORCH_LIBRARY" in content for content in tree.files.values())
            request = Request(
                kind=Kind.PYTHON_MODULE if is_python_module else Kind.TORCH_LIBRARY,
                files=tree.files,
                sources=tuple(tree.sources),
                cflags=host.flags,
                cuda_cflags=device.flags,
                ldflags=tuple(flag for flag in split_flags(ldflags or ()) if str(self._scratch) not in flag),
                with_cuda=bool(with_cuda) or any(map(is_cuda, tree.sources)),
                # The name can be the namespace of those operators.
                name=name if registers_operators else MODULE_NAME,
            )
        except ValueError as error:
            text = say("The extension $name cannot be built: $reason.", name=name, reason=error)
            raise BuildFailed(Verdict.COMPILE_ERROR, text) from error
        return self._answer(request, name)

    def _real_module(self) -> ModuleType:
        if self._real is None:
            del sys.modules[MODULE]
            try:
                self._real = importlib.import_module(MODULE)
            finally:
                self.install()
        return self._real

    def install(self) -> None:
        sys.modules[MODULE] = self
        vars(torch.utils)["cpp_extension"] = self


def intercept_builds(answer: Answer, scratch: Path) -> None:
    _StandIn(answer, scratch).install()


def _listed(sources: str | Iterable[str]) -> list[str]:
    return [sources] if isinstance(sources, str) else list(sources)


def _bindings(functions: str | list[str] | Mapping[str, str] | None, wrapped: bool) -> list[str]:
    if functions is None:
        return []
    if not isinstance(functions, str | list | dict):
        raise ValueError(f"Expected 'functions' to be a list or dict, but was {type(functions)}")
    docs = functions if isinstance(functions, dict) else {name: name for name in _listed(functions)}
    target = "torch::wrap_pybind_function({})" if wrapped else "{}"
    lines = [f'm.def("{name}", {target.format(name)}, "{doc}");' for name, doc in docs.items()]
    return ["PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {", *lines, "}"]

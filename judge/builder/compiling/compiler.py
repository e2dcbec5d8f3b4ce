"""Compiles one request: with the thin header if it can, and else once with those real headers that it names."""

import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

import msgspec

from kerneljudge.judge.builder.compiling.cache import Cache, content_key
from kerneljudge.judge.builder.compiling.commands import (
    LIBRARY_FILE,
    OBJECT_FILE,
    STAND_IN_FOLDER,
    Commands,
    rare_collection,
)
from kerneljudge.judge.builder.compiling.steps import Step, Steps
from kerneljudge.judge.builder.compiling.symbols import missing_from_torch
from kerneljudge.judge.builder.messages.diagnostics import first_error
from kerneljudge.judge.builder.product import Extension, Headers
from kerneljudge.judge.builder.runner import Outcome, Runner, compilers_at_once
from kerneljudge.judge.builder.torch_headers.lean import full_may_differ, lean_may_stand_in, lean_tree
from kerneljudge.judge.builder.torch_headers.thin import thin_may_stand_in, thin_tree, torch_includes
from kerneljudge.judge.builder.torch_headers.typos import (
    PREPROCESSED_FILE,
    VOCABULARY_FILE,
    Vocabulary,
    is_typo,
    looks_like_typo,
    write_vocabulary,
)
from kerneljudge.judge.device import Device
from kerneljudge.judge.files import MIB
from kerneljudge.judge.languages.cuda import is_cuda
from kerneljudge.judge.runtime.loading.request import Request
from kerneljudge.judge.sandbox import Ending
from kerneljudge.judge.text import Text, say

# Choosing stand-ins means searching each source and its headers many times, in the controller, with no time limit.
_MAX_SEARCHED_BYTES = 4 * MIB
_COMPILER_HEAP_BYTES = 2048 * MIB
# What the first build reads of torch's headers takes seconds, and serves all. Builds that begin together wait for it.
_CHOOSING_STAND_INS, _READING_VOCABULARY = threading.Lock(), threading.Lock()

# A missing file, a bad flag, or a fault that shows only once all of the C++ has been understood.
_NOT_ABOUT_HEADERS = re.compile(
    r"fatal error: .*: No such file|^ptxas.{0,200}\b(error|fatal) +:|Assembler messages:$|^\w+ fatal|"
    r"^\S+: error: unrecognized command-line option",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Compiled:
    extension: Extension
    library: bytes | None = None
    # How the step that failed ended.
    ending: Ending | None = None


class _StandIns(Enum):
    """What goes before torch's headers on the include path."""

    THIN = auto()
    TRIMMED = auto()
    NONE = auto()


_FORCED = {Headers.THIN: _StandIns.THIN, Headers.LEAN: _StandIns.TRIMMED, Headers.FULL: _StandIns.NONE}


class Compiler:
    def __init__(
        self, runner: Runner, cache: Cache, request: Request, device: Device, progress: Callable[[Text], None]
    ) -> None:
        self._runner = runner
        self._cache = cache
        self._request = request
        self._progress = progress
        self._steps = Steps(runner, cache, request)
        self._commands = Commands(runner.toolchain, request, device)
        self._torch_include = runner.toolchain.torch_includes[0]
        # The sources that no other file includes.
        self._units = {name for name in request.sources if name.rpartition("/")[2] + '"' not in request.text}

    def compile(self, only: Headers | None = None) -> Compiled:
        for stand_ins in [_FORCED[only]] if only else self._candidates():
            compiled, final = self._compile_with(stand_ins)
            if final:
                break
        return compiled

    def _compile_with(self, stand_ins: _StandIns) -> tuple[Compiled, bool]:
        """With whether torch's own build would end in the same way."""
        if stand_ins is not _StandIns.THIN:
            self._progress(say("Compiling with torch's real headers, which can take a minute"))
        outcomes = self._attempt(stand_ins)
        failures = {source: outcome for source, outcome in outcomes.items() if not outcome.succeeded}
        standing = {source: failed for source, failed in failures.items() if self._stands(stand_ins, source, failed)}
        # Only errors that torch's own build would give are shown.
        shown = list((standing or failures or outcomes).values())
        log = "".join(outcome.log for outcome in shown)
        extension = Extension(
            request=self._request,
            headers=self._headers(stand_ins),
            cached=self._steps.all_cached,
            log=log,
            kernels=tuple(dict.fromkeys(re.findall(r"Compiling entry function '(\w+)'", log))),
        )
        if failures:
            return Compiled(extension, ending=shown[0].ending), bool(standing)
        compiled = self._with_symbols(extension, outcomes[LIBRARY_FILE].product or b"")
        # The real headers may define inline, or under another name, what the thin one takes from libtorch.
        would_not_load = stand_ins is _StandIns.THIN and missing_from_torch(
            self._steps, self._torch_include.parent, compiled.extension.imports
        )
        return compiled, not would_not_load

    def _candidates(self) -> Iterator[_StandIns]:
        text = self._request.text
        if len(text) * len(self._request.sources) <= _MAX_SEARCHED_BYTES:
            if thin_may_stand_in(self._torch_include, text):
                yield _StandIns.THIN
            yield _StandIns.TRIMMED
        yield _StandIns.NONE

    def _headers(self, stand_ins: _StandIns) -> Headers:
        if stand_ins is _StandIns.THIN:
            return Headers.THIN
        return (
            Headers.LEAN if stand_ins is _StandIns.TRIMMED and lean_may_stand_in(self._request.text) else Headers.FULL
        )

    def _attempt(self, stand_ins: _StandIns) -> dict[str, Outcome]:
        """The outcome for each source and, if they all compiled, for the library."""
        sources, thin = self._request.sources, stand_ins is _StandIns.THIN
        # Where sources take turns, the last could show that all the others were compiled in vain.
        parse_first = (
            thin and len(sources) > compilers_at_once() and torch_includes(self._torch_include, self._request.text)
        )
        for command in (*([self._commands.parse] if parse_first else []), self._commands.compile):
            outcomes = self._steps.run_until_failure(sources, partial(self._step, command, stand_ins))
            if not all(outcome.succeeded for outcome in outcomes.values()):
                return outcomes
        objects = {f"{index}.o": outcome.product or b"" for index, outcome in enumerate(outcomes.values())}
        link = Step(self._commands.link(list(objects), thin=thin), objects, LIBRARY_FILE)
        return outcomes | {LIBRARY_FILE: self._steps.run(link)}

    def _step(self, command: Callable[[str], list[str]], stand_ins: _StandIns, source: str) -> Step:
        # Without the other sources, so that an edit to a kernel leaves the key of its binding as it was.
        files = {name: text for name, text in self._request.files.items() if name == source or name not in self._units}
        text = b"\n".join(files.values()).decode("latin-1")
        tree = {}
        with _CHOOSING_STAND_INS:
            if stand_ins is _StandIns.THIN:
                tree = thin_tree(self._torch_include, text)
            elif stand_ins is _StandIns.TRIMMED:
                # A flag can define a macro as the name of an operator.
                tree = lean_tree("\n".join([text, *self._request.cflags, *self._request.cuda_cflags]))
        files |= {f"{STAND_IN_FOLDER}/{name}": content for name, content in tree.items()}
        argv = command(source)
        if stand_ins is not _StandIns.THIN:
            argv.append(rare_collection(source, min(_COMPILER_HEAP_BYTES, self._runner.limits.memory_bytes // 4)))
        return Step(argv, files, OBJECT_FILE)

    def _stands(self, stand_ins: _StandIns, source: str, failed: Outcome) -> bool:
        """Whether torch's own build would fail in the same way."""
        if stand_ins is _StandIns.NONE or source == LIBRARY_FILE or failed.ending.exceeded:
            return True
        includes = torch_includes(self._torch_include, self._request.text)
        if not includes or _NOT_ABOUT_HEADERS.search(failed.log):
            return True
        error = first_error(failed.log, self._request)
        if stand_ins is _StandIns.TRIMMED:
            return error is not None and not full_may_differ(error, self._request.text)
        if error is None or error.file is None or not looks_like_typo(error):
            return False
        with _READING_VOCABULARY:
            real = self._vocabulary(source, includes)
        return real is not None and is_typo(error, self._request.files[error.file].decode("latin-1"), real)

    def _vocabulary(self, source: str, includes: set[str]) -> Vocabulary | None:
        name = "headers.cu" if is_cuda(source) else "headers.cpp"
        probe = "".join(f"#include <{header}>\n" for header in sorted(includes)).encode()
        # No flag of the contestant's, because what comes out serves everyone.
        neutral = replace(self._commands, request=replace(self._request, cflags=(), cuda_cflags=()))
        argv = [*neutral.compiler(name), "-E", "-Xcompiler=-dD" if is_cuda(source) else "-dD", name, "-o", "words"]
        key = content_key(self._runner.toolchain.fingerprint, argv, probe)
        if (vocabulary := self._cache.get(key, Vocabulary)) is None:
            outcome = self._runner.command(argv, {name: probe}, "words")
            if not outcome.succeeded or not outcome.product:
                return None
            # In a process of its own, or every thread of this one would stand still meanwhile.
            entry = f"{write_vocabulary.__module__}:{write_vocabulary.__name__}"
            outcome = self._runner.function(entry, {PREPROCESSED_FILE: outcome.product}, VOCABULARY_FILE)
            if not outcome.succeeded or not outcome.product:
                return None
            vocabulary = msgspec.msgpack.decode(outcome.product, type=Vocabulary)
            self._cache.put(key, vocabulary)
        return vocabulary

    def _with_symbols(self, extension: Extension, library: bytes) -> Compiled:
        argv = ["sh", "-c", "readelf -Wd --dyn-syms library > symbols"]
        symbols = self._steps.run(Step(argv, {"library": library}, "symbols"))
        listing = (symbols.product or b"").decode("latin-1")
        extension = replace(
            extension,
            libraries=tuple(re.findall(r"\(NEEDED\).*\[(.+)\]", listing)),
            imports=tuple(re.findall(r" UND (\w+)", listing)),
        )
        return Compiled(extension, library) if symbols.succeeded else Compiled(extension, ending=symbols.ending)

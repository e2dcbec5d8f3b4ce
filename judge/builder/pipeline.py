"""One submission's way from its bytes to a `Build`."""

import codecs
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

import msgspec

from kerneljudge.judge.builder.compiling.cache import Cache, content_key
from kerneljudge.judge.builder.compiling.compiler import Compiled, Compiler
from kerneljudge.judge.builder.compiling.plain_files import plain_request
from kerneljudge.judge.builder.compiling.steps import Steps
from kerneljudge.judge.builder.compiling.target import target_of
from kerneljudge.judge.builder.discovery.findings import FINDINGS_FILE, MAX_EXTENSIONS, TASK_FILE, DryRun, Findings
from kerneljudge.judge.builder.kernel_caches import read_caches
from kerneljudge.judge.builder.messages import refusals
from kerneljudge.judge.builder.messages.diagnostics import MAX_DIAGNOSTICS, SourceMap
from kerneljudge.judge.builder.messages.paste_errors import paste_error_in
from kerneljudge.judge.builder.product import REBUILD_FOR, Build, Extension, Headers
from kerneljudge.judge.builder.runner import Runner
from kerneljudge.judge.conventions import convention_of, main_file
from kerneljudge.judge.device import Device
from kerneljudge.judge.files import MIB
from kerneljudge.judge.languages import installed_languages, is_compiled, languages_in
from kerneljudge.judge.problem.model import Case, Problem
from kerneljudge.judge.result import Diagnostic, Result, Verdict
from kerneljudge.judge.runtime.loading.manifest import (
    MANIFEST_FILE,
    SOURCE_FOLDER,
    SUPPORT_FILE,
    BuildManifest,
    Refusal,
    library_file,
)
from kerneljudge.judge.runtime.loading.request import MAX_SOURCES, Request
from kerneljudge.judge.sandbox import Limit
from kerneljudge.judge.submission import Rejected, Submission, SubmissionError
from kerneljudge.judge.text import Text, say

_DRY_RUN = "kerneljudge.judge.builder.discovery.dry_run:find_builds"
_AHEAD = "kerneljudge.judge.builder.discovery.ahead:compile_ahead"
_USUAL_REFERENCE_NAMES = ("reference", "model", "original_model")
_MAX_LOG = 64 * 1024
_MAX_REBUILDS = 3
# What `ptxas -v` says of every kernel, unless it spills.
_ROUTINE_LINE = re.compile(
    r"^ptxas info +: (?!.*Performance Loss|Function properties.*\n.* [1-9]\d* bytes spill).*\n"
    r"|^ +\d+ bytes stack frame, 0 bytes spill.*\n",
    re.MULTILINE,
)


class _Refused(Exception):
    def __init__(self, refusal: Refusal | Rejected) -> None:
        self.refusal = refusal


class Pipeline:
    def __init__(
        self,
        runner: Runner,
        cache: Cache,
        problem: Problem,
        device: Device,
        progress: Callable[[Text], None],
        headers: Headers | None,
    ) -> None:
        self._runner = runner
        self._cache = cache
        self._problem = problem
        self._device = device
        self._progress = progress
        self._headers = headers
        self._sources: dict[str, bytes] = {}
        self._main = ""
        self._compiled: dict[str, Compiled] = {}
        self._diagnostics: list[Diagnostic] = []
        self._log = ""
        self._support: dict[str, bytes] = {}
        self._kernels: dict[str, bytes] = {}
        self._entrant = ""

    def run(self, submission: Submission, late_requests: Sequence[str]) -> Build:
        start, self._entrant = time.monotonic(), submission.entrant
        refusal: Refusal | Rejected | None = None
        try:
            late_requests = self._without_rebuilds(late_requests)
            self._sources = submission.files()
            self._main = main_file(self._sources)
            if self._sources[self._main].startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise _Refused(refusals.not_utf8(self._main))
            if is_compiled(self._main):
                self._build_plain()
            else:
                self._build_python(late_requests)
                self._compile_ahead()
        except SubmissionError as error:
            refusal = Refusal(Verdict.COMPILE_ERROR, error.text)
        except _Refused as refused:
            refusal = self._as_paste_error(refused.refusal)
        build = Build(
            files={} if refusal else self._sources_and_manifest() | self._libraries() | self._support | self._kernels,
            extensions=tuple(compiled.extension for compiled in self._compiled.values()),
            notes=self._notes(survived=not refusal),
            diagnostics=tuple(self._diagnostics[:MAX_DIAGNOSTICS]),
            log=self._log[:_MAX_LOG],
            seconds=time.monotonic() - start,
            abi=self._runner.toolchain.abi,
            hit_a_limit=bool(refusal and refusal.verdict is Verdict.TIME_LIMIT)
            or any(
                each.ending and each.ending.exceeded in (Limit.TIME, Limit.MEMORY) for each in self._compiled.values()
            ),
        )
        if not refusal:
            return build
        facts = {"notes": build.notes, "diagnostics": build.diagnostics, "log": build.log}
        return replace(build, failure=Result.of(refusal.verdict, refusal.text, build_seconds=build.seconds, **facts))

    def _without_rebuilds(self, requests: Sequence[str]) -> list[str]:
        """While workers are being upgraded, another try may suit the next runner. Soon the judge gives up."""
        wanted, own = requests[-1] if requests else "", self._runner.toolchain.abi
        if len(requests) >= _MAX_REBUILDS and wanted.startswith(REBUILD_FOR) and wanted != REBUILD_FOR + own:
            raise _Refused(refusals.other_abi(builder=own, runner=wanted.removeprefix(REBUILD_FOR)))
        return [request for request in requests if not request.startswith(REBUILD_FOR)]

    def _as_paste_error(self, refusal: Refusal | Rejected) -> Refusal | Rejected:
        """A Python file that got as far as a build is no paste error, whatever its strings hold."""
        if refusal.verdict is not Verdict.COMPILE_ERROR or (self._compiled and not is_compiled(self._main)):
            return refusal
        paste_error = paste_error_in(self._main, self._sources[self._main])
        return Refusal(Verdict.COMPILE_ERROR, paste_error) if paste_error else refusal

    def _build_plain(self) -> None:
        try:
            request = plain_request(self._problem, self._sources, self._main)
        except ValueError as error:
            raise _unfit(error) from error
        if self._device.platform.is_gpu and not request.with_cuda:
            text = say("A .cpp file runs on the cpu board. Judge it there, or send a .cu file.")
            raise _Refused(Refusal(Verdict.COMPILE_ERROR, text))
        self._compile_all([request])
        self._raise_refusal(request.digest)

    def _build_python(self, late_requests: Sequence[str]) -> None:
        """After a failed build the file is run again, with that build raising: it may catch it and try another."""
        while True:
            findings = self._find()
            if findings.fatal:
                self._raise_refusal(findings.fatal)
            if not self._compile_all(_decode([*findings.requests, *late_requests])):
                return

    def _compile_ahead(self) -> None:
        languages = [each for each in languages_in(self._sources) if each.compile_only and not each.is_missing]
        if not (languages and self._device.capability) or self._device.platform.emulates:
            return
        files, entrant = self._dry_run_files(), self._entrant
        # Contestant code wrote them, so they are for this entrant alone.
        key = content_key(entrant, files, self._runner.toolchain.fingerprint, installed_languages(gpu=True))
        if (kernels := self._cache.get(key, dict[str, bytes])) is None:
            self._progress(say("Compiling kernels for the GPU"))
            kernels = self._runner.collect(_AHEAD, files, partial(read_caches, languages=languages))
            if kernels:
                self._cache.put(key, kernels)
        self._kernels = kernels

    def _dry_run_files(self) -> dict[str, bytes]:
        problem = self._problem
        first, *others = [case for case in problem.cases[self._device.kind] if not case.hidden] or [Case()]
        task = DryRun(
            reference_file=problem.reference,
            reference_source=problem.files[problem.reference],
            case=first,
            further_cases=tuple(others),
        )
        return self._sources_and_manifest() | {TASK_FILE: msgspec.msgpack.encode(task)}

    def _find(self) -> Findings:
        outcome = self._runner.function(_DRY_RUN, self._dry_run_files(), FINDINGS_FILE)
        try:
            findings = msgspec.json.decode(outcome.product or b"{}", type=Findings)
        except (msgspec.DecodeError, ValueError, RecursionError):
            findings = Findings()
        if found := findings.bad_syntax:
            self._diagnostics.append(
                Diagnostic(severity="error", message=found.message, file=self._main, line=found.line or None)
            )
            raise _Refused(refusals.bad_syntax(found))
        if outcome.ending.exceeded is Limit.TIME and not findings.imported:
            self._log += outcome.log
            raise _Refused(refusals.endless_import(self._main, self._runner.limits))
        convention = convention_of(self._main, self._sources, self._problem.function)
        if not any(convention.entry.encode() in content for content in self._sources.values()):
            raise _Refused(Refusal(Verdict.COMPILE_ERROR, convention.missing(self._main)))
        return findings

    def _compile_all(self, requests: Sequence[Request]) -> bool:
        """Compile those that are new, and say whether one of them failed."""
        new = {request.digest: request for request in requests if request.digest not in self._compiled}
        every = [*(compiled.extension.request for compiled in self._compiled.values()), *new.values()]
        if len(every) > MAX_EXTENSIONS or sum(len(request.sources) for request in every) > MAX_SOURCES:
            text = say(
                "A submission may build at most $extensions extensions, from $sources source files in all.",
                extensions=MAX_EXTENSIONS,
                sources=MAX_SOURCES,
            )
            raise _Refused(Refusal(Verdict.COMPILE_ERROR, text))
        if not new:
            return False
        self._progress(say("Compiling"))
        with ThreadPoolExecutor(len(new) + 1) as pool:
            try:
                support = pool.submit(self._build_support, list(new.values()))
                results = list(pool.map(self._compile, new.values()))
                support.result()
            except BaseException:
                self._runner.cancel()
                raise
        for digest, result in zip(new, results, strict=True):
            compiled = self._compiled[digest] = self._explain(result)
            # No fallback is ranked on a judge that lacks a compiler, and none is looked for once the time is up.
            lacks_compiler = compiled.extension.refusal and compiled.extension.refusal.verdict is Verdict.JUDGE_ERROR
            if lacks_compiler or (compiled.ending and compiled.ending.exceeded is Limit.TIME):
                self._raise_refusal(digest)
        if sum(map(len, self._libraries().values())) > (limit := self._runner.limits.library_bytes):
            text = say("The compiled libraries are larger than $limit MiB in all.", limit=limit // MIB)
            raise _Refused(Refusal(Verdict.COMPILE_ERROR, text))
        return any(compiled.library is None for compiled in results)

    def _build_support(self, requests: Sequence[Request]) -> None:
        request = next((request for request in requests if request.with_cuda), None)
        if not (request and (step := target_of(self._device).support(self._runner.toolchain))):
            return
        outcome = Steps(self._runner, self._cache, request).run(step)
        if not (outcome.succeeded and outcome.product):
            self._log += outcome.log
            raise _Refused(Refusal(Verdict.JUDGE_ERROR, say("The judge could not compile a library of its own.")))
        self._support = {SUPPORT_FILE: outcome.product}

    def _compile(self, request: Request) -> Compiled:
        if refusal := refusals.cannot_compile(request, self._device, self._runner.toolchain):
            return Compiled(Extension(request=request, refusal=refusal))
        return Compiler(self._runner, self._cache, request, self._device, self._progress).compile(self._headers)

    def _explain(self, compiled: Compiled) -> Compiled:
        extension = compiled.extension
        diagnostics = []
        if log := _ROUTINE_LINE.sub("", extension.log):
            source_map = SourceMap(extension.request, self._sources)
            diagnostics = source_map.diagnostics(log)
            self._log += source_map.rewrite(log)
        self._diagnostics += diagnostics
        if compiled.ending is None:
            return compiled
        toolchain = self._runner.toolchain
        refusal = (
            target_of(self._device).own_failure(diagnostics)
            or refusals.missing_python_headers(extension.log, toolchain)
            or refusals.missing_cutlass(extension.log)
            or refusals.missing_cuda_headers(extension.request, extension.log, toolchain)
            or refusals.failed_compile(
                extension.request, compiled.ending, diagnostics, self._runner.limits, extension.log
            )
        )
        return replace(compiled, extension=replace(extension, refusal=refusal))

    def _raise_refusal(self, digest: str) -> None:
        if digest in self._compiled and (refusal := self._compiled[digest].extension.refusal):
            raise _Refused(refusal)

    def _notes(self, *, survived: bool) -> tuple[Text, ...]:
        notes = []
        for extension in (compiled.extension for compiled in self._compiled.values()):
            if extension.refusal and survived:
                notes.append(
                    say("A build failed, and the file went on without it: $reason", reason=extension.refusal.text)
                )
            notes += target_of(self._device).notes(extension.request)
            if "wgmma.mma_async instructions are serialized" in extension.log:
                notes.append(
                    say(
                        "ptxas made the wgmma instructions wait for each other, which is slow. With CUTLASS, the usual "
                        "cause is its assertions: add the flag -DNDEBUG."
                    )
                )
        return tuple({str(note): note for note in notes}.values())

    def _sources_and_manifest(self) -> dict[str, bytes]:
        convention = convention_of(self._main, self._sources, self._problem.function)
        names = (PurePosixPath(self._problem.reference).stem, self._problem.slug, *_USUAL_REFERENCE_NAMES)
        manifest = BuildManifest(
            main=self._main,
            device=self._device,
            reference_names=(*names, *convention.modules),
            entry=self._problem.entry,
            convention=convention.name,
            outcomes={digest: compiled.extension.refusal for digest, compiled in self._compiled.items()},
        )
        sources = {f"{SOURCE_FOLDER}/{name}": content for name, content in self._sources.items()}
        return sources | {MANIFEST_FILE: msgspec.json.encode(manifest)}

    def _libraries(self) -> dict[str, bytes]:
        return {library_file(digest): built.library for digest, built in self._compiled.items() if built.library}


def _decode(encoded: Sequence[str]) -> list[Request]:
    try:
        return [Request.decode(request) for request in encoded]
    except ValueError as error:
        raise _unfit(error) from error


def _unfit(error: ValueError) -> _Refused:
    return _Refused(Refusal(Verdict.COMPILE_ERROR, say("The judge cannot build this: $reason.", reason=error)))

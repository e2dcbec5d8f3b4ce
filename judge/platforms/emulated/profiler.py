"""Puts the emulator's findings into a result, at the contestant's own lines."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from kerneljudge.judge.builder.messages.diagnostics import SourceLine, SourceMap
from kerneljudge.judge.platforms.emulated.findings import (
    CAUSES,
    FAULTS,
    HINTS,
    UNCERTAINTIES,
    Finding,
    at_line,
    read_findings,
    without_findings,
)
from kerneljudge.judge.profiling import origins
from kerneljudge.judge.profiling.messages import CaseTrace
from kerneljudge.judge.profiling.profiler import Profiler
from kerneljudge.judge.result import Diagnostic, Result, Verdict
from kerneljudge.judge.runtime.loading.manifest import SOURCE_FOLDER
from kerneljudge.judge.runtime.loading.request import Kind
from kerneljudge.judge.text import Text, say

_ON_A_GPU = {
    "cublas": r"aten::(_int_|_scaled_|add|b|badd|addb)?mm$|aten::(mv|addmv|v?dot)$",
    "cudnn": r"aten::convolution",
}
# How torch says that it has no GPU, in its CPU build and in its CUDA build.
_NEEDS_A_GPU = re.compile(
    r"without ATen_cuda|not compiled with CUDA|support for cuda devices|'CUDA' backend|torch\.cuda\.\w+ not available"
    r"|NVTX functions not installed|No CUDA GPUs|no NVIDIA driver|CUDA driver version"
)
_FRAME = re.compile(r"\|([^|]+):(\d{1,9})")


class EmulatedProfiler(Profiler):
    def can_see(self, library: str) -> bool:
        """Only through torch: a direct call does not compile here."""
        is_plain = any(each.request.kind is Kind.PLAIN for each in self._reruns.build.extensions)
        return library in _ON_A_GPU and not is_plain

    def libraries_used(self, trace: CaseTrace, wanted: set[str]) -> set[str]:
        """Those that torch would use on a GPU for the same operators."""
        return origins.named(_ON_A_GPU, trace.operators)

    def review(self, result: Result) -> Result:
        public = read_findings(result.log)
        hidden = [finding for case in result.cases for finding in read_findings(case.log)]
        cases = tuple(replace(case, log=without_findings(case.log)) for case in result.cases)
        result = replace(result, log=without_findings(result.log), cases=cases)
        if result.verdict is Verdict.ACCEPTED:
            problem, device = self._reruns.problem, self._reruns.device
            if problem.cases_on(device) != problem.cases[device.kind]:
                left_out = say("Some cases are too large for the emulator, and were left out.")
                result = replace(result, notes=(*result.notes, left_out))
            return self._noted(result, _of_kinds(public, CAUSES))
        findings = [*public, *hidden]
        if result.verdict is Verdict.TIME_LIMIT:
            text = say("The emulator is thousands of times slower than a GPU. If all loops end, try smaller sizes.")
            return result.overruled(result.verdict, *result.explanation, text)
        if result.verdict is Verdict.RUNTIME_ERROR and (faults := _of_kinds(findings, FAULTS)):
            # A store past a local array spoils the thread's stack, and the crash comes later.
            if faults[0].kind in ("crash", "stray") and (spoilers := _of_kinds(findings, ["outside_array"])):
                return self._decided(result, Verdict.RUNTIME_ERROR, spoilers[0], keep=False)
            fault = self._unless_foreign(faults[0])
            return self._decided(result, FAULTS[fault.kind], fault, keep=False)
        said = " ".join([result.message, *(str(text) for case in result.cases[-1:] for text in case.explanation)])
        if result.verdict is Verdict.RUNTIME_ERROR and _NEEDS_A_GPU.search(said):
            place = "".join(f"|{each.file}:{each.line}" for each in result.diagnostics[:1])
            lack = Finding({"kind": "lack", "feature": "this use of torch.cuda", "place": place, "other": ""})
            return self._decided(replace(result, diagnostics=()), Verdict.JUDGE_ERROR, lack, keep=False)
        if result.verdict not in (Verdict.WRONG_ANSWER, Verdict.RUNTIME_ERROR):
            return result
        if causes := _of_kinds(findings, CAUSES):
            return self._decided(result, result.verdict, causes[0], keep=True)
        if result.verdict is not Verdict.WRONG_ANSWER:
            return result
        if uncertainties := _of_kinds(findings, UNCERTAINTIES):
            return self._decided(result, Verdict.JUDGE_ERROR, uncertainties[0], keep=False)
        return self._noted(result, _of_kinds(public, HINTS))

    def _unless_foreign(self, fault: Finding) -> Finding:
        """C++ that sends a host array to the GPU as a tensor gets no copy here, since both are on the processor."""
        if fault.kind == "stray" and any("from_blob" in each.request.text for each in self._reruns.build.extensions):
            return Finding({"kind": "foreign_memory", "place": fault.fields["place"], "other": ""})
        return fault

    def _decided(self, result: Result, verdict: Verdict, finding: Finding, *, keep: bool) -> Result:
        text, diagnostic = self._describe(finding, "error")
        failed = result.cases[-1] if result.cases else None
        if failed:
            own = (*failed.explanation, text) if keep else (text,)
            mismatch = failed.mismatch if keep else None
            failed = replace(failed, verdict=verdict, explanation=own, mismatch=mismatch)
            result = replace(result, cases=(*result.cases[:-1], failed))
        if not keep:
            result = replace(result, max_abs_error=None, mean_abs_error=None)
        if failed and failed.hidden:
            undecided = say("The emulator cannot judge the hidden case $name. Use a GPU.", name=failed.name)
            return result.overruled(verdict, *((undecided,) if verdict is Verdict.JUDGE_ERROR else result.explanation))
        before = result.explanation if keep else ()
        if failed and not keep and verdict in (Verdict.WRONG_ANSWER, Verdict.RUNTIME_ERROR):
            before = (say("It failed in the case $name.", name=failed.name),)
        return replace(result, diagnostics=(diagnostic, *result.diagnostics)).overruled(verdict, *before, text)

    def _noted(self, result: Result, findings: Iterable[Finding]) -> Result:
        for finding in findings:
            text, diagnostic = self._describe(finding, "warning")
            result = replace(result, notes=(*result.notes, text), diagnostics=(*result.diagnostics, diagnostic))
        return result

    def _describe(self, finding: Finding, severity: str) -> tuple[Text, Diagnostic]:
        place, other = self._locate(finding.fields["place"]), self._locate(finding.fields["other"])
        text = finding.describe(other.line if other else None)
        file, line = (place.file, place.line) if place else (None, None)
        return at_line(text, file, line), Diagnostic(severity=severity, message=str(text), file=file, line=line)

    def _locate(self, place: str) -> SourceLine | None:
        """A place is a library's file, or nothing for Python, and then its lines from the innermost outwards."""
        build, folder = self._reruns.build, f"{SOURCE_FOLDER}/"
        sources = {name.removeprefix(folder): text for name, text in build.files.items() if name.startswith(folder)}
        request = next((each.request for each in build.extensions if place.startswith(each.request.digest)), None)
        for file, line in _FRAME.findall(place):
            if not request and file in sources:
                return SourceLine(file, int(line))
            if request and posixpath.normpath(file) in request.files:
                return SourceMap(request, sources).locate(file, int(line))
        return None


def _of_kinds(findings: Sequence[Finding], kinds: Iterable[str]) -> list[Finding]:
    """One of each kind, in the order of the kinds."""
    by_kind = {finding.kind: finding for finding in findings}
    return [by_kind[kind] for kind in kinds if kind in by_kind]

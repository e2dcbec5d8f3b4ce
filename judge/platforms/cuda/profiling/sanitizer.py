"""After an illegal access: the line that made it, from compute-sanitizer."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from kerneljudge.judge.builder import Build
from kerneljudge.judge.builder.messages.diagnostics import SourceLine, SourceMap
from kerneljudge.judge.platforms.cuda.profiling.tools import find_tool, homes_of
from kerneljudge.judge.profiling.reruns import Reruns
from kerneljudge.judge.result import Diagnostic, Result, Verdict
from kerneljudge.judge.runtime.loading.manifest import SOURCE_FOLDER
from kerneljudge.judge.text import Text, say

_OPTIONS = (
    *("--tool", "memcheck", "--print-limit", "1", "--demangle", "no", "--show-backtrace", "device"),
    *("--report-api-errors", "no", "--target-processes", "application-only"),
    *("--kernel-name-exclude", "kernel_substring=at6native"),
)
# Otherwise torch cuts tensors out of large allocations, inside which every address is legal.
_SEPARATE_TENSORS = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
_CALLS = 2
_REPORT_LINES = 40
_PREFIX = "========= "
# It would go on to count the same fault in every other thread, which can take minutes.
_END_OF_REPORT = f"\n{_PREFIX}\n".encode()
_FRAME = re.compile(r"(?:at|Device Frame:) ?(?P<symbol>\w*)\S* in (?P<file>.+):(?P<line>\d{1,9})$")
_THREAD = re.compile(r"by thread (\([\d,]+\)) in block (\([\d,]+\))")


@dataclass(frozen=True)
class Fault:
    # In the sanitizer's words, such as "Invalid __global__ write of size 4 bytes".
    what: str
    # The kernel and its callees, then the places from the innermost outwards.
    symbols: tuple[str, ...]
    places: tuple[SourceLine, ...]
    report: str


def with_faulty_line(result: Result, reruns: Reruns) -> Result:
    """The message of a hidden case never says how it failed, so only public cases get here."""
    if result.verdict is not Verdict.RUNTIME_ERROR or "illegal memory access" not in result.message:
        return result
    failed = result.cases[-1].name if result.cases else None
    public = [case for case in reruns.problem.cases[reruns.device.kind] if not case.hidden]
    case = next((case for case in public if failed in (None, case.name)), None)
    if not case:
        return result
    if not (sanitizer := find_tool("compute-sanitizer")):
        return _noted(result, say("compute-sanitizer would name the line, but it is not installed on this judge."))
    if not reruns.can_run_tools:
        text = say("compute-sanitizer would name the line, but it needs namespaces or KERNELJUDGE_OWN_CONTAINER.")
        return _noted(result, text)
    reruns.progress(say("Looking for the line with compute-sanitizer"))
    log = reruns.under_tool(sanitizer, _OPTIONS, case, _CALLS, _SEPARATE_TENSORS, _END_OF_REPORT, homes_of(sanitizer))
    fault = parse_fault(log)
    if not fault:
        return _noted(result, say("compute-sanitizer did not meet the illegal access when it ran the case again."))
    return explained(result, fault, reruns.build)


def parse_fault(log: str) -> Fault | None:
    lines = [line.removeprefix(_PREFIX)[:500] for line in log.splitlines()[:10_000]]
    first = next((index for index, line in enumerate(lines[1:]) if line.startswith("    at ")), None)
    if first is None:
        return None
    report = lines[first : first + _REPORT_LINES]
    report = report[: next((index for index, line in enumerate(report) if not line.strip("= ")), None)]
    if not report:
        return None
    frames = [found for line in report if (found := _FRAME.match(line.strip()))]
    thread = _THREAD.search("\n".join(report))
    return Fault(
        what=f"{report[0]} {thread[0]}" if thread else report[0],
        symbols=tuple(frame["symbol"] for frame in frames),
        places=tuple(SourceLine(frame["file"], int(frame["line"])) for frame in frames),
        report="\n".join(report),
    )


def explained(result: Result, fault: Fault, build: Build) -> Result:
    place = _locate(fault, build)
    if place:
        text = say(
            "compute-sanitizer found it at line $line of $file: $fault.",
            line=place.line,
            file=place.file,
            fault=fault.what,
        )
    else:
        text = say("compute-sanitizer found it, but at no line of the submission: $fault.", fault=fault.what)
    diagnostic = Diagnostic(
        severity="error", message=fault.what, file=place.file if place else None, line=place.line if place else None
    )
    return replace(
        result,
        message=f"{result.message} {text}",
        explanation=(*result.explanation, text),
        diagnostics=(diagnostic, *result.diagnostics),
        log=f"{result.log}compute-sanitizer: {fault.report}\n",
    )


def _locate(fault: Fault, build: Build) -> SourceLine | None:
    """Every `load_inline` calls its source cuda.cu, so the kernel's name decides between extensions."""
    folder = f"{SOURCE_FOLDER}/"
    sources = {name.removeprefix(folder): content for name, content in build.files.items() if name.startswith(folder)}
    extensions = [each for each in build.extensions if set(fault.symbols) & set(each.kernels)] or build.extensions
    for place in fault.places:
        name = PurePosixPath(place.file).name
        for request in (extension.request for extension in extensions):
            for file in (file for file in request.files if PurePosixPath(file).name == name):
                if found := SourceMap(request, sources).locate(file, place.line):
                    return found
        # Triton's lines are those of the Python file itself.
        for file in (file for file in sources if PurePosixPath(file).name == name):
            return SourceLine(file, place.line)
    return None


def _noted(result: Result, text: Text) -> Result:
    return replace(result, notes=(*result.notes, text))

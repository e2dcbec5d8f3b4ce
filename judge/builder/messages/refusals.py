"""What a contestant is told when a file cannot be built."""

import re
from collections.abc import Sequence
from dataclasses import replace

from kerneljudge.judge.builder.compiling.target import target_of
from kerneljudge.judge.builder.discovery.findings import BadSyntax
from kerneljudge.judge.builder.messages.diagnostics import first_error
from kerneljudge.judge.builder.messages.paste_errors import lookalike_at
from kerneljudge.judge.builder.runner import BuildLimits
from kerneljudge.judge.builder.toolchain import Toolchain
from kerneljudge.judge.device import Device
from kerneljudge.judge.files import MIB, lookalike_in
from kerneljudge.judge.languages import not_installed
from kerneljudge.judge.languages.cutlass import CUTLASS
from kerneljudge.judge.result import Diagnostic, Verdict
from kerneljudge.judge.runtime.loading.manifest import Refusal
from kerneljudge.judge.runtime.loading.request import Kind, Request
from kerneljudge.judge.sandbox import Ending, Limit
from kerneljudge.judge.text import Text, say


def cannot_compile(request: Request, device: Device, toolchain: Toolchain) -> Refusal | None:
    if request.with_cuda and (refusal := target_of(device).refusal(toolchain)):
        return refusal
    if toolchain.cxx is None or toolchain.torch is None:
        return Refusal(Verdict.JUDGE_ERROR, say("This judge cannot compile: install g++ and torch on its builder."))
    return None


def missing_python_headers(log: str, toolchain: Toolchain) -> Refusal | None:
    if "Python.h: No such file" not in log or (toolchain.python_include / "Python.h").is_file():
        return None
    text = say(
        "This file needs torch's real headers, and they need Python.h, which this judge lacks. "
        "Install python3-dev (Debian, Ubuntu) or python3-devel (Fedora, RHEL) on its builder."
    )
    return Refusal(Verdict.JUDGE_ERROR, text)


def missing_cuda_headers(request: Request, log: str, toolchain: Toolchain) -> Refusal | None:
    """Torch's CPU build has the headers of its CUDA part, less one that they all include."""
    header = "c10/cuda/impl/cuda_cmake_macros.h"
    if not request.with_cuda or f"{header}: No such file" not in log or (toolchain.torch_includes[0] / header).exists():
        return None
    text = say(
        "This file needs torch's CUDA headers, and this judge's builder has torch $version, which lacks them. "
        "Install the same torch on the builder as on the runners.",
        version=toolchain.torch_version,
    )
    return Refusal(Verdict.JUDGE_ERROR, text)


def missing_cutlass(log: str) -> Refusal | None:
    if re.search(r"error: (cutlass|cute)/\S+: No such file", log) and CUTLASS.is_missing:
        return Refusal(Verdict.COMPILE_ERROR, not_installed(CUTLASS))
    return None


def other_abi(*, builder: str, runner: str) -> Refusal:
    text = say(
        "This judge builds with $builder, and runs with $runner. Install the same on its builders and its runners.",
        builder=builder,
        runner=runner[:200],
    )
    return Refusal(Verdict.JUDGE_ERROR, text)


def failed_compile(
    request: Request, ending: Ending, diagnostics: Sequence[Diagnostic], limits: BuildLimits, log: str = ""
) -> Refusal:
    error = next((diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"), None)
    if ending.exceeded and not (ending.exceeded is Limit.OUTPUT and error):
        limits = replace(limits, memory_bytes=ending.spared_bytes or limits.memory_bytes)
        return Refusal(Verdict.COMPILE_ERROR, _compiler_limit(ending.exceeded, limits))
    if error:
        return Refusal(Verdict.COMPILE_ERROR, _compiler_error(request, error, log))
    if ending.exit_code == 0:
        text = say("The compiler made no library, or one above $limit MiB.", limit=limits.library_bytes // MIB)
        return Refusal(Verdict.COMPILE_ERROR, text)
    return Refusal(Verdict.COMPILE_ERROR, say("The compiler failed. Its output is in the log."))


def not_utf8(file: str) -> Refusal:
    return Refusal(Verdict.COMPILE_ERROR, say("$file is not UTF-8 text. Save it as UTF-8.", file=file))


def bad_syntax(found: BadSyntax) -> Refusal:
    if re.search(r"(?i)utf-8|unicode error.*decode", found.message):
        return not_utf8(found.file)
    if found.line:
        # Python gives only the number of a sign that it cannot print.
        signs = "".join(chr(int(number, 16)) for number in re.findall(r"U\+([0-9A-F]{4})\b", found.message))
        reason = lookalike_in(signs) or found.message
        text = say("$file, line $line: syntax error: $reason.", file=found.file, line=found.line, reason=reason)
    else:
        text = say("Python cannot read $file: $reason.", file=found.file, reason=found.message)
    return Refusal(Verdict.COMPILE_ERROR, text)


def endless_import(file: str, limits: BuildLimits) -> Refusal:
    text = say(
        "Importing $file did not end within $seconds s. Move tests and benchmarks under `if __name__ == '__main__':`.",
        file=file,
        seconds=f"{limits.import_seconds:g}",
    )
    return Refusal(Verdict.TIME_LIMIT, text)


def _compiler_limit(limit: Limit, limits: BuildLimits) -> Text:
    match limit:
        case Limit.TIME:
            return say(
                "The build did not end within $seconds s. Instantiate fewer templates, or unroll less.",
                seconds=f"{limits.seconds:g}",
            )
        case Limit.MEMORY:
            return say(
                "The compiler needed more than $limit MiB of memory. Instantiate fewer templates, or unroll less.",
                limit=limits.memory_bytes // MIB,
            )
        case Limit.OUTPUT:
            return say(
                "The compiler wrote more than $limit MiB of messages. Mend the warnings at the start of the log.",
                limit=limits.output_bytes // MIB,
            )
        case Limit.DISK:
            return say("The compiler wrote more than $limit MiB of files.", limit=limits.disk_bytes // MIB)
        case _:
            return say("The compiler started too many processes.")


def _compiler_error(request: Request, error: Diagnostic, log: str) -> Text:
    if error.line and (first := first_error(log, request)) and (lookalike := lookalike_at(first, request)):
        return say("$file, line $line: $reason", file=error.file, line=error.line, reason=lookalike)
    unknown = re.match(r"'(\w+)' was not declared", error.message)
    if unknown and f'm.def("{unknown[1]}", ' in request.text:
        return say(
            "$name is to be called from Python, but cpp_sources does not declare it. Add its prototype there.",
            name=unknown[1],
        )
    if request.kind is Kind.PLAIN and error.line is None and re.search(r"solve|void \(\*", error.message):
        return say(
            "The file needs a host function solve with the parameters that the starter code shows: $signature.",
            signature=expected_signature(request),
        )
    if error.line is None:
        return say("The code does not compile: $reason", reason=error.message)
    if "DeprecatedTypeProperties" in error.message and "ScalarType" in error.message:
        return say(
            "$file, line $line: AT_DISPATCH no longer takes tensor.type(). Pass tensor.scalar_type().",
            file=error.file,
            line=error.line,
        )
    return say("$file, line $line: $reason", file=error.file, line=error.line, reason=error.message)


def expected_signature(request: Request) -> str:
    """Of `solve`, as the caller in a plain request declares it."""
    parameters = request.text.rpartition("(*const solve_as_declared)")[2].partition(" = solve;")[0]
    return f"void solve{parameters[:2000]}"

"""What to tell a contestant about an exception in their code."""

import traceback
from pathlib import Path

import torch

from kerneljudge.judge.languages import Language, all_languages, not_installed
from kerneljudge.judge.result import Diagnostic, Verdict
from kerneljudge.judge.runtime.loading.loader import Rejected
from kerneljudge.judge.runtime.protocol import Failed
from kerneljudge.judge.runtime.tensors import NotATensorError
from kerneljudge.judge.text import Text, encodable, say

LONGEST_MESSAGE = 1000
# As the runtime and the driver word them. The last is a stray pointer that falls into the window of shared memory.
BAD_ACCESSES = (
    *("illegal memory access", "illegal_address"),
    *("misaligned address", "misaligned_address"),
    *("global/shared address space", "invalid_address_space"),
)


def explain(error: BaseException, own_folder: Path) -> Failed:
    """`own_folder` holds the files whose lines mean something to the reader."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [index for index, frame in enumerate(frames) if Path(frame.filename).is_relative_to(own_folder)]
    if isinstance(error, Rejected):
        # Its class and its last frames are the judge's own, and mean nothing to the reader.
        shown, ending = [frames[index] for index in own], [str(error.text)]
    else:
        shown, ending = frames[own[0] :] if own else frames[-3:], traceback.format_exception_only(error)
    print(encodable("".join(traceback.format_list(shown) + ending)), flush=True)
    faults = ((each, each.fault(error, own_folder)) for each in all_languages() if each.fault)
    language, fault = next(((each, fault) for each, fault in faults if fault), (None, None))
    summary = encodable(fault.reason.strip() if fault else _named(error))[:LONGEST_MESSAGE]
    verdict, text = _classify(error, summary, language)
    places = [(frames[index].filename, frames[index].lineno) for index in own]
    if fault and fault.file and fault.line and Path(fault.file).is_relative_to(own_folder):
        places.append((fault.file, fault.line))
    if not places or any(access in summary.lower() for access in BAD_ACCESSES):
        return Failed(verdict, (text,))
    file, line = encodable(str(Path(places[-1][0]).relative_to(own_folder))), places[-1][1]
    place = say("It was raised at line $line of $file.", line=line, file=file)
    return Failed(verdict, (text, place), Diagnostic(severity="error", message=summary, file=file, line=line))


def _classify(error: BaseException, summary: str, compiler: Language | None) -> tuple[Verdict, Text]:
    lowered = summary.lower()
    if isinstance(error, Rejected):
        return error.verdict, error.text
    if isinstance(error, ModuleNotFoundError):
        package = (error.name or "").partition(".")[0]
        if missing := next((each for each in all_languages() if each.package == package and each.is_missing), None):
            return Verdict.COMPILE_ERROR, not_installed(missing)
    if compiler and not any(access in lowered for access in BAD_ACCESSES):
        return Verdict.COMPILE_ERROR, say(
            "$language could not compile a kernel: $reason. The log shows where.",
            language=compiler.name,
            reason=summary.rstrip("."),
        )
    if isinstance(error, NotATensorError):
        return Verdict.WRONG_ANSWER, say("forward must return tensors, and returned a $type.", type=str(error)[:100])
    if isinstance(error, SystemExit):
        return Verdict.RUNTIME_ERROR, say("It called exit() before it gave an answer. Return the output from forward.")
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        sign in lowered for sign in ("out of memory", "can't allocate memory", "bad_alloc")
    ):
        return Verdict.MEMORY_LIMIT, say("It ran out of memory. Allocate less. $error", error=summary[:200])
    if any(access in lowered for access in BAD_ACCESSES):
        return Verdict.RUNTIME_ERROR, say(
            "A kernel made an illegal memory access: out of bounds, or misaligned. Check its indices, its bounds and "
            "the alignment of vector loads."
        )
    return Verdict.RUNTIME_ERROR, say("It raised $error", error=summary.rstrip(".") + ".")


def _named(error: BaseException) -> str:
    return str(error.text) if isinstance(error, Rejected) else f"{type(error).__name__}: {error}".strip()

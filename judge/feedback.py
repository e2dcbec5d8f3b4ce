"""A result as one bounded text, for a language model that is to write the next kernel."""

import re
from collections.abc import Iterator

from kerneljudge.judge.result import CaseResult, KernelProfile, Result, Verdict

MAX_FEEDBACK_LETTERS = 4000
# Each part has its own limit, so that a long message or log never pushes out what follows it.
MESSAGE_LETTERS = 1200
ERROR_LETTERS = 240
LOG_LETTERS = 600
LINE_LETTERS = 300
NOTES_LETTERS = 700
MOST_ERRORS = 3
# Below this share of a peak, Nsight Compute's guide puts a kernel's time down to latency.
BUSY_PERCENT = 60
_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def feedback(result: Result) -> str:
    """In English, and with nothing of a hidden case but its verdict. Each part starts a line with its label."""
    parts = _parts(result.for_contestant())
    text = "\n".join(f"{label}: {_cut(said, letters)}" for label, said, letters in parts if said)
    return text[:MAX_FEEDBACK_LETTERS]


def _parts(result: Result) -> Iterator[tuple[str, str, int]]:
    yield "Verdict", result.verdict, LINE_LETTERS
    yield "Message", result.message, MESSAGE_LETTERS
    errors = [each for each in result.diagnostics if each.severity == "error"]
    for error in errors[:MOST_ERRORS]:
        place = ":".join(str(each) for each in (error.file, error.line) if each)
        said = "" if error.message in result.message[:MESSAGE_LETTERS] else error.message
        yield "Line" if error.line else "Error", " ".join(filter(None, (place, said))), ERROR_LETTERS
    if mismatch := next((case.mismatch for case in result.cases if case.mismatch), None):
        worst = (
            f"output {mismatch.output} at {list(mismatch.index)} is {mismatch.got}, expected {mismatch.expected}; "
            f"{mismatch.wrong} of {mismatch.total} elements of shape {list(mismatch.shape)} are wrong"
        )
        yield "Worst element", worst, LINE_LETTERS
    yield "Speedup", _speedup(result), LINE_LETTERS
    yield "Flags", ", ".join(result.flags), LINE_LETTERS
    yield "Main limit", _main_limit(result), LINE_LETTERS
    sizes = result.options.sizes if result.options else {}
    yield "Sizes", ", ".join(f"{name}={value}" for name, value in sizes.items()), LINE_LETTERS
    notes = (*result.notes, *(result.profile.notes if result.profile else ()))
    yield "Notes", " ".join(map(str, notes)), NOTES_LETTERS
    if result.verdict is not Verdict.ACCEPTED and not errors:
        yield "End of the log", result.log.strip(), -LOG_LETTERS


def _speedup(result: Result) -> str:
    if not (result.speedup and result.time_us and result.reference_time_us):
        return ""
    compiled = " under torch.compile" * bool(result.options and result.options.baseline == "compile")
    return f"{result.speedup:.2f}x; {result.time_us:.1f} us, the reference{compiled} {result.reference_time_us:.1f} us"


def _main_limit(result: Result) -> str:
    """Of the kernel and the case that take longest."""
    said = []
    if result.profile and (kernels := result.profile.kernels):
        kernel, total = kernels[0], sum(each.time_us for each in kernels) or 1.0
        whose = "your kernel" if kernel.own else "the library call"
        said.append(f"{whose} {kernel.short_name[:80]} takes {kernel.time_us / total:.0%} of the time")
        said += _limits_of(kernel)
    if slowest := max((case for case in result.cases if case.throughput), key=_time, default=None):
        said += _rates_of(slowest)
    return "; ".join(said)


def _limits_of(kernel: KernelProfile) -> Iterator[str]:
    shares = {each.name: each.value for each in kernel.metrics if each.unit == "%"}
    memory, compute = shares.get("Memory Throughput"), shares.get("Compute (SM) Throughput")
    if memory is not None and compute is not None:
        bound = "latency" if max(memory, compute) < BUSY_PERCENT else "memory" if memory >= compute else "compute"
        yield f"it is {bound} bound (memory {memory:.0f}%, compute {compute:.0f}% of the peak)"
    if kernel.spill_store_bytes:
        yield f"it spills {kernel.spill_store_bytes} bytes of registers"
    if kernel.occupancy is not None and kernel.occupancy < 1:
        yield f"its occupancy is {kernel.occupancy:.0%}, limited by {kernel.occupancy_limit}"


def _rates_of(case: CaseResult) -> Iterator[str]:
    if rates := case.throughput:
        if rates.speed_of_light:
            yield f"the problem is {rates.bound} bound, and the call reaches {rates.speed_of_light:.0%} of that limit"
        else:
            peak = f" of a peak of {rates.peak_gigabytes_per_second:.0f}" if rates.peak_gigabytes_per_second else ""
            yield f"inputs, weights and outputs move at {rates.gigabytes_per_second:.1f} GB/s{peak}"


def _time(case: CaseResult) -> float:
    return case.time_us or 0.0


def _cut(text: str, letters: int) -> str:
    """A negative count keeps the end. Later lines are indented, so that no output can pass for a label."""
    part = text[: 4 * letters] if letters > 0 else text[4 * letters :]
    text = "\n  ".join(_CONTROL.sub("", part).splitlines())
    if len(text) <= abs(letters):
        return text
    return f"{text[: letters - 6]} [...]" if letters > 0 else f"[...] {text[letters + 6 :]}"

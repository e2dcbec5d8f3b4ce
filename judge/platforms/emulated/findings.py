"""What the emulator found while a submission ran, in words. It writes each finding to the log, as one line."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from kerneljudge.judge.result import Verdict
from kerneljudge.judge.text import Text, say

MARK = "[emulator]"
_LINE = re.compile(rf"\n?^{re.escape(MARK)}\t(.*)\n", re.MULTILINE)
_MOST_FINDINGS = 50
_LONGEST_VALUE = 1000

# A fault ends the run, with this verdict.
FAULTS = {
    **dict.fromkeys(("lack", "waits_for_block", "foreign_memory"), Verdict.JUDGE_ERROR),
    **dict.fromkeys(("not_launched", "too_much_static", "triton_error"), Verdict.COMPILE_ERROR),
    **dict.fromkeys(("race", "lost_update"), Verdict.WRONG_ANSWER),
    **dict.fromkeys(
        (
            *("outside", "outside_shared", "outside_tensors", "stray", "freed"),
            *("misaligned", "host_access", "crash", "division", "assertion", "too_much_shared"),
            *("skipped_barrier", "different_barriers", "absent_lanes", "partial_warp"),
        ),
        Verdict.RUNTIME_ERROR,
    ),
}
# The others are doubts, which matter only if the answer is wrong. These explain it, the likeliest cause first.
CAUSES = ("bad_launch", "launch_bounds", "too_much_dynamic", "outside_array", "global_race", "fenced_race", "warp_race")
# With these a card may well give another answer, so there is no verdict.
UNCERTAINTIES = ("lockstep", "not_in_mask", "shift", "cast")
# Right code does these too.
HINTS = ("unwritten", "early_return", "absent_source")


@dataclass(frozen=True)
class Finding:
    # Contestant code can print such a line too, so any field may be missing.
    fields: Mapping[str, str]

    @property
    def kind(self) -> str:
        return self.fields["kind"]

    def describe(self, other_line: int | None) -> Text:
        return _SENTENCES[self.kind](self.fields, other_line or "?")


def log_line(kind: str, **fields: object) -> str:
    values = (f"{name}={' '.join(str(value).split())}" for name, value in {"kind": kind, **fields}.items())
    return "\n" + "\t".join([MARK, *values]) + "\n"


def read_findings(log: str) -> list[Finding]:
    findings = []
    for line in _LINE.findall(log)[-_MOST_FINDINGS:]:
        pairs = (field[:_LONGEST_VALUE].partition("=") for field in line.split("\t"))
        findings.append(Finding(defaultdict(str, {name: value for name, _, value in pairs})))
    return [finding for finding in findings if finding.kind in _SENTENCES]


def without_findings(log: str) -> str:
    return _LINE.sub("", log)


def unsupported(feature: object) -> Text:
    return say(
        "The emulator does not support $feature, so it has no verdict. The code may well be right: judge it on a GPU.",
        feature=feature,
    )


def at_line(text: Text, file: str | None, line: int | None) -> Text:
    return say("$file, line $line: $reason", file=file, line=line, reason=text) if file and line else text


def _who(fields: Mapping[str, str]) -> Text:
    if not fields["thread"]:
        return say("Host code")
    return say("Thread $thread of block $block", thread=fields["thread"], block=fields["block"])


def _use(fields: Mapping[str, str]) -> Text:
    return say("writes") if fields["use"] == "write" else say("reads")


def _outside(fields: Mapping[str, str], memory: Text) -> Text:
    return say(
        "$who $uses out of bounds: $bytes bytes at offset $offset of $memory, which has $size bytes. A GPU often "
        "hides such an illegal memory access.",
        who=_who(fields),
        uses=_use(fields),
        bytes=fields["bytes"],
        offset=fields["offset"],
        memory=memory,
        size=fields["size"],
    )


def _shared(fields: Mapping[str, str]) -> Text:
    return say("the shared variable $name", name=fields["name"]) if fields["name"] else say("dynamic shared memory")


def _uncertain(reason: Text) -> Text:
    return say(
        "The emulator got another answer than the reference, but it does not support $feature exactly, so it has no "
        "verdict. Judge it on a GPU.",
        feature=reason,
    )


_SENTENCES: Mapping[str, Callable[[Mapping[str, str], object], Text]] = {
    "lack": lambda f, _: unsupported(f["feature"]),
    "waits_for_block": lambda f, _: unsupported(say("a block that waits for a later block")),
    "foreign_memory": lambda f, _: unsupported(say("tensors from from_blob in a kernel")),
    "not_launched": lambda f, _: say("A kernel is called like a function. Launch it with <<<blocks, threads>>>."),
    "too_much_static": lambda f, _: say(
        "The kernel has at least $bytes bytes of static shared memory, and the limit is 49152.", bytes=f["bytes"]
    ),
    "triton_error": lambda f, _: say("Triton could not compile a kernel: $reason", reason=f["reason"]),
    "race": lambda f, other: say(
        "A __syncthreads() is missing. This line and line $other use the same element of $memory from different "
        "threads, and one of them writes it. That is a race: on a GPU the answer depends on timing.",
        other=other,
        memory=_shared(f),
    ),
    "lost_update": lambda f, other: say(
        "A thread updates a value that another thread has updated at line $other, with no barrier between them. That "
        "is a race: on a GPU some updates are lost. Use an atomic such as atomicAdd, or add a __syncthreads().",
        other=other,
    ),
    "outside": lambda f, _: _outside(f, say("a buffer")),
    "outside_shared": lambda f, _: _outside(f, _shared(f)),
    "outside_array": lambda f, _: say("$who indexes an array out of bounds.", who=_who(f)),
    "outside_tensors": lambda f, _: say(
        "Program $block $uses out of bounds: the address is in none of the kernel's tensors. Check the mask. A GPU "
        "often hides such an illegal memory access.",
        block=f["block"],
        uses=_use(f),
    ),
    "stray": lambda f, _: say(
        "$who $uses the address $address, which is far out of bounds or is host memory: an illegal memory access.",
        who=_who(f),
        uses=_use(f),
        address=f["address"],
    ),
    "freed": lambda f, _: say("$who $uses memory that has been freed.", who=_who(f), uses=_use(f)),
    "misaligned": lambda f, _: say(
        "$who uses a misaligned address: this access needs a multiple of $bytes bytes.", who=_who(f), bytes=f["bytes"]
    ),
    "host_access": lambda f, _: say("Host code $uses device memory. Use cudaMemcpy, or a kernel.", uses=_use(f)),
    "crash": lambda f, _: say("$who made an illegal memory access, or ran out of stack.", who=_who(f)),
    "division": lambda f, _: say("$who divided an integer by zero.", who=_who(f)),
    "assertion": lambda f, _: say("$who stopped at $assertion.", who=_who(f), assertion=f["assertion"]),
    "too_much_shared": lambda f, _: say(
        "The launch needs $bytes bytes of shared memory, static and dynamic together, which is over the limit.",
        bytes=f["bytes"],
    ),
    "skipped_barrier": lambda f, _: say(
        "Only $arrived of the block's $threads threads reach this barrier, and the others go past it. Move the "
        "__syncthreads() out of the branch or loop.",
        arrived=f["arrived"],
        threads=f["threads"],
    ),
    "different_barriers": lambda f, other: say(
        "Only some of the block's threads reach this barrier, and others wait at the one at line $other. All must "
        "reach the same __syncthreads().",
        other=other,
    ),
    "absent_lanes": lambda f, _: say(
        "This call waits for all lanes in the mask $mask, and some of them never reach it.", mask=f["mask"]
    ),
    "partial_warp": lambda f, _: say("mma_sync needs all 32 lanes of a warp, and only some reach it."),
    "bad_launch": lambda f, _: say(
        "The launch of $grid blocks of $threads threads is invalid, so the kernel did not run. No size may be 0, a "
        "block has at most 1024 threads, and a grid's y and z are at most 65535.",
        grid=f["grid"],
        threads=f["threads"],
    ),
    "launch_bounds": lambda f, _: say(
        "A block of $threads threads is above the kernel's __launch_bounds__, so the kernel did not run.",
        threads=f["threads"],
    ),
    "too_much_dynamic": lambda f, _: say(
        "The launch asks for $bytes bytes of shared memory, so the kernel did not run. More than 49152 needs "
        "cudaFuncSetAttribute.",
        bytes=f["bytes"],
    ),
    "global_race": lambda f, other: say(
        "This line and line $other use the same global memory from different threads, and one of them writes it. "
        "That is a race. In one block it needs a __syncthreads(), and between blocks a second kernel.",
        other=other,
    ),
    "fenced_race": lambda f, other: say(
        "This line and line $other use the same element of $memory from different threads. A fence makes no thread "
        "wait, so a __syncthreads() may be missing.",
        other=other,
        memory=_shared(f),
    ),
    "warp_race": lambda f, other: say(
        "This line and line $other use the same memory from different lanes of a warp, and one of them writes it. "
        "That is a race, since lanes need not run in step. Add a __syncwarp() or a __syncthreads().",
        other=other,
    ),
    "lockstep": lambda f, _: _uncertain(say("lanes that use volatile memory in step")),
    "not_in_mask": lambda f, _: _uncertain(say("a lane that is not in its own mask")),
    "shift": lambda f, _: _uncertain(say("a shift by the width of its type or more")),
    "cast": lambda f, _: _uncertain(say("a cast of a number that is out of an integer's range")),
    "unwritten": lambda f, _: say(
        "It reads $memory where no thread has written yet. The emulator has NaN there, and a GPU anything.",
        memory=_shared(f),
    ),
    "early_return": lambda f, _: say(
        "Only $arrived of the block's $threads threads reach this barrier, since the others have returned.",
        arrived=f["arrived"],
        threads=f["threads"],
    ),
    "absent_source": lambda f, _: say("A shuffle reads from a lane that takes no part in it."),
}

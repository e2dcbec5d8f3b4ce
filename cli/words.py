"""The values of enumerations, as people read them."""

from kerneljudge.cli.speaking import language
from kerneljudge.judge.text import also_said

KNOWN = also_said(
    "accepted",
    "wrong answer",
    "compile error",
    "runtime error",
    "time limit",
    "memory limit",
    "rule violation",
    "problem error",
    "judge error",
    "test",
    "benchmark",
    "ranked",
    "profile",
    "queued",
    "building",
    "running",
    "upcoming",
    "ended",
    "frozen",
    "final",
    "solved",
    "tried",
    "contestant",
    "organizer",
    "admin",
    "easy",
    "medium",
    "hard",
    "memory",
    "compute",
    "registers",
    "shared memory",
    "blocks",
    "warps",
    "the problem's truth()",
    "the reference in float64",
    "the reference as it is",
    "yes",
    "no",
)


def word(value: str) -> str:
    """One that is not `KNOWN`, as from a newer server, stays in English."""
    return language().plain(value.replace("_", " "))

"""Fuzzes the project's own parsers under a cap on time and memory: python -m bench.fuzz [SECONDS EACH] [PARSER...]

An input is a seed with a few random edits. In one of ten, a short piece is then repeated up to the largest size that
the parser can meet, which is what brings out a cost that is not linear. Each finding is printed as Python.
"""

import random
import sys
import time

from bench.parsers import PARSERS, Parser
from kerneljudge.contest.budget import LimitedProcess

SIGNS = (
    *(bytes([sign]) for sign in b" \t\n\r\0\xff\\\"'()[]{}.,=#/*-09a"),
    "，".encode(),
    b"\xff" * 4,
    b"inf",
    b"1e999",
)


def edited(seed: bytes, draw: random.Random) -> bytes:
    for _ in range(draw.randrange(4)):
        start, source = draw.randrange(len(seed) + 1), draw.randrange(len(seed) + 1)
        piece = draw.choice((draw.choice(SIGNS), draw.randbytes(1), seed[source : source + draw.randrange(12)]))
        seed = seed[:start] + piece + seed[start + draw.choice((0, len(piece))) :]
    return seed


def fuzz(parser: Parser, seconds: float) -> tuple[int, dict[str, str]]:
    """How many inputs were tried, and the first for each way of failing."""
    process, draw = LimitedProcess(seconds=parser.seconds), random.Random(1)
    tried, findings, end = 0, dict[str, str](), time.monotonic() + seconds
    while time.monotonic() < end:
        data = edited(draw.choice(parser.seeds), draw)
        start = draw.randrange(len(data))
        piece = data[start : start + draw.choice((1, 1, 2, 2, 3, 8, 30))]
        times = (parser.size - len(data)) // len(piece) if draw.random() < 0.1 else 0
        tried += 1
        try:
            process.call(parser.parse, data[:start] + piece * times + data[start:])
        except Exception as error:
            what = f"{type(error).__name__} {str(error)[:60] or piece}"
            findings.setdefault(what, f"{data[:start]!r} + {piece!r} * {times} + {data[start:]!r}")
    return tried, findings


def main() -> None:
    seconds, failed = float(sys.argv[1]) if sys.argv[1:] else 10, False
    for name in sys.argv[2:] or PARSERS:
        tried, findings = fuzz(PARSERS[name], seconds)
        print(f"{name}: {tried} inputs, {len(findings)} findings", flush=True)
        for what, spelled in findings.items():
            print(f"  {what}\n    {spelled}")
        failed |= bool(findings)
    sys.exit(failed)


if __name__ == "__main__":
    main()

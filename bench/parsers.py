"""The parsers that `bench.fuzz` tries. Each takes bytes, and returns or raises the error that its callers expect."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from kerneljudge.contest.submissions.fingerprints import prints_of
from kerneljudge.judge.builder.compiling.plain_files import plain_request
from kerneljudge.judge.controller.sweep.declarations import find_parameters
from kerneljudge.judge.conventions import main_file
from kerneljudge.judge.conventions.practice import practice_files
from kerneljudge.judge.files import FileError, pack_zip, unpack_zip
from kerneljudge.judge.languages.cpp import code_of
from kerneljudge.judge.problem import ProblemError, load_problem, problem_from_files
from kerneljudge.judge.problem.entry import parse_entry
from kerneljudge.judge.problem.formula import FormulaError, evaluate
from kerneljudge.judge.problem.pictures import with_pictures
from kerneljudge.judge.problem.vetting import vet
from kerneljudge.judge.submission import SubmissionError

PROBLEM = load_problem("softmax")
MANIFEST, REFERENCE = PROBLEM.files["problem.toml"], PROBLEM.files["reference.py"]
CPP = b"""// flags: -O2 -DN="a b" -lm // why
#include <a.h>
#define B 256  // sweep: 128, 256
constexpr float t = 1e-3f; // sweep: 1e-3f, 2
/* c */ void solve (const char* s = "\\"", char c = '\\'') { auto r = R"(x)"; }
"""
PYTHON = b"from a import b as ModelNew\n  class ModelNew(x):\nT: int = 8  # sweep: [8, 16]\nM = 'a' # sweep: 'a', 'b'\n"


@dataclass(frozen=True)
class Parser:
    parse: Callable[[bytes], object]
    seeds: tuple[bytes, ...]
    # What an input is blown up to: as much as can reach this parser.
    size: int
    seconds: float = 1


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _problem(files: dict[str, bytes]) -> None:
    with suppress(ProblemError):
        problem = problem_from_files("a", {"problem.toml": MANIFEST, "reference.py": REFERENCE} | files)
        practice_files(vet(problem))


def manifest(data: bytes) -> None:
    _problem({"problem.toml": data})


def reference(data: bytes) -> None:
    _problem({"reference.py": data})


def formula(data: bytes) -> None:
    with suppress(FormulaError):
        round(evaluate(_text(data), {"m": 8, "n": 1e300, "k": "x"}))


def entry(data: bytes) -> None:
    with suppress(ValueError):
        parse_entry([_text(data)])


def sweeps(data: bytes) -> None:
    files = {"a.cu": data}
    parameters = find_parameters(files)
    with suppress(SubmissionError):
        parameters.apply(parameters.settings()[0], files)


def flags(data: bytes) -> None:
    with suppress(ValueError):
        plain_request(PROBLEM, {"a.cu": data}, "a.cu")


def source(data: bytes) -> None:
    code_of(_text(data))
    prints_of({"a.cu": _text(data)})
    with suppress(SubmissionError):
        main_file({"a.py": data, "b.cu": data})


def pictures(data: bytes) -> None:
    with_pictures(_text(data), {"a b.png": b"picture"})


def zips(data: bytes) -> None:
    with suppress(FileError):
        unpack_zip(data)


PARSERS = {
    each.parse.__name__: each
    for each in (
        Parser(manifest, (MANIFEST, b'a.b = {c = [1, "x", 0x1f, 1979-05-27]}\n[[d."e".f]]\ng = """h"""'), 250_000),
        # Python's own parser is linear but slow, so this cap is that of an upload.
        Parser(
            reference, (REFERENCE, b"# coding: utf-8\nn = 2 << 3\nm, k = n * 1.5, f'{n}'\n" + REFERENCE), 250_000, 5
        ),
        Parser(formula, (b"2 * m ** 2 // (n % 3) + max(m, 1 << 4) - 1e3 / k", b"(0 - 1) ** 0.5 % 2"), 500),
        Parser(entry, (b"const float * x = f(x)[0].y ", b"float* y = -lambda: 'a'"), 500),
        Parser(sweeps, (CPP, PYTHON), 1 << 20),
        Parser(flags, (CPP,), 1 << 20),
        Parser(source, (CPP, PYTHON), 1 << 20),
        Parser(pictures, (b'![a](<./a%20b.png> "c") ![](a b.png)',), 200_000),
        Parser(zips, (pack_zip({"a/b.py": b"x" * 99, "a/\u4e2d.cu": b"", "a/.c/d": b"y"}),), 1 << 20),
    )
}

"""Known solutions: the files in `solutions/VERDICT/`."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.languages import is_compiled, needs_gpu
from kerneljudge.judge.problem.model import KnownSolution, ProblemError
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.submission import SUFFIXES
from kerneljudge.judge.text import say

MAX_SOLUTIONS = 32

_VERDICTS = [verdict for verdict in Verdict if verdict not in (Verdict.PROBLEM_ERROR, Verdict.JUDGE_ERROR)]


def known_solutions(files: Mapping[str, bytes]) -> tuple[KnownSolution, ...]:
    paths = [PurePosixPath(name) for name in sorted(files) if name.startswith("solutions/")]
    solutions = tuple(_solution(path, files[str(path)]) for path in paths if path.suffix in SUFFIXES)
    if len(solutions) > MAX_SOLUTIONS:
        raise ProblemError(say("Too many known solutions: the limit is $limit.", limit=MAX_SOLUTIONS))
    return solutions


def _solution(path: PurePosixPath, content: bytes) -> KnownSolution:
    if len(path.parts) != 3 or path.parent.name not in _VERDICTS:
        raise ProblemError(
            say(
                "$file must lie directly in solutions/VERDICT/, where VERDICT is one of: $verdicts.",
                file=path,
                verdicts=", ".join(_VERDICTS),
            )
        )
    return KnownSolution(path=str(path), expected=Verdict(path.parent.name), devices=_devices(path, content))


def _devices(path: PurePosixPath, content: bytes) -> tuple[DeviceKind, ...]:
    """A name such as `tiled.cuda.zip` or `simd.cpu.py` settles it. Otherwise the language does."""
    for kind in DeviceKind:
        if path.stem.endswith(f".{kind}"):
            return (kind,)
    if needs_gpu(path.name, content):
        return (DeviceKind.CUDA,)
    return (DeviceKind.CPU,) if is_compiled(path.name) else tuple(DeviceKind)

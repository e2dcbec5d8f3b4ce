"""A problem with options applied. It carries them with it, to a worker or into a container."""

from dataclasses import replace

from msgspec import structs

from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.options import Baseline, Options
from kerneljudge.judge.problem.manifest import CaseTable, parse_manifest, resolve_cases
from kerneljudge.judge.problem.model import MANIFEST, Case, Precision, Problem
from kerneljudge.judge.problem.outline import outline
from kerneljudge.judge.problem.resizing import resized


def with_options(problem: Problem, options: Options) -> Problem:
    """It runs none of the problem's code. Raises `ProblemError` for a size that the reference lacks."""
    if options == Options():
        return problem
    earlier = problem.options or Options()
    both = Options(
        sizes={**earlier.sizes, **options.sizes},
        shrink=earlier.shrink or options.shrink,
        dtype=options.dtype or earlier.dtype,
        baseline=earlier.baseline if options.baseline is Baseline.EAGER else options.baseline,
        own_kernel=earlier.own_kernel or options.own_kernel,
        harden=earlier.harden or options.harden,
        backward=earlier.backward or options.backward,
        training=earlier.training or options.training,
    )
    calls = problem.calls
    problem = replace(problem, options=both, own_kernel=problem.own_kernel or both.own_kernel).called_with(
        backward=calls.backward or both.backward,
        training=calls.training or both.training,
        dtype=both.dtype,
        harden=both.harden,
    )
    if options.sizes:
        source = resized(problem.reference, problem.files[problem.reference], options.sizes)
        problem = replace(problem, files={**problem.files, problem.reference: source})
        problem = replace(problem, cases=problem.cases if problem.bare else _resized_cases(problem, both))
    return _in_precision(problem, Precision(both.dtype)) if both.dtype else problem


def _resized_cases(problem: Problem, options: Options) -> dict[DeviceKind, tuple[Case, ...]]:
    """A size is the same in every case. The formulas for bytes and FLOPs are worked out again."""

    def without(table: CaseTable) -> CaseTable:
        sizes, cpu = (
            {name: each[name] for name in each if name not in options.sizes} for each in (table.sizes, table.cpu)
        )
        return structs.replace(table, sizes=sizes, cpu=cpu)

    manifest = parse_manifest(problem.files[MANIFEST].decode())
    manifest = structs.replace(manifest, cases=tuple(map(without, manifest.cases)))
    return resolve_cases(manifest, outline(problem.reference, problem.files[problem.reference]))


def _in_precision(problem: Problem, precision: Precision) -> Problem:
    """What the manifest says of tolerances, bytes and peaks holds for the problem's own type."""
    cases = {
        kind: tuple(replace(case, tolerance=None, allclose=None, bytes=None) for case in of_kind)
        for kind, of_kind in problem.cases.items()
    }
    precision = Precision.EXACT if problem.precision is Precision.EXACT else precision
    return replace(problem, cases=cases, precision=precision, allclose=None, arithmetic=None)

"""A problem with options applied. It carries them with it, to a worker or into a container."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from kerneljudge.judge.options import Baseline, Options, Size
from kerneljudge.judge.problem.manifest import Sizes, parse_manifest, resolve_cases
from kerneljudge.judge.problem.model import MANIFEST, Precision, Problem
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
    return _with_type(_with_sizes(problem, options.sizes, both.sizes, most={}))


def shrunk(problem: Problem, sizes: Mapping[str, Size]) -> Problem:
    """With the sizes that `shrink` has chosen. A case whose own is smaller keeps that."""
    earlier = problem.options or Options()
    problem = replace(problem, options=replace(earlier, sizes={**earlier.sizes, **sizes}))
    return _with_type(_with_sizes(problem, sizes, earlier.sizes, most=sizes))


def _with_sizes(problem: Problem, new: Mapping[str, Size], fixed: Collection[str], most: Mapping[str, Size]) -> Problem:
    """Cases give up their own values for what is `fixed`. Their bytes and FLOPs are worked out again."""
    if not new:
        return problem
    source = resized(problem.reference, problem.files[problem.reference], new)
    problem = replace(problem, files={**problem.files, problem.reference: source})
    if problem.bare:
        return problem

    def capped(own: Any, limit: Any) -> Any:
        return min(own, list(limit) if isinstance(limit, tuple) else limit)

    def kept(sizes: Sizes) -> Sizes:
        return {name: capped(own, most.get(name, own)) for name, own in sizes.items() if name not in fixed}

    manifest = parse_manifest(problem.files[MANIFEST].decode())
    tables = (structs.replace(table, sizes=kept(table.sizes), cpu=kept(table.cpu)) for table in manifest.cases)
    manifest = structs.replace(manifest, cases=tuple(tables))
    return replace(problem, cases=resolve_cases(manifest, outline(problem.reference, source)))


def _with_type(problem: Problem) -> Problem:
    """What the manifest says of tolerances, bytes and peaks holds only for the problem's own type."""
    if not problem.calls.dtype:
        return problem
    cases = {
        kind: tuple(replace(case, tolerance=None, allclose=None, bytes=None) for case in of_kind)
        for kind, of_kind in problem.cases.items()
    }
    precision = Precision.EXACT if problem.precision is Precision.EXACT else Precision(problem.calls.dtype)
    return replace(problem, cases=cases, precision=precision, allclose=None, arithmetic=None)

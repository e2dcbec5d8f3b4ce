"""`problem.toml`, as it is written."""

import re
import tomllib
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.problem.entry import parse_entry
from kerneljudge.judge.problem.formula import FormulaError, evaluate
from kerneljudge.judge.problem.manifest_faults import syntax_fault, value_fault
from kerneljudge.judge.problem.model import MANIFEST, Allclose, Arithmetic, Case, Difficulty, Precision, ProblemError
from kerneljudge.judge.problem.outline import Outline
from kerneljudge.judge.text import say

MAX_MANIFEST_BYTES = 256 << 10
MAX_KEY_PARTS = 32

# tomllib's time and memory are quadratic in the parts of a dotted key.
_LONG_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}""")

Title = Annotated[str, Meta(min_length=1, max_length=200)]
Language = Annotated[str, Meta(pattern=r"^[a-z]{2,3}$")]
Label = Annotated[str, Meta(min_length=1, max_length=64)]
Amount = Annotated[int, Meta(ge=0)] | Annotated[str, Meta(max_length=500)]
Scalar = bool | int | float | str
Sizes = dict[str, Scalar | list[Scalar]]
Tolerance = Annotated[float, Meta(ge=0, le=1e6)]
Share = Annotated[float, Meta(ge=0.5, le=1)]
RelativeTolerance = Annotated[float, Meta(ge=0, lt=1)]
Library = Literal[
    "cublas", "cudnn", "cufft", "curand", "cusolver", "cusparse", "cub", "thrust", "cutlass", "triton", "blas", "onednn"
]


class Table(Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    pass


class LimitsTable(Table, frozen=True, kw_only=True):
    seconds: Annotated[float, Meta(gt=0, le=3600)] = 30.0
    memory_gib: Annotated[float, Meta(gt=0, le=4096)] | None = None


class RulesTable(Table, frozen=True, kw_only=True):
    minimum_speedup: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    own_kernel: bool = False
    forbidden_libraries: tuple[Library, ...] = ()
    architecture: Annotated[str, Meta(pattern=r"^sm_\d{2,3}$")] | None = None

    @property
    def capability(self) -> tuple[int, int] | None:
        return divmod(int(self.architecture.removeprefix("sm_")), 10) if self.architecture else None


class AllcloseTable(Table, frozen=True, kw_only=True):
    rtol: Tolerance = 1e-5
    atol: Tolerance = 1e-5

    def rule(self) -> Allclose:
        return Allclose(rtol=self.rtol, atol=self.atol)


class WorkTable(Table, frozen=True, kw_only=True):
    bytes: Amount | None = None
    flops: Amount | None = None
    arithmetic: Arithmetic | None = None
    sparse: bool = False


class CaseTable(Table, frozen=True, kw_only=True):
    name: Label
    hidden: bool = False
    timed: bool = True
    emulated: bool = True
    sizes: Sizes = {}
    # Sizes that replace those above on `cpu`.
    cpu: Sizes = {}
    devices: Annotated[tuple[DeviceKind, ...], Meta(min_length=1)] = tuple(DeviceKind)
    tolerance: RelativeTolerance | None = None
    allclose: AllcloseTable | None = None
    matching: Share | None = None
    bytes: Amount | None = None
    flops: Amount | None = None


class Manifest(Table, frozen=True, kw_only=True):
    format: Literal[1] = 1
    title: Title | Annotated[dict[Language, Title], Meta(min_length=1)] | None = None
    tags: Annotated[tuple[Label, ...], Meta(max_length=20)] = ()
    difficulty: Difficulty | None = None
    reference: str = "reference.py"
    precision: Precision | None = None
    tolerance: RelativeTolerance | None = None
    matching: Share = 1.0
    backward: bool = False
    training: bool = False
    scratch: Annotated[tuple[Annotated[str, Meta(min_length=1, max_length=200)], ...], Meta(max_length=64)] = ()
    torch_compile: bool = False
    function: Annotated[str, Meta(pattern=r"^[A-Za-z_]\w{0,63}(, ?[A-Za-z_]\w{0,63}){0,7}$")] | None = None
    entry: Annotated[tuple[Annotated[str, Meta(max_length=500)], ...], Meta(max_length=64)] = ()
    allclose: AllcloseTable | None = None
    limits: LimitsTable = LimitsTable()
    rules: RulesTable = RulesTable()
    work: WorkTable = WorkTable()
    cases: Annotated[tuple[CaseTable, ...], Meta(min_length=1, max_length=64)] = (CaseTable(name="default"),)

    @property
    def titles(self) -> dict[str, str]:
        return {"en": self.title} if isinstance(self.title, str) else self.title or {}


def parse_manifest(text: str) -> Manifest:
    if len(text) > MAX_MANIFEST_BYTES:
        raise ProblemError(say("problem.toml is too large: the limit is 256 KiB."))
    if _LONG_KEY.search(text):
        raise ProblemError(say("problem.toml has a key of too many parts: the limit is $limit.", limit=MAX_KEY_PARTS))
    try:
        manifest = msgspec.convert(tomllib.loads(text), Manifest)
        parse_entry(manifest.entry)
    except tomllib.TOMLDecodeError as error:
        reason = syntax_fault(text, error)
    except msgspec.ValidationError as error:
        reason = value_fault(Manifest, error)
    except (ValueError, RecursionError) as error:
        reason = str(error)
    else:
        return manifest
    raise ProblemError(say("$file: $reason.", file=MANIFEST, reason=reason))


def resolve_cases(manifest: Manifest, reference: Outline) -> dict[DeviceKind, tuple[Case, ...]]:
    """Each device's cases, with its own sizes and the formulas worked out."""
    names = [table.name for table in manifest.cases]
    tables: list[Manifest | CaseTable] = [manifest, *manifest.cases]
    if any(table.tolerance is not None and table.allclose for table in tables):
        raise ProblemError(say("problem.toml gives tolerance and allclose side by side. Keep one of them."))
    for table in manifest.cases:
        if names.count(table.name) > 1:
            raise ProblemError(say("problem.toml has two cases named $case.", case=table.name))
        if strangers := sorted({*table.sizes, *table.cpu} - reference.names):
            raise ProblemError(
                say(
                    "Case $case sets the size $name, but $file has no global of that name.",
                    case=table.name,
                    name=strangers[0],
                    file=manifest.reference,
                )
            )
    cases = {
        kind: tuple(_case(table, kind, manifest, reference) for table in manifest.cases if kind in table.devices)
        for kind in DeviceKind
    }
    for kind, found in cases.items():
        if found and not any(case.timed for case in found):
            raise ProblemError(
                say("problem.toml has no timed case for $device, so nothing can be ranked.", device=kind)
            )
    return cases


def _case(table: CaseTable, kind: DeviceKind, manifest: Manifest, reference: Outline) -> Case:
    work = manifest.work
    sizes: dict[str, Any] = table.sizes | (table.cpu if kind is DeviceKind.CPU else {})

    def amount(key: str, *choices: int | str | None) -> int | None:
        written = next((choice for choice in choices if choice is not None), None)
        if written is None:
            return None
        try:
            # Python refuses to write a huge number in decimal.
            value = round(evaluate(written if isinstance(written, str) else hex(written), reference.numbers | sizes))
            if value < 0:
                raise FormulaError(say("it is negative"))
        except FormulaError as error:
            raise ProblemError(
                say("The $key of case $case: $reason.", key=key, case=table.name, reason=error.text)
            ) from error
        return value

    return Case(
        name=table.name,
        hidden=table.hidden,
        timed=table.timed,
        emulated=table.emulated,
        sizes=sizes,
        bytes=amount("bytes", table.bytes, work.bytes),
        flops=amount("flops", table.flops, work.flops),
        tolerance=table.tolerance if table.tolerance is not None or table.allclose else manifest.tolerance,
        allclose=table.allclose.rule() if table.allclose else None,
        matching=table.matching or manifest.matching,
    )

"""SOL-ExecBench and flashinfer-bench: a definition as JSON, and its workloads as JSON Lines."""

import hashlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from kerneljudge.judge.files import DEFAULT_LIMITS, MIB, FileError, FileLimits, pack_zip, read_file
from kerneljudge.judge.languages import needs_gpu
from kerneljudge.judge.problem.authoring import Draft
from kerneljudge.judge.problem.formula import FormulaError, evaluate
from kerneljudge.judge.problem.importers import Importer
from kerneljudge.judge.problem.loading import slugify
from kerneljudge.judge.problem.model import DATA_FOLDER, STARTERS_FOLDER, ProblemError
from kerneljudge.judge.problem.outline import outline, parameter_lists
from kerneljudge.judge.problem.porting import stand_ins
from kerneljudge.judge.problem.porting.documents import (
    EMULATED_ELEMENTS,
    MAX_CASES,
    case_name,
    from_json,
    manifest_file,
    too_many_cases,
)
from kerneljudge.judge.problem.porting.drawing import DRAWING, drawn
from kerneljudge.judge.problem.porting.joining import globals_for, join, with_sizes
from kerneljudge.judge.problem.porting.requirements import lacking_packages, require_packages, rules_for
from kerneljudge.judge.solution_json import solution_files
from kerneljudge.judge.text import Text, say

_DEFINITION_LIMITS = FileLimits(count=1, total_bytes=MIB)
# The rest of a problem's room is for its code.
_DATA_LIMITS = FileLimits(count=DEFAULT_LIMITS.count - 64, total_bytes=DEFAULT_LIMITS.total_bytes - 4 * MIB)
_STORED_TYPES = {
    **{"F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16", "BOOL": "bool", "U8": "uint8"},
    **{"F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2"},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
}

_HARNESS = '''
{drawing}

class Model(torch.nn.Module):
    def forward(self, {names}):
        answer = run({inputs})
        if isinstance(answer, dict):
            answer = [answer[name] for name in {outputs!r}]
        return answer[0] if isinstance(answer, (list, tuple)) and len(answer) == 1 else answer


def get_inputs():
    """The inputs, then buffers of zeros for a solution that is passed its outputs."""
    sizes = case_sizes()
    stored = dict(pair.rsplit("=", 1) for pair in sizes.pop("stored", []))
    custom = sizes.pop("custom", False)
    with secret_seeds():
        given = {custom}
    given |= {{name: stored_tensor(file) for name, file in stored.items()}}
    return [
{values}
    ]


def get_init_inputs():
    return []
'''

_TOLERANCE_CHECK = """

def check_output(inputs, output, expected):
    rtol, atol, matching, cap = case_sizes()["tolerance"]
    for got, right in zip(*(each if isinstance(each, (list, tuple)) else [each] for each in (output, expected))):
        got, right = torch.as_tensor(got).float(), torch.as_tensor(right).float()
        error = (got - right).abs().where(got != right, 0)
        if error.numel() and not error.max() <= cap:
            return f"An element is off by {error.max():.3g}, and the limit is {cap:.3g}."
        if (share := (error <= atol + rtol * right.abs()).double().mean()) < matching:
            return f"Only {share:.2%} of the elements are within the tolerance, and {matching:.2%} must be."
    return None
"""

_SAMPLING_CHECK = """

def check_output(inputs, output, expected):
    from kerneljudge.judge import checks

    named = dict(zip({inputs!r}, inputs))
    kept, order = named["probs"].double().sort(descending=True)
    if "top_k" in named:
        k = torch.as_tensor(named["top_k"], device=kept.device).reshape(-1, 1)
        kept = kept * ((torch.arange(kept.shape[1], device=kept.device) < k) | (k <= 0))
    if "top_p" in named:
        p = torch.as_tensor(named["top_p"], device=kept.device).reshape(-1, 1).clamp(min=0)
        kept = kept / kept.sum(1, keepdim=True)
        # A sum in float32 may stop a little later.
        kept = kept * (kept.cumsum(1) - kept <= p + 1e-4)
    return checks.sampled_from(torch.zeros_like(kept).scatter(1, order, kept), output)
"""


class _Axis(Struct):
    type: Literal["const", "var", "expr"]
    value: int = 0
    expression: str = ""
    description: str | None = None


class _Tensor(Struct):
    dtype: str
    # None for a number.
    shape: list[str | int] | None = None
    description: str | None = None


class _Definition(Struct):
    name: str
    axes: dict[str, _Axis]
    inputs: dict[str, _Tensor]
    outputs: dict[str, _Tensor]
    reference: str
    description: str | None = None
    op_type: str | None = None
    constraints: list[str] = []
    custom_inputs_entrypoint: str | None = None


class _Input(Struct):
    type: Literal["random", "scalar", "safetensors", "custom"] = "random"
    value: bool | int | float = 0
    path: str = ""
    tensor_key: str = ""


class _Tolerance(Struct):
    max_atol: float = 1e-2
    max_rtol: float = 1e-2
    required_matched_ratio: float = 0.99
    max_error_cap: float | None = None

    @property
    def fits_manifest(self) -> bool:
        return self.max_error_cap is None and self.required_matched_ratio >= 0.5


class _Workload(Struct):
    axes: dict[str, int] = {}
    inputs: dict[str, _Input] = {}
    tolerance: _Tolerance | None = None
    # In flashinfer-bench a row is a trace, with the workload inside.
    workload: "_Workload | None" = None


class _Stored(Struct):
    dtype: str = ""
    shape: list[int] = []
    data_offsets: tuple[int, int] = (0, 0)


class DefinitionJson(Importer):
    order = 50
    marker = "definition.json"
    among_other_code = True

    def recognizes(self, path: Path) -> bool:
        if path.suffix != ".json" or not path.is_file():
            return super().recognizes(path)
        try:
            content = read_file(path, _DEFINITION_LIMITS)
        except FileError:
            return False
        return all(key in content for key in (b'"axes"', b'"outputs"', b'"reference"'))

    def draft(self, path: Path) -> Draft:
        file = path / "definition.json" if path.is_dir() else path
        definition = from_json(file.name, read_file(file, _DEFINITION_LIMITS), _Definition)
        notes: list[Text] = []
        # Each collection has its own tolerance for a row that states none.
        usual = _Tolerance(required_matched_ratio=0.99 if path.is_dir() else 0.95 if definition.op_type == "moe" else 1)
        data: dict[str, bytes] = {}
        rows, lack = _usable(definition, _workloads(file), file, data, notes)
        if not rows:
            if (own := _own_workloads(definition)) is None:
                raise ProblemError(say("$reason Its inputs cannot be drawn without a workload.", reason=lack))
            rows, _ = _usable(definition, own, file, data, notes)
            notes.append(say("$reason So its cases are the judge's own, and not the collection's.", reason=lack))
        tolerances = [workload.tolerance or usual for workload, _ in rows]
        checked = not all(each.fits_manifest for each in tolerances)
        for (_, sizes), each in zip(rows, tolerances, strict=True) if checked else ():
            cap = math.inf if each.max_error_cap is None else each.max_error_cap
            sizes["tolerance"] = [each.max_rtol, each.max_atol, each.required_matched_ratio, cap]
        reference = _reference(definition, by_names=path.is_dir(), checked=checked, own_cases=lack is not None)
        names = globals_for((name for _, sizes in rows for name in sizes), reference)
        cases = [
            {"name": case_name(workload.axes), "sizes": {names[name]: size for name, size in sizes.items()}}
            | {"emulated": _elements(definition, sizes) <= EMULATED_ELEMENTS}
            | ({} if checked else _comparison(tolerance))
            for (workload, sizes), tolerance in zip(rows, tolerances, strict=True)
        ]
        files = manifest_file(
            definition.name,
            ["sol-execbench" if path.is_dir() else "flashinfer-bench", definition.op_type or ""],
            cases,
            function="run",
            entry=list(_entry(definition)),
            scratch=list(definition.inputs),
            limits={"seconds": 600},
            **rules_for(reference),
        )
        files |= {"reference.py": with_sizes(reference, names), "statement.en.md": _statement(definition).encode()}
        files[f"{STARTERS_FOLDER}/pytorch.py"] = definition.reference.encode()
        files |= data | (dict(_solutions(path, notes)) if path.is_dir() else {})
        return Draft(slugify(definition.name), files, tuple(notes))


IMPORTER = DefinitionJson()


def _workloads(file: Path) -> list[_Workload]:
    places = [file.with_name("workload.jsonl"), file.with_suffix(".jsonl")]
    for folder in file.parents[:3]:
        if folder.name == "definitions":
            places += sorted(folder.with_name("workloads").rglob(f"{file.stem}.jsonl"))
    if not (found := next(filter(Path.is_file, places), None)):
        return []
    lines = enumerate(read_file(found).splitlines(), 1)
    rows = [from_json(f"{found.name}:{number}", line, _Workload) for number, line in lines if line.strip()]
    return [row.workload or row for row in rows]


def _own_workloads(definition: _Definition) -> list[_Workload] | None:
    """None if an input is an index or a number whose meaning is not known."""
    inputs = {}
    for name, each in definition.inputs.items():
        if definition.custom_inputs_entrypoint:
            inputs[name] = _Input("custom")
        elif each.shape is None and name in stand_ins.NUMBERS:
            inputs[name] = _Input("scalar", stand_ins.NUMBERS[name])
        elif each.shape is None or ("int" in each.dtype and not _stand_in(definition, name)):
            return None
    free = [name for name, axis in definition.axes.items() if axis.type == "var"]
    fixed = {name: axis.value for name, axis in definition.axes.items() if axis.type == "const"}
    return [_Workload(axes, inputs) for axes in stand_ins.sizes_of(free, fixed)]


def _stand_in(definition: _Definition, name: str) -> str | None:
    each = definition.inputs[name]
    shape = _shape(each)
    return shape and stand_ins.tensor(name, shape, each.dtype, list(definition.axes), each.description or "")


def _usable(
    definition: _Definition, workloads: list[_Workload], file: Path, data: dict[str, bytes], notes: list[Text]
) -> tuple[list[tuple[_Workload, dict[str, Any]]], Text | None]:
    """Each workload whose stored inputs can be had, with the sizes of its case; and why, if there is none.

    Those inputs are added to `data`.
    """
    if len(workloads) > MAX_CASES:
        notes.append(too_many_cases())
        workloads = [workloads[at * (len(workloads) - 1) // (MAX_CASES - 1)] for at in range(MAX_CASES)]
    rows, reasons = [], []
    for workload in workloads:
        sizes: dict[str, Any] = _axes(definition, workload)
        given = workload.inputs.items()
        try:
            stored = {name: _stored(each, file) for name, each in given if each.type == "safetensors"}
            more = data | dict(stored.values())
            _DATA_LIMITS.check(len(more), sum(map(len, more.values())))
        except (ProblemError, FileError) as error:
            reasons.append(error.text)
            continue
        data |= more
        sizes |= {name: each.value for name, each in given if each.type == "scalar"}
        if stored:
            sizes["stored"] = [f"{name}={Path(path).name}" for name, (path, _) in stored.items()]
        if any(each.type == "custom" for _, each in given):
            sizes["custom"] = True
        rows.append((workload, sizes))
    if not rows:
        return [], reasons[0] if reasons else say("It has no workloads.")
    if reasons:
        notes.append(say("$count of its workloads were left out. $reason", count=len(reasons), reason=reasons[0]))
    return rows, None


def _axes(definition: _Definition, workload: _Workload) -> dict[str, int]:
    sizes = {name: axis.value for name, axis in definition.axes.items() if axis.type == "const"} | workload.axes
    for name, axis in definition.axes.items():
        if axis.type == "var" and name not in sizes:
            raise ProblemError(say("A workload gives no size for the axis $name.", name=name))
    for name, axis in definition.axes.items():
        if axis.type == "expr":
            try:
                sizes[name] = round(evaluate(axis.expression, sizes))
            except FormulaError as error:
                raise ProblemError(say("The axis $name: $reason.", name=name, reason=error.text)) from error
    return sizes


def _elements(definition: _Definition, sizes: dict[str, Any]) -> int:
    shapes = (each.shape or () for each in (*definition.inputs.values(), *definition.outputs.values()))
    return sum(
        math.prod(int(axis) if str(axis).isdigit() else sizes.get(str(axis), 1) for axis in each) for each in shapes
    )


def _stored(given: _Input, definition_file: Path) -> tuple[str, bytes]:
    """One tensor of a safetensors file, as bare bytes under a name that tells its type and shape."""
    parts = Path(given.path).parts
    roots = definition_file.parents[:5]
    places = (root.joinpath(*parts[start:]) for root in roots for start in range(len(parts)))
    inside = not Path(given.path).is_absolute() and ".." not in parts
    if not (inside and (file := next(filter(Path.is_file, places), None))):
        raise ProblemError(say("The stored input $file is not in the collection.", file=given.path))
    content = read_file(file)
    start = 8 + int.from_bytes(content[:8], "little")
    if start > len(content):
        raise ProblemError(say("$file is no safetensors file. If it is a pointer, run `git lfs pull`.", file=file.name))
    tensor = from_json(file.name, content[8:start], dict[str, _Stored]).get(given.tensor_key)
    if tensor is None or tensor.dtype not in _STORED_TYPES:
        raise ProblemError(say("$file has no tensor $name that can be read.", file=file.name, name=given.tensor_key))
    values = content[start:][slice(*tensor.data_offsets)]
    words = [hashlib.sha256(values).hexdigest()[:12], _STORED_TYPES[tensor.dtype], *map(str, tensor.shape)]
    return f"{DATA_FOLDER}/{'-'.join(words)}.bin", values


def _comparison(tolerance: _Tolerance) -> dict[str, object]:
    allclose = {"rtol": tolerance.max_rtol, "atol": tolerance.max_atol}
    return {"allclose": allclose, "matching": tolerance.required_matched_ratio}


def _buffers(definition: _Definition) -> dict[str, _Tensor]:
    return {f"{name}_out" if name in definition.inputs else name: each for name, each in definition.outputs.items()}


def _entry(definition: _Definition) -> Iterator[str]:
    for name, each in definition.inputs.items():
        yield f"{'const void*' if each.shape is not None else 'double' if 'float' in each.dtype else 'int64_t'} {name}"
    yield from (f"void* {name}" for name in _buffers(definition))


def _reference(definition: _Definition, *, by_names: bool, checked: bool, own_cases: bool) -> bytes:
    source = definition.reference.encode()
    defined = outline("reference", source).names
    if missing := [name for name in ("run", definition.custom_inputs_entrypoint) if name and name not in defined]:
        raise ProblemError(say("$file does not define $names.", file="reference", names=", ".join(missing)))
    if custom := definition.custom_inputs_entrypoint:
        # It is often called get_inputs, which `join` renames.
        source += f"\n\n\ncustom_inputs = {custom}\n".encode()
    sampling = definition.op_type == "sampling" and "probs" in definition.inputs
    values = []
    for name, each in definition.inputs.items():
        way = drawn(name, each.description or "", _shape(each), each.dtype, by_name=by_names, sampling=sampling)
        way = (own_cases and _stand_in(definition, name)) or way
        values.append(f"given[{name!r}] if {name!r} in given else {way}")
    values += [f"zero_tensor({_shape(each) or '[]'}, {each.dtype!r})" for each in definition.outputs.values()]
    harness = _HARNESS.format(
        drawing=DRAWING,
        names=", ".join([*definition.inputs, *_buffers(definition)]),
        inputs=", ".join(_in_order_of_run(list(definition.inputs), source)),
        outputs=list(definition.outputs),
        custom="sizes | (custom_inputs(dict(sizes), torch.device(JUDGE_DEVICE)) if custom else {})"
        if custom
        else "sizes",
        values="\n".join(f"        {value}," for value in values),
    )
    harness += _SAMPLING_CHECK.format(inputs=list(definition.inputs)) if sampling else _TOLERANCE_CHECK * checked
    reference = join({"definition.py": source}, harness)
    require_packages(reference)
    return reference


def _in_order_of_run(inputs: list[str], source: bytes) -> list[str]:
    """Some published references take the inputs under their own names, but in another order than the definition's."""
    orders = parameter_lists("reference", source).get("run", [])
    return next((each for each in orders if sorted(each) == sorted(inputs)), inputs)


def _shape(tensor: _Tensor) -> str | None:
    if tensor.shape is None:
        return None
    return f"[{', '.join(str(axis) if str(axis).isdigit() else f'sizes[{axis!r}]' for axis in tensor.shape)}]"


def _statement(definition: _Definition) -> str:
    def row(*cells: object) -> str:
        return "| " + " | ".join(" ".join(str(cell or "").split()).replace("|", "\\|") for cell in cells) + " |"

    lines = [definition.description or "", "", "| Axis | Size | Meaning |", "|---|---|---|"]
    for name, axis in definition.axes.items():
        size = {"const": str(axis.value), "var": "varies", "expr": f"`{axis.expression}`"}[axis.type]
        lines.append(row(f"`{name}`", size, axis.description))
    for title, tensors in (("Input", definition.inputs), ("Output", definition.outputs)):
        lines += ["", f"| {title} | Type | Shape | Meaning |", "|---|---|---|---|"]
        for name, each in tensors.items():
            shape = "a number" if each.shape is None else f"`[{', '.join(map(str, each.shape))}]`"
            lines.append(row(f"`{name}`", each.dtype, shape, each.description))
    lines += ["", *(f"- `{constraint}`" for constraint in definition.constraints), ""]
    lines.append(
        f"Send a solution as JSON, or a Python file with `run({', '.join(definition.inputs)})`. It returns the "
        "outputs, or takes them as further arguments and writes to them."
    )
    return "\n".join(lines).strip() + "\n"


def _solutions(folder: Path, notes: list[Text]) -> Iterator[tuple[str, bytes]]:
    for file in sorted(folder.glob("solution*.json")):
        try:
            sources = solution_files(read_file(file))
            own = frozenset(Path(name).parts[0].removesuffix(".py") for name in sources)
            python = {name: code for name, code in sources.items() if name.endswith(".py")}
            reason = next(filter(None, (lacking_packages(name, code, own) for name, code in python.items())), None)
        except (FileError, ProblemError) as error:
            reason = error.text
        if reason:
            notes.append(say("$file was left out. $reason", file=file.name, reason=reason))
        else:
            device = ".cuda" * any(needs_gpu(name, code) for name, code in sources.items())
            yield f"solutions/accepted/{file.stem}{device}.zip", pack_zip(sources)

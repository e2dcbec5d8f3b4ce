"""GPU MODE's reference-kernels: a `task.yml` that lists the problem's files, its tests and its benchmarks."""

import ast
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from kerneljudge.judge.files import read_file
from kerneljudge.judge.problem.authoring import Draft
from kerneljudge.judge.problem.importers import Importer
from kerneljudge.judge.problem.loading import slugify
from kerneljudge.judge.problem.manifest import Sizes
from kerneljudge.judge.problem.model import STARTERS_FOLDER, ProblemError
from kerneljudge.judge.problem.outline import outline, parameter_lists, parse_python
from kerneljudge.judge.problem.porting.documents import case_name, from_yaml, manifest_file
from kerneljudge.judge.problem.porting.joining import globals_for, join, with_sizes
from kerneljudge.judge.problem.porting.requirements import require_packages, rules_for, several_gpus
from kerneljudge.judge.text import say

_REFERENCE = "reference.py"
_NEEDED = ("generate_input", "ref_kernel", "check_implementation")
_VERDICTS = {"correct": "accepted", "wrong": "wrong_answer"}

_HARNESS = '''
from torch.utils import _pytree


class Model(torch.nn.Module):
    def __init__(self, output_types=None):
        super().__init__()
        # What custom_kernel returns is converted to these, since check_implementation may take any type.
        self.output_types = output_types

    def forward(self, data):
        output = ref_kernel(data)
        return output if self.output_types is None else self.converted(output)

    def converted(self, output):
        if isinstance(output, torch.Tensor):
            return output.to(self.output_types[0])
        types = iter(self.output_types)
        return _pytree.tree_map_only(torch.Tensor, lambda tensor: tensor.to(next(types, tensor.dtype)), output)


def get_inputs():
    arguments = case_sizes()
    if TAKES_SEED:
        # Small, because some problems add it to their values. secret_seeds makes the rest secret.
        arguments["seed"] = getrandbits(16)
    with secret_seeds():
        return [generate_input(**arguments)]


def get_init_inputs():
    """float64 from narrower inputs is only the reference's way to be exact, so a submission need not produce it."""
    try:
        # As the judge draws. On the host, a large input takes many seconds.
        with torch.device(JUDGE_DEVICE):
            (data,) = get_inputs()
    except (RuntimeError, TypeError):
        (data,) = get_inputs()
    given, returned = (
        [leaf.dtype for leaf in _pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]
        for tree in (data, ref_kernel(data))
    )
    return [[torch.float32 if each == torch.float64 and each not in given else each for each in returned] or None]


def check_output(inputs, output, expected):
    outcome = check_implementation(inputs[0], output)
    if isinstance(outcome, bool):
        outcome = outcome, ""
    good, reason = outcome if isinstance(outcome, tuple) else (not outcome, outcome)
    return None if good else str(reason or "check_implementation gave no reason.")
'''

# For a task whose own evaluator compares each function of the submission with a `reference_` function.
_HARNESS_OF_FUNCTIONS = """
{aliases}


class Model(torch.nn.Module):
    def forward(self, *inputs):
        return {calls}


def get_inputs():
    with secret_seeds():
        return list(generate_inputs(**case_sizes()))


def get_init_inputs():
    return []
"""


class _File(Struct):
    name: str
    source: str


class _Task(Struct):
    files: list[_File] = []
    lang: str = "py"
    description: str = ""
    config: dict[str, object] = {}
    templates: dict[str, str] = {}
    tests: list[Sizes] = []
    benchmarks: list[Sizes] = []
    multi_gpu: bool = False
    gpus: list[str] = []
    ranked_timeout: float = 180

    @property
    def evaluator(self) -> str:
        return str(self.config.get("main", "eval.py"))


class _Listed(Struct):
    directory: str
    name: str
    gpus: list[str] = []


class _Competition(Struct):
    problems: list[_Listed] = []


class _Calling(Struct):
    """How a task's reference and its submissions are called."""

    task: _Task
    harness: str
    # Of the manifest.
    keys: dict[str, Any]
    starters: dict[str, bytes] = {}


class GpuMode(Importer):
    order = 20
    marker = "task.yml"
    among_other_code = True

    def draft(self, path: Path) -> Draft:
        task = from_yaml("task.yml", read_file(path / "task.yml"), _Task)
        if task.multi_gpu or any(case.get("world_size", 1) != 1 for case in (*task.tests, *task.benchmarks)):
            raise several_gpus()
        if task.lang != "py":
            raise ProblemError(say("Its reference is not written in Python."))
        sources = _sources(path, task)
        calling = _by_custom_kernel(task, sources[_REFERENCE]) or _by_functions(path, task, sources[_REFERENCE])
        task = calling.task
        reference = join(sources, calling.harness)
        require_packages(reference)
        names = globals_for(
            (key for case in (*task.tests, *task.benchmarks) for key in case if key != "seed"), reference
        )
        listed = _listing(path) or _Listed("", path.name.removesuffix("_py"))
        files = manifest_file(
            listed.name,
            ["gpu-mode"],
            _cases(task, names),
            limits={"seconds": min(task.ranked_timeout, 3600)},
            **calling.keys,
            **rules_for(reference),
        )
        files |= {_REFERENCE: with_sizes(reference, names), "statement.en.md": task.description.encode()}
        files |= {
            f"{STARTERS_FOLDER}/{name}": code for name, code in (_starters(path, task) | calling.starters).items()
        }
        for folder, verdict in _VERDICTS.items():
            files |= {f"solutions/{verdict}/{f.name}": read_file(f) for f in path.glob(f"solutions/{folder}/*.py")}
        gpus = task.gpus or listed.gpus
        for_amd = gpus and all(re.match(r"MI\d", gpu) for gpu in gpus)
        note = say("It was set for AMD GPUs. Its reference is plain PyTorch, but HIP submissions cannot be judged.")
        return Draft(slugify(listed.name), files, (note,) if for_amd else ())


IMPORTER = GpuMode()


def _sources(path: Path, task: _Task) -> dict[str, bytes]:
    """All but the submission and the collection's own evaluator, with the reference last."""
    listed = {file.name: file.source for file in task.files if not file.source.startswith("@")}
    listed = listed or {file.name: file.name for file in sorted(path.glob("*.py")) if file.stem in ("task", "utils")}
    listed[_REFERENCE] = listed.pop(_REFERENCE, _REFERENCE)
    wanted = [name for name in listed if name.endswith(".py") and (name != task.evaluator or name == _REFERENCE)]
    return {name: _read(path, listed[name]) for name in wanted}


def _by_custom_kernel(task: _Task, reference: bytes) -> _Calling | None:
    if not outline(_REFERENCE, reference).names.issuperset(_NEEDED):
        return None
    seeded = any("seed" in case for case in (*task.tests, *task.benchmarks))
    starter = (
        b"from reference import ref_kernel\n\n\n"
        b"def custom_kernel(data):\n    # Compute the same, sooner.\n    return ref_kernel(data)\n"
    )
    keys = {"function": "custom_kernel", "scratch": ["data"]}
    return _Calling(task, f"{_HARNESS}\n\nTAKES_SEED = {seeded}\n", keys, {"pytorch.py": starter})


def _by_functions(path: Path, task: _Task, reference: bytes) -> _Calling:
    """A starter's `loss_forward` is compared with `reference_forward`. Each takes the first inputs that it needs."""
    defined, signatures = outline(_REFERENCE, reference), parameter_lists(_REFERENCE, reference)
    # In the starter's order, since a later one may use what an earlier one has kept.
    functions = parameter_lists("submission.py", _starters(path, task).get("submission.py", b""))
    partners = {name: f"reference_{name.rpartition('_')[2]}" for name in functions}
    calls = {
        name: f"{name}(*inputs[:{len(signatures[partner][-1])}])"
        for name, partner in partners.items()
        if partner in signatures
    }
    if not (calls and "generate_inputs" in defined.names and defined.numbers.keys() >= {"ATOL", "RTOL"}):
        missing = ", ".join(name for name in _NEEDED if name not in defined.names)
        raise ProblemError(say("It has an evaluator of its own: reference.py does not define $names.", names=missing))
    fixed = _fixed_sizes(_read(path, task.evaluator), signatures.get("generate_inputs", [[]])[0])
    tests, benchmarks = ([fixed | case for case in cases] for cases in (task.tests, task.benchmarks))
    aliases = "\n".join(f"{name} = {partners[name]}" for name in calls)
    allclose = {"rtol": defined.numbers["RTOL"], "atol": defined.numbers["ATOL"]}
    return _Calling(
        structs.replace(task, tests=tests, benchmarks=benchmarks),
        _HARNESS_OF_FUNCTIONS.format(aliases=aliases, calls=", ".join(calls.values())),
        {"function": ", ".join(calls), "allclose": allclose, "scratch": ["inputs"]},
    )


def _fixed_sizes(evaluator: bytes, parameters: list[str]) -> Sizes:
    """The constants that the evaluator passes to `generate_inputs`, which has these parameters."""
    numbers = outline("eval.py", evaluator).numbers
    return {
        parameter: numbers[argument.id]
        for node in ast.walk(parse_python("eval.py", evaluator))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "generate_inputs"
        for parameter, argument in zip(parameters, node.args, strict=False)
        if isinstance(argument, ast.Name) and argument.id in numbers
    }


def _read(path: Path, written: str) -> bytes:
    """Contestants will see the file, so it must be code of the collection."""
    file = (path / written).resolve()
    if file.suffix != ".py" or not file.is_relative_to(path.resolve().parent.parent):
        raise ProblemError(say("task.yml names $file, which is no Python file of the collection.", file=written))
    return read_file(file)


def _cases(task: _Task, names: dict[str, str]) -> Iterator[dict[str, object]]:
    if not (task.tests or task.benchmarks):
        raise ProblemError(say("task.yml has no tests and no benchmarks."))
    for timed, cases in ((False, task.tests if task.benchmarks else []), (True, task.benchmarks or task.tests)):
        for case in cases:
            sizes = {key: size for key, size in case.items() if key != "seed"}
            name = case_name(sizes) if timed else f"test {case_name(sizes)}"
            by_global = {names[key]: size for key, size in sizes.items()}
            yield {"name": name, "timed": timed, "emulated": not timed, "sizes": by_global}


def _starters(path: Path, task: _Task) -> dict[str, bytes]:
    written = ["submission.py"] * (path / "submission.py").is_file()
    written += [file for language, file in task.templates.items() if language != "HIP" and file.endswith(".py")]
    return {Path(file).name: _read(path, file) for file in written if (path / file).is_file()}


def _listing(path: Path) -> _Listed | None:
    """The problem's entry in a competition's file, which gives its name and its GPUs."""
    for folder in path.parents[:2]:
        for file in sorted(folder.glob("*.yaml")):
            with contextlib.suppress(ProblemError):
                for listed in from_yaml(file.name, read_file(file), _Competition).problems:
                    if folder / listed.directory == path:
                        return listed
    return None

"""GPU MODE's reference-kernels: a `task.yml` that lists the problem's files, its tests and its benchmarks."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from kerneljudge.judge.files import read_file
from kerneljudge.judge.problem.authoring import Draft
from kerneljudge.judge.problem.importers import Importer
from kerneljudge.judge.problem.loading import slugify
from kerneljudge.judge.problem.manifest import Sizes
from kerneljudge.judge.problem.model import STARTERS_FOLDER, ProblemError
from kerneljudge.judge.problem.outline import outline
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


class _Listed(Struct):
    directory: str
    name: str
    gpus: list[str] = []


class _Competition(Struct):
    problems: list[_Listed] = []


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
        seeded = any("seed" in case for case in (*task.tests, *task.benchmarks))
        reference = join(_sources(path, task), f"{_HARNESS}\n\nTAKES_SEED = {seeded}\n")
        require_packages(reference)
        names = globals_for(
            (key for case in (*task.tests, *task.benchmarks) for key in case if key != "seed"), reference
        )
        listed = _listing(path) or _Listed("", path.name.removesuffix("_py"))
        files = manifest_file(
            listed.name,
            ["gpu-mode"],
            _cases(task, names),
            function="custom_kernel",
            scratch=["data"],
            limits={"seconds": min(task.ranked_timeout, 3600)},
            **rules_for(reference),
        )
        files |= {_REFERENCE: with_sizes(reference, names), "statement.en.md": task.description.encode()}
        files |= _starters(path, task)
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
    wanted = [name for name in listed if name.endswith(".py") and name != task.config.get("main", "eval.py")]
    sources = {name: _read(path, listed[name]) for name in wanted}
    defined = outline(_REFERENCE, sources.get(_REFERENCE, b"")).names
    if missing := [name for name in _NEEDED if name not in defined]:
        raise ProblemError(
            say("It has an evaluator of its own: reference.py does not define $names.", names=", ".join(missing))
        )
    return sources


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
    starters = {Path(file).name: _read(path, file) for file in written if (path / file).is_file()}
    starters["pytorch.py"] = (
        b"from reference import ref_kernel\n\n\n"
        b"def custom_kernel(data):\n    # Compute the same, sooner.\n    return ref_kernel(data)\n"
    )
    return {f"{STARTERS_FOLDER}/{name}": code for name, code in starters.items()}


def _listing(path: Path) -> _Listed | None:
    """The problem's entry in a competition's file, which gives its name and its GPUs."""
    for folder in path.parents[:2]:
        for file in sorted(folder.glob("*.yaml")):
            with contextlib.suppress(ProblemError):
                for listed in from_yaml(file.name, read_file(file), _Competition).problems:
                    if folder / listed.directory == path:
                        return listed
    return None

"""Tensara's problems: a class in `def.py`, and a statement with YAML front matter in `problem.md`."""

import ast
import re
from functools import partial
from pathlib import Path

from msgspec import Struct

from kerneljudge.judge.files import read_file, text_of
from kerneljudge.judge.problem.authoring import Draft
from kerneljudge.judge.problem.importers import Importer, Unfinished
from kerneljudge.judge.problem.loading import slugify
from kerneljudge.judge.problem.model import STARTERS_FOLDER, ProblemError
from kerneljudge.judge.problem.outline import parameter_lists, parse_python
from kerneljudge.judge.problem.porting.documents import (
    EMULATED_FLOPS,
    MAX_CASES,
    from_json,
    from_yaml,
    manifest_file,
    too_many_cases,
)
from kerneljudge.judge.problem.porting.joining import join
from kerneljudge.judge.problem.porting.requirements import require_packages, rules_for
from kerneljudge.judge.text import say

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_C_TYPES = {"float16": "__half", "float8": "uint8_t", "float4": "uint8_t"}

# In place of the module `problem` of Tensara's engine.
_BASE = """
from zlib import crc32


class Problem:
    parameters = None
    TYPES = {
        "double": torch.float64,
        "float16": torch.float16,
        "float8": torch.float8_e4m3fn,
        "float4": torch.float4_e2m1fn_x2,
        "uint8_t": torch.uint8,
        **dict.fromkeys(("int", "uint32_t"), torch.int32),
        **dict.fromkeys(("size_t", "uint64_t"), torch.int64),
    }

    def __init__(self, name, time_limit=100):
        self.name, self.time_limit = name, time_limit

    def param_dtype(self, key):
        types = {each["name"]: each["type"] for each in self.parameters}
        return self.TYPES.get(types[key] if isinstance(key, str) else self.parameters[key]["type"], torch.float32)

    def get_flops(self, test_case):
        return None

    def get_extra_params(self, test_case):
        return []

    @staticmethod
    def get_seed(text):
        return crc32(text.encode()) >> 1
"""

_LISTING = """
def list_cases():
    problem = {name}()
    if not problem.parameters:
        raise ValueError("it has no `parameters`, so it is in an older format")
    tests = problem.generate_test_cases()
    try:
        sample = problem.generate_sample()
        has_sample = bool((sample[0] if isinstance(sample, list) else sample)["create_inputs"]())
    except Exception:
        has_sample = False
    return {{
        "parameters": problem.parameters,
        "time_limit": problem.time_limit,
        "has_sample": has_sample,
        "tests": [{{"name": str(test["name"]), "flops": float(problem.get_flops(test) or 0)}} for test in tests],
    }}
"""

_HARNESS = '''
# Each case sets this. 0 is the sample.
test_number = 1
definition = {name}()
output_layouts = {{}}


class Model(torch.nn.Module):
    def forward(self, {names}):
        return reference_outputs({inputs})


def reference_outputs(*inputs):
    """A single number becomes an array of one, so that a submission can write to it with an index."""
    outputs = definition.reference_solution(*inputs)
    return torch.atleast_1d(outputs) if isinstance(outputs, torch.Tensor) else torch.atleast_1d(*outputs)


def get_inputs():
    """The inputs, buffers of zeros for the outputs, and the sizes."""
    with secret_seeds():
        test = definition.generate_test_cases()[test_number - 1] if test_number else definition.generate_sample()
        test = test[0] if isinstance(test, list) else test
        inputs = test["create_inputs"]()
    if test_number not in output_layouts:
        outputs = reference_outputs(*inputs)
        outputs = [outputs] if isinstance(outputs, torch.Tensor) else outputs
        output_layouts[test_number] = [(each.shape, each.dtype) for each in outputs]
    buffers = [torch.zeros(shape, dtype=dtype, device=JUDGE_DEVICE) for shape, dtype in output_layouts[test_number]]
    with torch.device("cpu"):
        extras = definition.get_extra_params(test)
    # The judge moves every tensor to the device, and a submission expects these where the problem has put them.
    extras = [each.numpy() if torch.is_tensor(each) and each.device.type != JUDGE_DEVICE else each for each in extras]
    return [*inputs, *buffers, *extras]


def get_init_inputs():
    return []


def check_output(inputs, output, expected):
    good, details = definition.verify_result(expected, output)
    return None if good else ", ".join(f"{{key}}: {{value}}" for key, value in details.items()) or "No reason given."
'''


class _Parameter(Struct):
    name: str
    type: str
    pointer: bool = False
    const: bool = False

    @property
    def is_output(self) -> bool:
        return self.pointer and not self.const


class _Test(Struct):
    name: str
    flops: float


class _Definition(Struct):
    parameters: list[_Parameter]
    time_limit: float
    has_sample: bool
    tests: list[_Test]


class _FrontMatter(Struct):
    slug: str = ""
    title: str = ""
    difficulty: str = ""
    author: str = ""
    tags: list[str] = []


class Tensara(Importer):
    order = 40
    marker = "def.py"
    among_other_code = True

    def draft(self, path: Path) -> Unfinished:
        source = read_file(path / "def.py")
        classes = [node for node in parse_python("def.py", source).body if isinstance(node, ast.ClassDef)]
        name = next((each.name for each in classes if "Problem" in map(ast.unparse, each.bases)), None)
        if name is None:
            raise ProblemError(say("def.py has no class that extends Problem."))
        script = _reference(source, _LISTING.format(name=name))
        require_packages(script)
        return Unfinished(script, partial(_finish, path, source, name))


IMPORTER = Tensara()


def _reference(source: bytes, harness: str) -> bytes:
    return join({"def.py": source}, harness, base=_BASE, modules=["problem"])


def _finish(path: Path, source: bytes, name: str, listing: bytes) -> Draft:
    definition = from_json("def.py", listing, _Definition)
    parameters = definition.parameters
    names = [each.name for each in parameters]
    inputs = next((at for at, each in enumerate(parameters) if each.is_output), len(names))
    reference = _reference(source, _HARNESS.format(name=name, names=", ".join(names), inputs=", ".join(names[:inputs])))
    front, statement = _statement(path)
    cases: list[dict[str, object]] = [{"name": "sample", "timed": False, "sizes": {"test_number": 0}}]
    cases = cases * definition.has_sample + [
        {"name": test.name, "emulated": 0 < test.flops <= EMULATED_FLOPS, "sizes": {"test_number": number}}
        | ({"flops": round(test.flops)} if test.flops else {})
        for number, test in enumerate(definition.tests, 1)
    ]
    files = manifest_file(
        front.title or path.name,
        ["tensara", *front.tags],
        cases[:MAX_CASES],
        front.difficulty,
        function="solution",
        entry=[_declaration(each, is_extra=at > inputs) for at, each in enumerate(parameters)],
        scratch=[each.name for each in parameters if each.pointer],
        limits={"seconds": min(definition.time_limit, 3600)},
        **rules_for(reference),
    )
    files |= {"reference.py": reference, "statement.en.md": statement.encode()}
    files |= {f"{STARTERS_FOLDER}/{file}": code.encode() for file, code in _starters(parameters).items()}
    notes = [too_many_cases()] * (len(cases) > MAX_CASES)
    if not definition.has_sample:
        notes.append(say("It has no sample that can be made."))
    if (baseline := path / "torch.py").is_file():
        if _takes(code := read_file(baseline), len(parameters)):
            files["solutions/accepted/baseline.py"] = code
        else:
            notes.append(say("torch.py does not take the problem's parameters, so it is no known solution."))
    return Draft(slugify(front.slug or path.name), files, tuple(notes))


def _statement(path: Path) -> tuple[_FrontMatter, str]:
    file = path / "problem.md"
    text = text_of(read_file(file)).replace("\r\n", "\n") if file.is_file() else ""
    if not (found := _FRONT_MATTER.match(text)):
        return _FrontMatter(), text
    front = from_yaml("problem.md", found[1].encode(), _FrontMatter)
    return front, text[found.end() :].strip() + (f"\n\nBy {front.author}.\n" if front.author else "\n")


def _declaration(parameter: _Parameter, *, is_extra: bool) -> str:
    name = parameter.name
    if not parameter.pointer:
        return f"{'double' if parameter.type in ('float', 'double') else 'int64_t'} {name}"
    if parameter.is_output:
        return f"void* {name}"
    return f"const void* {name} = torch.as_tensor({name})" if is_extra else f"const void* {name}"


def _takes(solution: bytes, count: int) -> bool:
    return any(len(each) == count for each in parameter_lists("torch.py", solution).get("solution", []))


def _starters(parameters: list[_Parameter]) -> dict[str, str]:
    declared = [f"{'const ' * p.const}{_C_TYPES.get(p.type, p.type)}{'*' * p.pointer} {p.name}" for p in parameters]
    task = f"Write the answer to {', '.join(each.name for each in parameters if each.is_output)}."
    headers = "".join(f"#include <{name}>\n" for name in ("cuda_fp16.h", "cuda_runtime.h", "stdint.h"))
    python = f"\n\ndef solution({', '.join(each.name for each in parameters)}):\n    # {task}\n    pass\n"
    return {
        "solution.cu": f'{headers}\nextern "C" void solution({", ".join(declared)}) {{\n  // {task}\n}}\n',
        "triton_kernel.py": f"import triton\nimport triton.language as tl\n{python}",
        "pytorch.py": f"import torch\n{python}",
    }

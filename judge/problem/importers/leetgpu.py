"""LeetGPU's challenges: a class in `challenge.py`, whose reference writes into its arguments."""

from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from kerneljudge.judge.files import read_file, text_of
from kerneljudge.judge.problem.authoring import Draft
from kerneljudge.judge.problem.importers import Importer, Unfinished
from kerneljudge.judge.problem.loading import slugify
from kerneljudge.judge.problem.model import STARTERS_FOLDER
from kerneljudge.judge.problem.porting.documents import (
    EMULATED_ELEMENTS,
    MAX_CASES,
    from_json,
    manifest_file,
    too_many_cases,
)
from kerneljudge.judge.problem.porting.html import markdown_of
from kerneljudge.judge.problem.porting.joining import join
from kerneljudge.judge.problem.porting.requirements import require_packages, several_gpus
from kerneljudge.judge.text import say

_STARTERS = {
    "starter.cu": "solution.cu",
    "starter.triton.py": "triton_kernel.py",
    "starter.cute.py": "cute_dsl_kernel.py",
    "starter.pytorch.py": "pytorch.py",
}

# In place of the collection's core.challenge_base.
_BASE = """
class ChallengeBase:
    def __init__(self, device=JUDGE_DEVICE, **attributes):
        vars(self).update(attributes, device=device)


def FullTensor(shape, value=0.0, dtype="float32"):
    return torch.full(tuple(shape), value, dtype=getattr(torch, dtype), device=JUDGE_DEVICE)


def OutTensor(shape, dtype="float32"):
    return FullTensor(shape, 0, dtype)


def RandTensor(shape, low=0.0, high=1.0, dtype="float32"):
    return OutTensor(shape, dtype).uniform_(low, high)


def RandnTensor(shape, mean=0.0, std=1.0, dtype="float32"):
    return OutTensor(shape, dtype).normal_(mean, std)


def RandIntTensor(shape, low, high, dtype="int32"):
    return torch.randint(low, high, tuple(shape), device=JUDGE_DEVICE).to(getattr(torch, dtype))
"""

_LISTING = """
def list_cases():
    import ctypes

    def c_type(kind):
        if kind in (ctypes.c_float, ctypes.c_double, float):
            return "double"
        is_number = kind in (int, bool) or (issubclass(kind, ctypes._SimpleCData) and kind is not ctypes.c_void_p)
        return "int64_t" if is_number else "void*"

    challenge = Challenge()
    return {
        **{key: getattr(challenge, key) for key in ("name", "atol", "rtol", "num_gpus") if hasattr(challenge, key)},
        "parameters": [[name, c_type(kind), way] for name, (kind, way) in challenge.get_solve_signature().items()],
        "functional_tests": [
            sum(each.numel() for each in test.values() if torch.is_tensor(each))
            for test in challenge.generate_functional_test()
        ],
    }
"""

_HARNESS = """
# Each case sets these.
test_kind, test_number = "example", 1
challenge = Challenge()
functional_tests = []


class Model(torch.nn.Module):
    def forward(self, {names}):
        challenge.reference_impl({keywords})
        return {written}


class ZerosForEmpty(torch.overrides.TorchFunctionMode):
    # Many published solutions add to an output that the challenge has made with torch.empty.
    def __torch_function__(self, function, types, args=(), kwargs=None):
        made = function(*args, **(kwargs or dict()))
        return made.zero_() if function in (torch.empty, torch.empty_like) else made


def get_inputs():
    with secret_seeds(), ZerosForEmpty():
        if test_kind == "functional":
            # They come all at once, and are not timed.
            functional_tests[:] = functional_tests or challenge.generate_functional_test()
            test = functional_tests[test_number - 1]
        elif test_kind == "example":
            test = challenge.generate_example_test()
        else:
            test = challenge.generate_performance_test()
    return [test[name] for name in challenge.get_solve_signature()]


def get_init_inputs():
    return []
"""


class _Challenge(Struct):
    name: str
    atol: float
    rtol: float
    parameters: list[tuple[str, str, Literal["in", "out", "inout"]]]
    # The elements of each.
    functional_tests: list[int]
    num_gpus: int = 1


class LeetGpu(Importer):
    order = 30
    marker = "challenge.py"
    among_other_code = True

    def draft(self, path: Path) -> Unfinished:
        script = _reference(path, _LISTING)
        require_packages(script)
        return Unfinished(script, partial(_finish, path))


IMPORTER = LeetGpu()


def _reference(path: Path, harness: str) -> bytes:
    return join({"challenge.py": read_file(path / "challenge.py")}, harness, base=_BASE, modules=["core"])


def _finish(path: Path, listing: bytes) -> Draft:
    challenge = from_json("challenge.py", listing, _Challenge)
    if challenge.num_gpus > 1:
        raise several_gpus()
    names = [name for name, _, _ in challenge.parameters]
    written = [name for name, _, way in challenge.parameters if way != "in"]
    harness = _HARNESS.format(
        names=", ".join(names), keywords=", ".join(f"{name}={name}" for name in names), written=", ".join(written)
    )
    functional = [
        {
            "name": f"functional {number}",
            "timed": False,
            "emulated": elements <= EMULATED_ELEMENTS,
            "sizes": {"test_kind": "functional", "test_number": number},
        }
        for number, elements in enumerate(challenge.functional_tests[: MAX_CASES - 2], 1)
    ]
    files = manifest_file(
        challenge.name,
        ["leetgpu"],
        [
            {"name": "example", "timed": False, "sizes": {"test_kind": "example"}},
            *functional,
            {"name": "performance", "emulated": False, "sizes": {"test_kind": "performance"}},
        ],
        path.parent.name,
        function="solve",
        entry=[
            f"{'const ' * (kind == 'void*' and way == 'in')}{kind} {name}" for name, kind, way in challenge.parameters
        ],
        scratch=[name for name, kind, way in challenge.parameters if kind == "void*" and way == "in"],
        allclose={"rtol": challenge.rtol, "atol": challenge.atol},
        limits={"seconds": 120},
    )
    files["reference.py"] = _reference(path, harness)
    for theirs, ours in _STARTERS.items():
        if (file := path / "starter" / theirs).is_file():
            files[f"{STARTERS_FOLDER}/{ours}"] = read_file(file)
    notes = []
    if (file := path / "challenge.html").is_file():
        html = text_of(read_file(file))
        files["statement.en.md"] = markdown_of(html).encode()
        if "<svg" in html:
            notes.append(say("The statement's SVG drawing was left out."))
    if len(functional) < len(challenge.functional_tests):
        notes.append(too_many_cases())
    return Draft(slugify(path.name), files, tuple(notes))

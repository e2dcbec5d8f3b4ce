"""A problem as plain data. Loading one runs none of its code."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from importlib.util import decode_source
from typing import Any

from kerneljudge.judge.device import Device, DeviceKind
from kerneljudge.judge.files import pack_zip, text_of
from kerneljudge.judge.languages import is_compiled
from kerneljudge.judge.options import Dtype, Options
from kerneljudge.judge.problem.pictures import with_pictures
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.text import Text

MANIFEST = "problem.toml"
DATA_FOLDER = "data"
STARTERS_FOLDER = "starters"


class ProblemError(Exception):
    """A problem that cannot be read."""

    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self.text = text


class Precision(StrEnum):
    FP64 = "fp64"
    FP32 = "fp32"
    TF32 = "tf32"
    FP16 = "fp16"
    BF16 = "bf16"
    FP8 = "fp8"
    EXACT = "exact"


class Arithmetic(StrEnum):
    """A kind of peak rate: the operands' type, and for tensor cores the accumulator, which is 32 bits unless named."""

    FP64 = "fp64"
    FP32 = "fp32"
    TF32 = "tf32"
    FP16 = "fp16"
    FP16_ACCUMULATE_FP16 = "fp16-acc16"
    BF16 = "bf16"
    FP8 = "fp8"
    INT8 = "int8"


class Difficulty(StrEnum):
    EASY = "easy"
    MEDIUM = "medium"
    HARD = "hard"


@dataclass(frozen=True, kw_only=True)
class Allclose:
    """The rule of `torch.allclose` against the reference, for a problem that chooses it over the scaled bound."""

    rtol: float = 1e-5
    atol: float = 1e-5


@dataclass(frozen=True, kw_only=True)
class Case:
    name: str = "default"
    hidden: bool = False
    # A case that is not timed is only checked.
    timed: bool = True
    # False if it is too large for the emulator.
    emulated: bool = True
    # Set as globals of the reference module before `get_init_inputs` and `get_inputs` are called.
    sizes: dict[str, Any] = field(default_factory=dict)
    # The least that one call must move and compute.
    bytes: int | None = None
    flops: int | None = None
    # Either replaces the problem's way of comparing. A tolerance that is stated never grows.
    tolerance: float | None = None
    allclose: Allclose | None = None
    # The share of each output's elements that must be right.
    matching: float = 1.0


@dataclass(frozen=True, kw_only=True)
class CallOptions:
    """How the model is called, and so what belongs to the answer."""

    backward: bool = False
    training: bool = False
    # Arguments and running statistics that are no part of the answer.
    scratch: tuple[str, ...] = ()
    # These two come from `Options`.
    dtype: Dtype | None = None
    harden: bool = False


@dataclass(frozen=True, kw_only=True)
class KnownSolution:
    # A key of the problem's files.
    path: str
    expected: Verdict
    devices: tuple[DeviceKind, ...]


@dataclass(frozen=True, kw_only=True)
class Problem:
    slug: str
    title: str
    # For organizers only: these hold the hidden cases and the known solutions.
    files: Mapping[str, bytes]
    # The file that defines `Model`, `get_inputs`, `get_init_inputs` and perhaps `truth` and `check_output`.
    reference: str
    cases: Mapping[DeviceKind, tuple[Case, ...]] = field(default_factory=lambda: dict.fromkeys(DeviceKind, (Case(),)))
    # None: each output's own type.
    precision: Precision | None = None
    allclose: Allclose | None = None
    calls: CallOptions = CallOptions()
    time_limit: float = 30.0
    memory_limit_bytes: int | None = None
    minimum_speedup: float | None = None
    own_kernel: bool = False
    forbidden_libraries: tuple[str, ...] = ()
    minimum_capability: tuple[int, int] | None = None
    # What a submission may define in place of ModelNew, such as "custom_kernel". It names a convention's entry, or
    # functions of the reference, with commas between them.
    function: str | None = None
    # The parameters of `solve` in a plain .cu or .cpp submission, each `C declaration = Python expression`.
    entry: tuple[str, ...] = ()
    # The peak that the cases' FLOPs are held against. None: that of the precision.
    arithmetic: Arithmetic | None = None
    # Whether that is the peak with 2:4 sparsity. The FLOPs then count the zeros too, as datasheets do.
    sparse: bool = False
    # Whether its check also times the reference under `torch.compile`.
    torch_compile: bool = False
    tags: tuple[str, ...] = ()
    difficulty: Difficulty | None = None
    # Both by language, such as "en" and "zh". Statements are Markdown with $TeX$, and untrusted.
    titles: Mapping[str, str] = field(default_factory=dict)
    statements: Mapping[str, str] = field(default_factory=dict)
    solutions: tuple[KnownSolution, ...] = ()
    # Those that `with_options` has applied.
    options: Options | None = None

    @property
    def bare(self) -> bool:
        """Whether this is a reference with no manifest."""
        return MANIFEST not in self.files

    @property
    def reference_source(self) -> str:
        return decode_source(self.files[self.reference])

    @property
    def data(self) -> dict[str, bytes]:
        """The files that the reference may read, and a submission may not."""
        return {name: content for name, content in self.files.items() if name.startswith(f"{DATA_FOLDER}/")}

    @property
    def starters(self) -> dict[str, str]:
        """Its own starter code, by file name. Without a `function` that folder is as private as any other."""
        prefix = f"{STARTERS_FOLDER}/"
        own = {name.removeprefix(prefix): code for name, code in self.files.items() if name.startswith(prefix)}
        # The first is the one that a page opens with.
        names = sorted(own, key=lambda name: (not is_compiled(name), name == "pytorch.py", name))
        return {name: text_of(own[name]) for name in names if self.function}

    def cases_on(self, device: Device) -> tuple[Case, ...]:
        """The emulator leaves out those that are too large for it, unless no public one would be left."""
        cases = self.cases[device.kind]
        small = tuple(case for case in cases if case.emulated)
        return small if device.platform.emulates and not all(case.hidden for case in small) else cases

    def called_with(self, **options: Any) -> "Problem":
        """With some of its `CallOptions` replaced."""
        return replace(self, calls=replace(self.calls, **options))

    def title_in(self, language: str) -> str:
        return self.titles.get(language, self.title)

    def statement_in(self, language: str) -> str:
        """The statement in a language, or else in English, or else in any; empty if there is none."""
        return self.statements.get(language) or self.statements.get("en") or next(iter(self.statements.values()), "")

    def illustrated_statements(self) -> dict[str, str]:
        """With the folder's pictures inside them."""
        return {language: with_pictures(text, self.files) for language, text in self.statements.items()}

    def to_zip(self) -> bytes:
        """The stored form. `problem_from_upload(slug, "problem.zip", data)` gives this problem again."""
        return pack_zip(self.files)

    @property
    def version(self) -> str:
        """A digest of every file. Loading has evened out line endings and byte order marks."""
        digest = hashlib.sha256()
        for name, content in sorted(self.files.items()):
            digest.update(f"{len(name)}:{name}{len(content)}:".encode() + content)
        return digest.hexdigest()[:16]

"""What the judge answers. `--json` prints it, and the API stores and serves it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

import msgspec

from kerneljudge.judge.options import Options
from kerneljudge.judge.text import Text


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    WRONG_ANSWER = "wrong_answer"
    COMPILE_ERROR = "compile_error"
    RUNTIME_ERROR = "runtime_error"
    TIME_LIMIT = "time_limit"
    MEMORY_LIMIT = "memory_limit"
    RULE_VIOLATION = "rule_violation"
    PROBLEM_ERROR = "problem_error"
    JUDGE_ERROR = "judge_error"


class Mode(StrEnum):
    TEST = "test"
    BENCHMARK = "benchmark"
    RANKED = "ranked"
    PROFILE = "profile"


class Flag(StrEnum):
    """A warning for programs to read. Each comes with a note for people."""

    WEAK_PROBLEM = "weak_problem"
    NO_OWN_KERNEL = "no_own_kernel"
    TOO_SHORT = "too_short"
    TOO_LARGE = "too_large"
    WAITS_FOR_DEVICE = "waits_for_device"
    EMULATED = "emulated"
    UNCONFINED = "unconfined"


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """An error or warning, placed in the contestant's own file where that is possible."""

    severity: str
    message: str
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True, kw_only=True)
class Mismatch:
    """Where an output is wrong."""

    output: int
    shape: tuple[int, ...]
    wrong: int
    total: int
    index: tuple[int, ...]
    # Text, because JSON has no NaN or infinity.
    got: str
    expected: str
    # The share of wrong elements in each cell of a coarse grid. Columns cut the last dimension, rows all the others.
    map: tuple[tuple[float, ...], ...] = ()


@dataclass(frozen=True, kw_only=True)
class Throughput:
    gigabytes_per_second: float
    teraflops: float | None = None
    # "memory" or "compute"
    bound: str | None = None
    speed_of_light: float | None = None
    peak_gigabytes_per_second: float | None = None
    peak_teraflops: float | None = None


@dataclass(frozen=True, kw_only=True)
class CaseResult:
    name: str
    verdict: Verdict
    hidden: bool = False
    time_us: float | None = None
    reference_time_us: float | None = None
    speedup: float | None = None
    speedup_interval: tuple[float, float] | None = None
    samples_us: tuple[float, ...] = ()
    reference_samples_us: tuple[float, ...] = ()
    # Back-to-back calls as the submission's own process times them: shown, never ranked.
    wall_time_us: float | None = None
    compiled_reference_time_us: float | None = None
    signal: str | None = None
    checked_calls: int = 0
    inputs: tuple[str, ...] = ()
    max_abs_error: float | None = None
    mean_abs_error: float | None = None
    accuracy: float | None = None
    allclose: bool | None = None
    precision: str | None = None
    tolerance: float | None = None
    truth: str | None = None
    throughput: Throughput | None = None
    mismatch: Mismatch | None = None
    explanation: tuple[Text, ...] = ()
    # Output written during a hidden case. That of public cases is in the result's log.
    log: str = ""

    def for_contestant(self) -> "CaseResult":
        if not self.hidden:
            return self
        return CaseResult(
            name=self.name,
            verdict=self.verdict,
            hidden=True,
            time_us=self.time_us,
            reference_time_us=self.reference_time_us,
            compiled_reference_time_us=self.compiled_reference_time_us,
            speedup=self.speedup,
            speedup_interval=self.speedup_interval,
        )


@dataclass(frozen=True, kw_only=True)
class Metric:
    """One of Nsight Compute's figures, under its name there."""

    name: str
    value: float
    unit: str = ""


@dataclass(frozen=True, kw_only=True)
class KernelProfile:
    """A kernel or a copy on a GPU. On `cpu`, a function of the submission or an operator of torch."""

    name: str
    # Compiled from the submission, and not part of torch or of a library.
    own: bool = False
    # Both for one call of `forward`, all of its launches together.
    launches: float = 0.0
    time_us: float = 0.0
    grid: tuple[int, ...] = ()
    block: tuple[int, ...] = ()
    # These four for one thread.
    registers: int | None = None
    stack_bytes: int | None = None
    spill_store_bytes: int | None = None
    spill_load_bytes: int | None = None
    # For one block, static and dynamic together.
    shared_bytes: int | None = None
    # The share of a multiprocessor's warps that the launch's resources allow, and which of them allows no more:
    # "registers", "shared memory", "blocks" or "warps".
    occupancy: float | None = None
    occupancy_limit: str | None = None
    metrics: tuple[Metric, ...] = ()
    ptx: str = ""
    sass: str = ""

    @property
    def short_name(self) -> str:
        """Without its return type, template arguments and parameters."""
        name = self.name.removeprefix("void ").replace("(anonymous namespace)::", "")
        return re.split(r"(?<=\w)[<(]", name, maxsplit=1)[0]


@dataclass(frozen=True, kw_only=True)
class Profile:
    """One public case, run again after the verdict. The submission's own process measured it, so it is never ranked."""

    case: str
    calls: int
    # The longest first.
    kernels: tuple[KernelProfile, ...] = ()
    notes: tuple[Text, ...] = ()


@dataclass(frozen=True, kw_only=True)
class SweepRow:
    # Each parameter's value, as it is written in the file.
    setting: dict[str, str]
    # None: the time limit was used up before this setting's turn.
    verdict: Verdict | None
    explanation: tuple[Text, ...] = ()
    time_us: float | None = None
    speedup: float | None = None
    speedup_interval: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """Every setting of a file's declared parameters on the public cases, the best first."""

    parameters: tuple[str, ...]
    rows: tuple[SweepRow, ...]
    # The setting that the rest of the result is about.
    chosen: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Result:
    verdict: Verdict
    message: str
    # None unless accepted and timed: a default of 0 would rank a failed kernel first.
    speedup: float | None = None
    speedup_interval: tuple[float, float] | None = None
    time_us: float | None = None
    time_interval_us: tuple[float, float] | None = None
    reference_time_us: float | None = None
    max_abs_error: float | None = None
    mean_abs_error: float | None = None
    accuracy: float | None = None
    speed_of_light: float | None = None
    mode: Mode | None = None
    problem: str | None = None
    problem_version: str | None = None
    # The sentences of `message`.
    explanation: tuple[Text, ...] = ()
    notes: tuple[Text, ...] = ()
    flags: tuple[Flag, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    cases: tuple[CaseResult, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)
    build_seconds: float = 0.0
    device_seconds: float = 0.0
    log: str = ""
    profile: Profile | None = None
    sweep: Sweep | None = None
    # Those that the job was given. Their sizes include the ones that `shrink` chose.
    options: Options | None = None

    def __post_init__(self) -> None:
        if self.speedup is not None and self.verdict is not Verdict.ACCEPTED:
            raise ValueError(f"a result with the verdict {self.verdict} has no speedup")

    @classmethod
    def of(cls, verdict: Verdict, *explanation: Text, **fields: Any) -> Self:
        return cls(verdict=verdict, message=" ".join(map(str, explanation)), explanation=explanation, **fields)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return msgspec.convert(data, cls)

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self), type=dict[str, Any])

    def overruled(self, verdict: Verdict, *explanation: Text) -> Self:
        """For a right answer that breaks a rule. Its cases keep their figures, but it has no score."""
        return replace(
            self,
            verdict=verdict,
            message=" ".join(map(str, explanation)),
            explanation=explanation,
            speedup=None,
            speedup_interval=None,
        )

    @property
    def worth_another_try(self) -> bool:
        """A fault of the judge's may pass. What the emulator lacks does not."""
        return self.verdict is Verdict.JUDGE_ERROR and Flag.EMULATED not in self.flags

    def flagged(self, flag: Flag, note: Text) -> Self:
        notes = self.notes if note in self.notes else (*self.notes, note)
        return replace(self, flags=tuple(dict.fromkeys((*self.flags, flag))), notes=notes)

    def with_compiled_reference(self, times_us: Mapping[str, float]) -> Self:
        """Each case that was timed gets the time of the reference under `torch.compile`, by its name."""
        cases = (
            replace(case, compiled_reference_time_us=times_us.get(case.name)) if case.time_us else case
            for case in self.cases
        )
        return replace(self, cases=tuple(cases))

    def for_contestant(self) -> Self:
        """A submission can print its inputs, so a hidden case shows only its verdict and times."""
        return replace(self, cases=tuple(case.for_contestant() for case in self.cases))

"""What `problem check` answers. Plain data, which the server stores and shows."""

from dataclasses import dataclass, field
from typing import Any, Self

import msgspec

from kerneljudge.judge.problem.findings import Finding
from kerneljudge.judge.result import CaseResult, Verdict
from kerneljudge.judge.text import Text


class ValidationError(Exception):
    """The check could not be made, through no fault of the problem."""

    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self.text = text


@dataclass(frozen=True, kw_only=True)
class SolutionReport:
    path: str
    expected: Verdict
    # None if it was not run: it is for another kind of device, or the problem was already refused.
    verdict: Verdict | None = None
    message: str = ""
    speedup: float | None = None
    time_us: float | None = None
    cases: tuple[CaseResult, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Trace:
    """What the reference did on its first timed case. The strings are digests."""

    # The operators that make the answer, with their constants and how they feed each other, but no size.
    graph: str
    # Only which operators ran. Empty if it only takes views.
    operators: str
    # Those of the answer, with its types.
    shapes: str
    # A few sums over the answer to fixed seeds. Empty if they tell nothing.
    sketch: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class ProblemReport:
    problem: str
    version: str
    board: str
    refusals: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()
    solutions: tuple[SolutionReport, ...] = ()
    # The second baseline, by case, where it was asked for: the reference under `torch.compile`.
    compiled_reference_us: dict[str, float] = field(default_factory=dict)
    trace: Trace | None = None
    seconds: float = 0.0
    # What the problem's code printed. It may tell of hidden cases.
    log: str = ""

    @property
    def sound(self) -> bool:
        return not self.refusals

    @property
    def only_weak(self) -> bool:
        """Whether it is refused, for nothing that an organizer cannot choose to allow."""
        return not self.sound and all(finding.reason.is_weakness for finding in self.refusals)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return msgspec.convert(data, cls)

    def to_dict(self) -> dict[str, Any]:
        return {"sound": self.sound} | msgspec.json.decode(msgspec.json.encode(self), type=dict[str, Any])

"""What the routes for evaluations take and give. The server and the client share these types."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal, Self

from kerneljudge.judge.batch.summary import Sample, Summary, summarize_samples
from kerneljudge.judge.options import OptionError, Options
from kerneljudge.judge.result import Flag, Mode, Result, Verdict
from kerneljudge.judge.text import Text

# A submission's states, and `refused` for an item of a batch that was never queued.
State = Literal["queued", "building", "running", "finished", "cancelled", "refused"]
ENDED: tuple[State, ...] = ("finished", "cancelled", "refused")


@dataclass(frozen=True, kw_only=True)
class Candidate(Options):
    """A kernel, the reference that it is held to, and the options."""

    # Python that defines `Model`, `get_inputs` and `get_init_inputs`.
    reference: str
    source: str
    # Its suffix says what language the source is in.
    filename: str = "solution.py"
    # The sender's own label. It comes back with the result.
    name: str = ""
    # None: a GPU if the site has one.
    board: str | None = None
    mode: Mode = Mode.BENCHMARK

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("reference", "source", "filename", "name", "board"):
            if not isinstance(value := getattr(self, name), str) and (name, value) != ("board", None):
                raise OptionError(f"{name} must be given, as text.")
        if self.mode not in tuple(Mode):
            raise OptionError(f"mode must be one of {', '.join(Mode)}.")
        object.__setattr__(self, "mode", Mode(self.mode))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        if missing := [name for name in ("reference", "source") if data.get(name) is None]:
            raise OptionError(f"{missing[0]} must be given, as text.")
        return super().from_dict(data)

    @property
    def options(self) -> Options:
        return Options(**{each.name: getattr(self, each.name) for each in fields(Options)})


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    id: int
    name: str
    # The id of its batch.
    batch: int | None
    state: State
    # None if it was refused.
    board: str | None
    # The same for all evaluations with one reference and one set of options.
    problem: str
    created_at: datetime
    # When it is removed, with its source and result.
    expires_at: datetime
    # In the queue; 1 is next.
    place: int | None = None
    expected_wait_seconds: float | None = None
    progress: Text | None = None
    # Why it is not moving, such as a board with no live worker.
    notice: Text | None = None
    # None until it has ended, and if it was cancelled. That of a refused item says why.
    result: Result | None = None
    # The result as one bounded text, for a model.
    feedback: str | None = None

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED


@dataclass(frozen=True, kw_only=True)
class ListedBatch:
    id: int
    name: str
    author: str
    created_at: datetime
    expires_at: datetime
    total: int
    # How many of them are finished, cancelled or refused.
    ended: int
    finished: bool


@dataclass(frozen=True, kw_only=True)
class EvaluationItem:
    id: int
    name: str
    problem: str
    state: State
    verdict: Verdict | None
    speedup: float | None
    flags: tuple[Flag, ...]
    refusal: Text | None


@dataclass(frozen=True, kw_only=True)
class EvaluationBatch(ListedBatch):
    # Of those that have a verdict so far.
    summary: Summary
    # In the order in which they were sent.
    items: list[EvaluationItem]


def summary_of(evaluations: Iterable[Evaluation]) -> Summary:
    """What a batch reports, for any evaluations. Those without a result do not count."""
    judged = [(each, each.result) for each in evaluations if each.result]
    return summarize_samples(
        (Sample(each.problem, result.verdict, result.speedup, result.flags) for each, result in judged),
        timed=any(result.mode is not Mode.TEST for each, result in judged if each.state != "refused"),
    )

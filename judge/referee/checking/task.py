"""One case of a problem: its secret draws, their truth, and the check of an answer against them."""

import copy
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from types import ModuleType

import torch

from kerneljudge.judge.device import Device
from kerneljudge.judge.problem.model import Allclose, CallOptions, Case, Precision
from kerneljudge.judge.referee.checking.bound import Bound, Errors, Expected
from kerneljudge.judge.referee.checking.checker import complaint_of
from kerneljudge.judge.referee.checking.oracle import LARGE_STORAGE_BYTES, LARGE_WEIGHT_BYTES, Oracle
from kerneljudge.judge.referee.checking.rejection import Rejection, problem_code
from kerneljudge.judge.referee.checking.rounding import ROUNDING_MARGIN, OtherRounding
from kerneljudge.judge.runtime.arguments import Arguments
from kerneljudge.judge.runtime.device_runtime import runtime_of
from kerneljudge.judge.runtime.tensors import describe, packed_bytes
from kerneljudge.judge.text import Text

# The float64 run may take this share of the device. The rest is for the players.
TRUTH_MEMORY_SHARE = 0.45
# One run with other roundings can leave a small output where it was.
ROUNDING_TRIES = 6
# One draw of an output with this many elements shows its usual size and rounding error.
LARGE_OUTPUT_ELEMENTS = 1 << 20
# A case of this size stops calibrating with the truth once so many have asked for under this share of the tolerance.
COSTLY_TRUTH_BYTES, FEWEST_TRUTHS, SAFE_SHARE = 64 << 20, 2, 0.125
_FORWARD_ONLY = CallOptions()


class Truth(StrEnum):
    PROBLEM = "the problem's truth()"
    FLOAT64 = "the reference in float64"
    REFERENCE = "the reference as it is"


@dataclass
class Draw:
    arguments: Arguments
    # As the parts of a `WholeAnswer`.
    expected: Sequence[Expected]
    written: tuple[int, ...] = ()
    # How many of the parts are outputs of `forward`, and for `check_output` what it returned.
    outputs: int = 0
    form: object = None
    # Until then, the reference stands in for it.
    has_truth: bool = False
    # If this input is a harder one than those that set the task's bounds.
    bounds: Sequence[Bound] | None = None
    # What `check_output` said of the last answer that it was shown.
    complaint: Text | None = None

    @property
    def returned(self) -> Sequence[Expected]:
        """The parts that a player hands over. The referee reads the others from the arguments."""
        return self.expected[: len(self.expected) - len(self.written)]


class Task(Oracle):
    """Making one runs the reference once, to learn what the case needs."""

    def __init__(
        self,
        module: ModuleType,
        case: Case,
        device: Device,
        precision: Precision | None,
        allclose: Allclose | None,
        calls: CallOptions = _FORWARD_ONLY,
    ) -> None:
        super().__init__(module, case, device, calls)
        self.precision = precision
        self.runtime = runtime_of(device.platform.name)
        self._allclose = case.allclose or (allclose if case.tolerance is None else None)
        self.has_checker = callable(getattr(module, "check_output", None))
        # The most that `check_output` and its copies held for the reference's own output, where the device counts it.
        self.checker_bytes = 0
        # In one call of the reference on a timed case, once it is surveyed. Most launch one kernel.
        self.operator_count = 0
        self.bounds: list[Bound] = []
        self.calibrations = 0
        # The parts for which float64 computes another function.
        self.diverging: set[int] = set()
        # For each part, the widest tolerance that the truth has asked for, whether or not it was granted.
        self.asked: dict[int, float] = {}
        self._is_near_a_tolerance = False
        # The quickest draw so far, and the quickest truth.
        self.draw_seconds = self.truth_seconds = float("inf")
        # Of the reference against the truth, where one draw tells them.
        self.reference_errors: list[Errors] = []

        arguments = self.draw_inputs()
        self.check_scratch(arguments)
        viewed = arguments.viewed()
        self.inputs = tuple(describe(viewed[index]) for index in self.names(arguments))
        self.input_bytes = packed_bytes(arguments.tensors)
        with self.runtime.peak_memory() as peak:
            draw = self._with_reference(arguments)
        parts = [expected.reference for expected in draw.expected]
        self.output_bytes = packed_bytes(parts[: len(draw.returned)])
        # The peak includes the copy of the inputs.
        self.working_bytes = max(peak[0] - self.input_bytes, self.output_bytes)
        self.smallest_output = min(part.numel() for part in parts)
        self._storage_bytes = [storage.nbytes for storage in arguments.tensors]
        fits = (
            3 * (self.input_bytes + self.weight_bytes + self.working_bytes) < TRUTH_MEMORY_SHARE * device.memory_bytes
        )
        needed = not (self.has_checker and draw.outputs == len(parts))
        self.truth = Truth.FLOAT64 if fits and needed else Truth.REFERENCE
        if hasattr(module, "truth"):
            self.truth = Truth.PROBLEM

    @property
    def changed_bytes(self) -> int:
        return sum(size for at, size in enumerate(self._storage_bytes) if at in self.changed)

    @property
    def draw_bytes(self) -> int:
        """About what the referee holds at most while it makes one draw."""
        weights = self.weight_bytes if self.weight_bytes > LARGE_WEIGHT_BYTES else 0
        copies = self.changed_bytes + sum(size for size in self._storage_bytes if size <= LARGE_STORAGE_BYTES)
        working = self.working_bytes + (self.input_bytes + 2 * self.output_bytes) * self.has_checker
        working = max(working, self.output_bytes + self.checker_bytes)
        plain = self.input_bytes + min(copies, self.input_bytes) + working + weights
        return (
            plain
            if self.truth is Truth.REFERENCE
            else plain + 2 * (self.input_bytes + self.working_bytes + weights * (self.truth is Truth.FLOAT64))
        )

    @property
    def one_truth_is_enough(self) -> bool:
        """For calibrating. In float64, a large convolution takes fifty times as long as the reference."""
        return self.truth is not Truth.PROBLEM and self.smallest_output >= LARGE_OUTPUT_ELEMENTS

    def draw(self) -> Draw:
        return self.expect(self.draw_inputs())

    def draw_to_calibrate(self) -> Draw:
        """A small output needs many draws to show its size, but seldom as many truths."""
        costly = self.truth is Truth.FLOAT64 and self.input_bytes + self.working_bytes >= COSTLY_TRUTH_BYTES
        is_settled = self.calibrations >= FEWEST_TRUTHS and not self._is_near_a_tolerance
        return self.quick_draw() if costly and is_settled else self.draw()

    def quick_draw(self) -> Draw:
        """With the reference as its own truth. An answer that meets it needs no more, except for its accuracy."""
        started = time.monotonic()
        draw = self._with_reference(self.draw_inputs())
        self.draw_seconds = min(self.draw_seconds, time.monotonic() - started)
        return draw

    def expect(self, arguments: Arguments) -> Draw:
        return self.add_truth(self._with_reference(arguments))

    def add_truth(self, draw: Draw) -> Draw:
        if not draw.has_truth:
            references = [expected.reference for expected in draw.expected]
            started = time.monotonic()
            truths = self._run_truth(draw, references)
            self.runtime.synchronize()
            self.truth_seconds = min(self.truth_seconds, time.monotonic() - started)
            pairs = enumerate(zip(references, truths, strict=True))
            draw.expected = [Expected(own, own if at in self.diverging else truth) for at, (own, truth) in pairs]
            draw.has_truth = True
        return draw

    def calibrate(self, draw: Draw) -> None:
        """Only before any player runs, or a submission could choose how many draws widen its bound."""
        self.calibrations += 1
        self.diverging |= self._calibrate(self.bounds, draw, [expected.sample() for expected in draw.expected])
        if self.truth is Truth.FLOAT64 and len(self.diverging) == len(self.bounds):
            self._give_up_float64()
        if self.one_truth_is_enough and not self.has_checker:
            samples = zip(self.bounds, map(Expected.sample, draw.expected), strict=False)
            self.reference_errors = [bound.compare(each.reference, each) for bound, each in samples]

    def bounds_for(self, draw: Draw) -> Sequence[Bound]:
        return draw.bounds or self.bounds[: len(draw.expected)]

    def compare(self, outputs: Sequence[torch.Tensor], draw: Draw, *, hasty: bool = False) -> list[Errors]:
        """The errors of an answer whose parts have the right shapes and types. If `hasty`, it works out no truth."""
        checked = self.checked_parts(draw)
        draw.complaint = self.complaint(outputs, draw)
        errors = self._errors(outputs, draw, whole=draw.bounds is not None)
        if not hasty and draw.bounds is None and any(each.wrong for each in errors[checked:]):
            # This input may be a harder one than any before it.
            draw.bounds = [copy.copy(bound) for bound in self.bounds_for(draw)]
            self._calibrate(draw.bounds, draw, self.add_truth(draw).expected)
            errors = self._errors(outputs, draw)
        for each in errors[:checked]:
            each.comparable, each.wrong = not each.wrong, int(draw.complaint is not None)
        return errors

    def passes(self, outputs: Sequence[torch.Tensor], draw: Draw) -> bool:
        return len(outputs) == len(draw.expected) == len(self.right_parts(outputs, draw))

    def right_parts(self, outputs: Sequence[torch.Tensor], draw: Draw) -> set[int]:
        """Of any tensors at all."""
        triples = list(zip(self.bounds_for(draw), outputs, draw.expected, strict=False))
        fitting = {at for at, (_, got, expected) in enumerate(triples) if _alike(got, expected.reference)}
        checked = set(range(self.checked_parts(draw)))
        right = checked if checked <= fitting and not self.complaint(outputs, draw) else set()
        return right | {at for at in fitting - checked if triples[at][0].passes(*triples[at][1:])}

    def checked_parts(self, draw: Draw) -> int:
        """How many of the first parts `check_output` decides."""
        return draw.outputs if self.has_checker else 0

    def complaint(self, outputs: Sequence[torch.Tensor], draw: Draw) -> Text | None:
        if not (checked := self.checked_parts(draw)):
            return None
        self.enter()
        references = [expected.reference for expected in draw.expected[:checked]]
        inputs = self.inputs_of(draw.arguments)
        return complaint_of(self.module.check_output, inputs, draw.form, outputs[:checked], references)

    def _errors(self, outputs: Sequence[torch.Tensor], draw: Draw, *, whole: bool = True) -> list[Errors]:
        triples = zip(self.bounds_for(draw), outputs, draw.expected, strict=True)
        return [bound.compare(got, expected, whole=whole) for bound, got, expected in triples]

    def _with_reference(self, arguments: Arguments) -> Draw:
        answer = self.answer(arguments, learn=True)
        expected = [Expected(part, part) for part in map(torch.Tensor.contiguous, answer.parts)]
        known = len(self.bounds)
        if known and known - (len(expected) - len(answer.written)) not in range(len(answer.written) + 1):
            with problem_code("forward"):
                raise ValueError("the number of its outputs changes from call to call")
        for each in expected[known:]:
            bound = Bound(each.reference.dtype, self.precision, self._allclose, self.case.tolerance, self.case.matching)
            bound.take_scale(each.sample())
            self.bounds.append(bound)
        form = answer.returned if self.has_checker else None
        return Draw(arguments, expected, answer.written, answer.outputs, form)

    def _calibrate(self, bounds: Sequence[Bound], draw: Draw, samples: Sequence[Expected]) -> set[int]:
        """Gives the parts for which float64 computes another function. They lose their truth in this draw."""
        asked = {}
        for at, (bound, expected) in enumerate(zip(bounds, samples, strict=False)):
            bound.take_scale(expected)
            wanted = bound.tolerance_for(expected) if at >= self.checked_parts(draw) else 0.0
            self._is_near_a_tolerance |= wanted > SAFE_SHARE * bound.least_tolerance
            if wanted > bound.tolerance:
                asked[at] = wanted
        doubted = {at: wanted for at, wanted in asked.items() if wanted > 2 * self.asked.get(at, 0.0)}
        diverging = self._not_from_rounding(bounds, draw, doubted) if self.truth is Truth.FLOAT64 else set()
        for at in asked.keys() - diverging:
            bounds[at].widen(samples[at])
            if bounds is self.bounds:
                self.asked[at] = max(asked[at], self.asked.get(at, 0.0))
        parts = enumerate(draw.expected)
        draw.expected = [Expected(each.reference, each.reference) if at in diverging else each for at, each in parts]
        return diverging

    def _not_from_rounding(self, bounds: Sequence[Bound], draw: Draw, asked: dict[int, float]) -> set[int]:
        left = set(asked)
        for _ in range(ROUNDING_TRIES):
            if not left:
                break
            mode = OtherRounding(self.precision, self.device)
            try:
                arguments = draw.arguments.map(mode.jittered)
                with mode:
                    answer = self.run_reference(arguments)
            except (Rejection, torch.OutOfMemoryError):
                # Some operators, such as torch.cond, refuse a mode. A result then tells of the wider tolerance.
                return set()
            for at in list(left):
                reference = draw.expected[at].reference
                moved = Expected(answer[at].contiguous(), reference).sample()
                if not _alike(answer[at], reference) or asked[at] <= ROUNDING_MARGIN * bounds[at].tolerance_for(moved):
                    left.remove(at)
        return left

    def _run_truth(self, draw: Draw, references: list[torch.Tensor]) -> list[torch.Tensor]:
        if self.truth is Truth.PROBLEM:
            with problem_code("truth"):
                truths = self.problems_truth(draw.arguments)
                covered = len(references) if len(truths) == len(references) else draw.outputs
                return [*_like(references[:covered], truths), *references[covered:]]
        if self.truth is Truth.FLOAT64:
            try:
                return _like(references, self.answer_in_float64(draw.arguments)[: len(references)])
            except Exception:
                # Many operators have no float64 form. The result names the truth that was used.
                self._give_up_float64()
        return references

    def _give_up_float64(self) -> None:
        self.truth = Truth.REFERENCE
        self.forget_float64()


def _alike(got: torch.Tensor, reference: torch.Tensor) -> bool:
    return (got.shape, got.dtype) == (reference.shape, reference.dtype)


def _like(references: Sequence[torch.Tensor], truths: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    if [each.shape for each in truths] != [each.shape for each in references]:
        raise ValueError("its shapes differ from those of forward")
    return [each.contiguous() for each in truths]

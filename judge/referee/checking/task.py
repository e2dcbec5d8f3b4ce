"""One case of a problem: its model, its secret inputs, and the outputs that they must give."""

import contextlib
import copy
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from types import ModuleType
from typing import Any

import torch

from kerneljudge.judge.device import Device
from kerneljudge.judge.problem.model import Allclose, Case, Precision
from kerneljudge.judge.referee.checking.bound import Bound, Errors, Expected
from kerneljudge.judge.referee.checking.rejection import problem_code
from kerneljudge.judge.referee.checking.weights import draw_constant_weights
from kerneljudge.judge.runtime.arguments import Arguments
from kerneljudge.judge.runtime.calling import InputSource, call_model, model_arguments
from kerneljudge.judge.runtime.device_runtime import runtime_of
from kerneljudge.judge.runtime.models import build_model, named_weights, seed_everything
from kerneljudge.judge.runtime.protocol import MAX_OUTPUTS, Weight
from kerneljudge.judge.runtime.reference import apply_case
from kerneljudge.judge.runtime.tensors import (
    NotATensorError,
    describe,
    is_convertible_float,
    output_tensors,
    packed_bytes,
)

LARGE_WEIGHT_BYTES = 256 << 20
# The float64 run may take this share of the device. The rest is for the players.
TRUTH_MEMORY_SHARE = 0.45


class Truth(StrEnum):
    PROBLEM = "the problem's truth()"
    FLOAT64 = "the reference in float64"
    REFERENCE = "the reference as it is"


@dataclass(frozen=True)
class Draw:
    arguments: Arguments
    expected: Sequence[Expected]


class Task:
    """Making one runs the reference once, to learn what the case needs."""

    def __init__(
        self, module: ModuleType, case: Case, device: Device, precision: Precision | None, allclose: Allclose | None
    ) -> None:
        self.module = module
        self.case = case
        self.device = device.kind
        self.precision = precision
        self.model_seed = secrets.randbits(63)
        self._weight_seed = secrets.randbits(63)
        self.runtime = runtime_of(device.platform.name)
        self._inputs = InputSource(module, device.kind)
        apply_case(module, case)
        with problem_code("get_init_inputs"):
            seed_everything(self.model_seed)
            self.model_arguments = model_arguments(module)
        self.on_device = device.platform.is_gpu and self._has_large_weights()
        self.weights: tuple[Weight, ...] = ()
        self.weight_bytes = packed_bytes(list(named_weights(self.model).values()))

        arguments = self.draw_inputs()
        versions = [tensor._version for tensor in arguments.tensors]
        self._changes_inputs = False
        with self.runtime.peak_memory() as peak:
            outputs = self.run_reference(arguments)
        self._changes_inputs = versions != [tensor._version for tensor in arguments.tensors]
        self.inputs = tuple(map(describe, arguments.tensors))
        self.input_bytes = packed_bytes(arguments.tensors)
        self.output_bytes = packed_bytes(outputs)
        self.working_bytes = max(peak[0], self.output_bytes)
        self.bounds = [Bound(output.dtype, precision, allclose) for output in outputs]
        self.smallest_output = min(output.numel() for output in outputs)
        self.calibrations = 0
        del outputs
        fits = (
            3 * (self.input_bytes + self.weight_bytes + self.working_bytes) < TRUTH_MEMORY_SHARE * device.memory_bytes
        )
        self.truth = Truth.PROBLEM if hasattr(module, "truth") else Truth.FLOAT64 if fits else Truth.REFERENCE

    @property
    def draw_bytes(self) -> int:
        """About what the referee holds at most while it makes one draw."""
        weights = self.weight_bytes if self.weight_bytes > LARGE_WEIGHT_BYTES else 0
        plain = self.input_bytes * (1 + self._changes_inputs) + self.working_bytes + weights
        return (
            plain
            if self.truth is Truth.REFERENCE
            else plain + 2 * (self.input_bytes + self.working_bytes + weights * (self.truth is Truth.FLOAT64))
        )

    @cached_property
    def model(self) -> Any:
        apply_case(self.module, self.case)
        with problem_code("Model"):
            model = build_model(self.module.Model, self.model_arguments, self.model_seed, self.device, self.on_device)
            if any(map(torch.nn.parameter.is_lazy, model.parameters() if isinstance(model, torch.nn.Module) else ())):
                raise ValueError("a lazy module has no weights yet that ModelNew could be given, so state its sizes")
            self.weights = draw_constant_weights(model, self._weight_seed)
        return model

    @cached_property
    def _model_in_float64(self) -> Any:
        return copy.deepcopy(self.model).double()

    def release(self) -> None:
        """Free large models. Their seeds bring them back."""
        if self.weight_bytes > LARGE_WEIGHT_BYTES:
            vars(self).pop("model", None)
            vars(self).pop("_model_in_float64", None)

    def draw(self) -> Draw:
        return self.expect(self.draw_inputs())

    def draw_inputs(self) -> Arguments:
        apply_case(self.module, self.case)
        seed_everything(secrets.randbits(63))
        with problem_code("get_inputs"):
            return self._inputs.draw()

    def quick_draw(self) -> Draw:
        """With the reference as its own truth: enough to see that the reference's own player was captured whole."""
        arguments = self.draw_inputs()
        return Draw(arguments, [Expected(output, output) for output in self.run_reference(arguments)])

    def expect(self, arguments: Arguments) -> Draw:
        references = [output.contiguous() for output in self.run_reference(arguments)]
        truths = self._run_truth(arguments, references)
        return Draw(arguments, [Expected(*pair) for pair in zip(references, truths, strict=True)])

    def run_reference(self, arguments: Arguments) -> list[torch.Tensor]:
        model = self.model
        apply_case(self.module, self.case)
        with problem_code("forward"):
            outputs = self._outputs(call_model(model, self._spare(arguments).join()))
            if not 0 < len(outputs) <= MAX_OUTPUTS:
                raise ValueError(f"it must return from 1 to {MAX_OUTPUTS} tensors, and returned {len(outputs)}")
        return outputs

    def calibrate(self, draw: Draw) -> None:
        self.calibrations += 1
        for bound, expected in zip(self.bounds, draw.expected, strict=True):
            bound.calibrate(expected)

    def compare(self, outputs: Sequence[torch.Tensor], draw: Draw) -> list[Errors]:
        """The errors of outputs that have the right shapes and types."""
        triples = list(zip(self.bounds, outputs, draw.expected, strict=True))
        errors = [bound.compare(got, expected) for bound, got, expected in triples]
        if any(each.wrong for each in errors):
            # This input may be a harder one than any before it.
            self.calibrate(draw)
            errors = [bound.compare(got, expected) for bound, got, expected in triples]
        return errors

    def passes(self, outputs: Sequence[torch.Tensor], draw: Draw) -> bool:
        return len(outputs) == len(draw.expected) and all(
            (got.shape, got.dtype) == (expected.reference.shape, expected.reference.dtype)
            and bound.passes(got, expected)
            for bound, got, expected in zip(self.bounds, outputs, draw.expected, strict=True)
        )

    def _has_large_weights(self) -> bool:
        try:
            model = build_model(self.module.Model, self.model_arguments, 0, "meta", on_device=True)
        except Exception:
            # It reads the values of its weights. The real build reports any other fault.
            return False
        return packed_bytes([*model.parameters(), *model.buffers()]) > LARGE_WEIGHT_BYTES

    def _run_truth(self, arguments: Arguments, references: list[torch.Tensor]) -> list[torch.Tensor]:
        if self.truth is Truth.PROBLEM:
            with problem_code("truth"):
                return self._like(references, self.module.truth(self.model, *self._spare(arguments).join()))
        if self.truth is Truth.FLOAT64:
            try:
                with _default_dtype(torch.float64):
                    wide = Arguments(arguments.skeleton, [_widen(tensor) for tensor in arguments.tensors])
                    return self._like(references, call_model(self._model_in_float64, wide.join()))
            except Exception:
                # Many operators have no float64 form. The result names the truth that was used.
                self.truth = Truth.REFERENCE
                vars(self).pop("_model_in_float64", None)
        return references

    def _like(self, references: list[torch.Tensor], value: object) -> list[torch.Tensor]:
        truths = [output.contiguous() for output in self._outputs(value)]
        if [each.shape for each in truths] != [each.shape for each in references]:
            raise ValueError("its shapes differ from those of forward")
        return truths

    def _outputs(self, value: object) -> list[torch.Tensor]:
        try:
            return [output.detach().to(self.device).resolve_conj() for output in output_tensors(value)]
        except NotATensorError as error:
            raise TypeError(f"it must return plain tensors or numbers, and returned a {error}") from None

    def _spare(self, arguments: Arguments) -> Arguments:
        """A reference that works in place must not change the secret input."""
        if not self._changes_inputs:
            return arguments
        return Arguments(arguments.skeleton, [tensor.clone() for tensor in arguments.tensors])


def _widen(tensor: torch.Tensor) -> torch.Tensor:
    real = torch.float64 if is_convertible_float(tensor) else tensor.dtype
    return tensor.to(torch.complex128 if tensor.is_complex() else real, copy=True)


@contextlib.contextmanager
def _default_dtype(dtype: torch.dtype) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)

"""Answers that skip the work. A sound problem rejects every one of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch

from kerneljudge.judge.problem.findings import Reason
from kerneljudge.judge.problem.model import Precision
from kerneljudge.judge.referee.checking.task import Draw, Task
from kerneljudge.judge.referee.soundness.operators import Operators
from kerneljudge.judge.runtime.arguments import Arguments
from kerneljudge.judge.runtime.tensors import is_convertible_float
from kerneljudge.judge.text import Text, say


@dataclass(frozen=True, eq=False)
class Shortcut:
    reason: Reason
    # What is wrong with a problem that accepts it.
    text: Text
    # One candidate for each output.
    answer: Callable[[Draw], Sequence[torch.Tensor]]


@dataclass(frozen=True)
class _Cheaper:
    """What is faster than a precision: a format for the operands of products, and types to keep tensors in."""

    operands: str
    operand_digits: int
    storage: tuple[torch.dtype, ...]


# fp16 and bf16 cost the same, so neither is the other's shortcut.
_CHEAPER = {
    Precision.FP64: _Cheaper("fp32", 24, (torch.float32,)),
    Precision.FP32: _Cheaper("tf32", 11, (torch.float16, torch.bfloat16)),
    Precision.TF32: _Cheaper("bf16", 8, (torch.bfloat16,)),
    Precision.FP16: _Cheaper("fp8", 4, (torch.float8_e4m3fn,)),
    Precision.BF16: _Cheaper("fp8", 4, (torch.float8_e4m3fn,)),
}
_NAMES = {torch.float32: "fp32", torch.float16: "fp16", torch.bfloat16: "bf16", torch.float8_e4m3fn: "fp8"}


def shortcuts(task: Task, first: Draw, multiplies: bool) -> Iterator[Shortcut]:
    """The crudest come first. `first` is an earlier call, which a cheat could have learned from."""
    earlier = _references(first)
    yield Shortcut(
        Reason.ZEROS_PASS,
        say("An output of zeros would pass. Make the answer depend on the input."),
        lambda draw: [torch.zeros_like(output) for output in _references(draw)],
    )
    yield Shortcut(
        Reason.CONSTANT_PASSES,
        say("One constant for the whole output would pass. Draw inputs for which the answer varies more."),
        partial(_filled, [_midpoint(output) for output in earlier]),
    )
    for index in range(len(first.arguments.tensors)):
        yield Shortcut(
            Reason.INPUT_PASSES,
            say("Returning the input itself would pass. Draw inputs that forward changes, such as with torch.randn."),
            partial(_input, index),
        )
    yield Shortcut(
        Reason.LAST_ANSWER_PASSES,
        say("The last call's answer would pass again, though the input is new. Make the answer depend on it more."),
        lambda _: earlier,
    )
    cheaper = next((_CHEAPER[bound.precision] for bound in task.bounds if bound.precision in _CHEAPER), None)
    if cheaper is None:
        return
    if multiplies:
        yield _lower_precision(cheaper.operands, partial(_with_rounded_operands, task, cheaper.operand_digits))
    for dtype in cheaper.storage:
        yield _lower_precision(_NAMES[dtype], partial(_stored_as, task, dtype))


def _lower_precision(name: str, answer: Callable[[Draw], Sequence[torch.Tensor]]) -> Shortcut:
    text = say(
        "A lower precision, $name, would pass. Draw inputs of both signs so that rounding shows, or tighten the "
        'tolerance, or allow it with precision = "$name" in problem.toml.',
        name=name,
    )
    return Shortcut(Reason.LOWER_PRECISION_PASSES, text, answer)


def _references(draw: Draw) -> list[torch.Tensor]:
    return [expected.reference for expected in draw.expected]


def _midpoint(output: torch.Tensor) -> torch.Tensor:
    if not output.numel():
        return output.new_zeros(())
    if not output.is_floating_point() or output.element_size() == 1:
        return output.reshape(-1)[0].clone()
    low, high = torch.aminmax(output)
    return low / 2 + high / 2


def _filled(constants: Sequence[torch.Tensor], draw: Draw) -> list[torch.Tensor]:
    return [each.expand_as(output).contiguous() for each, output in zip(constants, _references(draw), strict=False)]


def _input(index: int, draw: Draw) -> list[torch.Tensor]:
    return [
        tensor.reshape(output.shape) if tensor.numel() == output.numel() else tensor
        for tensor in draw.arguments.tensors[index : index + 1]
        for output in _references(draw)
    ]


def _with_rounded_operands(task: Task, digits: int, draw: Draw) -> list[torch.Tensor]:
    with Operators(digits):
        return task.run_reference(draw.arguments)


def _stored_as(task: Task, dtype: torch.dtype, draw: Draw) -> list[torch.Tensor]:
    def through(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(dtype).to(tensor.dtype) if is_convertible_float(tensor) else tensor

    rounded = Arguments(draw.arguments.skeleton, [through(tensor) for tensor in draw.arguments.tensors])
    return [through(output) for output in task.run_reference(rounded)]

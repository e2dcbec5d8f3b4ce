"""Answers that skip the work. A sound problem rejects every one of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch

from kerneljudge.judge.problem.findings import Reason
from kerneljudge.judge.problem.model import Precision
from kerneljudge.judge.referee.checking.task import Draw, Task
from kerneljudge.judge.referee.soundness.operators import Operators
from kerneljudge.judge.runtime.tensors import is_convertible_float, kept_in_range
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
INPUT_PARTS = 8
LARGE_INPUT_ELEMENTS = 1 << 16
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
    for index in task.names(first.arguments):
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
    read = sum(storage.numel() for storage in first.arguments.tensors if _is_large(storage))
    if read >= INPUT_PARTS * max(output.numel() for output in earlier) and read:
        text = say(
            "Reading only 7/8 of the input would pass, since a mean of that many like values hardly changes. Give "
            "some rows or elements far larger values than the rest, or make the output larger."
        )
        yield Shortcut(Reason.PART_OF_INPUT_PASSES, text, partial(_without_a_part, task))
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
        for tensor in draw.arguments.viewed()[index : index + 1]
        for output in _references(draw)
    ]


def _with_rounded_operands(task: Task, digits: int, draw: Draw) -> list[torch.Tensor]:
    with Operators(digits):
        return task.run_reference(draw.arguments)


def _stored_as(task: Task, dtype: torch.dtype, draw: Draw) -> list[torch.Tensor]:
    def through(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(dtype).to(tensor.dtype) if is_convertible_float(tensor) else tensor

    def as_input(tensor: torch.Tensor) -> torch.Tensor:
        return tensor if (rounded := through(tensor)) is tensor else kept_in_range(rounded, tensor)

    return [through(output) for output in task.run_reference(draw.arguments.map(as_input))]


def _is_large(storage: torch.Tensor) -> bool:
    # Not integers, which may have to be in order.
    return is_convertible_float(storage) and storage.numel() >= LARGE_INPUT_ELEMENTS


def _without_a_part(task: Task, draw: Draw) -> list[torch.Tensor]:
    """Each eighth in turn is replaced by the next. A maximum lies in one of them, so it never passes by luck."""

    def replaced(part: int, storage: torch.Tensor) -> torch.Tensor:
        if not _is_large(storage):
            return storage
        copy, size = storage.clone(), storage.numel() // INPUT_PARTS
        parts = copy.as_strided((INPUT_PARTS, size), (size, 1))
        parts[part] = parts[(part + 1) % INPUT_PARTS]
        return copy

    for part in range(INPUT_PARTS):
        answer = task.run_reference(draw.arguments.map(partial(replaced, part)))
        if not task.passes(answer, draw):
            return []
    return answer

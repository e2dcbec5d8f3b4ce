"""What a contestant is told of a wrong answer."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from kerneljudge.judge.bits import same_bits
from kerneljudge.judge.referee.checking.bound import Bound, Errors, Expected
from kerneljudge.judge.referee.checking.diagnosis import WrongOutput
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Draw, Task
from kerneljudge.judge.referee.checking.ties import tied_elements
from kerneljudge.judge.result import Mismatch
from kerneljudge.judge.text import Text, say


@dataclass(frozen=True)
class WrongAnswer:
    explanation: list[Text]
    # Whether the explanation names the cause, and not just likely ones.
    certain: bool
    mismatch: Mismatch | None = None
    errors: Errors | None = None


def explain_wrong_answer(task: Task, outputs: Sequence[torch.Tensor], draw: Draw) -> WrongAnswer:
    # A check that samples may say something else the second time.
    complaint = draw.complaint
    errors = task.compare(outputs, draw)
    if complaint := draw.complaint or complaint:
        return WrongAnswer([complaint], certain=False)
    number = next(number for number, each in enumerate(errors) if each.wrong)
    label = task.label(number, draw.outputs)
    wrong = WrongOutput(number, outputs[number], draw.expected[number], task.bounds_for(draw)[number], label)
    mismatch = wrong.mismatch()
    cause = _not_written(outputs, draw, number, label) or _other_mode(task, outputs, draw, number)
    if not cause and (tied := tied_elements(task, draw)) and wrong.is_explained_by(tied[number]):
        cause = say(
            "These elements depend on ties: equal values, of which the reference chose others. This problem accepts "
            "only the reference's choice. Its author can allow any with check_output."
        )
    causes = [cause] if cause else wrong.causes(draw.arguments.viewed())
    # Beside a NaN, the error of the other elements would mislead.
    shown = errors[number] if errors[number].finite else None
    return WrongAnswer([wrong.summary(mismatch), *causes], cause is not None, mismatch, shown)


def _not_written(outputs: Sequence[torch.Tensor], draw: Draw, number: int, label: Text) -> Text | None:
    if (index := number - len(draw.returned)) < 0:
        return None
    if not same_bits(draw.arguments.viewed()[draw.written[index]], outputs[number]):
        return None
    return say("The reference writes to $part in place, and the submission left it unchanged.", part=label)


def _other_mode(task: Task, outputs: Sequence[torch.Tensor], draw: Draw, number: int) -> Text | None:
    if number >= draw.outputs or not isinstance(task.model, torch.nn.Module) or not list(task.model.buffers()):
        return None
    with contextlib.suppress(Rejection, torch.OutOfMemoryError):
        other = task.outputs_in_other_mode(draw.arguments)[number]
        bound = Bound(other.dtype, task.precision, task.bounds[number].allclose)
        expected = Expected(other, other)
        bound.take_scale(expected)
        bound.tolerance = max(bound.tolerance, task.bounds[number].tolerance)
        if other.shape == outputs[number].shape and bound.passes(outputs[number], expected):
            if task.calls.training:
                return say(
                    "It would be right in eval mode, with the running statistics. This problem is judged in training "
                    "mode, with the statistics of the batch."
                )
            return say(
                "It would be right in training mode, with the statistics of the batch. This problem is judged in eval "
                "mode, with the running statistics. `--training`, or `training = true` in problem.toml, changes that."
            )
    return None

"""A problem's own `check_output`, for answers that are right up to sign, order, ties or sampling."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from kerneljudge.judge.referee.checking.rejection import Rejection, problem_code
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.tensors import in_form_of, is_convertible_float
from kerneljudge.judge.text import Text, say

LONGEST_COMPLAINT = 1000


def complaint_of(
    check_output: Callable[[Any, Any, Any], object],
    inputs: list[Any],
    form: object,
    outputs: Sequence[torch.Tensor],
    references: Sequence[torch.Tensor],
) -> Text | None:
    """None if the outputs are right. `inputs` must be a copy: the problem's code may change what it is given."""
    for got, reference in zip(outputs, references, strict=True):
        # `if error > limit` is false for NaN, so many checks would pass an output that was never written.
        if is_convertible_float(got) and (got != got).any() and not (reference != reference).any():
            return say("The output holds NaN, and the reference's does not. Elements that are never written stay NaN.")
    output, expected = (
        in_form_of(form, (each.clone(memory_format=torch.contiguous_format) for each in tensors))
        for tensors in (outputs, references)
    )
    with problem_code("check_output"):
        try:
            complaint = check_output(inputs, output, expected)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:
            # It has accepted the reference's output, so this one is at fault: an index out of range, say.
            summary = f"{type(error).__name__}: {error}".partition("\n")[0][:LONGEST_COMPLAINT]
            text = say("The problem's own check could not read the output: $error", error=summary)
            if "device-side assert" in summary:
                # The referee's GPU context is lost, so it can look no further.
                raise Rejection(Verdict.WRONG_ANSWER, text) from error
            return text
        if complaint is None:
            return None
        if not (isinstance(complaint, str) and complaint):
            raise TypeError(f"it must return None or a sentence, and returned {complaint!r}")
    return say("The problem's own check rejects the output: $reason", reason=complaint[:LONGEST_COMPLAINT])

"""What can be wrong with a problem that loads."""

from dataclasses import dataclass
from enum import StrEnum

from kerneljudge.judge.text import Text, say


class Reason(StrEnum):
    REFERENCE_FAILS = "reference_fails"
    DOES_NOT_FIT = "does_not_fit"
    WRONG_DEVICE = "wrong_device"
    RANDOM = "random"
    NAN = "nan"
    INPUTS_NEVER_CHANGE = "inputs_never_change"
    ZEROS_PASS = "zeros_pass"
    CONSTANT_PASSES = "constant_passes"
    INPUT_PASSES = "input_passes"
    LAST_ANSWER_PASSES = "last_answer_passes"
    PART_OF_INPUT_PASSES = "part_of_input_passes"
    LOWER_PRECISION_PASSES = "lower_precision_passes"
    WRONG_VERDICT = "wrong_verdict"
    TOO_SHORT = "too_short"
    TIES = "ties"
    WIDE_TOLERANCE = "wide_tolerance"
    NO_TRUTH = "no_truth"
    DATA_MOVEMENT = "data_movement"
    SOLUTIONS_SKIPPED = "solutions_skipped"
    NOT_COMPILED = "not_compiled"

    @property
    def is_weakness(self) -> bool:
        """The problem can be judged, but a cheap trick would be accepted."""
        return self is Reason.INPUTS_NEVER_CHANGE or self.endswith(("_pass", "_passes"))


@dataclass(frozen=True, kw_only=True)
class Finding:
    reason: Reason
    text: Text
    case: str | None = None

    def __str__(self) -> str:
        return str(self.text)


def does_not_fit(case: str | None = None) -> Finding:
    text = say("It does not fit in this device's memory, beside the judge's copies. Make its sizes smaller.")
    return Finding(reason=Reason.DOES_NOT_FIT, text=text, case=case)

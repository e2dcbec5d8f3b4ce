"""The referee's first look at a case, before any player runs: it calibrates the check and notices weak spots."""

from kerneljudge.judge.problem.findings import Reason
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.referee.soundness.examination import (
    SMALL_OUTPUT_ELEMENTS,
    Unsound,
    check_reference,
    check_timed_case,
)
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.text import Text, say

DRAWS_OF_SMALL_OUTPUTS = 5


def survey(task: Task) -> list[Text]:
    """Warns of all that `problem check` refuses. Only a reference that nothing can match ends the match."""
    warnings = []
    try:
        if task.case.timed:
            check_timed_case(task)
        else:
            check_reference(task)
    except Unsound as unsound:
        if unsound.reason is Reason.RANDOM and not _meets_itself(task):
            text = say("The problem's reference gives different answers for the same input, so nothing can match it.")
            raise Rejection(Verdict.PROBLEM_ERROR, text) from None
        warnings.append(_warning(unsound))
    wanted = 2 + DRAWS_OF_SMALL_OUTPUTS * (task.smallest_output < SMALL_OUTPUT_ELEMENTS)
    while task.calibrations < (1 if task.one_truth_is_enough else wanted):
        task.calibrate(task.draw_to_calibrate())
    return warnings


def _meets_itself(task: Task) -> bool:
    draw = task.draw()
    return task.passes(task.run_reference(draw.arguments), draw)


def _warning(unsound: Unsound) -> Text:
    """A contestant needs no advice on mending the usual faults."""
    match unsound.reason:
        case Reason.NAN:
            return say("This problem is weak: its reference gives NaN.")
        case Reason.ZEROS_PASS:
            return say("This problem is weak: an output of zeros would pass.")
        case Reason.INPUT_PASSES:
            return say("This problem is weak: returning an input unchanged would pass.")
        case Reason.INPUTS_NEVER_CHANGE:
            return say("This problem is weak: its inputs never change, so its answer hardly changes either.")
        case Reason.LAST_ANSWER_PASSES:
            return say("This problem is weak: its answer hardly changes from call to call.")
        case Reason.PART_OF_INPUT_PASSES:
            return say("This problem is weak: reading only a part of the input would pass.")
    return say("This problem is weak. $reason", reason=unsound.text)

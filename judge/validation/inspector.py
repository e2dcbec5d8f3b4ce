"""The confined process that runs a problem's code for `problem check`."""

import sys
import traceback

import torch

from kerneljudge.judge.problem.findings import Finding, Reason, does_not_fit
from kerneljudge.judge.referee.checking.rejection import Rejection, problem_code
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.referee.soundness.examination import (
    Unsound,
    check_reference,
    check_timed_case,
    doubts_of_the_truth,
)
from kerneljudge.judge.runtime.channel import Channel
from kerneljudge.judge.runtime.device_runtime import runtime_of
from kerneljudge.judge.runtime.models import prepare_process, set_precision
from kerneljudge.judge.runtime.protocol import Progress
from kerneljudge.judge.runtime.reference import load_reference
from kerneljudge.judge.text import say
from kerneljudge.judge.validation.messages import MESSAGE_BYTES, Fault, Inspect, Inspected
from kerneljudge.judge.validation.tracing import trace


def main(controller_socket: int) -> None:
    controller = Channel(controller_socket, Inspect, MESSAGE_BYTES)
    job: Inspect = controller.receive()
    if obstacle := runtime_of(job.device.platform.name).obstacle():
        controller.send(Fault(obstacle))
        return
    prepare_process(job.device.platform.name)
    set_precision(job.precision)
    found: Inspected | Fault
    try:
        found = _inspect(job, controller)
    except Exception as error:
        # Whatever the problem's own code raises has become a refusal by now.
        traceback.print_exception(error)
        found = Fault(say("The check itself failed: $error", error=repr(error)[:1000]))
    sys.stdout.flush()
    sys.stderr.flush()
    controller.send(found)


def _inspect(job: Inspect, controller: Channel) -> Inspected:
    found = Inspected()
    tasks = []
    name = None
    first_timed = next((case for case in job.cases if case.timed), None)
    try:
        with problem_code("import"):
            module = load_reference(job.reference_name, job.reference_source, job.data)
        for case in job.cases:
            name = case.name
            controller.send(Progress(say("Checking case $name", name=name)))
            tasks.append(Task(module, case, job.device, job.precision, job.allclose, job.calls))
            _inspect_case(tasks[-1], found)
            tasks[-1].release()
            if case is first_timed:
                found.trace = trace(tasks[-1])
    except Rejection as rejection:
        found.refusals.extend(
            Finding(reason=Reason.REFERENCE_FAILS, text=text, case=name) for text in rejection.explanation
        )
    except torch.AcceleratorError as error:
        # A kernel's fault shows at a later call, which may be ours.
        text = say("The reference faulted on the GPU: $error", error=str(error).partition("\n")[0])
        found.refusals.append(Finding(reason=Reason.REFERENCE_FAILS, text=text, case=name))
    except torch.OutOfMemoryError:
        found.refusals.append(does_not_fit(name))
    if all(finding.reason.is_weakness for finding in found.refusals):
        try:
            found.is_tight = not job.device.platform.load("schedule").plan(tasks).buffer_each
        except Rejection as rejection:
            found.refusals.extend(Finding(reason=Reason.DOES_NOT_FIT, text=text) for text in rejection.explanation)
    return found


def _inspect_case(task: Task, found: Inspected) -> None:
    name = task.case.name
    try:
        if not task.case.timed:
            check_reference(task)
            found.warnings.extend(doubts_of_the_truth(task))
            return
        character = check_timed_case(task)
    except Unsound as unsound:
        found.refusals.append(Finding(reason=unsound.reason, text=unsound.text, case=name))
        return
    found.reference_us[name] = character.reference_us
    found.warnings.extend(doubts_of_the_truth(task))
    if character.has_ties:
        text = say(
            "The answer depends on how ties between equal values are broken, and only the reference's choice passes. "
            "Allow any choice with check_output, or draw values that are all different."
        )
        found.warnings.append(Finding(reason=Reason.TIES, text=text, case=name))
    if character.only_moves_data and not any(each.reason is Reason.DATA_MOVEMENT for each in found.warnings):
        text = say(
            "The problem is pure data movement. A GPU's copy engines can move data outside the judge's clock, so read "
            "the leading solutions before you give a prize."
        )
        found.warnings.append(Finding(reason=Reason.DATA_MOVEMENT, text=text))

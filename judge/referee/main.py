"""The referee's entry point."""

import os
import traceback
from platform import python_version

import torch

from kerneljudge.judge.referee.checking.rejection import Rejection, problem_code
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.referee.player_handle import PlayerHandle
from kerneljudge.judge.referee.schedule import Schedule
from kerneljudge.judge.referee.scoresheet import Scoresheet
from kerneljudge.judge.referee.soundness.examination import doubts_of_the_truth
from kerneljudge.judge.referee.soundness.survey import survey
from kerneljudge.judge.referee.timing.throughput import Roofline
from kerneljudge.judge.result import Flag, Verdict
from kerneljudge.judge.runtime import protocol
from kerneljudge.judge.runtime.channel import Channel
from kerneljudge.judge.runtime.device_runtime import runtime_of
from kerneljudge.judge.runtime.models import prepare_process, set_precision
from kerneljudge.judge.runtime.protocol import MatchJob, Progress, Role, Ruling
from kerneljudge.judge.runtime.reference import load_reference
from kerneljudge.judge.text import say


def main(controller_socket: int, submission_socket: int, reference_socket: int | None = None) -> None:
    controller = Channel(controller_socket, protocol.ControllerToReferee, protocol.REFEREE_MESSAGE_BYTES)
    job: MatchJob = controller.receive()
    platform = job.device.platform.name
    controller.tune_for(platform)
    submission = PlayerHandle(Role.SUBMISSION, submission_socket, controller, platform)
    reference = None
    if reference_socket is not None:
        reference = PlayerHandle(Role.REFERENCE, reference_socket, controller, platform)
    sheet = Scoresheet(platform)
    try:
        _referee(job, controller, sheet, submission, reference)
        ruling = Ruling(sheet.accepted(), ceilings=sheet.roofline.ceilings if sheet.roofline else None)
    except Rejection as rejection:
        ruling = _ruling(job, sheet, rejection)
    except torch.OutOfMemoryError:
        ruling = _ruling(job, sheet, _out_of_memory(submission))
    except Exception:
        traceback.print_exc()
        os._exit(protocol.REFEREE_FAULT)
    controller.send(ruling)
    # Not a normal exit, which would wait for a stream that may be held for good.
    os._exit(0)


def _referee(
    job: MatchJob, controller: Channel, sheet: Scoresheet, submission: PlayerHandle, reference: PlayerHandle | None
) -> None:
    platform = job.device.platform
    runtime = runtime_of(platform.name)
    if obstacle := runtime.obstacle():
        raise Rejection(Verdict.JUDGE_ERROR, obstacle)
    runtime.warm_up(job.device)
    prepare_process(platform.name)
    players = list(filter(None, (submission, reference)))
    for player in players:
        player.wake()
    set_precision(job.precision)
    sheet.environment.update(torch=str(torch.__version__), python=python_version(), **runtime.describe())

    controller.send(Progress(say("Working out the expected outputs")))
    with problem_code("import"):
        module = load_reference(job.reference_name, job.reference_source, job.data)
    tasks = []
    for sheet.case in job.cases:
        tasks.append(Task(module, sheet.case, job.device, job.precision, job.allclose, job.calls))
        for warning in survey(tasks[-1]):
            hidden = say("This problem is weak in its hidden case $name.", name=sheet.case.name)
            sheet.note(hidden if sheet.case.hidden else warning, Flag.WEAK_PROBLEM)
        for finding in () if sheet.case.hidden else doubts_of_the_truth(tasks[-1]):
            sheet.note(finding.text)
        if len(job.cases) > 1:
            tasks[-1].release()
    sheet.case = None

    for player in players:
        player.greet()
    sheet.roofline = Roofline(job)
    schedule: Schedule = platform.load("schedule")(job, tasks, controller, sheet)
    schedule.run(submission, reference)


def _ruling(job: MatchJob, sheet: Scoresheet, rejection: Rejection) -> Ruling:
    if rejection.needs_build and sheet.case and sheet.case.hidden:
        # The build's source, which comes back in its log and its files, could carry the case's sizes.
        text = say(
            "It asked for a new build in a hidden case. Build when the file is imported, in __init__ or in the first "
            "call, with source that does not depend on the input's shape."
        )
        sheet.case = None
        rejection = Rejection(Verdict.RULE_VIOLATION, text)
    return Ruling(
        sheet.rejected(rejection, several_cases=len(job.cases) > 1), rejection.needs_build, withdraw=rejection.withdraw
    )


def _out_of_memory(submission: PlayerHandle) -> Rejection:
    if submission.model is Role.SUBMISSION:
        text = say("It took so much of the GPU's memory that none was left to check its output. Allocate less.")
        return Rejection(Verdict.MEMORY_LIMIT, text)
    text = say("The problem does not fit in this device's memory, beside the judge's own copy of inputs and outputs.")
    return Rejection(Verdict.PROBLEM_ERROR, text)

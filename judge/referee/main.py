"""The referee's entry point."""

import os
import platform
import threading
import traceback

import torch

from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.match import protocol
from kerneljudge.judge.match.channel import Channel
from kerneljudge.judge.match.models import prepare_process, set_precision
from kerneljudge.judge.match.protocol import Job, Progress, Role, Ruling
from kerneljudge.judge.referee.cpu_schedule import CpuSchedule
from kerneljudge.judge.referee.reference import load_reference
from kerneljudge.judge.referee.rejection import Rejection, problem_code
from kerneljudge.judge.referee.roofline import Roofline
from kerneljudge.judge.referee.scoresheet import Scoresheet
from kerneljudge.judge.referee.seat import Seat
from kerneljudge.judge.referee.survey import survey
from kerneljudge.judge.referee.task import Task
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.text import say


def main(host_socket: int, submission_socket: int, reference_socket: int | None = None) -> None:
    host = Channel(host_socket, protocol.HostToReferee, protocol.REFEREE_MESSAGE_BYTES)
    job: Job = host.receive()
    kind = job.device.kind
    host.tune_for(kind)
    submission = Seat(Role.SUBMISSION, submission_socket, host, kind)
    reference = None
    if reference_socket is not None:
        reference = Seat(Role.REFERENCE, reference_socket, host, kind)
    sheet = Scoresheet(kind)
    try:
        _referee(job, host, sheet, submission, reference)
        ruling = Ruling(sheet.accepted(), ceilings=sheet.roofline.ceilings if sheet.roofline else None)
    except Rejection as rejection:
        ruling = _ruling(job, sheet, rejection)
    except torch.OutOfMemoryError:
        ruling = _ruling(job, sheet, _out_of_memory(submission))
    except Exception:
        traceback.print_exc()
        os._exit(protocol.REFEREE_FAULT)
    host.send(ruling)
    # Not a normal exit, which would wait for a stream that may be held for good.
    os._exit(0)


def _referee(job: Job, host: Channel, sheet: Scoresheet, submission: Seat, reference: Seat | None) -> None:
    if job.device.kind is DeviceKind.CUDA and not torch.cuda.is_available():
        text = say("torch $version cannot use this GPU. Install its CUDA build.", version=torch.__version__)
        raise Rejection(Verdict.JUDGE_ERROR, text)
    if job.device.capability:
        from kerneljudge.judge.match.cuda import compile_kernels

        # It needs no context, so it can go on while the driver makes one.
        threading.Thread(target=compile_kernels, args=["sm_{}{}".format(*job.device.capability)]).start()
    prepare_process(job.device.kind)
    seats = list(filter(None, (submission, reference)))
    for seat in seats:
        seat.wake()
    set_precision(job.precision)
    sheet.environment.update(torch=str(torch.__version__), python=platform.python_version())
    if job.device.kind is DeviceKind.CUDA:
        sheet.environment["cuda"] = str(torch.version.cuda)
    else:
        sheet.environment["threads"] = str(torch.get_num_threads())

    host.send(Progress(say("Working out the expected outputs")))
    with problem_code("import"):
        module = load_reference(job.reference_name, job.reference_source)
    tasks = []
    for sheet.case in job.cases:
        tasks.append(Task(module, sheet.case, job.device, job.precision, job.allclose))
        for warning in survey(tasks[-1]):
            if sheet.case.timed and not sheet.case.hidden:
                sheet.note(warning)
        if len(job.cases) > 1:
            tasks[-1].release()
    sheet.case = None

    for seat in seats:
        seat.greet()
    sheet.roofline = Roofline(job)
    if job.device.kind is DeviceKind.CUDA:
        from kerneljudge.judge.referee.gpu_schedule import GpuSchedule

        GpuSchedule(job, tasks, host, sheet).run(submission, reference)
    else:
        CpuSchedule(job, tasks, host, sheet).run(submission, reference)


def _ruling(job: Job, sheet: Scoresheet, rejection: Rejection) -> Ruling:
    if rejection.needs_build and sheet.case and sheet.case.hidden:
        # The build's source, which comes back in its log and its files, could carry the case's sizes.
        text = say(
            "It asked for a new build in a hidden case. Build when the file is imported, in __init__ or in the first "
            "call, with source that does not depend on the input's shape."
        )
        sheet.case = None
        rejection = Rejection(Verdict.RULE_VIOLATION, text)
    return Ruling(sheet.rejected(rejection, several_cases=len(job.cases) > 1), rejection.needs_build)


def _out_of_memory(submission: Seat) -> Rejection:
    if submission.model is Role.SUBMISSION:
        text = say("It took so much of the GPU's memory that none was left to check its output. Allocate less.")
        return Rejection(Verdict.MEMORY_LIMIT, text)
    text = say("The problem does not fit in this device's memory, beside the judge's own copy of inputs and outputs.")
    return Rejection(Verdict.PROBLEM_ERROR, text)

"""The controller's side of an inspection: it starts the inspector, and makes sense of its death."""

import signal
import socket
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from kerneljudge.judge.engine import Cancelled, Judge
from kerneljudge.judge.problem import Problem
from kerneljudge.judge.problem.findings import Finding, Reason
from kerneljudge.judge.runtime.channel import Channel, ClosedError, GarbledError
from kerneljudge.judge.runtime.protocol import Progress
from kerneljudge.judge.sandbox import Access, Ending, Limit, Limits
from kerneljudge.judge.sandbox.memory import problem_memory_bytes
from kerneljudge.judge.sandbox.model import gpu_of
from kerneljudge.judge.text import Text, say
from kerneljudge.judge.validation.messages import MESSAGE_BYTES, Fault, FromInspector, Inspect, Inspected
from kerneljudge.judge.validation.report import ValidationError

INSPECTOR = "kerneljudge.judge.validation.inspector:main"
INSPECTION_SECONDS = 900
DYING_SECONDS = 5.0
POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Inspection:
    found: Inspected
    log: str


def inspect(judge: Judge, problem: Problem, progress: Callable[[Text], None]) -> Inspection:
    # Whether it fits must not depend on earlier jobs.
    judge.rest()
    job = Inspect(
        reference_name=problem.reference,
        reference_source=problem.files[problem.reference],
        cases=problem.cases[judge.device.kind],
        precision=problem.precision,
        allclose=problem.allclose,
        device=judge.device,
        calls=problem.calls,
        data=problem.data,
    )
    limits = Limits(memory_bytes=problem_memory_bytes(), seconds=INSPECTION_SECONDS)
    access = Access(gpu=gpu_of(judge.device))
    ours, theirs = socket.socketpair()
    with closing(Channel(ours.detach(), FromInspector, MESSAGE_BYTES)) as channel:
        with theirs:
            inspector = judge.forks.spawn(INSPECTOR, limits=limits, access=access, descriptors=[theirs.fileno()])
        with inspector:
            try:
                channel.send(job)
                found = _listen(judge, channel, progress)
            except (ClosedError, GarbledError):
                found = Inspected(refusals=[_death(inspector.wait(DYING_SECONDS) or inspector.kill(), limits)])
            inspector.kill()
            return Inspection(found, inspector.output())


def _listen(judge: Judge, channel: Channel, progress: Callable[[Text], None]) -> Inspected:
    while not judge.cancelled:
        try:
            message = channel.receive(POLL_SECONDS)
        except TimeoutError:
            continue
        match message:
            case Progress(text):
                progress(text)
            case Fault(text):
                raise ValidationError(text)
            case Inspected():
                return message
    raise Cancelled


def _death(ending: Ending, limits: Limits) -> Finding:
    if ending.exceeded is Limit.MEMORY:
        text = say(
            "It needs more than the $size GB of memory that this machine can spare. Make its sizes smaller.",
            size=f"{limits.memory_bytes / 1e9:.0f}",
        )
        return Finding(reason=Reason.DOES_NOT_FIT, text=text)
    if ending.exceeded:
        text = say("The problem's code went over the sandbox's limit on $limit.", limit=ending.exceeded)
    elif ending.signal:
        text = say("The problem's code crashed: $signal.", signal=signal.strsignal(ending.signal))
    else:
        text = say("The problem's code ended its process, with exit status $status.", status=ending.exit_code)
    return Finding(reason=Reason.REFERENCE_FAILS, text=text)
